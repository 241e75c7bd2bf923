"""What a route field changes: chains, strokes and the Route inputs."""

import numpy as np
import pytest
from toys import roads_of

from road_selector import engine
from road_selector.jobs import BuildDualGraph, Column
from road_selector.roads.features.structural import structural_features
from road_selector.roads.topology.dual import dual_graph
from road_selector.roads.topology.network import build_network

WEST, EAST, NORTH = [(-1000, 0), (0, 0)], [(0, 0), (2000, 0)], [(0, 0), (0, 4000)]


def routed(lines, routes, classes=None):
    return roads_of(lines, classes, route=Column.of("ref", routes))


def by_row(network, chain_values):
    return network.row_mean(chain_values[network.edge_chain].astype(float))


@pytest.mark.parametrize(
    ("routes", "chain_count"), [(["E6", " e6"], 1), ([None, ""], 1), (["E6", "E18"], 2), (["E6", None], 2)]
)
def test_a_chain_ends_where_the_route_changes(routes, chain_count):
    assert len(build_network(routed([WEST, EAST], routes)).chains) == chain_count


@pytest.mark.parametrize("routes", [["E6", None], [None, "E6"]])
def test_a_road_stored_twice_keeps_its_route(routes):
    network = build_network(routed([WEST, WEST], routes))
    assert [network.route_names[route] for route in network.chain_route] == ["e6"]


@pytest.mark.parametrize(
    ("routes", "classes", "metres"),
    [
        pytest.param(["E6", None, "E6"], "aaa", [5000, 2000, 5000], id="round a corner"),
        pytest.param(["E6", None, "E6"], "aab", [5000, 2000, 5000], id="into another class"),
        pytest.param([None, "E6", None], "aaa", [3000, 3000, 4000], id="no route is not a route"),
        pytest.param(["E6", "E6", "E6"], "aaa", [3000, 3000, 4000], id="straight on where it forks"),
    ],
)
def test_a_stroke_follows_its_route(routes, classes, metres):
    network = build_network(routed([WEST, EAST, NORTH], routes, list(classes)))
    dual, length = dual_graph(network), network.chains.length
    assert by_row(network, dual.by_route.total(length)) == pytest.approx(metres, abs=1)
    assert by_row(network, dual.by_class.total(length)) == pytest.approx([3000, 3000, 4000], abs=1)


def test_a_stroke_does_not_double_back_along_its_route():
    network = build_network(routed([WEST, EAST, [(0, 0), (-1000, 200)]], ["E6", None, "E6"]))
    stroke = by_row(network, dual_graph(network).by_route.of_chain)
    assert stroke[0] == stroke[1] != stroke[2]


def test_route_inputs():
    apart = [[(0, y), (500, y)] for y in (6000, 7000, 8000)]
    network = build_network(routed([WEST, EAST, NORTH, *apart], ["E6", None, "E6", "E6", "Fv 7040;E18", "Ring"]))
    features = structural_features(network, dual_graph(network), np.full(len(network.chains), 0.5))
    assert by_row(network, features["Route/named"]) == pytest.approx([1, 0, 1, 1, 1, 1])
    assert by_row(network, features["Route/digits"]) == pytest.approx([1, 5, 1, 1, 2, 5])
    metres = np.exp(by_row(network, features["Route/length"]))
    assert metres - metres[1] == pytest.approx([5000, 0, 5000, 500, 500, 500], abs=1)


def test_build_dual_graph_gives_the_length_of_strokes_by_route():
    roads = engine.run(BuildDualGraph(routed([WEST, EAST, NORTH], ["E6", None, "E6"]))).tables["OUTPUT"]
    assert roads.columns["sel_stroke"] == pytest.approx([5000, 2000, 5000], abs=1)
