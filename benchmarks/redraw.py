"""An expert's layer whose truth is known: a connected part of a network, simplified, displaced and split anew."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from road_selector.jobs import Shapes
from road_selector.roads.core.arrays import least_in_group, owners
from road_selector.roads.core.graph import Graph
from road_selector.roads.topology.network import Network

_TOWNS_IN_A_NODE = 0.03
_CAPITALS = 3
_WAVELENGTH_IN_SHIFTS = 60


def connected_subset(graph: Graph, random: np.random.Generator) -> np.ndarray:
    """The lines on routes between random nodes. Random speeds make a route take either of two parallel roads."""
    part = graph.parts()
    nodes = np.unique(graph.ends[part == np.bincount(part).argmax()])
    towns = random.choice(nodes, max(int(len(nodes) * _TOWNS_IN_A_NODE), 2 * _CAPITALS), replace=False)
    time = graph.length * random.uniform(1, 2, len(graph))
    low, high = np.sort(graph.ends, axis=1).T
    line = least_in_group(low * len(graph.node_xy) + high, time)
    nodes_of_line = low[line].astype(np.int32), high[line].astype(np.int32)  # scipy 1.13's dijkstra takes no others
    matrix = coo_array((time[line], nodes_of_line), (len(graph.node_xy),) * 2).tocsr()
    chosen = np.zeros(len(graph), bool)
    for before in dijkstra(matrix, False, towns[:_CAPITALS], return_predecessors=True)[1]:
        on_route, front = np.zeros(len(before), bool), towns
        while len(front):
            on_route[front] = True
            front = before[front][before[front] >= 0]
            front = np.unique(front[~on_route[front]])
        a, b = low[line], high[line]
        chosen[line] |= (on_route[a] & (before[a] == b)) | (on_route[b] & (before[b] == a))
    return chosen


def redrawn(network: Network, chosen: np.ndarray, simplify: float, shift: float, random: np.random.Generator) -> Shapes:
    """The chosen edges, simplified to `simplify` metres and moved smoothly by `shift` metres (root mean square)."""
    edges = network.edges
    xy = edges.xy.copy()
    xy[edges.offsets[:-1]], xy[edges.offsets[1:] - 1] = edges.node_xy[edges.ends.T]
    lines = shapely.linestrings(xy, indices=owners(edges.offsets))[chosen]
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))
    lines = shapely.segmentize(shapely.simplify(lines, simplify), network.typical_length)
    xy, line = shapely.get_coordinates(lines, return_index=True)

    waves = random.normal(size=(2, 8)) * 2 * np.pi / (_WAVELENGTH_IN_SHIFTS * max(shift, 1)) / np.sqrt(2)
    xy += shift / 2 * np.sin(xy @ waves + random.uniform(0, 2 * np.pi, 8)).reshape(-1, 2, 4).sum(axis=2)

    inner = np.flatnonzero(line[:-2] == line[2:]) + 1
    cuts = inner[random.random(len(inner)) < 0.2]
    piece = line + np.searchsorted(cuts, np.arange(len(line)))
    xy, piece = np.insert(xy, cuts + 1, xy[cuts], axis=0), np.insert(piece, cuts + 1, piece[cuts] + 1)
    pieces = random.permutation(shapely.linestrings(network.projection.degrees(xy), indices=piece))
    return Shapes.of(shapely.to_wkb(pieces).tolist(), "EPSG:4326", "redrawn")
