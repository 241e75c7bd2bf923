"""Find the junctions of a generalized layer at which roads meet that no short path joins in the input."""

from __future__ import annotations

from typing import NamedTuple

import geopandas
import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

# In mm on the map.
_SAMPLE_STEP = 0.25
_ARM_LENGTH = 2.0
_MAX_PATH_LENGTH = 15.0
_TILE_SIZE = 40.0
_MATCH_RADIUS = 0.4
_HEADING_WEIGHT = 0.4

_MAX_MEDIAN = 150.0  # metres


class _SampledGraph(NamedTuple):
    """The arrays are indexed by vertex."""

    matrix: csr_array
    position: np.ndarray  # x and y in mm, and the undirected heading
    line: np.ndarray


def _sample_graph(lines: np.ndarray, metres_per_mm: float) -> _SampledGraph:
    parts, part_line = shapely.get_parts(lines, return_index=True)
    xy, part = shapely.get_coordinates(shapely.segmentize(parts, _SAMPLE_STEP * metres_per_mm), return_index=True)
    _, first, vertex = np.unique(xy.round(3) @ [1, 1j], return_index=True, return_inverse=True)
    start = np.flatnonzero(part[1:] == part[:-1])
    start = start[np.unique(np.sort([vertex[start], vertex[start + 1]], axis=0), axis=1, return_index=True)[1]]
    step = (xy[start + 1] - xy[start]) @ [1, 1j] / metres_per_mm
    heading = np.zeros(len(first), complex)
    heading[vertex[start]] = heading[vertex[start + 1]] = _HEADING_WEIGHT * np.exp(2j * np.angle(step))
    matrix = csr_array((np.abs(step), (vertex[start], vertex[start + 1])), shape=(len(first),) * 2)
    position = np.column_stack([xy[first] / metres_per_mm, heading.real, heading.imag])
    return _SampledGraph(matrix + matrix.T, position, part_line[part[first]])


def _link_carriageways(graph: _SampledGraph, road: np.ndarray, metres_per_mm: float) -> csr_array:
    """The graph's matrix, with links between nearby vertices whose lines have the same `road` code of 0 or more."""
    vertex = np.flatnonzero(road[graph.line] >= 0)
    points = np.column_stack([graph.position[vertex, :2], road[graph.line[vertex]] * 1e3])
    one, other = vertex[KDTree(points).query_pairs(min(_MAX_MEDIAN / metres_per_mm, 1), output_type="ndarray")].T
    length = np.linalg.norm(graph.position[one, :2] - graph.position[other, :2], axis=1)
    links = csr_array((length, (one, other)), shape=graph.matrix.shape)
    return graph.matrix.maximum(links + links.T)


def _get_road_codes(roads: geopandas.GeoDataFrame) -> np.ndarray:
    """For each row, a code that the one-way rows with one route or name share; -1 for other rows."""
    fields = roads.reindex(columns=["ref", "name", "oneway"]).astype(object)
    if "other_tags" in roads:
        for key in "ref", "oneway":
            fields[key] = fields[key].fillna(roads["other_tags"].str.extract(f'"{key}"=>"([^"]*)"')[0])
    label = fields["ref"].fillna(fields["name"]).fillna("")
    return label.where(fields["oneway"].isin(["yes", "-1", "F", "T"])).factorize()[0]


def find_false_junctions(
    kept: geopandas.GeoDataFrame, generalized: geopandas.GeoDataFrame, scale: float
) -> tuple[np.ndarray, int]:
    """Return the UTM coordinates of the false junctions of `generalized` at 1:`scale`, and the count of all junctions.

    A junction is false if the `kept` roads have no path of 15 mm between two points that lie 2 mm from it along its
    arms. The two sides of a one-way road count as joined.
    """
    crs, metres_per_mm = generalized.estimate_utm_crs(), scale / 1000
    source, output = (_sample_graph(one.to_crs(crs).geometry.to_numpy(), metres_per_mm) for one in (kept, generalized))
    source = source._replace(matrix=_link_carriageways(source, _get_road_codes(kept), metres_per_mm))
    junction_xy = output.position[np.diff(output.matrix.indptr) > 2, :2]
    # Each search allocates arrays for the whole graph, so it is given one tile and a margin.
    tiles = np.unique(junction_xy // _TILE_SIZE, axis=0)
    found = [_search_tile(_crop_graph(source, tile), _crop_graph(output, tile), tile) for tile in tiles]
    return np.vstack([np.zeros((0, 2)), *found]) * metres_per_mm, len(junction_xy)


def _crop_graph(graph: _SampledGraph, tile: np.ndarray) -> _SampledGraph:
    offset = np.abs(graph.position[:, :2] - (tile + 0.5) * _TILE_SIZE).max(axis=1)
    vertex = np.flatnonzero(offset < _TILE_SIZE / 2 + _MAX_PATH_LENGTH)
    return _SampledGraph(graph.matrix[vertex][:, vertex], graph.position[vertex], graph.line[vertex])


def _search_tile(source: _SampledGraph, output: _SampledGraph, tile: np.ndarray) -> np.ndarray:
    """The positions of the false junctions in `tile`."""
    tree, degree, false_junctions = KDTree(source.position), np.diff(output.matrix.indptr), []
    for junction in np.flatnonzero((degree > 2) & (output.position[:, :2] // _TILE_SIZE == tile).all(axis=1)):
        distance = dijkstra(output.matrix, indices=junction, limit=_ARM_LENGTH)
        arm_ends = np.flatnonzero(np.isfinite(distance) & (distance > _ARM_LENGTH - _SAMPLE_STEP) & (degree == 2))
        arms = [found for found in tree.query_ball_point(output.position[arm_ends], _MATCH_RADIUS) if found]
        for index, arm in enumerate(arms[:-1]):
            is_reached = np.isfinite(dijkstra(source.matrix, indices=arm, limit=_MAX_PATH_LENGTH, min_only=True))
            if not all(is_reached[other].any() for other in arms[index + 1 :]):
                false_junctions.append(junction)
                break
    return output.position[false_junctions, :2]
