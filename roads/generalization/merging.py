"""Draw the strokes one by one, the most important first. What would lie under earlier ink merges into that line.

A stroke merges into a drawn line in three cases only, so that roads which merely pass each other stay apart:

1. the two share a vertex, and the stroke has kept close to the line ever since;
2. the stroke has a junction close to the line, and real roads join the two just there;
3. the two are twins: of one rank, and side by side. The line then moves to the middle.

In cases 1 and 3, a short path must join the two at each sample, unless they are carriageways of one road.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.aliases import Indices, Mask, Metres, Points, Vectors
from ..core.arrays import cross, owners, unit
from ..core.jit import kernel
from .carriageways import CarriagewayEvidence, are_carriageways
from .reach import MAX_PATH_LENGTH, Links, empty_links, get_distance, has_short_path, is_joined, link, links_of, spread
from .sketch import Lines, Sketch

# In line widths.
STEP = 0.5  # between the samples of a stroke
_CLOSE = 1.4  # lines that are closer leave no gap that the eye can see
_CLOSE_CARRIAGEWAYS = 2.0  # each moves by half of this
_JOINED_ON_THE_GROUND = 2.0  # the radius within which real roads must join two places
_JOINED_ON_THE_MAP = 2.5  # and within which drawn lines must
_TAPER = 2.0  # along a road, over which it parts from the line that it was merged into
_MAX_RAMP_PATH_LENGTH = 2 * MAX_PATH_LENGTH  # a ramp runs beside the road that it joins
_PARALLEL = 0.95  # the cosine of the angle between twins
_CENTRE_SMOOTHING = 2.0  # samples
_FREE = -1  # the target of a sample that merges into nothing


class _Samples(NamedTuple):
    """The vertices of the kept roads, stroke after stroke."""

    vertex: Indices
    xy: Points
    along: Metres
    heading: Vectors
    rank: Indices
    twin_reach: Metres
    is_junction: Mask
    is_ramp: Mask
    edge: Indices
    evidence: CarriagewayEvidence  # indexed by edge


class _Canvas(NamedTuple):
    """The lines drawn so far. A drawn vertex has the number of the sample that made it."""

    links: Links
    segment_sample: Indices  # for each segment, a sample of the edge that it is drawn from
    drawn_as: Indices  # for each vertex of the kept roads, the drawn vertex that stands for it, or -1
    first_in_cell: Indices  # a hashed grid of the drawn vertices, in linked lists
    next_in_cell: Indices


def merged(
    kept: Sketch, strokes: Lines, rank: Indices, is_ramp: Mask, evidence: CarriagewayEvidence, width: float
) -> tuple[Sketch, Points]:
    """The merged roads, and for each of their vertices its position in the middle of the twins that it stands for.

    `kept` has a vertex every STEP. The arrays are for each edge, and `width` is a line's, in metres.
    """
    graph, edge = strokes.graph, kept.edge[strokes.leaving]
    stroke, count = owners(graph.offsets), len(edge)
    heading = unit(graph.points_at(stroke, graph.along + width) - graph.points_at(stroke, graph.along - width))
    twin_reach = np.where(evidence.is_divided[edge], _CLOSE_CARRIAGEWAYS, _CLOSE) * width
    is_junction = kept.degree[strokes.vertex] > 2
    is_junction[graph.offsets[:-1]] = is_junction[graph.offsets[1:] - 1] = True
    samples = _Samples(
        strokes.vertex,
        graph.xy,
        graph.along,
        heading,
        rank[edge],
        twin_reach,
        is_junction,
        is_ramp[edge],
        edge,
        evidence,
    )
    unfilled = (np.full(size, -1) for size in (2 * count, len(kept.xy), 2 * count, count))
    canvas = _Canvas(empty_links(count, 2 * count), *unfilled)

    order = np.lexsort((-graph.length, rank[edge[graph.offsets[:-1]]]))
    target = np.full(count, _FREE)
    segment_count = _draw_strokes(
        samples, graph.offsets, order, links_of(kept, count), len(kept.ends), canvas, target, width
    )
    xy = canvas.links.xy + _shift_to_centre(samples, stroke, target, canvas.links.xy)
    ends = canvas.links.vertex[: 2 * segment_count].reshape(-1, 2)
    return Sketch(canvas.links.xy, ends, edge[canvas.segment_sample[:segment_count]]), xy


def _shift_to_centre(samples: _Samples, stroke: Indices, target: Indices, drawn_xy: Points) -> Vectors:
    """For each drawn vertex, the move to the middle between the outermost of the twins that it stands for."""
    is_own = target == np.arange(len(target))
    is_parallel = np.abs((samples.heading * samples.heading[target]).sum(axis=1)) > _PARALLEL
    twin = np.flatnonzero(~is_own & is_parallel & (samples.rank == samples.rank[target]) & ~samples.is_ramp)
    vertex = target[twin]
    offset = cross(samples.heading[vertex], samples.xy[twin] - drawn_xy[vertex])
    left, right = np.zeros((2, len(target)))
    for step in -1, 0, 1:  # the samples of two twins do not lie in step
        beside = (vertex + step).clip(0, len(target) - 1)
        on_stroke = stroke[beside] == stroke[vertex]
        np.maximum.at(left, beside[on_stroke], offset[on_stroke])
        np.minimum.at(right, beside[on_stroke], offset[on_stroke])

    # Strokes are laid out with gaps between them, so that one filter smooths each alone.
    slot = np.arange(len(target)) + stroke * int(4 * _CENTRE_SMOOTHING + 1)
    spaced = np.zeros((2, slot[-1] + 1))
    spaced[:, slot] = (left + right) / 2 * is_own, is_own
    total, weight = gaussian_filter1d(spaced, _CENTRE_SMOOTHING, mode="constant")[:, slot]
    return samples.heading[:, ::-1] * [-1, 1] * (total / np.maximum(weight, 1e-9))[:, None]


@kernel
def _draw_strokes(
    samples: _Samples,
    offsets: Indices,
    order: Indices,
    real: Links,
    real_count: int,
    canvas: _Canvas,
    target: Indices,
    width: float,
) -> int:
    """Gives the count of segments, and fills `target` with the drawn vertex of each sample.

    `real` holds the `real_count` segments of the kept roads, and has room for one more at each sample.
    """
    segment_count = 0
    for stroke in order:
        first, stop = offsets[stroke], offsets[stroke + 1]
        _find_targets(samples, first, stop, real, canvas, target, width)
        _free_the_tapers(samples, first, stop, canvas, target, width)
        _place_free_samples(samples, first, stop, canvas.links.xy, target, width)
        segment_count = _draw(samples, first, stop, canvas, target, segment_count, width)
        for i in range(first, stop):  # what joins one carriageway joins the whole road
            if target[i] != i and _are_one_road(samples, i, target[i]):
                link(real, real_count, samples.vertex[i], samples.vertex[target[i]])
                real_count += 1
    return segment_count


@kernel
def _are_one_road(samples: _Samples, one: int, other: int) -> bool:
    if samples.is_ramp[one] or not _are_twins(samples.rank, samples.heading, one, other):
        return False
    distance = get_distance(samples.xy, one, other)
    return bool(are_carriageways(samples.evidence, samples.edge[one], samples.edge[other], distance))


@kernel
def _check_target(samples: _Samples, i: int, candidate: int, real: Links, width: float) -> int:
    """`candidate` if merging sample `i` into it invents no connection, and else _FREE."""
    if candidate == _FREE or _are_one_road(samples, i, candidate):
        return candidate
    max_length = (_MAX_RAMP_PATH_LENGTH if samples.is_ramp[i] else MAX_PATH_LENGTH) * width
    return candidate if has_short_path(real, samples.vertex[i], samples.vertex[candidate], max_length) else _FREE


@kernel
def _find_targets(
    samples: _Samples, first: int, stop: int, real: Links, canvas: _Canvas, target: Indices, width: float
) -> None:
    drawn_as, vertex = canvas.drawn_as, samples.vertex
    for i in range(first, stop):
        target[i] = drawn_as[vertex[i]]
        if target[i] == _FREE and samples.is_junction[i]:
            target[i] = _joined_target(samples, i, real, canvas, width)  # 2
        if target[i] == _FREE and i > first and target[i - 1] != _FREE:
            candidate = _followed_target(samples, i, target[i - 1], canvas.links, width)  # 1
            target[i] = _check_target(samples, i, candidate, real, width)
        if target[i] == _FREE:
            target[i] = _check_target(samples, i, _twin_target(samples, i, canvas, width), real, width)  # 3
    for i in range(stop - 2, first - 1, -1):
        if target[i] == _FREE and target[i + 1] != _FREE:
            candidate = _followed_target(samples, i, target[i + 1], canvas.links, width)  # 1
            target[i] = _check_target(samples, i, candidate, real, width)
    # Where the stroke passes from one line to another, a free sample lets it slant across, and not jump.
    for i in range(first + 1, stop - 1):
        one, other = target[i - 1], target[i]
        is_step = one != _FREE and other != _FREE and one != other and drawn_as[vertex[i]] < 0
        if is_step and not is_joined(canvas.links, one, other, _JOINED_ON_THE_MAP * width):
            target[i] = _FREE


@kernel
def _nearest_from(links: Links, start: int, x: float, y: float, width: float) -> tuple[int, float]:
    """The drawn vertex nearest to (x, y) among those joined to `start` close by, and its distance."""
    xy, reached = links.xy, links.reached
    radius = min(np.hypot(xy[start, 0] - x, xy[start, 1] - y), _CLOSE_CARRIAGEWAYS * width) + STEP * width
    nearest, least = start, np.inf
    for k in range(spread(links, start, x, y, radius)):
        squared = (xy[reached[k], 0] - x) ** 2 + (xy[reached[k], 1] - y) ** 2
        if squared < least:
            nearest, least = reached[k], squared
    return nearest, np.sqrt(least)


@kernel
def _are_twins(rank: Indices, heading: Vectors, one: int, other: int) -> bool:
    cosine = heading[one, 0] * heading[other, 0] + heading[one, 1] * heading[other, 1]
    return bool(rank[one] == rank[other] and abs(cosine) > _PARALLEL)


@kernel
def _followed_target(samples: _Samples, i: int, last_target: int, drawn: Links, width: float) -> int:
    """Only a twin or a ramp follows past a junction: another road would bring its side roads on to the line."""
    nearest, distance = _nearest_from(drawn, last_target, samples.xy[i, 0], samples.xy[i, 1], width)
    if _are_twins(samples.rank, samples.heading, i, nearest):
        return nearest if distance < samples.twin_reach[i] else _FREE
    return nearest if distance < _CLOSE * width and (samples.is_ramp[i] or not samples.is_junction[i]) else _FREE


@kernel
def _joined_target(samples: _Samples, i: int, real: Links, canvas: _Canvas, width: float) -> int:
    x, y, xy = samples.xy[i, 0], samples.xy[i, 1], canvas.links.xy
    start, least = _FREE, np.inf
    for k in range(spread(real, samples.vertex[i], x, y, _JOINED_ON_THE_GROUND * width)):
        drawn = canvas.drawn_as[real.reached[k]]
        if drawn >= 0 and np.hypot(xy[drawn, 0] - x, xy[drawn, 1] - y) < least:
            start, least = drawn, np.hypot(xy[drawn, 0] - x, xy[drawn, 1] - y)
    if start == _FREE:
        return _FREE
    nearest, distance = _nearest_from(canvas.links, start, x, y, width)
    return nearest if distance < _CLOSE * width else _FREE


@kernel
def _cell(x: float, y: float, width: float, cell_count: int) -> int:
    size = 2 * _CLOSE_CARRIAGEWAYS * width
    return (int(np.floor(x / size)) * 73_856_093 + int(np.floor(y / size))) % cell_count


@kernel
def _twin_target(samples: _Samples, i: int, canvas: _Canvas, width: float) -> int:
    """The nearest drawn twin that lies beside the sample, not ahead of it."""
    x, y, xy, heading, rank = samples.xy[i, 0], samples.xy[i, 1], canvas.links.xy, samples.heading, samples.rank
    first_in_cell, next_in_cell, half_cell = canvas.first_in_cell, canvas.next_in_cell, _CLOSE_CARRIAGEWAYS * width
    nearest, least = _FREE, (0.85 * samples.twin_reach[i]) ** 2  # twins part later than they merge
    for east, north in (-1, -1), (-1, 1), (1, -1), (1, 1):
        drawn = first_in_cell[_cell(x + east * half_cell, y + north * half_cell, width, len(first_in_cell))]
        while drawn >= 0:
            dx, dy = xy[drawn, 0] - x, xy[drawn, 1] - y
            is_beside = abs(dx * heading[i, 0] + dy * heading[i, 1]) < STEP * width
            if dx * dx + dy * dy < least and is_beside and _are_twins(rank, heading, i, drawn):
                nearest, least = drawn, dx * dx + dy * dy
            drawn = next_in_cell[drawn]
    return nearest


@kernel
def _free_the_tapers(samples: _Samples, first: int, stop: int, canvas: _Canvas, target: Indices, width: float) -> None:
    """Shorten each merged run where it borders on free samples. A run that only passes over a line is freed whole."""
    along, drawn_as, vertex = samples.along, canvas.drawn_as, samples.vertex
    low = first
    while low < stop:
        if target[low] == _FREE:
            low += 1
            continue
        high, is_tied = low, drawn_as[vertex[low]] >= 0
        while high + 1 < stop and target[high + 1] != _FREE:
            high += 1
            is_tied |= drawn_as[vertex[high]] >= 0
        if low > first and high < stop - 1 and not is_tied:
            side = 1.0
            for i in low, high:
                dx, dy = samples.xy[i] - canvas.links.xy[target[i]]
                side *= samples.heading[i, 0] * dy - samples.heading[i, 1] * dx
            if side < 0:
                target[low : high + 1] = _FREE
        for end, step, borders_on_free in (low, 1, low > first), (high, -1, high < stop - 1):
            i = end
            while borders_on_free and low <= i <= high and abs(along[i] - along[end]) < (_TAPER - STEP) * width:
                if drawn_as[vertex[i]] >= 0 or i == first or i == stop - 1:
                    break
                target[i] = _FREE
                i += step
        low = high + 1


@kernel
def _place_free_samples(samples: _Samples, first: int, stop: int, xy: Points, target: Indices, width: float) -> None:
    """A free sample stays where it is, except that it leans toward the merged samples at the ends of its run."""
    along = samples.along
    xy[first:stop] = samples.xy[first:stop]
    for anchor in range(first, stop):
        for step in -1, 1:
            if target[anchor] == _FREE:
                break
            end = anchor + step
            while first <= end < stop and target[end] == _FREE:
                end += step
            taper = _TAPER * width
            if first <= end < stop:
                taper = min(taper, abs(along[end] - along[anchor]))
            for i in range(anchor + step, end, step):
                share = 1 - abs(along[i] - along[anchor]) / max(taper, 1e-9)
                if share <= 0:
                    break
                xy[i] += share * (xy[target[anchor]] - samples.xy[anchor])


@kernel
def _draw(
    samples: _Samples, first: int, stop: int, canvas: _Canvas, target: Indices, segment_count: int, width: float
) -> int:
    """Neighbouring samples always end up joined, which is what keeps the network connected."""
    links, drawn_as, vertex = canvas.links, canvas.drawn_as, samples.vertex
    for i in range(first, stop):
        if drawn_as[vertex[i]] >= 0:
            target[i] = drawn_as[vertex[i]]
        elif target[i] == _FREE:
            cell = _cell(links.xy[i, 0], links.xy[i, 1], width, len(canvas.first_in_cell))
            canvas.next_in_cell[i], canvas.first_in_cell[cell] = canvas.first_in_cell[cell], i
            target[i] = i
        drawn_as[vertex[i]] = target[i]
        if i == first or target[i] == target[i - 1]:
            continue
        if (
            target[i] == i
            or target[i - 1] == i - 1
            or not is_joined(links, target[i - 1], target[i], _JOINED_ON_THE_MAP * width)
        ):
            link(links, segment_count, target[i - 1], target[i])
            canvas.segment_sample[segment_count] = i - 1
            segment_count += 1
    return segment_count
