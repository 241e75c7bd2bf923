"""Roads while they are being drawn: straight segments, which meet only where they share a vertex."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from ..core.aliases import Indices, Mask, Metres, Points
from ..core.arrays import components, cross, least_in_group, norm, offsets_of, owners, renumber
from ..core.graph import Graph, walk


class Lines(NamedTuple):
    """Segments that follow one another."""

    graph: Graph
    vertex: Indices  # for each vertex of the graph, the same one of the sketch
    of_segment: Indices  # for each segment, its line
    end_tips: Indices  # for each tip of a line, the same tip of a segment
    leaving: Indices  # for each vertex of the graph, the segment that leaves it; for a line's last, the one before


class Crossings(NamedTuple):
    segments: Indices  # for each crossing, its two segments
    fraction: np.ndarray  # and how far along each it lies, from 0 to 1
    xy: Points


@dataclass
class Sketch:
    """As in `Graph`, segment i has the tips 2i and 2i + 1."""

    xy: Points  # for each vertex; some may be unused
    ends: Indices  # for each segment, its two vertices
    edge: Indices  # for each segment, the edge of the network that it was drawn from

    @cached_property
    def length(self) -> Metres:
        """For each segment."""
        return norm(self.xy.take(self.ends[:, 1], axis=0) - self.xy.take(self.ends[:, 0], axis=0))

    @cached_property
    def degree(self) -> np.ndarray:
        """For each vertex."""
        return np.bincount(self.ends.ravel(), minlength=len(self.xy))

    @cached_property
    def chains(self) -> Lines:
        """The lines between junctions and dead ends."""
        return self.lines(self.mates())

    def only(self, is_kept: Mask) -> Sketch:
        return Sketch(self.xy, self.ends[is_kept], self.edge[is_kept])

    def mates(self, kind: Indices | None = None) -> Indices:
        """For each tip, the only other tip at its vertex, or -1. With a `kind` for each edge, they must be alike."""
        vertex, tip = self.ends.ravel(), np.arange(self.ends.size)
        mate = np.where(self.degree[vertex] == 2, np.bincount(vertex, tip)[vertex] - tip, -1).astype(np.int64)
        return mate if kind is None else np.where(kind[self.edge[tip // 2]] == kind[self.edge[mate // 2]], mate, -1)

    def lines(self, mate: Indices) -> Lines:
        """Follow the segments through their paired tips."""
        entry, line = walk(mate)
        count = np.bincount(line)
        first, offsets = offsets_of(count), offsets_of(count + 1)
        end_tips = np.stack([entry[first[:-1]], entry[first[1:] - 1] ^ 1], axis=1).ravel()
        tip = np.insert(entry, first[1:], end_tips[1::2])
        vertex = self.ends.ravel()[tip]
        along = np.cumsum(np.insert(self.length[entry // 2], first[:-1], 0))
        along -= np.repeat(along[offsets[:-1]], count + 1)
        nodes, ends = np.unique(self.ends.ravel()[end_tips], return_inverse=True)
        of_segment = np.empty_like(line)
        of_segment[entry // 2] = line
        graph = Graph(ends.reshape(-1, 2), self.xy.take(vertex, axis=0), offsets, along, self.xy[nodes])
        return Lines(graph, vertex, of_segment, end_tips, tip // 2)

    def joined(self, one: Indices, other: Indices, xy: Points | None = None) -> Sketch:
        """Make each pair of vertices one, at the mean of their places in `xy`. No segment is then drawn twice."""
        xy = self.xy if xy is None else xy
        group = components(len(xy), one, other)
        mean = np.stack([np.bincount(group, axis) for axis in xy.T], axis=1) / np.bincount(group)[:, None]
        low, high = np.sort(group[self.ends], axis=1).T
        is_first = np.zeros(len(low), bool)
        is_first[np.unique(low * len(xy) + high, return_index=True)[1]] = True
        return Sketch(mean, group[self.ends], self.edge).only(is_first & (low != high))

    def cut(self, segment: Indices, fraction: np.ndarray) -> Sketch:
        """Add a vertex at each of these places. They are numbered in turn, after the old vertices."""
        start, stop = self.xy[self.ends[segment, 0]], self.xy[self.ends[segment, 1]]
        xy = np.vstack([self.xy, start + (stop - start) * fraction[:, None]])
        order = np.lexsort((fraction, segment))
        added, where = len(self.xy) + order, segment[order]
        ends = np.stack([np.insert(self.ends[:, 0], where + 1, added), np.insert(self.ends[:, 1], where, added)], 1)
        return Sketch(xy, ends, np.insert(self.edge, where, self.edge[where]))

    def densified(self, step: Metres) -> Sketch:
        """With vertices at most a step apart. `step` is for each segment."""
        parts = np.maximum(np.ceil(self.length / step), 1)
        offsets = offsets_of(parts - 1)
        segment = owners(offsets)
        return self.cut(segment, (np.arange(len(segment)) - offsets[segment] + 1) / parts[segment])

    def crossings(self) -> Crossings:
        """Where segments cross or touch with no shared vertex."""
        tips = self.xy[self.ends]
        segments = shapely.linestrings(tips)
        one, other = shapely.STRtree(segments).query(segments)
        one, other = one[one < other], other[one < other]
        are_apart = np.all([a[one] != b[other] for a in self.ends.T for b in self.ends.T], axis=0)
        one, other = one[are_apart], other[are_apart]
        course, offset = tips[:, 1] - tips[:, 0], tips[other, 0] - tips[one, 0]
        with np.errstate(divide="ignore", invalid="ignore"):  # parallel segments never cross
            fraction = np.stack([cross(offset, course[other]), cross(offset, course[one])], axis=1)
            fraction /= cross(course[one], course[other])[:, None]
        meet = (np.abs(fraction - 0.5) <= 0.5 + 1e-9).all(axis=1)
        pairs, fraction = np.stack([one, other], axis=1)[meet], fraction[meet].clip(0, 1)
        xy = tips[pairs[:, 0], 0] + course[pairs[:, 0]] * fraction[:, :1]
        # A crossing at a vertex is found on the segments at both sides of it.
        once = np.sort(np.unique(xy.round(4), axis=0, return_index=True)[1])
        return Crossings(pairs[once], fraction[once], xy[once])

    def simplified(self, lines: Lines, tolerance: Metres | float) -> Sketch:
        """Douglas-Peucker on each line. A new segment is drawn from the edge of the longest that it replaces."""
        graph = lines.graph
        numbered = np.column_stack([graph.xy, np.arange(len(graph.xy))])
        shapes = np.asarray(shapely.linestrings(numbered, indices=owners(graph.offsets)))
        stays = np.zeros(len(graph.xy), bool)
        simple = shapely.simplify(shapes, tolerance, preserve_topology=False)
        stays[shapely.get_coordinates(simple, include_z=True)[:, 2].astype(np.int64)] = True
        stays[graph.offsets[:-1]] = stays[graph.offsets[1:] - 1] = True
        kept = np.flatnonzero(stays)
        longest = least_in_group(np.cumsum(stays), -self.length[lines.leaving])
        ends = np.stack([lines.vertex[kept[:-1]], lines.vertex[kept[1:]]], axis=1)
        is_segment = (np.diff(owners(graph.offsets)[kept]) == 0) & (ends[:, 0] != ends[:, 1])
        return Sketch(self.xy, ends, self.edge[lines.leaving[longest[:-1]]]).only(is_segment)

    def compacted(self) -> Sketch:
        """Without the unused vertices."""
        return Sketch(self.xy[self.degree > 0], renumber(self.ends.ravel()).reshape(-1, 2), self.edge)
