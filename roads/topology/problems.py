"""Things in a road layer that a cartographer may want to look at."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices
from ..core.arrays import least_in_group, norm, owners
from ..core.nearby import SegmentIndex
from .crossings import find_crossings
from .network import Network

_NEAR_MISS = 3  # snapping distances
_ISLAND = 0.01  # of the network's length
_OVERSHOOT = 2  # snapping distances


class Problems(NamedTuple):
    kind: str
    row: Indices  # for each problem, its input row
    xy: np.ndarray | None  # for each problem, in the layer's CRS
    reasons: list[str]


def find_problems(network: Network) -> Iterator[Problems]:
    edge_use = least_in_group(network.use_edge, network.use_row)  # for each edge, its use by the earliest row
    yield _unusable(network)
    yield _duplicates(network, edge_use)
    yield _snapped(network)
    yield _near_misses(network, edge_use)
    yield _crossings(network)
    yield _islands(network, edge_use)


def _at_vertices(network: Network, kind: str, vertex: Indices, reasons: list[str]) -> Problems:
    lines = network.junctions.lines
    return Problems(kind, lines.row[lines.line[vertex]], lines.source[vertex, :2], reasons)


def _middle_vertex(network: Network, use: Indices) -> Indices:
    return network.use_vertices[use].sum(axis=1) // 2


def _unusable(network: Network) -> Problems:
    rows = np.flatnonzero(network.row_is_road & (network.row_length == 0))
    return Problems("unusable", rows, None, ["No geometry, no length, or coordinates that are not numbers"] * len(rows))


def _duplicates(network: Network, edge_use: Indices) -> Problems:
    repeats = np.setdiff1d(np.arange(len(network.use_row)), edge_use)
    repeats = repeats[least_in_group(network.use_row[repeats], repeats)]  # one for each row
    originals = network.use_row[edge_use[network.use_edge[repeats]]]
    reasons = [f"Lies on row {row + 1}, and counts once" for row in originals]
    return _at_vertices(network, "duplicate", _middle_vertex(network, repeats), reasons)


def _snapped(network: Network) -> Problems:
    junctions = network.junctions
    once = least_in_group(junctions.snapped, junctions.gap)
    reasons = [f"Joined across a gap of {gap:.2f} m" for gap in junctions.gap[once]]
    return _at_vertices(network, "snapped", junctions.snapped[once], reasons)


def _near_misses(network: Network, edge_use: Indices) -> Problems:
    edges, xy = network.edges, network.junctions.lines.xy
    # A use may run against its edge, so each of its end vertices takes the nearer of the edge's nodes.
    vertex, nodes = network.use_vertices[edge_use].ravel(), np.repeat(edges.ends, 2, axis=0)
    nearer = norm(edges.node_xy[nodes] - xy[vertex][:, None]).argmin(axis=1)
    loose = np.flatnonzero(edges.degree[nodes[np.arange(len(vertex)), nearer]] == 1)
    vertex, edge = vertex[loose], loose // 2

    scale = network.projection.scale(xy[vertex])
    near = SegmentIndex(edges.xy, edges.offsets).near(xy[vertex], _NEAR_MISS * network.junctions.snap * scale)

    # An end does not miss its own chain, or one that this meets.
    own_nodes = network.chains.ends[network.edge_chain[edge[near.point]]]
    other_nodes = network.chains.ends[network.edge_chain[owners(edges.offsets)[near.segment]]]
    misses = np.flatnonzero((own_nodes[:, :, None] != other_nodes[:, None, :]).all(axis=(1, 2)))
    nearest = misses[least_in_group(near.point[misses], near.distance[misses])]
    end = near.point[nearest]
    reasons = [f"Ends {gap:.2f} m from another road, and is not joined" for gap in near.distance[nearest] / scale[end]]
    return _at_vertices(network, "near miss", vertex[end], reasons)


def _crossings(network: Network) -> Problems:
    junctions, lines = network.junctions, network.junctions.lines
    segment, fraction = (column[:, 0] for column in find_crossings(lines))

    # An end that overshoots and was snapped crosses its road too.
    is_joined = np.bincount(junctions.place)[junctions.place[junctions.site]] > 1
    overshoot = _OVERSHOOT * junctions.snap
    is_overshoot = is_joined[segment] & (fraction * lines.step[segment] <= overshoot)
    is_overshoot |= is_joined[segment + 1] & ((1 - fraction) * lines.step[segment] <= overshoot)
    segment, fraction = segment[~is_overshoot], fraction[~is_overshoot]

    start, end = lines.source[segment, :2], lines.source[segment + 1, :2]
    reasons = ["Crosses another road with no junction, as at a bridge"] * len(segment)
    return Problems("crossing", lines.row[lines.line[segment]], start + (end - start) * fraction[:, None], reasons)


def _islands(network: Network, edge_use: Indices) -> Problems:
    edges = network.edges
    part = edges.parts()
    length, longest_edge = np.bincount(part, edges.length), least_in_group(part, -edges.length)
    is_small = (length < _ISLAND * length.sum()) & (length < length.max())
    reasons = [f"A separate piece of {metres:,.0f} m" for metres in length[is_small]]
    return _at_vertices(network, "island", _middle_vertex(network, edge_use[longest_edge[is_small]]), reasons)
