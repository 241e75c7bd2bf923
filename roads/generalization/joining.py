"""Join the generalized segments into lines, and link each line to its source edges."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core.aliases import Indices, Mask, Metres, Offsets, Points
from ..core.arrays import cross, dot, least_in_group, unit
from ..topology.network import Network
from .sketch import Sketch
from .strokes import stroke_mates

# In line widths.
_LINE_STEP, _EDGE_STEP = 2, 8  # between samples
_MAX_MERGED_DISTANCE = 2  # from a line to an edge that is merged into it

_MAX_SAMPLES_PER_SEGMENT = 40
_LINKED_SHARE = 0.25  # of an edge's samples, that must lie along a line for it to stand for the edge
_MIN_PARALLEL_COSINE = 0.7
_KIND_SEPARATION = 1e8  # metres: further than any two samples of one kind
_MIN_SOURCE_LENGTH = 1e-6  # metres, so that every line has a source


@dataclass
class DrawnLines:
    xy: Points  # for each vertex
    offsets: Offsets  # of each line's vertices
    ends: Indices  # for each line, its two nodes
    main_edge: Indices  # for each line, the edge of the network with the greatest `link_length`
    link_line: Indices  # for each link, a line...
    link_edge: Indices  # ...and an edge of the network that it stands for
    link_length: Metres  # of the edge along the line; 0 if it does not contribute to the line's attributes

    @classmethod
    def create_empty(cls) -> DrawnLines:
        """Return a result with no lines."""
        empty = np.zeros(0, np.int64)
        return cls(np.zeros((0, 2)), np.zeros(1, np.int64), empty.reshape(0, 2), empty, empty, empty, np.zeros(0))


class _Samples(NamedTuple):
    """The midpoints of short segments."""

    position: np.ndarray  # x, y and the undirected heading, so that a side road is far from its main road
    heading: np.ndarray  # a unit vector
    length: Metres
    edge: Indices


def join_segments(
    sketch: Sketch, kept: Sketch, network: Network, kind: Indices, is_ramp: Mask, width: float
) -> DrawnLines:
    """Join the segments of `sketch`, which was generalized from `kept`, into lines of one `kind`.

    `kind` and `is_ramp` are indexed by edge of `network`. `width` is the line width in metres on the ground.
    """
    lines = sketch.lines(stroke_mates(sketch, network, kind))
    edge_count = len(kind)
    on_line = _create_samples(Sketch(sketch.xy, sketch.ends, lines.of_segment), _LINE_STEP * width, width)
    on_edge = _create_samples(kept, _EDGE_STEP * width, width)
    drawn_pair = lines.of_segment * edge_count + sketch.edge
    links = np.union1d(drawn_pair, _find_nearest_pairs(on_line, on_edge, edge_count))
    link_line, link_edge = np.divmod(links, edge_count)

    # A simplified segment names only one of the edges that it replaces, so the lengths come from the samples.
    line_kind = kind[sketch.edge[lines.end_tips[::2] // 2]]
    line, is_along = _match_samples(on_line, line_kind[on_line.edge], on_edge, kind[on_edge.edge], width)
    pair = line * edge_count + on_edge.edge
    is_along &= np.isin(pair, links) & (~is_ramp[on_edge.edge] | np.isin(pair, drawn_pair))
    length = np.bincount(np.searchsorted(links, pair[is_along]), on_edge.length[is_along], len(links))
    drawn_length = np.bincount(np.searchsorted(links, drawn_pair), sketch.length + _MIN_SOURCE_LENGTH, len(links))
    length = np.maximum(length, np.minimum(drawn_length, network.edges.length[link_edge]))
    main_edge, graph = link_edge[least_in_group(link_line, -length)], lines.graph
    return DrawnLines(graph.xy, graph.offsets, graph.ends, main_edge, link_line, link_edge, length)


def _create_samples(sketch: Sketch, step: float, width: float) -> _Samples:
    step = max(step, sketch.length.mean() / 3)
    sketch = sketch.densified(np.maximum(step, sketch.length / _MAX_SAMPLES_PER_SEGMENT))
    start, stop = sketch.xy[sketch.ends[:, 0]], sketch.xy[sketch.ends[:, 1]]
    heading = unit(stop - start)
    east, north = heading.T
    position = np.column_stack([(start + stop) / 2, width * (east**2 - north**2), width * 2 * east * north])
    return _Samples(position, heading, sketch.length, sketch.edge)


def _find_nearest_pairs(on_line: _Samples, on_edge: _Samples, edge_count: int) -> Indices:
    """`line * edge_count + edge` for the edges that lie along a line or vanished beside it."""
    nearest = KDTree(on_line.position, balanced_tree=False, compact_nodes=False).query(on_edge.position)[1]
    pairs, votes = np.unique(on_line.edge[nearest] * edge_count + on_edge.edge, return_counts=True)
    share = votes / np.bincount(on_edge.edge)[pairs % edge_count]
    is_linked = share >= _LINKED_SHARE
    is_linked[least_in_group(pairs % edge_count, -share)] = True
    return pairs[is_linked]


def _match_samples(
    on_line: _Samples, line_kind: Indices, on_edge: _Samples, edge_kind: Indices, width: float
) -> tuple[Indices, Mask]:
    """For each sample of an edge, the nearest line of its kind, and whether it runs along that line."""
    tree = KDTree(np.column_stack([on_line.position, line_kind * _KIND_SEPARATION]))
    queries = np.column_stack([on_edge.position, edge_kind * _KIND_SEPARATION])
    nearest = np.asarray(tree.query(queries, distance_upper_bound=_KIND_SEPARATION / 2)[1]) % len(line_kind)
    heading, offset = on_line.heading[nearest], on_edge.position[:, :2] - on_line.position[nearest, :2]
    is_along = (line_kind[nearest] == edge_kind) & (np.abs(dot(heading, on_edge.heading)) > _MIN_PARALLEL_COSINE)
    is_along &= np.abs(cross(heading, offset)) <= _MAX_MERGED_DISTANCE * width
    is_along &= np.abs(dot(heading, offset)) <= (on_line.length[nearest] + width) / 2
    return on_line.edge[nearest], is_along
