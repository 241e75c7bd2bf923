"""Which vertices are joined locally: within a small circle, or by a short path."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Points
from ..core.jit import kernel
from .sketch import Sketch

MAX_PATH_LENGTH = 12.0  # line widths: two roads may be given a junction only if a path this short joins them there

# Vertices. These bound the searches where a whole town lies within their range.
_MOST_REACHED = 400
_MAX_PATH_VERTICES = 2000


class Links(NamedTuple):
    """Segments in linked lists, so that more can be added."""

    xy: Points  # for each vertex
    vertex: Indices  # for each tip
    first_tip: Indices  # for each vertex, or -1
    next_tip: Indices  # for each tip, the next at its vertex, or -1
    is_reached: Mask  # for each vertex; all False between searches
    reached: Indices  # the last search's result, at its start


def empty_links(vertex_count: int, segment_count: int) -> Links:
    tips, first_tip = np.zeros((2, 2 * segment_count), np.int64), np.full(vertex_count, -1)
    xy, is_reached = np.zeros((vertex_count, 2)), np.zeros(vertex_count, bool)
    return Links(xy, tips[0], first_tip, tips[1], is_reached, np.zeros(_MOST_REACHED, np.int64))


def links_of(sketch: Sketch, spare_segment_count: int = 0) -> Links:
    links = empty_links(len(sketch.xy), len(sketch.ends) + spare_segment_count)
    links.xy[:] = sketch.xy
    _link_all(links, np.ascontiguousarray(sketch.ends))
    return links


@kernel
def _link_all(links: Links, ends: Indices) -> None:
    for segment in range(len(ends)):
        link(links, segment, ends[segment, 0], ends[segment, 1])


@kernel
def link(links: Links, segment: int, one: int, other: int) -> None:
    for tip, vertex in (2 * segment, one), (2 * segment + 1, other):
        links.vertex[tip], links.next_tip[tip] = vertex, links.first_tip[vertex]
        links.first_tip[vertex] = tip


@kernel
def spread(links: Links, start: int, x: float, y: float, radius: float) -> int:
    """Fill `links.reached` from `start`, within the circle round (x, y). Gives their count."""
    xy, vertex, first_tip, next_tip, is_reached, reached = links
    reached[0], is_reached[start] = start, True
    done, count = 0, 1
    while done < count:
        tip = first_tip[reached[done]]
        while tip >= 0 and count < len(reached):
            other = vertex[tip ^ 1]
            if not is_reached[other] and (xy[other, 0] - x) ** 2 + (xy[other, 1] - y) ** 2 <= radius**2:
                reached[count], is_reached[other] = other, True
                count += 1
            tip = next_tip[tip]
        done += 1
    for i in range(count):
        is_reached[reached[i]] = False
    return count


@kernel
def is_joined(links: Links, one: int, other: int, radius: float) -> bool:
    """Whether a way leads from one vertex to the other within a radius of the first."""
    count = spread(links, one, links.xy[one, 0], links.xy[one, 1], radius)
    return bool((links.reached[:count] == other).any())


def find_short_paths(sketch: Sketch, pairs: Indices, max_length: float) -> Mask:
    """Return, for each of the `pairs` of vertices of `sketch`, whether a path of at most `max_length` joins them."""
    links = links_of(sketch)
    return np.array([has_short_path(links, one, other, max_length) for one, other in pairs.tolist()], bool)


@kernel
def has_short_path(links: Links, start: int, goal: int, max_length: float) -> bool:
    """Return whether `links` has a path of at most `max_length` from the vertex `start` to `goal`, by A* search."""
    xy, vertex, first_tip, next_tip, is_reached, _ = links
    queue, settled, is_found = [(0.0, 0.0, start)], [start], False
    while queue and not is_found and len(settled) <= _MAX_PATH_VERTICES:
        _, length, current = heapq.heappop(queue)
        if is_reached[current]:
            continue
        is_reached[current], is_found = True, current == goal
        settled.append(current)
        tip = first_tip[current]
        while tip >= 0:
            other = vertex[tip ^ 1]
            if not is_reached[other]:
                total = length + get_distance(xy, current, other)
                estimate = total + get_distance(xy, other, goal)
                if estimate <= max_length:
                    heapq.heappush(queue, (estimate, total, other))
            tip = next_tip[tip]
    for current in settled:
        is_reached[current] = False
    return is_found


@kernel
def get_distance(xy: Points, one: int, other: int) -> float:
    """Return the straight distance between the points of `xy` with the indices `one` and `other`."""
    return float(np.sqrt((xy[one, 0] - xy[other, 0]) ** 2 + (xy[one, 1] - xy[other, 1]) ** 2))
