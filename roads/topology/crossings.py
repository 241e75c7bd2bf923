"""Lines that cross with no shared vertex."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from ..core.aliases import Indices, Offsets, Points, Vectors
from ..core.arrays import components, cross, least_in_group, offsets_of, owners, starts_of_runs
from .linework import Linework
from .snapping import TOUCH

_ROUNDING = 1e-9  # of a segment
_BATCH_SIZE = 10_000  # segments in one query, which bounds the memory for pairs that do not cross
_MAX_PAIRED_COPIES = 8


class Crossings(NamedTuple):
    """A row for each crossing, and a column for each of its two lines."""

    segment: Indices  # its first vertex
    fraction: np.ndarray  # along the segment, from 0 to 1

    def only(self, rows: np.ndarray) -> Crossings:
        return Crossings(self.segment[rows], self.fraction[rows])

    def on_one_level(self, lines: Linework, level: np.ndarray) -> Crossings:
        """`level` has a code for each line."""
        one, other = level[lines.line[self.segment]].T
        return self.only(one == other)


def find_crossings(lines: Linework) -> Crossings:
    """Where two segments cross, away from the ends of at least one."""
    start = lines.xy[lines.segments]
    course = lines.xy[lines.segments + 1] - start

    # Exact copies are searched once. Group i has the segments `order[offsets[i]:offsets[i + 1]]`.
    keys = start @ [1, 1j], course @ [1, 1j]
    order = np.lexsort(keys)
    offsets = np.flatnonzero(np.append(starts_of_runs(keys[0][order]) | starts_of_runs(keys[1][order]), True))
    distinct = order[offsets[:-1]]
    groups = _find_crossing_pairs(start[distinct], course[distinct])

    pairs = order[np.concatenate([_expand_copies(groups, offsets), _expand_copies(groups[:, ::-1], offsets)])]
    pairs = np.stack(np.divmod(np.unique(np.sort(pairs) @ [len(start), 1]), len(start)), axis=1)
    return Crossings(lines.segments[pairs], _intersect_lines(start, course, pairs).clip(0, 1))


def _find_crossing_pairs(start: Points, course: Vectors) -> Indices:
    """Return the two indices of each pair of segments that cross. Segment i runs from `start[i]` by `course[i]`."""
    segments = shapely.linestrings(np.stack([start, start + course], axis=1))
    tree, batches = shapely.STRtree(segments), []
    for first in range(0, len(segments), _BATCH_SIZE):
        pairs = tree.query(segments[first : first + _BATCH_SIZE]).T
        pairs[:, 0] += first
        pairs = pairs[pairs[:, 0] < pairs[:, 1]]
        off_middle = np.abs(_intersect_lines(start, course, pairs) - 0.5).T
        is_on_both = np.maximum(*off_middle) <= 0.5 + _ROUNDING
        is_inside_one = np.minimum(*off_middle) < 0.5 - _ROUNDING
        batches.append(pairs[is_on_both & is_inside_one])
    return np.concatenate(batches)


def _expand_copies(groups: Indices, offsets: Offsets) -> Indices:
    """Pair every copy in the first of each two `groups` with the first few copies in the second.

    That connects all the copies, at a cost that is linear in their number.
    """
    counts = np.diff(offsets)[groups]
    partner_count = np.minimum(counts[:, 1], _MAX_PAIRED_COPIES)
    pair_offsets = offsets_of(counts[:, 0] * partner_count)
    crossing = owners(pair_offsets)
    copies = np.divmod(np.arange(len(crossing)) - pair_offsets[crossing], partner_count[crossing])
    return np.asarray(offsets[groups[crossing]] + np.stack(copies, axis=1))


def _intersect_lines(start: Points, course: Vectors, pairs: Indices) -> np.ndarray:
    """Return the fraction along each segment of `pairs` at which their straight lines meet; not finite if parallel."""
    one, other = pairs.T
    turn, offset = cross(course[one], course[other]), start[other] - start[one]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.stack([cross(offset, course[other]) / turn, cross(offset, course[one]) / turn], axis=1)


def with_shared_crossings(lines: Linework, crossings: Crossings) -> Linework:
    """Give the lines the same vertex at each of these crossings."""
    segment, fraction = crossings.segment.T.ravel(), crossings.fraction.T.ravel()
    if not len(segment):
        return lines
    inside = np.minimum(fraction, 1 - fraction) * lines.step[segment] > TOUCH
    # Crossings that differ only by rounding are one, and must not become a sliver of a road.
    order = np.lexsort((fraction, segment))
    is_new = starts_of_runs(segment[order])
    is_new[1:] |= np.diff(fraction[order]) * lines.step[segment[order[1:]]] > TOUCH
    fraction[order] = fraction[order[is_new]][np.cumsum(is_new) - 1]

    # A crossing at the end of a segment uses the vertex that is there.
    lines, moved, added = lines.with_vertices(segment[inside], fraction[inside])
    vertex = moved[segment + (fraction > 0.5)]
    vertex[inside] = added

    # The vertices of one crossing all move to the same one of them, an old one if there is any.
    group = components(len(lines.xy), *vertex.reshape(2, -1))
    is_added = np.ones(len(group), bool)
    is_added[moved] = False
    leader = least_in_group(group, is_added)[group[vertex]]
    lines.source[vertex, :2], lines.xy[vertex] = lines.source[leader, :2], lines.xy[leader]
    return lines
