"""Matching prefers a road to the path beside it, and follows an expert's line that doubles back."""

import numpy as np
import pytest
import shapely
from toys import grid, roads_of, shapes_of

from road_selector.engine.labels import edge_labels
from road_selector.jobs import Expert, Feedback
from road_selector.roads.topology.network import build_network

ROAD, PATH = 1, 3  # rows in match_beside_paths


def match_rows(lines, expert_lines, tolerance=None, is_path=None):
    classes = None if is_path is None else np.where(is_path, "path", "road").tolist()
    network = build_network(roads_of(lines, classes), is_path=is_path)
    return network.row_mean(edge_labels(network, Expert(shapes_of(expert_lines), tolerance), Feedback())[0] == 1)


def match_beside_paths(expert_offset, tolerance=None, path_offsets=(12,)):
    """Return the labels of a road at y = 1000 and the paths beside it. Offsets are in metres from that road."""
    xs, ys = range(0, 1601, 400), [0, 1000, 2000, *(1000 + offset for offset in path_offsets)]
    lines = [[(x, y) for x in xs] for y in ys] + [[(x, y) for y in sorted(ys)] for x in xs]
    is_path = np.isin(np.arange(len(lines)), PATH + np.arange(len(path_offsets)))
    expert_ys = 0, 1000 + expert_offset, 2000
    expert = [[(0, y), (1600, y)] for y in expert_ys] + [[(x, y) for y in expert_ys] for x in (0, 1600)]
    labels = match_rows(lines, expert, tolerance, is_path)
    return labels[ROAD], labels[is_path].max()


@pytest.mark.parametrize("tolerance", [None, 100])
@pytest.mark.parametrize("expert_offset", [0, 7, 8])
def test_a_road_is_preferred_to_the_path_beside_it(expert_offset, tolerance):
    assert match_beside_paths(expert_offset, tolerance) == (1, 0)


@pytest.mark.parametrize("tolerance", [None, 100])
@pytest.mark.parametrize("expert_offset", [11, 12, 14])
def test_a_line_on_the_path_matches_the_path(expert_offset, tolerance):
    assert match_beside_paths(expert_offset, tolerance) == (0, 1)


def test_a_line_displaced_beyond_the_path_matches_the_road():
    assert match_beside_paths(22, 100) == (1, 0)


def test_many_paths_do_not_displace_the_road_from_the_candidates():
    assert match_beside_paths(10, 60, path_offsets=(4, 15, 15.5, 16, 17, 18, 19, 19.5)) == (1, 0)


def test_a_path_far_from_any_road_is_matched_within_the_tolerance():
    assert match_beside_paths(215, 20, path_offsets=(200,)) == (0, 1)


DOUBLED_BACK = {
    "square turn": [(2000, 405), (405, 405), (405, 2000), (395, 2000), (395, 395), (2000, 395)],
    "sharp turn": [(2000, 405), (405, 405), (400, 2000), (395, 395), (2000, 395)],
    "closed ring": shapely.LineString([(2000, 400), (400, 400), (400, 2000)]).buffer(5).exterior.coords[:],
}


@pytest.mark.parametrize("tolerance", [None, 10, 150])
@pytest.mark.parametrize("name", DOUBLED_BACK)
def test_a_line_that_doubles_back_keeps_its_road(name, tolerance):
    lines = grid(6, 400)
    route = shapely.LineString([(2000, 400), (400, 400), (400, 2000)])
    expected = [route.covers(shapely.LineString(line)) for line in lines]
    assert match_rows(lines, [DOUBLED_BACK[name]], tolerance).tolist() == expected


def test_a_spur_within_a_longer_line_keeps_its_road():
    lines = grid(6, 400)
    route = shapely.MultiLineString([[(0, 400), (2000, 400)], [(800, 400), (800, 800)]])
    expert = [(0, 403), (795, 403), (795, 800), (805, 800), (805, 403), (2000, 403)]
    assert match_rows(lines, [expert]).tolist() == [route.covers(shapely.LineString(line)) for line in lines]
