"""Generalize roads: draw the kept roads for a scale."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from ..jobs import Column, Feedback, GeneralizeRoads, Refusal, Result, Roads, SourceRows, Table, Values
from ..roads.core.aliases import Indices, Mask, Metres, Offsets
from ..roads.core.arrays import least_in_group, offsets_of, owners, spans
from ..roads.core.reprojection import LayerCrs, convert_lines_to_layer, densify_source_lines, split_at_antimeridian
from ..roads.generalization.absorption import absorb_short_spans
from ..roads.generalization.carriageways import collect_carriageway_evidence
from ..roads.generalization.drawing import drawn_lines
from ..roads.generalization.edge_attributes import BRIDGE, LEVEL, NAME, ROUTE, EdgeAttributes, compute_edge_attributes
from ..roads.generalization.joining import DrawnLines
from ..roads.selection.crowding import segments_of, squares_of
from ..roads.selection.scale_law import publishers_law
from ..roads.structures.hints import Hints
from ..roads.topology.network import Network
from .legend import legend_figures
from .locks import get_drawn_rows
from .preparation import PreparedRoads
from .whole_or_parts import whole_or_part_size

# The shortest visible span of a name, route, bridge or tunnel is the lesser of these.
_MIN_SPAN_WIDTHS, _MIN_SPAN_MM = 2.0, 1.0
_REPROJECTION_TOLERANCE_MM = 0.025  # on the map


@dataclass
class DrawnRows:
    """Drawn lines in the layer's own terms: its CRS and its rows."""

    xy: np.ndarray  # for each vertex
    offsets: Offsets  # of each line's vertices
    values: np.ndarray  # for each line, its values as `EdgeAttributes.get_values` gives them
    link_line: Indices  # for each link, a line...
    link_row: Indices  # ...and a row that it stands for
    link_length: Metres  # of the row along the line; 0 if it does not contribute to the line's attributes

    @classmethod
    def nothing(cls) -> DrawnRows:
        none = np.zeros(0, np.int64)
        return cls(np.zeros((0, 2)), np.zeros(1, np.int64), np.zeros((0, LEVEL + 1), object), none, none, np.zeros(0))

    @property
    def main_row(self) -> Indices:
        """For each line, the row that contributes the most length."""
        return self.link_row[least_in_group(self.link_line, -self.link_length)]

    def with_rows(self, rows: Indices) -> DrawnRows:
        """For a larger layer, of which the drawn one had these rows."""
        return replace(self, link_row=rows[self.link_row])

    def without_dots(self) -> DrawnRows:
        """Without the lines whose vertices all lie at one point."""
        line = owners(self.offsets)
        stays = np.bincount(line, (self.xy != self.xy[self.offsets[line]]).any(axis=1), len(self.values)) > 0
        is_linked = stays[self.link_line]
        return DrawnRows(
            self.xy[stays[line]],
            offsets_of(np.diff(self.offsets)[stays]),
            self.values[stays],
            (np.cumsum(stays) - 1)[self.link_line[is_linked]],
            self.link_row[is_linked],
            self.link_length[is_linked],
        )

    def cut_at_antimeridian(self, crs: str) -> DrawnRows:
        """Return the lines cut where their coordinates in `crs` jump. Each piece has the links of its line."""
        if not len(self.xy):
            return self
        xy, offsets, line = split_at_antimeridian(self.xy, self.offsets, LayerCrs.from_coordinates(crs, self.xy[:, 0]))
        if len(line) == len(self.values):
            return self
        first_link = np.searchsorted(self.link_line, np.arange(len(self.values) + 1))
        link, link_offsets = spans(first_link[line], first_link[line + 1] - 1)
        links = owners(link_offsets), self.link_row[link], self.link_length[link]
        return DrawnRows(xy, offsets, self.values[line], *links).without_dots()


def run(job: GeneralizeRoads, feedback: Feedback) -> Result:
    check_sizes(1 if job.target_scale is None else job.target_scale, job.line_width)
    keep = get_drawn_rows(job, feedback)
    if job.keep and not keep.any():
        raise Refusal(f'No road has 1 in the field "{job.keep.name}". Choose another field, or none to draw all roads.')
    prepared = whole_or_part_size(job.roads, feedback)
    if isinstance(prepared, int):
        from .parts import generalize_roads as in_parts

        return in_parts.run(job, keep, prepared, feedback)
    feedback.progress(30)
    scale = job.target_scale or _suited_scale(prepared, keep, job.line_width)
    tables = generalized_tables(prepared, keep, scale, job.line_width, feedback)
    feedback.progress(100)
    network = prepared.network
    legend = legend_figures(prepared.recognition, network.row_class, network.row_length, -prepared.class_rank)
    return generalized_result(tables, scale, legend)


def generalized_result(tables: dict[str, Table], scale: float, legend: dict[str, Any]) -> Result:
    figures = {"LINE_COUNT": len(tables["OUTPUT"].columns["sel_line"])}  # type: ignore[arg-type]
    return Result(figures | {"TARGET_SCALE_USED": scale} | legend, tables=tables)


def generalized_tables(
    prepared: PreparedRoads, keep: Mask, target_scale: float, line_width: float, feedback: Feedback
) -> dict[str, Table]:
    """OUTPUT and LINKS, as `GeneralizeRoads` describes them. `keep` is by row of the network."""
    check_sizes(target_scale, line_width)
    drawn, attributes = drawn_edges(prepared, keep, target_scale, line_width)
    return drawn_tables(
        drawn_rows(prepared, keep, drawn, attributes, target_scale), prepared.roads, target_scale, feedback
    )


