"""Near-duplicate lines are refused before any quadratic work. Exact copies and small bundles are accepted."""

import numpy as np
import pytest
import shapely
from toys import grid, roads_of

from road_selector.jobs import Refusal
from road_selector.roads.topology.crossings import find_crossings
from road_selector.roads.topology.network import build_network


def make_traces(count, noise, vertex_count=101, length=2000):
    x = np.linspace(0, length, vertex_count)
    road = np.stack([x, 100 * np.sin(x / 400)], axis=1)
    return list(road + np.random.default_rng(0).normal(0, noise, (count, vertex_count, 2)))


BUNDLES = {
    "GPS traces": lambda: make_traces(1000, 3),
    "millimetre noise": lambda: make_traces(300, 0.005),
    "large noise": lambda: make_traces(500, 30),
    "small scale": lambda: make_traces(400, 100, length=200_000),
    "two vertices": lambda: make_traces(2000, 3, vertex_count=2),
    "parallel": lambda: [make_traces(1, 0)[0] + [0, index / 50] for index in range(300)],
    "one long log": lambda: [np.concatenate([t[:: (-1) ** i] for i, t in enumerate(make_traces(300, 3))])],
    "one feature per segment": lambda: [t[i : i + 2] for t in make_traces(200, 3) for i in range(100)],
    "split at crossings": lambda: shapely.get_parts(shapely.node(shapely.multilinestrings(make_traces(25, 3)))),
    "inside a town": lambda: [*grid(60), *make_traces(300, 3)],
}


@pytest.mark.parametrize("name", BUNDLES)
def test_near_duplicates_are_refused_with_the_cause(name):
    with pytest.raises(Refusal, match=r"near-duplicate lines: about [\d,]+ overlap within"):
        build_network(roads_of(BUNDLES[name]()))


def test_a_bundle_is_refused_if_its_crossings_become_junctions():
    with pytest.raises(Refusal, match="near-duplicate lines"):
        build_network(roads_of(make_traces(40, 3), join_crossings=True))


def test_a_small_bundle_is_accepted():
    assert (build_network(roads_of(make_traces(40, 3))).row_length > 0).all()


def test_exact_copies_are_accepted_and_count_once():
    network = build_network(roads_of(make_traces(1000, 0)))
    assert len(network.edges) == 1


def test_dense_vertices_are_not_near_duplicates():
    assert len(build_network(roads_of(make_traces(1, 0, vertex_count=100_000))).edges) == 1


def test_crossings_of_exact_copies_are_linear_in_number_and_all_joined():
    lines = [[(-500, 0), (500, 0)], [(0, -500), (0, 500)]] * 500
    assert len(find_crossings(build_network(roads_of(lines)).junctions.lines).segment) < 10 * len(lines)
    edges = build_network(roads_of(lines, join_crossings=True)).edges
    assert sorted(edges.degree) == [1, 1, 1, 1, 4]
