"""Which line ends touch, or nearly touch, another line."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import cross, dot, least_in_group, nearest_fraction, norm, unit
from ..core.nearby import Near, SegmentIndex
from ..core.projection import RADIUS, Projection
from .linework import Linework
from .sites import find_sites, site_degree

TOUCH = 0.02  # metres: this close is on the line
ROUNDING = 1.5  # metres: coordinates saved to the metre, or to five decimals of a degree
_PARALLEL = np.sin(np.radians(10))
_OWN_STRETCH = 3  # reaches: so much of its own line lies just behind an end, and is nothing to join
_NODE_IN_GAPS = 2  # an end joins a node that is at most so many times as far as the line
_STUB_IN_REACHES, _STUB_IN_GAPS = 2, 1.5


class Joins(NamedTuple):
    """A row for each line end and a point on a line that it joins."""

    end: Indices  # a vertex
    segment: Indices  # its first vertex
    fraction: np.ndarray  # along the segment, from 0 to 1
    gap: Metres

    def only(self, rows: np.ndarray) -> Joins:
        return Joins(*(column[rows] for column in self))

    def plus(self, other: Joins) -> Joins:
        return Joins(*map(np.append, self, other))


@dataclass
class Drawing:
    """The lines as they were drawn, before any end is joined."""

    lines: Linework
    projection: Projection
    level: np.ndarray  # a code for each line
    is_motorway: Mask | None = None  # for each line; None if no field tells

    @cached_property
    def site(self) -> Indices:
        """For each vertex."""
        return find_sites(self.lines, self.level)

    @cached_property
    def degree(self) -> np.ndarray:
        """For each site, how many segments meet there."""
        return site_degree(self.lines, self.site)

    @cached_property
    def ends(self) -> Indices:
        """One vertex for each site at which a line ends."""
        tips = self.lines.tips
        return tips[np.unique(self.site[tips], return_index=True)[1]]

    @cached_property
    def is_loose(self) -> Mask:
        """For each site, whether a line ends there and meets no other."""
        return self.degree == 1

    @cached_property
    def is_node(self) -> Mask:
        """For each site, whether lines end or meet there."""
        is_node = self.degree != 2
        is_node[self.site[self.ends]] = True
        return is_node

    @cached_property
    def index(self) -> SegmentIndex:
        # A segment that is straight in the layer's CRS may bow this far from its chord in the plane.
        lines = self.lines
        return SegmentIndex(lines.xy, lines.offsets, np.minimum(lines.step**2 / (2 * RADIUS), lines.step / 20))

    def within_reach(self, ends: Indices, reach: Metres) -> Near:
        """`SegmentIndex.near` for these ends, without the stretch of its own line just behind each."""
        lines = self.lines
        own_stretch = lines.travelled[ends, None] + _OWN_STRETCH * reach[:, None] * [-1, 1]  # from and to, in metres
        behind = np.searchsorted(lines.travelled, own_stretch) - [1, 0]
        first, last = lines.tips.reshape(-1, 2)[lines.line[ends]].T
        radius = reach * self.projection.scale(lines.xy[ends])
        return self.index.near(lines.xy[ends], radius, behind.clip(first[:, None], last[:, None]))

    def is_motorway_approach(self, end: Indices, segment: Indices) -> Mask:
        """Return whether each `segment` is a motorway and its `end` is not: roads do stop short of a motorway."""
        if self.is_motorway is None:
            return np.zeros(len(end), bool)
        return self.is_motorway[self.lines.line[segment]] & ~self.is_motorway[self.lines.line[end]]

    def is_near_tip(self, segment: Indices, fraction: np.ndarray, metres: float, counts: Mask) -> Mask:
        """Whether points on segments are so near, along their line, to an end of it at a site that `counts`."""
        lines = self.lines
        along = lines.travelled[segment] + fraction * lines.step[segment]
        tips = lines.tips.reshape(-1, 2)[lines.line[segment]]
        is_near = np.abs(lines.travelled[tips] - along[..., None]) < metres
        return np.asarray((is_near & counts[self.site[tips]]).any(axis=-1))


def nearest_joins(drawing: Drawing, snap: float) -> Joins:
    """A loose end reaches as far as `snap`. An end that already meets a line joins only what it touches."""
    lines, projection, level, site, ends = drawing.lines, drawing.projection, drawing.level, drawing.site, drawing.ends
    is_loose, is_node = drawing.is_loose[site], drawing.is_node
    point, segment, fraction, gap = drawing.within_reach(ends, np.where(is_loose[ends], max(snap, TOUCH), TOUCH))

    # Each array from here on has a row for each end and a segment near it.
    end = ends[point]
    reach, scale = np.where(is_loose[end], max(snap, TOUCH), TOUCH), projection.scale(lines.xy[end])
    gap, rounding = np.minimum(gap / scale, _gap_in_source(lines, end, segment)), np.minimum(reach, ROUNDING)

    # The nearer end of the segment stands for the foot when it is about as close.
    corner = segment + (fraction > 0.5)
    corner_gap = norm(lines.xy[corner] - lines.xy[end]) / scale
    at_node = is_node[site[corner]] & (corner_gap <= reach) & (corner_gap <= _NODE_IN_GAPS * gap + rounding)
    at_corner = at_node | (corner_gap <= gap + TOUCH)
    fraction, gap = np.where(at_corner, fraction > 0.5, fraction), np.where(at_corner, corner_gap, gap)
    end_to_end = at_node & is_loose[corner]

    # A parallel carriageway is nothing to join, but the rest of the same road, across a gap, is.
    is_start = end == lines.offsets[lines.line[end]]
    heading = unit(lines.xy[end] - lines.xy[np.where(is_start, end + 1, end - 1)])
    course = unit(lines.xy[segment + 1] - lines.xy[segment])
    leads_on = dot(heading, course) * np.where(fraction, -1, 1) > 0
    lies_ahead = dot(heading, lines.xy[corner] - lines.xy[end]) > 0
    alongside = (np.abs(cross(heading, course)) < _PARALLEL) & ~(end_to_end & leads_on & lies_ahead)

    # A short stub does not turn back to the road that it leaves.
    root = lines.tips[2 * lines.line[end] + is_start]
    is_stub = (np.abs(lines.travelled[root] - lines.travelled[end]) <= _STUB_IN_REACHES * reach) & ~is_loose[root]
    turns_back = is_stub & (norm(lines.xy[root] - lines.xy[end]) <= _STUB_IN_GAPS * gap * scale)

    # A flyover is joined only at its ends, or by a loose end that lies right on it.
    level_fits = (level[lines.line[end]] == level[lines.line[segment]]) | end_to_end
    level_fits |= (at_node & (gap <= rounding)) | ((gap <= TOUCH) & (reach > TOUCH))

    # An end joins all that it touches and every junction within rounding; failing those, only the nearest line.
    allowed = (gap <= reach) & ~turns_back & level_fits & (~alongside | (gap <= rounding))
    certain = allowed & (gap <= np.where(at_node, rounding, TOUCH))
    others = np.flatnonzero(allowed & ~np.isin(end, end[certain]))
    chosen = np.concatenate([np.flatnonzero(certain), others[least_in_group(end[others], gap[others])]])
    return Joins(end, segment, fraction, gap).only(chosen)


def _gap_in_source(lines: Linework, vertex: Indices, segment: Indices) -> Metres:
    """Metres from a vertex to a segment drawn straight in the layer's CRS, where it lies on that segment."""
    start = lines.source[segment, :2]
    course, offset = lines.source[segment + 1, :2] - start, lines.source[vertex, :2] - start
    fraction = nearest_fraction(*offset.T, *course.T)
    gap = np.abs(cross(course, offset)) / dot(course, course) * lines.step[segment]
    return np.where((fraction > 0) & (fraction < 1) & (gap <= TOUCH), gap, np.inf)
