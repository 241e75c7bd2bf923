"""Which segments lie near a point.

A packed tree of plain arrays: it measured faster than shapely's STRtree, which needs an object for each box and point.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .aliases import Indices, Metres, Offsets, Points
from .arrays import nearest_fraction, offsets_of, owners, z_order
from .jit import kernel

_SEGMENTS_IN_A_BOX = 16
_BRANCHES = 4


class Near(NamedTuple):
    """A row for each point and a segment near it, in order of point."""

    point: Indices
    segment: Indices  # its first vertex
    fraction: np.ndarray  # along the segment to its nearest place, from 0 to 1
    distance: np.ndarray  # in the plane


class _Tree(NamedTuple):
    """Boxes within boxes. The leaves come first, and the root is last."""

    xy: Points  # for each vertex
    boxes: np.ndarray  # rows of (low x, low y, -high x, -high y), so that the box around several is their minimum
    children: Indices  # for each box, the range of the boxes within it; for a leaf, the range of its segments
    slack: np.ndarray  # for each leaf, in metres
    line: Indices  # for each leaf


class SegmentIndex:
    """An index of the lines `xy[offsets[i]:offsets[i + 1]]`, in short runs of segments."""

    def __init__(self, xy: Points, offsets: Offsets, slack: Metres | None = None) -> None:
        """`slack` widens the search by so many metres around the segment that starts at each vertex."""
        first, last, line = _short_runs(offsets)
        slack = np.zeros(len(first)) if slack is None else np.maximum.reduceat(slack, first)
        low = np.minimum(np.minimum.reduceat(xy, first), xy[last]) - slack[:, None]
        high = np.maximum(np.maximum.reduceat(xy, first), xy[last]) + slack[:, None]

        # The leaves are sorted so that neighbours lie together. Each level above boxes a few of the level below.
        order = np.argsort(z_order(low + high))
        levels, children = [np.hstack([low, -high])[order]], [np.stack([first, last], axis=1)[order]]
        while (count := len(levels[-1])) > 1:
            starts, below = np.arange(0, count, _BRANCHES), sum(map(len, levels[:-1]))
            levels.append(np.minimum.reduceat(levels[-1], starts))
            children.append(below + np.stack([starts, np.minimum(starts + _BRANCHES, count)], axis=1))
        boxes = np.concatenate(levels), np.concatenate(children)
        self._tree = _Tree(np.array(xy, order="C"), *boxes, slack[order], line[order])

    def near(self, points: Points, radius: np.ndarray | float, skip: Indices | None = None) -> Near:
        """The segments within a radius in the plane, which is for each point or for all.

        Each run of segments within the radius gives its nearest one, so a long line may give several rows.
        `skip` has two vertices for each point; the segments between them are passed over, and so are those that
        end at the point.
        """
        return self._near(points, radius, skip, np.zeros(0, np.int64))

    def near_others(self, points: Points, radius: np.ndarray, own_line: Indices) -> Near:
        """The same, for points that each lie on a line, which is passed over."""
        return self._near(points, radius, None, own_line)

    def _near(self, points: Points, radius: np.ndarray | float, skip: Indices | None, own_line: Indices) -> Near:
        points, radii = np.ascontiguousarray(points, float), np.full(len(points), radius, float)
        skip = np.zeros((0, 2), np.int64) if skip is None else skip
        point, segment, fraction, distance = _search(*self._tree, points, radii, skip, own_line).T
        return Near(point.astype(np.int64), segment.astype(np.int64), fraction.copy(), distance.copy())


def _short_runs(offsets: Offsets) -> tuple[Indices, Indices, Indices]:
    """The first vertex, the last vertex and the line of each run of segments that fills a box."""
    segment_count = np.diff(offsets) - 1
    run_offsets = offsets_of(np.ceil(segment_count / _SEGMENTS_IN_A_BOX))
    line = owners(run_offsets)
    first = offsets[line] + (np.arange(len(line)) - run_offsets[line]) * _SEGMENTS_IN_A_BOX
    return first, np.minimum(first + _SEGMENTS_IN_A_BOX, offsets[line + 1] - 1), line


@kernel
def _search(
    xy: Points,
    boxes: np.ndarray,
    children: Indices,
    slack: np.ndarray,
    line: Indices,
    points: Points,
    radii: np.ndarray,
    skip: Indices,
    own_line: Indices,
) -> np.ndarray:
    """The rows of `Near`, as floats. `skip` and `own_line` may be empty."""
    found = [(0.0, 0.0, 0.0, 0.0) for _ in range(0)]  # empty, but numba can tell its type
    stack, leaves = np.empty(64 * _BRANCHES, np.int64), np.empty(len(slack), np.int64)
    leaf_count = 0
    for point in range(len(points)):
        if not len(own_line):
            leaf_count = _find_leaves(boxes, children, points[point : point + 1], radii[point:], stack, leaves)
        elif point == 0 or own_line[point] != own_line[point - 1]:  # one walk of the tree serves a line's points
            stop = point + 1
            while stop < len(points) and own_line[stop] == own_line[point]:
                stop += 1
            leaf_count = _find_leaves(boxes, children, points[point:stop], radii[point:], stack, leaves)

        x, y, radius = points[point, 0], points[point, 1], radii[point]
        for box in leaves[:leaf_count]:
            if len(own_line) and line[box] == own_line[point]:
                continue
            if max(boxes[box, 0] - x, boxes[box, 1] - y, boxes[box, 2] + x, boxes[box, 3] + y) > radius:
                continue

            # A leaf gives the nearest of its segments.
            nearest, nearest_at, least_squared = 0, 0.0, np.inf
            for segment in range(children[box, 0], children[box, 1]):
                point_x, point_y = x - xy[segment, 0], y - xy[segment, 1]
                end_x, end_y = xy[segment + 1, 0] - xy[segment, 0], xy[segment + 1, 1] - xy[segment, 1]
                fraction = nearest_fraction(point_x, point_y, end_x, end_y)
                squared = (point_x - fraction * end_x) ** 2 + (point_y - fraction * end_y) ** 2
                if squared < least_squared:
                    ends_here = (point_x == 0 and point_y == 0) or (point_x == end_x and point_y == end_y)
                    is_skipped = len(skip) > 0 and (ends_here or skip[point, 0] <= segment < skip[point, 1])
                    if not is_skipped:
                        nearest, nearest_at, least_squared = segment, fraction, squared
            if np.sqrt(least_squared) <= radius + slack[box]:
                found.append((float(point), float(nearest), nearest_at, np.sqrt(least_squared)))
    rows = np.empty((len(found), 4))
    for i, row in enumerate(found):
        for column in range(4):
            rows[i, column] = row[column]
    return rows


@kernel
def _find_leaves(
    boxes: np.ndarray, children: Indices, points: Points, radii: np.ndarray, stack: Indices, leaves: Indices
) -> int:
    """List in `leaves`, which has room for all, those that touch the box around some circles. Gives their count."""
    west = south = np.inf
    east = north = -np.inf
    for point in range(len(points)):
        x, y, radius = points[point, 0], points[point, 1], radii[point]
        west, east = min(west, x - radius), max(east, x + radius)
        south, north = min(south, y - radius), max(north, y + radius)
    stack[0], depth, count = len(boxes) - 1, min(len(boxes), 1), 0
    while depth:
        depth -= 1
        box = stack[depth]
        if box < len(leaves):
            leaves[count] = box
            count += 1
            continue
        for child in range(children[box, 0], children[box, 1]):
            low_x, low_y, high_x, high_y = boxes[child, 0], boxes[child, 1], -boxes[child, 2], -boxes[child, 3]
            stack[depth] = child  # and it stays if it touches: a branch here would often be mispredicted
            depth += max(low_x - east, low_y - north, west - high_x, south - high_y) <= 0
    return count
