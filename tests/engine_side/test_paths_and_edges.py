"""Footways never link two roads, and a road that runs out of the data is no stub."""

import numpy as np
import pytest
import shapely
from test_selection import pieces
from toys import Log, grid, roads_of

from road_selector import engine
from road_selector.engine.preparation import PreparedRoads
from road_selector.engine.ranking import Scores
from road_selector.engine.selecting import select
from road_selector.jobs import SelectRoads


def ranks(lines, classes, scores, **options):
    prepared = PreparedRoads.of(roads_of(lines, classes), Log())
    chain_score = prepared.network.chain_mean(prepared.network.edge_mean(np.array(scores, float)))
    return select(SelectRoads(prepared.roads, **options), prepared, Scores(chain_score), Log()).columns["sel_rank"]


@pytest.mark.parametrize("seed", range(60))
def test_the_roads_of_every_cut_are_connected_without_the_paths(seed):
    generator = np.random.default_rng(seed)
    lines = [line for line in grid(generator.integers(4, 9)) if generator.random() < 0.85]
    is_road = generator.random(len(lines)) < 0.6
    is_road[0] = True
    classes = np.where(is_road, "residential", generator.choice(["steps", "footway"], len(lines))).tolist()
    always = generator.random(len(lines)) < 0.08 * (seed % 2)
    scale = {"target_scale": 800_000} if seed % 3 == 0 else {}
    rank = ranks(lines, classes, generator.random(len(lines)), always_keep=always, keep_percent=50, **scale)
    assert (rank[always] == 0).all()
    assert scale or (rank <= 100).all()
    part, whole = pieces(lines, is_road), pieces(lines, np.ones(len(lines)))
    for cut in np.unique(rank[rank >= 0]):
        piece = pieces(lines, is_road & (rank <= cut))
        assert len({part[place] for place in piece}) == len(set(piece.values()))
        # And no kept path is adrift, where there is a road for it to hang on.
        together = pieces(lines, rank <= cut)
        adrift = set(together.values()) - {together[place] for place in piece}
        assert not {whole[place] for place in together if together[place] in adrift} & {whole[at] for at in part}


def test_what_only_steps_join_are_separate_parts():
    lines = [[(0, 0), (1000, 0)], [(1000, 0), (1020, 0)], [(1020, 0), (2000, 0)], [(0, 0), (0, 2000)]]
    roads = roads_of(lines, ["primary", "steps", "primary", "residential"])
    assert engine.run(SelectRoads(roads, keep_percent=50)).columns["sel_keep"].tolist() == [1, 0, 1, 0]


def test_a_class_order_can_put_paths_first():
    classes = ["footway" if a[1] == b[1] == 2000 else "service" for a, b in grid(9)]
    found = engine.run(SelectRoads(roads_of(grid(9), classes), class_order=["footway", "service"], keep_percent=20))
    is_footway, rank = np.array(classes) == "footway", found.columns["sel_rank"]
    assert found.columns["sel_keep"][is_footway].all()
    assert is_footway[rank == rank.min()].all()


@pytest.mark.parametrize("clipped", [True, False])
def test_a_road_that_runs_out_of_an_extract_is_no_short_dead_end(clipped):
    if clipped:  # every street is cut 300 m past the last junction, and changes class there
        lines = shapely.clip_by_rect(shapely.linestrings(grid(9)), 700, 700, 7300, 7300)
        lines = lines[~shapely.is_empty(lines)].tolist()
        runs_out = shapely.length(lines) < 500
        classes = np.where(runs_out, "outer", "inner").tolist()
    else:  # one through road is taken whole
        lines = [*grid(7), [(6000, 3000), (6300, 3000)]]
        runs_out, classes = np.arange(len(lines)) == len(lines) - 1, ["street"] * len(lines)
    lines.append([(3000, 3000), (3200, 3200)])
    rank = ranks(lines, [*classes, classes[0]], [0.9] * len(lines), keep_percent=100, target_scale=250_000)
    assert (rank[:-1][runs_out] <= 100).all()
    assert np.isnan(rank[-1])


def test_a_main_road_is_kept_up_to_the_edge_of_the_data():
    lines = [*grid(21), [(20_000, 10_000), (20_500, 10_000)]]
    scores = np.array([0.9 if a[1] == b[1] == 10_000 else 0.3 for a, b in lines])
    scores[-1] = 0.1  # as it looks to a model, with nothing beyond it
    assert ranks(lines, ["street"] * len(lines), scores)[-1] < 5
