"""Drawn lines, cut off at the sides of a cell and sewn to those of the next.

Two regions draw the roads at their seam alike or very nearly, since each sees well beyond it. So a line that leaves
one cell finds its continuation close by, and mostly straight ahead.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...roads.core.aliases import Indices, Mask, Metres, Vectors
from ...roads.core.arrays import components, dot, least_in_group, norm, offsets_of, owners, spans, unit
from ...roads.core.graph import Graph
from ...roads.core.projection import RADIUS, Projection, normals_at
from ...roads.generalization.joining import DrawnLines
from .cells import Cell

# In line widths.
_FARTHEST_ASIDE = 2.0  # that a line's continuation may lie
_IN_THE_SAME_CELL = 1.0  # added for an end on the same side of the seam, where a line only grazes it
_LONGEST_SCRAP = 6
_LINK_STEP = 8

_MIN_LINK_SHARE = 1e-6  # of an edge that lies beyond a piece; above 0, so that the piece keeps a source
_AHEAD = 0.1  # what a distance along a line counts, against one across it


@dataclass
class CutEnds:
    """Where lines were cut off."""

    tip: Indices  # twice the line, and one more for its last vertex
    place: Vectors  # a normal
    course: Vectors  # the line's direction in space
    clump: Indices  # not by end but by line: the first of the lines that it hangs together with; -1 unless all are tiny


def clipped(
    drawn: DrawnLines, cell: Cell, edges: Graph, projection: Projection, width: float
) -> tuple[DrawnLines, CutEnds]:
    """The pieces of the lines that lie in the cell, each linked to the edges along it. `width` is in metres."""
    vertex_line, up = owners(drawn.offsets), normals_at(*projection.degrees(drawn.xy).T)
    start = np.flatnonzero(vertex_line[1:] == vertex_line[:-1])  # by segment, its first vertex
    enters, leaves = cell.inner_stretches(up[start], up[start + 1])
    start, enters, leaves = (values[enters < leaves] for values in (start, enters, leaves))
    begins_a_piece = (np.diff(start, prepend=-2) > 1) | (enters > 0) | (np.roll(leaves, 1) < 1)
    first, last = np.flatnonzero(begins_a_piece), np.flatnonzero(np.roll(begins_a_piece, -1))

    # Each vertex of the pieces lies a fraction of the way along one of the old segments.
    segment, fraction = np.insert(start, first, start[first]), np.insert(leaves, first, enters[first])
    offsets = offsets_of(last - first + 2)
    tip_vertex = _tip_vertices(offsets)

    def at_vertices(values: np.ndarray) -> np.ndarray:
        return values[segment] * (1 - fraction[:, None]) + values[segment + 1] * fraction[:, None]

    line = vertex_line[start[first]]  # by piece
    old_tip = segment[tip_vertex] + fraction[tip_vertex]
    tip = np.flatnonzero(old_tip != _tip_vertices(drawn.offsets).reshape(-1, 2)[line].ravel())

    along = np.append(0, np.cumsum(norm(np.diff(drawn.xy, axis=0))))
    along -= along[drawn.offsets[vertex_line]]
    stretch = at_vertices(along[:, None])[tip_vertex].reshape(-1, 2)
    link_piece, link_edge, link_length = _links_of_pieces(
        drawn, line, stretch, np.isin(np.arange(len(line)), tip // 2), edges, width
    )
    nodes = drawn.ends[line].ravel()
    nodes[tip] = drawn.ends.max() + 1 + np.arange(len(tip))
    main_edge = link_edge[least_in_group(link_piece, -link_length)]
    pieces = DrawnLines(
        at_vertices(drawn.xy), offsets, nodes.reshape(-1, 2), main_edge, link_piece, link_edge, link_length
    )

    cut = tip_vertex[tip]
    course = unit((up[segment[cut] + 1] - up[segment[cut]]) * RADIUS)
    return pieces, CutEnds(
        tip, unit(at_vertices(up)[cut]), course, _tiny_clumps(pieces, stretch[:, 1] - stretch[:, 0], width)
    )


def _tiny_clumps(pieces: DrawnLines, length: Metres, width: float) -> Indices:
    point = np.unique(pieces.xy @ [1, 1j], return_inverse=True)[1]
    clump = components(len(length) + len(point), owners(pieces.offsets), len(length) + point)[: len(length)]
    first_piece = np.unique(clump, return_index=True)[1]
    return np.where(np.bincount(clump, length) < _LONGEST_SCRAP * width, first_piece, -1)[clump]


def _links_of_pieces(
    drawn: DrawnLines, line: Indices, stretch: Metres, is_cut: Mask, edges: Graph, width: float
) -> tuple[Indices, Indices, Metres]:
    """By piece: its line, from where to where along that it runs, and whether that is less than all of it."""
    link_offsets = offsets_of(np.bincount(drawn.link_line, minlength=len(drawn.main_edge)))
    link, offsets = spans(link_offsets[line], link_offsets[line + 1] - 1)
    piece, edge = owners(offsets), drawn.link_edge[link]

    doubtful = np.flatnonzero(is_cut[piece])
    sample_counts = np.ceil(edges.length[edge[doubtful]] / (_LINK_STEP * width)).astype(np.int64).clip(0, 50) + 1
    sample_offsets = offsets_of(sample_counts)
    sample = doubtful[owners(sample_offsets)]
    fraction = (np.arange(len(sample)) - sample_offsets[:-1].repeat(sample_counts)) / (sample_counts - 1).repeat(
        sample_counts
    )
    points = shapely.points(edges.points_at(edge[sample], fraction * edges.length[edge[sample]]))
    lines = np.asarray(shapely.linestrings(drawn.xy, indices=owners(drawn.offsets)))
    metres = shapely.line_locate_point(lines[line[piece[sample]]], points)
    low, high = (extreme.reduceat(metres, sample_offsets[:-1]) for extreme in (np.minimum, np.maximum))
    apart = np.zeros(len(piece))
    apart[doubtful] = np.maximum(stretch[piece[doubtful], 0] - high, low - stretch[piece[doubtful], 1])
    is_linked = apart <= width
    is_linked[least_in_group(piece, apart)] = True
    # A piece that lies wholly on an absorbed span still needs an edge with its line's attributes.
    length = drawn.link_length[link]
    is_linked[least_in_group(piece, length == 0, apart)] = True
    overlap = np.minimum(high, stretch[piece[doubtful], 1]) - np.maximum(low, stretch[piece[doubtful], 0])
    length[doubtful] *= (overlap / np.maximum(high - low, 1e-9)).clip(_MIN_LINK_SHARE, 1)
    return piece[is_linked], edge[is_linked], length[is_linked]


def sewn(xy: np.ndarray, offsets: Indices, ends: CutEnds, end_cell: Indices, width: float) -> Graph:
    """The pieces of all cells, whose cut ends have moved together to share nodes. Its lengths count vertices."""
    tip_vertex = _tip_vertices(offsets)
    is_scrap = _scraps(ends, end_cell, width)
    for piece in np.flatnonzero(is_scrap):  # it shrinks to a dot
        xy[offsets[piece] : offsets[piece + 1]] = xy[offsets[piece]]
    joint = components(len(ends.tip), *_continuations(ends, end_cell, ~is_scrap[ends.tip // 2], width))
    leading_tip = np.arange(len(tip_vertex))
    leading_tip[ends.tip] = ends.tip[np.unique(joint, return_index=True)[1][joint]]
    xy[tip_vertex] = xy[tip_vertex[leading_tip]]
    # A tiny piece in the corner of a cell may lie wholly within one joint. It would make that a junction.
    is_within_joint = (leading_tip[::2] == leading_tip[1::2]) & (ends.clump >= 0)
    is_within_joint &= np.bincount(ends.tip // 2, minlength=len(ends.clump)) == 2
    for piece in np.flatnonzero(is_within_joint):
        xy[offsets[piece] : offsets[piece + 1]] = xy[offsets[piece]]
    node_key = np.where(np.repeat(is_within_joint, 2), len(leading_tip) + np.arange(len(leading_tip)), leading_tip)
    _, node_tip, node = np.unique(node_key, return_index=True, return_inverse=True)
    along = np.arange(len(xy), dtype=float) - offsets[owners(offsets)]
    return Graph(node.reshape(-1, 2), xy, offsets, along, xy[tip_vertex[node_tip]])


def _scraps(ends: CutEnds, end_cell: Indices, width: float) -> Mask:
    """By piece: it is the tip of a stub that the next cell trimmed away."""
    one, other = _continuations(ends, end_cell, np.ones(len(ends.tip), bool), width)
    continuation = np.full(len(ends.tip), -1)
    continuation[one] = other
    is_met = (continuation[other] == one) & (end_cell[one] != end_cell[other])
    is_tiny, end_piece = ends.clump >= 0, ends.tip // 2
    hanging = np.flatnonzero(is_tiny), ends.clump[is_tiny]
    meeting = end_piece[one[is_met]], end_piece[other[is_met]]
    group = components(len(is_tiny), *np.concatenate([hanging, meeting], axis=1))
    # A tiny island that lies across a seam has no unmet end.
    return np.isin(group, np.setdiff1d(group[np.delete(end_piece, one[is_met])], group[~is_tiny]))


def _continuations(ends: CutEnds, end_cell: Indices, is_wanted: Mask, width: float) -> tuple[Indices, Indices]:
    """Among the wanted ends, each that goes on, and the one at which it does."""
    place = ends.place * (RADIUS / width)
    pairs = KDTree(place).query_pairs(_FARTHEST_ASIDE / _AHEAD, output_type="ndarray")
    pairs = pairs[is_wanted[pairs].all(axis=1)]
    one, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    gap, course = place[other] - place[one], ends.course[one]
    ahead = dot(gap, course)
    cost = norm(gap - ahead[:, None] * course) + _AHEAD * np.abs(ahead)
    cost += _IN_THE_SAME_CELL * (end_cell[one] == end_cell[other])
    best = least_in_group(one, cost)
    best = best[cost[best] <= _FARTHEST_ASIDE]
    return one[best], other[best]


def _tip_vertices(offsets: Indices) -> Indices:
    return np.stack([offsets[:-1], offsets[1:] - 1], axis=1).ravel()
