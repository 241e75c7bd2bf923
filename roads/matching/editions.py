"""The same roads in an earlier selection: last year's edition, or a neighbouring sheet. Matched by geometry alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Points
from ..core.arrays import dot, grouped, least_in_group, owners, spans, unit
from ..core.graph import Graph
from ..core.nearby import SegmentIndex
from ..topology.linework import Linework
from ..topology.network import Network

_SAME_PLACE = 0.02  # of a typical chain, or the snapping distance if that is more
_SAME_COURSE = np.cos(np.radians(25))
_STATIONS_IN_A_CHAIN = 3
_IDENTICAL = 0.05  # metres
_UNCHANGED = 0.8  # of a row's length must lie on earlier roads
_RESHAPED_BY, _MIN_RESHAPED_BY = 0.25, 30  # typical chains, and metres: how far a reshaped road may lie
_RESHAPED_COURSE = np.cos(np.radians(45))
_SIDE_BY_SIDE = 0.9  # the length of the mean direction of roads that arrive together


class Seams(NamedTuple):
    """Where an earlier road ends on one of ours that it does not share. Both are by row."""

    goes_on: Mask  # it continues a kept road
    stays_dropped: Mask  # it ends where only dropped roads go on


def tolerance_of(network: Network) -> float:
    """Metres."""
    return max(_SAME_PLACE * network.typical_length, network.junctions.snap)


def earlier_rows(network: Network, earlier: Linework, preferred: Mask) -> Indices:
    """By row, the earlier row that most of it lies on, or -1 for a road that is new or has moved.

    Of earlier rows that lie on one another, one in the mask `preferred` is taken.
    """
    edges = network.edges
    counts = np.ceil(_STATIONS_IN_A_CHAIN * edges.length / network.typical_length).astype(np.int64)
    edge, metres = edges.stations(counts)
    segment = _segments_alongside(
        edges, edge, metres, earlier.xy, earlier.offsets, tolerance_of(network), preferred[earlier.row[earlier.line]]
    )
    found = segment >= 0
    row_count, station_length = len(preferred), (edges.length / counts)[edge]
    edge_row = np.full(len(edges), -1)
    most = _most_often(edge[found], earlier.row[earlier.line[segment[found]]], station_length[found], row_count)
    edge_row[most[0]] = most[1]

    row = _find_majority_rows(network, edge_row, row_count)
    identical = _identical_rows(network.junctions.lines, earlier, network.row_count)
    # An earlier row that is found unchanged is not also the short or parallel row beside it.
    is_claimed = np.isin(row, identical) & (row >= 0) & (network.row_mean(np.bincount(network.use_edge)) == 1)
    row = np.select([identical >= 0, is_claimed], [identical, -1], row)
    return np.where(network.row_mean(np.bincount(edge, found) / counts) >= _UNCHANGED, row, -1)


def _identical_rows(lines: Linework, earlier: Linework, row_count: int) -> Indices:
    """By row, the one earlier row with its ends and its length, or -1. Rows that overlap are told apart by this."""
    from scipy.spatial import KDTree  # slow to load, and most runs have no earlier selection

    def outlines(of: Linework) -> tuple[Indices, np.ndarray]:
        rows, row = np.unique(of.row, return_inverse=True)
        middle = of.xy[of.tips].reshape(-1, 2, 2).mean(axis=1)
        return rows, np.stack([np.bincount(row, value) for value in (*middle.T, np.bincount(of.line, of.step))], axis=1)

    (rows, ours), (their_rows, theirs) = outlines(lines), outlines(earlier)
    distance, nearest = KDTree(theirs).query(ours, k=2, distance_upper_bound=_IDENTICAL)
    is_sole = np.isfinite(distance).sum(axis=1) == 1
    identical = np.full(row_count, -1)
    identical[rows[is_sole]] = their_rows[np.asarray(nearest)[is_sole, 0]]
    return identical


def find_reshaped_rows(network: Network, earlier: Linework, lines: Indices) -> Indices:
    """Return, by row, the earlier row that it replaces with another shape, or -1. Only `lines` of `earlier` count.

    A row replaces the line whose ends it joins, or else the line to which it is the nearest road for half its length.
    """
    edges, graph = network.edges, _build_graph(earlier)
    counts = np.zeros(len(graph), np.int64)
    counts[lines] = np.ceil(4 * _STATIONS_IN_A_CHAIN * graph.length[lines] / network.typical_length).clip(8)
    line, metres = graph.stations(counts)
    radius, anywhere = max(_RESHAPED_BY * network.typical_length, _MIN_RESHAPED_BY), np.ones(len(edges.xy), bool)
    segment = _segments_alongside(graph, line, metres, edges.xy, edges.offsets, radius, anywhere, _RESHAPED_COURSE)
    line, edge = line[segment >= 0], owners(edges.offsets)[segment[segment >= 0]]
    sample_length = graph.length[line] / counts[line]
    covered_share = network.row_mean(np.bincount(edge, sample_length, len(edges)) / edges.length)
    edge_row = np.full(len(edges), -1)
    most = _most_often(edge, earlier.row[line], sample_length, earlier.row.max() + 1)
    edge_row[most[0]] = most[1]
    row = np.where(covered_share >= 0.5, _find_majority_rows(network, edge_row, earlier.row.max() + 1), -1)

    from scipy.spatial import KDTree  # slow to load

    own = network.junctions.lines
    tree = KDTree(own.xy[own.tips].reshape(-1, 4))
    ends = earlier.xy[earlier.tips.reshape(-1, 2)[lines]]
    for ordered_ends in ends, ends[:, ::-1]:
        distance, nearest = tree.query(ordered_ends.reshape(-1, 4), distance_upper_bound=tolerance_of(network))
        is_found = np.isfinite(distance)
        row[own.row[np.asarray(nearest)[is_found]]] = earlier.row[lines[is_found]]
    return row


def _find_majority_rows(network: Network, edge_row: Indices, earlier_row_count: int) -> Indices:
    """Return, by row, the value of `edge_row` along most of its length, or -1 if it has none."""
    use_match = edge_row[network.use_edge]
    matched, row = use_match >= 0, np.full(network.row_count, -1)
    length = network.edges.length[network.use_edge[matched]]
    most = _most_often(network.use_row[matched], use_match[matched], length, earlier_row_count)
    row[most[0]] = most[1]
    return row


def _build_graph(lines: Linework) -> Graph:
    along = lines.travelled - lines.travelled[lines.offsets[:-1]][lines.line]
    return Graph(np.zeros((len(lines.row), 2), np.int64), lines.xy, lines.offsets, along, lines.xy[:1])


def is_gone(network: Network, earlier: Linework) -> Mask:
    """For each earlier line, whether most of it lies on none of our roads."""
    lines = _build_graph(earlier)
    counts = np.full(len(lines), _STATIONS_IN_A_CHAIN)
    line, metres = lines.stations(counts)
    edges, anywhere = network.edges, np.ones(len(network.edges.xy), bool)
    found = _segments_alongside(lines, line, metres, edges.xy, edges.offsets, tolerance_of(network), anywhere) >= 0
    return np.bincount(line, found) < counts / 2


def seams(network: Network, earlier: Linework, was_kept: Mask, is_new: Mask, rank: np.ndarray) -> Seams:
    """`was_kept` is by earlier row; `is_new` and `rank` are by row."""
    edges, tolerance = network.edges, tolerance_of(network)
    use = np.flatnonzero(is_new[network.use_row])
    tip = (2 * network.use_edge[use, None] + [0, 1]).ravel()
    node, tip_row = edges.ends.ravel()[tip], np.repeat(network.use_row[use], 2)
    nodes, tip_place = np.unique(node, return_inverse=True)

    # 1. How many earlier roads, and how many kept ones, leave each of those nodes. One that passes counts twice.
    near = SegmentIndex(earlier.xy, earlier.offsets).near(edges.node_xy[nodes], tolerance)
    once = least_in_group(near.point * len(earlier.row) + earlier.line[near.segment], near.distance)
    place, line = near.point[once], earlier.line[near.segment[once]]
    line_ends = earlier.xy[earlier.tips.reshape(-1, 2)[line]]
    gap = np.linalg.norm(line_ends - edges.node_xy[nodes[place], None], axis=2)
    ends_here, is_kept = gap.min(axis=1) <= tolerance, was_kept[earlier.row[line]]
    arms, kept_arms = (np.bincount(place, (2 - ends_here) * counted, len(nodes)) for counted in (1, is_kept))

    # 2. Kept roads stop there if they all arrive from one side, as one road does, or two that end close together.
    end_vertex = earlier.tips.reshape(-1, 2)[line, gap.argmin(axis=1)]
    arriving = unit(earlier.xy[end_vertex] - earlier.xy[end_vertex + 1 - 2 * gap.argmin(axis=1)])
    resultant = np.hypot(*(np.bincount(place, axis * is_kept * ends_here, len(nodes)) for axis in arriving.T))
    stopping = np.flatnonzero(is_kept & (resultant > _SIDE_BY_SIDE * kept_arms)[place])

    # 3. Each goes on along the straightest and nearest of ours, and the better of two that are alike.
    offsets, tips_by_place = grouped(tip_place, len(nodes))
    entry, entry_offsets = spans(offsets[place[stopping]], offsets[place[stopping] + 1] - 1)
    end, candidate = stopping[owners(entry_offsets)], tips_by_place[entry]
    heading = edges.headings(np.minimum(edges.length / 2, 10 * tolerance))[tip[candidate]]
    tip_xy = edges.xy[np.stack([edges.offsets[:-1], edges.offsets[1:] - 1], axis=1).ravel()[tip[candidate]]]
    offset = np.linalg.norm(tip_xy - earlier.xy[end_vertex[end]], axis=1) / tolerance
    cost = np.nan_to_num(rank[tip_row[candidate]], nan=100) / 100 - dot(arriving[end], heading) + 2 * offset
    goes_on, stays_dropped = np.zeros((2, network.row_count), bool)
    goes_on[tip_row[candidate[least_in_group(end, cost)]]] = True
    stays_dropped[tip_row[((arms > 0) & (kept_arms == 0))[tip_place] & (edges.degree[node] == 1)]] = True
    return Seams(goes_on, stays_dropped & ~goes_on)


def _segments_alongside(
    lines: Graph,
    line: Indices,
    metres: np.ndarray,
    xy: Points,
    offsets: Indices,
    tolerance: float,
    preferred: Mask,
    min_cosine: float = _SAME_COURSE,
) -> Indices:
    """For each place on a line, the nearest segment of the other lines that runs the same way there; -1 for none."""
    vertex = lines.locate(line, metres).vertex
    course = unit(lines.xy[vertex + 1] - lines.xy[vertex])
    near = SegmentIndex(xy, offsets).near(lines.points_at(line, metres), tolerance)
    alongside = np.abs(dot(course[near.point], unit(xy[near.segment + 1] - xy[near.segment]))) >= min_cosine
    point, segment = near.point[alongside], near.segment[alongside]
    nearest = least_in_group(point, near.distance[alongside].round(2), ~preferred[segment])
    found = np.full(len(line), -1)
    found[point[nearest]] = segment[nearest]
    return found


def _most_often(group: Indices, value: Indices, weight: np.ndarray, value_count: int) -> Indices:
    """Two rows: each group, and its value with the most weight."""
    pairs, pair = np.unique(group * value_count + value, return_inverse=True)
    best = least_in_group(pairs // value_count, -np.bincount(pair, weight))
    return np.stack(np.divmod(pairs[best], value_count))
