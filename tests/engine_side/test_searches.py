"""Our own searches against the libraries: networkx for graphs, and shapely's STRtree for segments."""

import networkx as nx
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from road_selector.roads.core import paths
from road_selector.roads.core.arrays import components, offsets_of, owners
from road_selector.roads.core.graph import Adjacency, Graph
from road_selector.roads.core.nearby import SegmentIndex
from road_selector.roads.matching.candidates import Candidates
from road_selector.roads.matching.routes import fill_route_lengths

NODES = 10
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)
nodes = st.integers(0, NODES - 1)
seeds = st.integers(0, 1000)


@st.composite
def graphs(draw):
    """With loops, parallel lines and separate parts. No two ways are equally long."""
    ends = np.array(draw(st.lists(st.tuples(nodes, nodes), min_size=1, max_size=18)))
    length = np.random.default_rng(draw(seeds)).uniform(1, 100, len(ends))
    along = np.stack([np.zeros(len(ends)), length], axis=1).ravel()
    return Graph(ends, np.zeros((len(along), 2)), np.arange(0, len(along) + 1, 2), along, np.zeros((NODES, 2)))


def oracle(graph, lines=None):
    found = nx.MultiGraph()
    found.add_nodes_from(range(NODES))
    for line in range(len(graph)) if lines is None else lines:
        found.add_edge(*graph.ends[line].tolist(), key=line, weight=graph.length[line])
    return found


def distances(network, sources):
    found = nx.multi_source_dijkstra_path_length(network, set(sources))
    return np.array([found.get(node, np.inf) for node in range(NODES)])


@seeded
@given(graphs())
def test_components_are_numbered_by_their_first_items(graph):
    found = components(NODES, *graph.ends.T)
    expected = sorted(map(sorted, nx.connected_components(oracle(graph))))
    assert [np.flatnonzero(found == part).tolist() for part in range(found.max() + 1)] == expected


@pytest.mark.parametrize("count", [0, 3])
def test_components_with_nothing_joined(count):
    assert components(count, np.zeros(0, int), np.zeros(0, int)).tolist() == list(range(count))


@seeded
@given(graphs(), st.sets(nodes, min_size=1), nodes)
def test_nearest_source_and_the_way_there(graph, sources, start):
    found = paths.nearest_source(Adjacency.of(graph.ends, NODES), graph.length, np.array(sorted(sources)))
    expected = distances(oracle(graph), sources)
    assert found.distance == pytest.approx(expected)
    way = paths.ways_to_source(graph.ends, found.via, np.array([start]))
    assert graph.length[way].sum() == pytest.approx(np.nan_to_num(expected[start], posinf=0))


@seeded
@given(graphs())
def test_detours(graph):
    lines = np.arange(len(graph))
    found = paths.detours(graph.adjacency, graph.ends, graph.length, lines, NODES)
    for line, (start, end) in enumerate(graph.ends.tolist()):
        others = oracle(graph, np.delete(lines, line))
        from_start, from_end = distances(others, [start]), distances(others, [end])
        searched = max(side[np.isfinite(side)].max() for side in (from_start, from_end))
        assert found[line] == pytest.approx(from_start[end] if np.isfinite(from_start[end]) else 2 * searched)


@seeded
@given(graphs(), seeds)
def test_what_each_line_cuts_off(graph, seed):
    mask = np.random.default_rng(seed).random(len(graph)) < 0.8
    found = paths.cut_off(graph.adjacency, graph.length, mask)

    def length_around(network, node):
        return network.subgraph(nx.node_connected_component(network, node)).size("weight")

    assert not found.hanging[~mask].any() and not found.part[~mask].any()
    for line in np.flatnonzero(mask):
        network, (start, end) = oracle(graph, np.flatnonzero(mask)), graph.ends[line].tolist()
        assert found.part[line] == pytest.approx(length_around(network, start))
        network.remove_edge(start, end, line)
        smaller_side = min(length_around(network, start), length_around(network, end))
        expected = 0 if nx.has_path(network, start, end) else smaller_side + graph.length[line]
        assert found.hanging[line] == pytest.approx(expected)


@seeded
@given(graphs())
def test_betweenness_from_every_node_is_the_exact_one(graph):
    """A path counts for x in one direction and for 1 - x in the other, so each pair of nodes counts once."""
    found = paths.traffic(graph.adjacency, graph.ends, graph.length, np.arange(NODES), NODES)
    network = oracle(graph)
    exact = nx.edge_betweenness_centrality(network, normalized=False, weight="weight")
    for (start, _, line), count in exact.items():
        trees = len(nx.node_connected_component(network, start))
        assert found.betweenness[line] * trees == pytest.approx(count)


@seeded
@given(graphs(), nodes, st.integers(1, NODES))
def test_a_tree_stops_at_its_nearest_nodes(graph, source, most):
    found = paths.traffic(graph.adjacency, graph.ends, graph.length, np.array([source]), most)
    distance = distances(oracle(graph), [source])
    radius = np.sort(distance[np.isfinite(distance)])[:most].max()
    is_reached = (distance[graph.ends] <= radius).any(axis=1)
    assert found.radius == pytest.approx(radius * is_reached)
    assert (found.betweenness > 0).sum() == (distance <= radius).sum() - 1


@seeded
@given(graphs(), seeds, st.floats(1, 300))
def test_routes_between_places_on_lines(graph, seed, limit):
    random = np.random.default_rng(seed)
    line = random.integers(len(graph), size=2)
    metres = random.random(2) * graph.length[line]
    found = np.full((2, 1, 1), np.inf, np.float32)
    places = Candidates(line.astype(np.int32)[:, None], metres[:, None], None)
    fill_route_lengths(graph, places, np.array([limit, -1]), found)

    network = oracle(graph)
    for name, on, at in zip("ab", line, metres):
        start, end = graph.ends[on].tolist()
        network.add_weighted_edges_from([(name, start, at), (name, end, graph.length[on] - at)])
    if line[0] == line[1]:
        network.add_edge("a", "b", weight=abs(metres[0] - metres[1]))
    expected = nx.single_source_dijkstra_path_length(network, "a", limit).get("b", np.inf)
    assert found[0, 0, 0] == pytest.approx(expected, rel=1e-5)


@seeded
@given(st.lists(st.integers(2, 50), min_size=1, max_size=30), seeds, st.floats(0, 60))
def test_the_segment_index_finds_the_lines_that_strtree_does(vertex_counts, seed, radius):
    random, offsets = np.random.default_rng(seed), offsets_of(vertex_counts)
    xy = np.cumsum(random.normal(0, 10, (offsets[-1], 2)), axis=0)
    points = random.choice(xy, 20) + random.normal(0, 20, (20, 2))
    lines = shapely.linestrings(xy, indices=owners(offsets))
    near = SegmentIndex(xy, offsets).near(points, radius)

    least = {}
    for point, line, distance in zip(near.point, owners(offsets)[near.segment], near.distance):
        least[point, line] = min(distance, least.get((point, line), np.inf))
    point, line = shapely.STRtree(lines).query(shapely.points(points), "dwithin", radius)
    expected = shapely.distance(shapely.points(points[point]), lines[line])
    assert least == pytest.approx(dict(zip(zip(point, line), expected)))
    foot = xy[near.segment] + near.fraction[:, None] * (xy[near.segment + 1] - xy[near.segment])
    assert np.linalg.norm(foot - points[near.point], axis=1) == pytest.approx(near.distance)
