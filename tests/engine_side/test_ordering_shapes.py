"""The ordering on long thin networks, which searches cannot see across."""

import numpy as np
import pytest
import test_selection
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from toys import Log, roads_of

from road_selector.benchmarks import shapes
from road_selector.engine.preparation import PreparedRoads
from road_selector.engine.ranking import Scores
from road_selector.engine.selecting import select
from road_selector.jobs import SelectRoads
from road_selector.roads.selection import thinning


def piece_count(ends):
    nodes, ends = np.unique(ends.ravel().round(6), return_inverse=True)
    graph = coo_array((np.ones(len(ends) // 2), (ends[::2], ends[1::2])), (len(nodes),) * 2)
    return connected_components(graph, directed=False)[0]


@pytest.mark.parametrize("draw", shapes.SHAPES)
def test_every_cut_of_a_shape_is_one_piece_of_the_right_length(draw):
    shape = draw(2000)
    layer = shapes.ShapedRoads(shape)
    for scores, with_locks in shapes.CASES:
        rank = layer.ranks(scores, with_locks)
        assert (rank <= 100).all()
        for percent in 5, 25, 50, 90:
            assert piece_count(shape.ends[rank <= percent]) == 1
            if not with_locks and draw is not shapes.tree:  # whose first roads are each much of its length
                kept = 100 * np.average(rank <= percent, weights=layer.network.row_length)
                assert kept == pytest.approx(percent, abs=1)


@pytest.mark.parametrize("draw", [shapes.ladder, shapes.comb, shapes.ring, shapes.star])
def test_the_searches_grow_in_step_with_the_network(draw, monkeypatch):
    searches, new_search = [], thinning.SideSearch.of
    monkeypatch.setattr(thinning.SideSearch, "of", lambda *given: searches.append(new_search(*given)) or searches[-1])
    for size in 2000, 20_000:
        shapes.ShapedRoads(draw(size)).ranks("noisy", False)
    small, large = (search.links_followed[0] for search in searches)
    assert 0 < large <= 15 * small


@pytest.mark.parametrize("seed", range(60))
def test_cuts_are_connected_and_obey_the_rules_when_searches_keep_near(seed, monkeypatch):
    monkeypatch.setattr(thinning, "_ALLOWANCE", 0)
    monkeypatch.setattr(thinning, "_NEAR_REACH", 4)
    test_selection.test_every_cut_is_one_piece_in_each_part_and_obeys_the_rules(seed)


@pytest.mark.parametrize("rows", [100, 3000])
@pytest.mark.parametrize("percent", [3, 25, 40, 75, 97])
def test_a_single_road_of_many_rows_is_cut_from_its_ends(rows, percent):
    prepared = PreparedRoads.of(roads_of([[(50 * i, 0), (50 * i + 50, 0)] for i in range(rows)]), Log())
    found = select(SelectRoads(prepared.roads, keep_percent=percent), prepared, Scores(np.array([0.7])), Log())
    kept = np.flatnonzero(found.columns["sel_keep"])
    assert 100 * len(kept) / rows == pytest.approx(percent, abs=1)
    assert (np.diff(kept) == 1).all()
