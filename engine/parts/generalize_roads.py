"""Generalize roads, in parts. Only the kept rows are read: as one network if they fit, and else cell by cell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.spatial import KDTree

from ...jobs import Column, Feedback, GeneralizeRoads, Result, Table
from ...roads.core.aliases import Indices, Mask
from ...roads.core.arrays import least_in_group, offsets_of, owners
from ...roads.core.projection import RADIUS, parse
from ...roads.selection.crowding import segments_of, squares_of
from ...roads.selection.scale_law import publishers_law
from ..generalize_roads import DrawnRows, check_sizes, drawn_edges, drawn_rows, drawn_tables, generalized_result
from ..legend import legend_figures
from ..preparation import RegionRoads
from . import sizing
from .cells import Cell, cells_of
from .layer_in_parts import LayerInParts
from .regions import Region
from .seams import CutEnds, clipped, sewn
from .squares import FINE_SIDES, coarse_squares, joined_squares
from .survey import taken_shapes
from .workers import Workers

# How far beyond its cell a region sees: so many line widths, and so many typical roads.
_MARGIN_IN_WIDTHS, _MARGIN_IN_ROADS = 40, 20


def run(job: GeneralizeRoads, keep: Mask, part_size: int, feedback: Feedback) -> Result:
    with Workers(job.roads.scheduler, part_size, feedback) as workers:
        layer = LayerInParts(job.roads, part_size, workers, feedback)
        class_rank = _settled_class_rank(layer)
        feedback.progress(20)
        scale = job.target_scale or _suited_scale(layer, keep, job.line_width)
        tables = _tables(layer, keep, scale, job.line_width, (40, 100))
    length = layer.survey.length * layer.is_in_a_region
    legend = legend_figures(layer.recognition, layer.row_class, length, -class_rank)
    return generalized_result(tables, scale, legend)


def generalized_tables(
    layer: LayerInParts, keep: Mask, target_scale: float, line_width: float, percents: tuple[float, float] = (90, 100)
) -> dict[str, Table]:
    """OUTPUT and LINKS, as `GeneralizeRoads` describes them. `keep` is by row of the layer."""
    check_sizes(target_scale, line_width)
    _settled_class_rank(layer)
    return _tables(layer, keep, target_scale, line_width, percents)


def _settled_class_rank(layer: LayerInParts) -> np.ndarray:
    """By class. What was settled for earlier work stays."""
    earlier = layer.quantities
    layer.settle(_settle_for_drawing)
    layer.quantities = layer.quantities | earlier
    return np.asarray(layer.quantities["class rank"])


def _settle_for_drawing(region: RegionRoads) -> None:
    prepared = region.prepared()
    prepared.network.typical_length  # noqa: B018
    # The order follows from settled quantities, so every region of the sample finds the same.
    region.whole.settled("class rank", lambda ranks: ranks[0], prepared.class_rank[None])


def _tables(
    layer: LayerInParts, keep: Mask, target_scale: float, line_width: float, percents: tuple[float, float]
) -> dict[str, Table]:
    kept, width = np.flatnonzero(keep & layer.is_in_a_region), line_width * target_scale / 1000
    if not len(kept):
        return drawn_tables(DrawnRows.nothing(), layer.roads, target_scale, layer.feedback)
    centre = layer.survey.centre[kept]
    margin = _MARGIN_IN_WIDTHS * width + _MARGIN_IN_ROADS * layer.quantities["typical length"]
    reach = layer.survey.radius[kept] + np.float32(margin / RADIUS)
    cells = cells_of(centre, sizing.part_size(len(kept), layer.roads.part_size, None) or len(kept))

    def rows_in(cell: Cell) -> Indices:
        return kept[cell.is_reached(centre, reach)]

    def calls() -> Iterator[tuple[RegionRoads, Cell | None, float, float]]:
        for cell in cells:
            rows = rows_in(cell)
            is_own, no_tiles = np.ones(len(rows), bool), np.zeros(0, np.int64)
            region = Region(rows, is_own, ~is_own, no_tiles, no_tiles)
            yield layer.region_roads(region), cell if len(cells) > 1 else None, target_scale, line_width

    drawings = []
    for drawing, cell in zip(layer.workers.map(_draw_cell, calls()), cells):
        drawings.append(replace(drawing, lines=drawing.lines.with_rows(rows_in(cell))))
        layer.feedback.progress(float(np.interp(len(drawings), [0, len(cells)], percents)))
    lines = drawings[0].lines
    if len(cells) > 1:
        lines = _with_all_linked(_sewn_together(drawings, layer, width), kept, layer)
    return drawn_tables(lines, layer.roads, target_scale, layer.feedback)


@dataclass
class _CellDrawing:
    lines: DrawnRows
    ends: CutEnds


def _draw_cell(region: RegionRoads, cell: Cell | None, target_scale: float, line_width: float) -> _CellDrawing:
    """With no cell, nothing is cut off."""
    prepared = region.prepared()
    keep, width = np.ones(len(region.recognition.is_road), bool), line_width * target_scale / 1000
    drawn, attributes = drawn_edges(prepared, keep, target_scale, line_width)
    ends = CutEnds(np.zeros(0, np.int64), np.zeros((0, 3)), np.zeros((0, 3)), np.zeros(0, np.int64))
    if cell and len(drawn.main_edge):
        drawn, ends = clipped(drawn, cell, attributes.network.edges, attributes.network.projection, width)
    return _CellDrawing(drawn_rows(prepared, keep, drawn, attributes, target_scale), ends)


def _sewn_together(drawings: list[_CellDrawing], layer: LayerInParts, width: float) -> DrawnRows:
    """Two pieces that alone meet at a seam, and have the same class and attributes, are one line again."""
    pieces, cuts = [drawing.lines for drawing in drawings], [drawing.ends for drawing in drawings]
    before = offsets_of(np.array([len(one.values) for one in pieces]))
    ends = CutEnds(
        np.concatenate([one.tip + 2 * first for one, first in zip(cuts, before)]),
        np.concatenate([one.place for one in cuts]),
        np.concatenate([one.course for one in cuts]),
        np.concatenate([np.where(one.clump < 0, -1, one.clump + first) for one, first in zip(cuts, before)]),
    )
    end_cell = owners(offsets_of(np.array([len(one.tip) for one in cuts])))
    offsets = offsets_of(np.concatenate([np.diff(one.offsets) for one in pieces]))
    graph = sewn(np.concatenate([one.xy for one in pieces]), offsets, ends, end_cell, width)

    values, row_count = np.concatenate([one.values for one in pieces]), len(layer.row_class)
    piece_class = layer.row_class[np.concatenate([one.main_row for one in pieces])]
    lines, piece_line, _, _ = graph.merged(graph.passes(piece_class, Column.of("", map(tuple, values)).codes))
    link_piece = np.concatenate([one.link_line + first for one, first in zip(pieces, before)])
    pairs = piece_line[link_piece] * row_count + np.concatenate([one.link_row for one in pieces])
    links, link = np.unique(pairs, return_inverse=True)
    link_length = np.bincount(link, np.concatenate([one.link_length for one in pieces]))
    line_values = values[least_in_group(piece_line)]
    return DrawnRows(lines.xy, lines.offsets, line_values, *np.divmod(links, row_count), link_length).without_dots()


def _with_all_linked(lines: DrawnRows, kept: Indices, layer: LayerInParts) -> DrawnRows:
    """At a seam, each region may leave a road that vanished to the other. The nearest line then stands for it."""
    missed = np.setdiff1d(kept, lines.link_row)
    if not len(missed) or not len(lines.xy):
        return lines
    xy, row = shapely.get_coordinates(parse(taken_shapes(layer.roads.shapes, missed)), return_index=True)
    is_finite = np.isfinite(xy).all(axis=1)
    distance, vertex = map(np.asarray, KDTree(lines.xy, balanced_tree=False).query(xy[is_finite]))
    line = np.searchsorted(lines.offsets, vertex[least_in_group(row[is_finite], distance)], "right") - 1
    link_line, link_row = np.append(lines.link_line, line), np.append(lines.link_row, missed)
    order = np.lexsort((link_row, link_line))
    link_length = np.append(lines.link_length, np.zeros(len(missed)))
    return replace(lines, link_line=link_line[order], link_row=link_row[order], link_length=link_length[order])


def _suited_scale(layer: LayerInParts, keep: Mask, line_width: float) -> float:
    """The one at which publishers print so much road."""
    found = layer.map(_amount_of_road, lambda region: (keep[region.rows],), (20, 40))
    fine, total, kept = (np.sum(by_region, axis=0) for by_region in zip(*(amount for _, amount in found)))
    squares = joined_squares(layer.quantities["typical length"], fine, coarse_squares(layer))
    return publishers_law(squares, float(total), line_width / 1000).round_scale_at(float(kept))


def _amount_of_road(region: RegionRoads, keep: Mask) -> tuple[np.ndarray, float, float]:
    """Of its own roads: the fine squares that they occupy, their drawn metres, and those of the kept ones."""
    prepared = region.prepared()
    network, is_own = prepared.network, region.whole.own_rows
    fine = np.append(squares_of(network, segments_of(network)).number, np.ones(FINE_SIDES))[:FINE_SIDES]
    return fine, prepared.compute_budgeted_length(is_own), prepared.compute_budgeted_length(keep & is_own)
