"""What follows from the free memory."""

import pytest

from road_selector import engine
from road_selector.engine.parts import sizing
from road_selector.jobs import CheckRoom, Refusal


@pytest.fixture
def free(monkeypatch):
    return lambda gb: monkeypatch.setattr(sizing, "free_memory", lambda: gb * 1e9)


@pytest.mark.parametrize("gb", [0, 4.5, 8, 500])
@pytest.mark.parametrize(("rows", "size"), [(9000, None), (1_000_000, None), (1_000_001, 300_000)])
def test_part_size_does_not_depend_on_free_memory(free, gb, rows, size):
    free(gb)
    assert sizing.part_size(rows, None, None) == size


@pytest.mark.parametrize(
    ("gb", "rows"), [(0.1, 100_000), (2, 550_000), (3, 2_000_000), (6, 6e6), (10, 20e6), (128, 250e6)]
)
def test_what_fits_is_taken_on(free, gb, rows):
    free(gb)
    assert engine.run(CheckRoom(int(rows), True)).figures == {}


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        (CheckRoom(20_000_000, True), "20,000,000 features need about 9.1 GB of memory in parts, and 4.0 GB is free"),
        (CheckRoom(2_000_000, False), "need about 7.0 GB of memory as one network"),
        (CheckRoom(2_000_000, True, part_size=3_000_000), "as one network"),
        (CheckRoom(6_000_000, True, output_bytes=5 * 10**9), "Save the output to a file"),
        (CheckRoom(600_000_000, True), "limit of 500,000,000"),
    ],
)
def test_what_does_not_fit_is_refused_with_the_estimate(free, check, cause):
    free(4)
    with pytest.raises(Refusal, match=cause):
        engine.run(check)


def test_parts_need_room_for_their_sample_unless_a_cluster_takes_it(free):
    free(2)
    with pytest.raises(Refusal, match=r"about 2\.5 GB of memory in parts"):
        engine.run(CheckRoom(1_500_000, True))
    assert engine.run(CheckRoom(1_500_000, True, scheduler="a cluster")).figures == {}
