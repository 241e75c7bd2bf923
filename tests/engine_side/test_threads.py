"""Work that is shared between cores, and the shortcuts that came with it, change no result."""

import numpy as np
import pytest
import threadpoolctl
import torch

from road_selector import engine
from road_selector.jobs import DescribeModel
from road_selector.models.devices import side_by_side
from road_selector.roads.core.arrays import least_in_group
from road_selector.roads.core.nearby import SegmentIndex


@pytest.fixture
def two_cores():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_networks_side_by_side_take_a_core_each_and_give_them_back(two_cores):
    with side_by_side(5, torch.device("cpu")) as for_each:
        assert for_each(lambda item: (item, torch.get_num_threads()), [0, 1, 2]) == [(0, 1), (1, 1), (2, 1)]
    assert torch.get_num_threads() == 2


def test_a_job_keeps_blas_to_one_thread_and_leaves_it_as_it_was(monkeypatch):
    module = engine.load("DescribeModel")
    blas = threadpoolctl.ThreadpoolController().select(threading_layer="pthreads")
    if not blas.info():
        pytest.skip("NumPy has another BLAS here")
    monkeypatch.setattr(module, "run", lambda job, feedback: {library["num_threads"] for library in blas.info()})
    with blas.limit(limits=2):
        assert engine.run(DescribeModel("")) == {1}
        assert {library["num_threads"] for library in blas.info()} == {2}


def test_the_least_in_a_group_goes_by_each_key_in_turn_with_nan_last():
    group = np.array([7, 3, 7, 3, 7, 5, 5])
    first, second = np.array([np.nan, 1, 2, 1, 2, np.nan, np.nan]), np.array([0, 4, 9, 4, 8, 1, 0])
    assert least_in_group(group, first, second).tolist() == [1, 6, 4]


def test_a_search_for_other_lines_finds_all_but_the_points_own():
    random = np.random.default_rng(0)
    xy = (random.uniform(0, 500, (40, 1, 2)) + random.normal(0, 8, (40, 20, 2)).cumsum(axis=1)).reshape(-1, 2)
    index, line, radius = SegmentIndex(xy, np.arange(41) * 20), np.arange(800) // 20, random.uniform(5, 60, 800)
    every = index.near(xy, radius)
    is_other = line[every.point] != line[every.segment]
    assert 0 < is_other.sum() < len(is_other)
    for found, expected in zip(index.near_others(xy, radius, line), every):
        assert np.array_equal(found, expected[is_other])