def drawn_edges(
    prepared: PreparedRoads, keep: Mask, target_scale: float, line_width: float
) -> tuple[DrawnLines, EdgeAttributes]:
    """The lines, and the attributes of the edges that they refer to. `line_width` is in mm on the map."""
    class_rank, metres_per_mm = prepared.class_rank, target_scale / 1000
    attributes = compute_edge_attributes(prepared.network, prepared.recognition.attributes, keep, class_rank)
    network, edge_row = attributes.network, attributes.row
    rank = class_rank[network.row_class[edge_row]]
    role = prepared.map_roads.role[network.edge_chain]
    is_bridge = attributes.codes[:, BRIDGE] > 0
    hints = Hints.of(prepared.network, prepared.recognition)
    evidence = collect_carriageway_evidence(network, prepared.map_roads, hints, *attributes.codes[:, [NAME, ROUTE]].T)
    tolerance = _REPROJECTION_TOLERANCE_MM * metres_per_mm
    edges = densify_source_lines(network.edges, network.projection, _get_layer_crs(prepared), tolerance)
    network = replace(network, edges=edges)
    drawn = drawn_lines(
        network, edge_row >= 0, rank, role, attributes.kind, is_bridge, evidence, line_width * metres_per_mm
    )
    min_length = min(_MIN_SPAN_WIDTHS * line_width, _MIN_SPAN_MM) * metres_per_mm
    return absorb_short_spans(drawn, attributes, min_length), attributes


def drawn_rows(
    prepared: PreparedRoads, keep: Mask, drawn: DrawnLines, attributes: EdgeAttributes, target_scale: float
) -> DrawnRows:
    network, tolerance = attributes.network, _REPROJECTION_TOLERANCE_MM * target_scale / 1000
    xy, offsets = convert_lines_to_layer(
        drawn.xy, drawn.offsets, network.projection, _get_layer_crs(prepared), tolerance
    )
    line, row = _links_to_rows(network, keep, drawn.link_line, drawn.link_edge)
    source = drawn.link_line * network.row_count + attributes.row[drawn.link_edge]
    length = np.bincount(np.searchsorted(line * network.row_count + row, source), drawn.link_length, len(line))
    return DrawnRows(xy, offsets, attributes.get_values(drawn.main_edge), line, row, length)


def _get_layer_crs(prepared: PreparedRoads) -> LayerCrs:
    return LayerCrs.from_coordinates(prepared.roads.shapes.crs, prepared.network.junctions.lines.source[:, 0])


def drawn_tables(drawn: DrawnRows, roads: Roads, target_scale: float, feedback: Feedback) -> dict[str, Table]:
    drawn = drawn.cut_at_antimeridian(roads.shapes.crs)
    line_count = len(drawn.values)
    feedback.info(
        f"Drew {len(np.unique(drawn.link_row)):,} features as {line_count:,} lines for 1:{target_scale:,.0f}."
    )
    columns: dict[str, Values] = {
        "sel_line": np.arange(line_count) + 1,
        "sel_name": Column.of("sel_name", drawn.values[:, NAME]),
        "sel_route": Column.of("sel_route", drawn.values[:, ROUTE]),
        "sel_level": np.array([level or 0 for level in drawn.values[:, LEVEL]], np.int64),
    }
    line, row, length = (array[drawn.link_length > 0] for array in (drawn.link_line, drawn.link_row, drawn.link_length))
    sources = SourceRows(line, row, length / np.bincount(line, length)[line], [one.name for one in roads.classes])
    return {
        "OUTPUT": Table(columns, drawn.xy, drawn.offsets, rows=drawn.main_row, sources=sources),
        "LINKS": Table({"sel_line": drawn.link_line + 1, "sel_row": drawn.link_row + 1}),
    }


def _suited_scale(prepared: PreparedRoads, keep: Mask, line_width: float) -> float:
    """The one at which publishers print so much road."""
    network, is_drawn = prepared.network, prepared.map_roads.is_drawn
    law = publishers_law(
        squares_of(network, segments_of(network)), float(network.budgeted_length @ is_drawn), line_width / 1000
    )
    return law.round_scale_at(prepared.compute_budgeted_length(keep))


def check_sizes(target_scale: float, line_width: float) -> None:
    if not 0 < target_scale < math.inf:
        raise Refusal("The target scale must be above 0. For 1:50,000 give 50000.")
    if not 0 < line_width < math.inf:
        raise Refusal("The line width must be above 0. Give it in mm on the map, such as 0.5.")


def _links_to_rows(network: Network, keep: Mask, line: Indices, edge: Indices) -> tuple[Indices, Indices]:
    """From pairs of a line and an edge, the distinct pairs of a line and a kept row, in order."""
    is_kept = keep[network.use_row]
    line_has_edge = coo_array((np.ones(len(line)), (line, edge)), (line.max(initial=0) + 1, len(network.edges)))
    uses = network.use_edge[is_kept], network.use_row[is_kept]
    edge_has_row = coo_array((np.ones(is_kept.sum()), uses), (len(network.edges), network.row_count))
    line_has_row = (line_has_edge.tocsr() @ edge_has_row.tocsr()).sorted_indices().tocoo()
    return line_has_row.row.astype(np.int64), line_has_row.col.astype(np.int64)
