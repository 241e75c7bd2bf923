"""Append each line that is too short to see to a line of its class that it continues."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import least_in_group, owners, starts_of_runs
from ..core.graph import walk
from ..core.jit import kernel
from .edge_attributes import LEVEL, EdgeAttributes
from .joining import DrawnLines
from .sketch import Sketch
from .strokes import stroke_mates

_NEGLIGIBLE_SHARE = 0.4  # of `min_length`: so short a span is absorbed even if one of its values goes on beyond it


def absorb_short_spans(drawn: DrawnLines, attributes: EdgeAttributes, min_length: float) -> DrawnLines:
    """Append the lines of `drawn` under `min_length` metres to their neighbours, whose `attributes` they take.

    No point ends up further than `min_length` along its line from a span that has the line's attributes.
    """
    if not len(drawn.main_edge):
        return drawn
    network, edge = attributes.network, drawn.main_edge
    sketch, end_tips = _create_sketch(drawn)
    line_class = network.row_class[attributes.row[edge]]
    segment_mate = stroke_mates(sketch, network, line_class)
    line_tip = np.full(len(segment_mate) + 1, -1)  # the last entry is for the mate -1
    line_tip[end_tips] = np.arange(len(end_tips))
    entry, stroke = walk(line_tip[segment_mate[end_tips]])

    span = entry // 2  # the lines, in order along their strokes
    length, codes = np.bincount(sketch.edge, sketch.length)[span], attributes.codes[edge[span]]
    runs = (np.cumsum(starts_of_runs(stroke) | starts_of_runs(code)) for code in codes.T)
    is_visible = np.stack([np.bincount(run, length)[run] >= min_length for run in runs], axis=1)
    order = np.argsort(length.round(3), kind="stable")
    owner = _find_owners(stroke, length, codes, is_visible, order, min_length)

    joint = np.flatnonzero(owner[1:] == owner[:-1])
    one, other = end_tips[entry[joint] ^ 1], end_tips[entry[joint + 1]]
    segment_mate[end_tips] = -1
    segment_mate[one], segment_mate[other] = other, one
    lines = sketch.lines(segment_mate)
    new_line, is_source = lines.of_segment[end_tips[::2] // 2], np.zeros(len(edge), bool)
    is_source[span] = (codes == codes[owner]).all(axis=1)
    links, link = np.unique(new_line[drawn.link_line] * len(network.edges) + drawn.link_edge, return_inverse=True)
    link_length = np.bincount(link, drawn.link_length * is_source[drawn.link_line])
    link_line, link_edge = np.divmod(links, len(network.edges))
    main_edge = link_edge[least_in_group(link_line, -link_length)]
    graph = lines.graph
    return DrawnLines(graph.xy, graph.offsets, graph.ends, main_edge, link_line, link_edge, link_length)


def _create_sketch(drawn: DrawnLines) -> tuple[Sketch, Indices]:
    """A sketch in which lines meet only at their ends, with the line as `edge`; and each line tip's segment tip."""
    tip_vertex = np.stack([drawn.offsets[:-1], drawn.offsets[1:] - 1], axis=1).ravel()
    _, first_tip, node = np.unique(drawn.ends.ravel(), return_index=True, return_inverse=True)
    vertex, line = np.arange(len(drawn.xy)), owners(drawn.offsets)
    vertex[tip_vertex] = tip_vertex[first_tip[node]]
    start = np.flatnonzero(line[1:] == line[:-1])
    first_segment = drawn.offsets - np.arange(len(drawn.offsets))
    end_tips = np.stack([2 * first_segment[:-1], 2 * first_segment[1:] - 1], axis=1).ravel()
    return Sketch(drawn.xy, np.stack([vertex[start], vertex[start + 1]], axis=1), line[start]), end_tips


@kernel
def _find_owners(
    stroke: Indices, length: Metres, codes: Indices, is_visible: Mask, order: Indices, min_length: float
) -> Indices:
    """For each span, the span whose attributes it takes. `order` lists the spans from the shortest.

    `is_visible` says, by span and attribute, whether the value holds for `min_length` along the stroke.
    """
    count = len(stroke)
    owner, extent = np.arange(count), length.copy()
    neighbour = np.full((count, 2), -1)  # the previous and the next owner on the stroke
    margin = np.zeros((count, 2))  # the absorbed metres at each end of an owner
    for span in range(1, count):
        if stroke[span] == stroke[span - 1]:
            neighbour[span, 0], neighbour[span - 1, 1] = span - 1, span

    for _ in range(2):  # a span may have a suitable neighbour only after its first one is absorbed
        for span in order:
            if owner[span] != span or extent[span] >= min_length:
                continue
            is_negligible = extent[span] < _NEGLIGIBLE_SHARE * min_length
            side, least_cost = -1, np.inf
            for candidate in range(2):
                other = neighbour[span, candidate]
                if other >= 0 and margin[other, 1 - candidate] + extent[span] <= min_length:
                    cost = _count_changes(codes, is_visible, span, other, is_negligible) + 1 / (1 + extent[other])
                    if cost < least_cost:
                        side, least_cost = candidate, cost
            if side < 0:
                continue
            target, far_side = neighbour[span, side], 1 - side
            owner[span] = target
            extent[target] += extent[span]
            margin[target, far_side] += extent[span]
            beyond = neighbour[span, far_side]
            if beyond >= 0 and _count_changes(codes, is_visible, beyond, target, True) == 0:
                owner[beyond] = target
                extent[target] += extent[beyond]
                margin[target, far_side] = margin[beyond, far_side]
                beyond = neighbour[beyond, far_side]
            neighbour[target, far_side] = beyond
            if beyond >= 0:
                neighbour[beyond, side] = target

    for span in range(count):
        while owner[owner[span]] != owner[span]:
            owner[span] = owner[owner[span]]
    return owner


@kernel
def _count_changes(codes: Indices, is_visible: Mask, span: int, target: int, is_negligible: bool) -> float:
    """How many attributes `span` would lose in `target`; infinite if `target` must not absorb it."""
    changes = 0.0
    for attribute in range(codes.shape[1]):
        if codes[span, attribute] != codes[target, attribute]:
            # An invisible bridge or tunnel must not grow into a visible one.
            would_grow = attribute >= LEVEL and codes[target, attribute] != 0 and not is_visible[target, attribute]
            if would_grow or (is_visible[span, attribute] and not is_negligible):
                return np.inf
            changes += 1
    return changes
