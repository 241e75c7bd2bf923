"""Ways in order of merit, where a way counts for less the closer it lies to those taken before it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Metres, Points
from ..core.arrays import grouped, nearest_fraction, z_order
from ..core.jit import kernel
from ..core.paths import heap_pop, heap_push

_AHEAD = 0.5  # a road within the angle of this sine, past the end of another, continues it and is not crowded by it
_LEAF = 8  # segments in a box of the tree


class Segments(NamedTuple):
    """The roads, in short and nearly straight segments. Every array is by segment."""

    start: Points
    end: Points
    length: Metres
    chain: Indices


class Spread(NamedTuple):
    """By way."""

    merit: np.ndarray  # its standing, plus the weighted logarithm of its clearance
    clearance: Metres  # its mean distance from the ways of higher merit


class _Tree(NamedTuple):
    """A binary tree over the segments' middles: box b has the children 2b and 2b + 1, and the root is 1."""

    low: Points  # by box
    high: Points  # by box
    widest: Metres  # by box: no segment in it has more clearance
    middle: Points  # by segment
    clearance: Metres  # by segment


def spread(segments: Segments, way: Indices, standing: np.ndarray, weight: float, farthest: float) -> Spread:
    """`way` is by segment, and `standing` by way. A clearance counts up to `farthest` metres.

    Each way is judged against those already taken, so of many equal streets every other one comes first.
    """
    middle = (segments.start + segments.end) / 2
    order = np.argsort(z_order(middle), kind="stable")
    middle, leaves = middle[order], 1 << (len(order) // _LEAF).bit_length()
    low, high = np.full((2 * leaves, 2), np.inf), np.full((2 * leaves, 2), -np.inf)
    firsts = np.arange(0, len(order), _LEAF)
    for corner, extreme in (low, np.minimum), (high, np.maximum):
        corner[leaves : leaves + len(firsts)] = extreme.reduceat(middle, firsts)
        for level in leaves >> np.arange(leaves.bit_length() - 1):
            corner[level // 2 : level] = extreme(corner[level : 2 * level : 2], corner[level + 1 : 2 * level : 2])
    tree = _Tree(low, high, np.where(np.isfinite(low[:, 0]), farthest, 0), middle, np.full(len(order), farthest))
    found = Spread(np.full(len(standing), -np.inf), np.zeros(len(standing)))
    in_order = Segments(*(values[order] for values in segments))
    _take_in_turn(tree, in_order, *grouped(way[order], len(standing)), standing, weight, found)
    return found


@kernel
def _take_in_turn(
    tree: _Tree,
    segments: Segments,
    offsets: Indices,
    members: Indices,
    standing: np.ndarray,
    weight: float,
    found: Spread,
) -> None:
    """Clearances only shrink, so a way that is still the best when measured again is the best of all."""
    keys, items, size = np.empty(len(standing) + 1), np.empty(len(standing) + 1, np.int64), np.int64(0)
    for way in range(len(standing)):
        if offsets[way + 1] > offsets[way]:
            size = heap_push(keys, items, size, -(standing[way] + weight * np.log(tree.widest[1] + 1)), way)
    stack = np.empty(128, np.int64)
    while size:
        way = items[0]
        size = heap_pop(keys, items, size)
        area = length = 0.0
        for segment in members[offsets[way] : offsets[way + 1]]:
            area += tree.clearance[segment] * segments.length[segment]
            length += segments.length[segment]
        merit = standing[way] + weight * np.log(area / length + 1)
        if size and -merit > keys[0]:
            size = heap_push(keys, items, size, -merit, way)
            continue
        found.merit[way], found.clearance[way] = merit, area / length
        for segment in members[offsets[way] : offsets[way + 1]]:
            tree.clearance[segment] = 0
        for segment in members[offsets[way] : offsets[way + 1]]:
            _crowd(tree, segments.start[segment], segments.end[segment], stack)


@kernel
def _crowd(tree: _Tree, start: np.ndarray, end: np.ndarray, stack: np.ndarray) -> None:
    """Lower the clearance of all that lies nearer to this segment than to any taken before."""
    low, high, widest, middle, clearance = tree
    x, y, dx, dy = start[0], start[1], end[0] - start[0], end[1] - start[1]
    west, east, south, north = min(x, x + dx), max(x, x + dx), min(y, y + dy), max(y, y + dy)
    length = np.hypot(dx, dy)
    leaves, depth, stack[0] = len(widest) // 2, 1, 1
    while depth:
        depth -= 1
        box = stack[depth]
        across = max(low[box, 0] - east, west - high[box, 0], 0.0)
        up = max(low[box, 1] - north, south - high[box, 1], 0.0)
        if across * across + up * up >= widest[box] ** 2:
            continue
        if box < leaves:
            stack[depth], stack[depth + 1] = 2 * box, 2 * box + 1
            depth += 2
            continue
        widest[box] = 0
        for other in range((box - leaves) * _LEAF, min((box - leaves + 1) * _LEAF, len(clearance))):
            px, py = middle[other, 0] - x, middle[other, 1] - y
            along = nearest_fraction(px, py, dx, dy)
            distance = np.sqrt((px - along * dx) ** 2 + (py - along * dy) ** 2)
            if abs(px * dy - py * dx) >= _AHEAD * distance * length:
                clearance[other] = min(clearance[other], distance)
            widest[box] = max(widest[box], clearance[other])
        while box > 1 and widest[box // 2] > max(widest[box], widest[box ^ 1]):
            widest[box // 2] = max(widest[box], widest[box ^ 1])
            box //= 2
