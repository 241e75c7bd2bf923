"""Lines that meet only at their ends."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from .aliases import Indices, Mask, Metres, Offsets, Points, Vectors
from .arrays import components, grouped, offsets_of, owners, spans, starts_of_runs, unit
from .jit import kernel


class Adjacency(NamedTuple):
    """Node n has the entries `offsets[n]:offsets[n + 1]`: a line, and the node at its other end."""

    offsets: Offsets  # of each node's entries
    line: Indices  # for each entry
    node: Indices  # for each entry

    @classmethod
    def of(cls, ends: Indices, node_count: int) -> Adjacency:
        offsets, tips = grouped(ends.ravel(), node_count)
        return cls(offsets, tips // 2, ends.ravel()[tips ^ 1])


class Runs(NamedTuple):
    """Lines that follow one another, listed run after run."""

    entry: Indices  # for each line as listed, the tip by which the run enters it
    run: Indices  # for each line as listed
    ends: Indices  # for each run, its first and its last node


class Merged(NamedTuple):
    graph: Graph  # with a line for each run of the old lines
    line: Indices  # for each old line, the new one that it lies in
    start: Metres  # for each old line, where it starts along the new one
    node: Indices  # for each new node, the old one


class Location(NamedTuple):
    vertex: Indices  # for each place on a line, the vertex before it
    fraction: np.ndarray  # and how far it is toward the next, from 0 to 1


@dataclass
class Graph:
    """Line i runs from node `ends[i, 0]` to `ends[i, 1]` through `xy[offsets[i]:offsets[i + 1]]`.

    A tip is one end of one line: line i has the tips 2i and 2i + 1. So a tip's line is `tip // 2`, and the
    tip at its other end is `tip ^ 1`.
    """

    ends: Indices  # for each line, its two nodes
    xy: Points  # for each vertex
    offsets: Offsets  # of each line's vertices
    along: Metres  # for each vertex, from its line's start
    node_xy: Points  # for each node

    def __len__(self) -> int:
        return len(self.ends)

    @cached_property
    def length(self) -> Metres:
        """For each line."""
        return self.along[self.offsets[1:] - 1]

    @cached_property
    def degree(self) -> np.ndarray:
        """For each node, how many tips meet there."""
        return np.bincount(self.ends.ravel(), minlength=len(self.node_xy))

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency.of(self.ends, len(self.node_xy))

    @cached_property
    def midpoints(self) -> Points:
        """For each line."""
        return self.points_at(np.arange(len(self)), self.length / 2)

    @cached_property
    def _end_to_end(self) -> tuple[Metres, Metres]:
        """To each line's start and to each vertex, with the lines laid a metre apart, so that one search serves all."""
        start = np.cumsum(self.length + 1) - self.length
        return start, self.along + np.repeat(start, np.diff(self.offsets))

    def lines(self) -> np.ndarray:
        """For each line, a shapely geometry in the plane."""
        return np.asarray(shapely.linestrings(self.xy, indices=owners(self.offsets)))

    def points_at(self, line: Indices, metres: Metres) -> Points:
        """The point at each place, which is so many metres along a line."""
        vertex, fraction = self.locate(line, metres)
        before = self.xy.take(vertex, axis=0)
        return before + (self.xy.take(vertex + 1, axis=0) - before) * fraction[:, None]

    def stations(self, counts: np.ndarray) -> tuple[Indices, Metres]:
        """The line and the metres along it of the middle of each stretch, when line i is cut into `counts[i]`."""
        offsets = offsets_of(counts)
        line = owners(offsets)
        return line, (np.arange(len(line)) - offsets[line] + 0.5) * (self.length / np.maximum(counts, 1))[line]

    def locate(self, line: Indices, metres: Metres) -> Location:
        """The segment that holds each place, which is so many metres along a line."""
        start, travelled = self._end_to_end
        vertex = np.searchsorted(travelled, start[line] + metres, "right") - 1
        vertex = np.clip(vertex, self.offsets[line], self.offsets[line + 1] - 2)
        step = np.maximum(self.along[vertex + 1] - self.along[vertex], 1e-12)
        return Location(vertex, np.clip((metres - self.along[vertex]) / step, 0, 1))

    def headings(self, reach: Metres) -> Vectors:
        """For each tip, the unit vector to the point `reach` metres into its line. `reach` is for each line."""
        inner = self.points_at(np.arange(2 * len(self)) // 2, np.stack([reach, self.length - reach], 1).ravel())
        return unit(inner - self.xy[np.stack([self.offsets[:-1], self.offsets[1:] - 1], 1).ravel()])

    def parts(self, mask: Mask | None = None) -> Indices:
        """Each line's connected component, numbered from 0; -1 for lines outside the mask."""
        mask = np.ones(len(self), bool) if mask is None else mask
        ends, part = self.ends[mask], np.full(len(self), -1)
        node_part = components(len(self.node_xy), ends[:, 0], ends[:, 1])
        part[mask] = np.unique(node_part[ends[:, 0]], return_inverse=True)[1]
        return part

    def passes(self, *line_values: np.ndarray) -> Mask:
        """For each node, whether just two lines meet there, and those are alike in all these values."""
        offsets, line, _ = self.adjacency
        one, other = line[offsets[:-1]], line[offsets[1:] - 1]
        return np.all([self.degree == 2, *(values[one] == values[other] for values in line_values)], axis=0)

    def runs(self, through: Mask) -> Runs:
        """Follow lines on through the marked nodes, at each of which just two tips meet."""
        entry, run = walk(self._mates(through))
        is_first = starts_of_runs(run)
        is_last = np.roll(is_first, -1)
        outer_tips = np.stack([entry[is_first], entry[is_last] ^ 1], axis=1)
        return Runs(entry, run, self.ends.ravel()[outer_tips])

    def merged(self, through: Mask) -> Merged:
        """Join the two lines at each marked node."""
        runs = self.runs(through)
        line, run_offsets = runs.entry // 2, offsets_of(np.bincount(runs.run))
        start = np.cumsum(self.length[line]) - self.length[line]  # for each line as listed, along its run
        start -= start[run_offsets[:-1]][runs.run]

        vertex, vertex_offsets = self._vertices_along(runs)
        listed = owners(vertex_offsets)
        is_backward = (runs.entry % 2 == 1)[listed]
        from_entry = np.where(is_backward, self.length[line][listed] - self.along[vertex], self.along[vertex])
        along = start[listed] + from_entry

        nodes, ends = np.unique(runs.ends.ravel(), return_inverse=True)
        xy = self.xy.take(vertex, axis=0)
        graph = Graph(ends.reshape(-1, 2), xy, vertex_offsets[run_offsets], along, self.node_xy[nodes])
        place_in_list = np.empty_like(line)
        place_in_list[line] = np.arange(len(line))
        return Merged(graph, runs.run[place_in_list], start[place_in_list], nodes)

    def _mates(self, through: Mask) -> Indices:
        """For each tip, the other tip at its node if that node is marked, or else -1."""
        offsets, tips = grouped(self.ends.ravel(), len(self.node_xy))
        first = offsets[:-1][through]
        one, other = tips[first], tips[first + 1]
        mate = np.full(2 * len(self), -1)
        mate[one], mate[other] = other, one
        return mate

    def _vertices_along(self, runs: Runs) -> tuple[Indices, Offsets]:
        """The vertices of each line as listed, in its run's direction. A shared vertex comes once."""
        line, is_backward = runs.entry // 2, runs.entry % 2 == 1
        low, high = self.offsets[line], self.offsets[line + 1] - 1
        first, last = np.where(is_backward, high, low), np.where(is_backward, low, high)
        continues = ~starts_of_runs(runs.run)
        return spans(first + continues * np.sign(last - first), last)


@kernel
def walk(mate: Indices) -> tuple[Indices, Indices]:
    """Follow lines through their paired tips (-1 for none). Gives each entry tip in turn, and its run."""
    count = len(mate) // 2
    entry, run = np.empty(count, np.int64), np.empty(count, np.int64)
    seen = np.zeros(count, np.bool_)
    filled = runs = 0
    for rings in range(2):  # first the runs that have an end, and then the rings, which are all that is left
        for start in range(len(mate)):
            if seen[start // 2] or (mate[start] >= 0 and not rings):
                continue
            tip = start
            while tip >= 0 and not seen[tip // 2]:
                seen[tip // 2] = True
                entry[filled], run[filled] = tip, runs
                filled += 1
                tip = mate[tip ^ 1]
            runs += 1
    return entry, run
