"""Generalize roads."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputDefinition, QgsProcessingOutputNumber, QgsWkbTypes

from .. import jobs
from ..layers.arguments import Arguments
from ..layers.road_map import RoadMap
from ..layers.rows import generalized_rows, table_rows
from ..runtime.translation import tr
from . import parameters as p
from . import remembering
from .base import RoadAlgorithm
from .run import Run


class GeneralizeRoads(RoadAlgorithm):
    def displayName(self) -> str:
        return tr("Generalize roads")

    def paragraphs(self) -> list[str]:
        return [
            tr("Redraws roads for a smaller scale, as a printed map shows them."),
            tr(
                "Carriageways merge into a centre line. Roundabouts and interchanges that are too small to read "
                "become plain junctions. Pieces are joined into long lines, and simplified. Roads that were connected "
                "stay connected, and a bridge does not become a junction."
            ),
            tr(
                "It does not choose roads. Give it a selection, whose kept roads it draws, or any road layer. Select "
                "roads does both steps in one run."
            ),
            tr("On a result of Select roads, the scale, line width and fields that you leave empty are that run's."),
            tr("A road with 1 in sel_lock is drawn, and one with 0 is not, whatever the kept field says."),
        ]

    def parameters(self) -> list[p.Parameter]:
        definitions = [
            p.roads(),
            p.scale(
                "TARGET_SCALE",
                tr("Target scale"),
                tr("The scale of the new map. When empty, the one that suits the amount of road."),
            ),
            p.class_fields(),
            p.route_field(),
            p.field(
                "KEEP_FIELD",
                tr("Kept field"),
                tr("Only roads with 1 are drawn. When empty, it is sel_keep; without that field, all roads are drawn."),
            ),
            p.line_width(),
            *p.junctions(),
            *p.parts(),
            *p.advanced(p.afresh()),
            p.generalized("OUTPUT"),
            p.sink(
                "LINKS",
                tr("Links to the input"),
                p.TABLE,
                tr("A row for each line (sel_line) and each input row (sel_row) that it stands for."),
                by_default=False,
            ),
        ]
        return remembering.clear_defaults(definitions)

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        return [QgsProcessingOutputNumber("LINE_COUNT", tr("Lines drawn")), p.target_scale_used()]

    def completed(self, arguments: Arguments) -> Arguments:
        return remembering.for_generalizing(arguments)

    def work(self, run: Run) -> dict[str, Any]:
        arguments, layer = run.arguments, run.layer
        keep = layer.field(chosen) if (chosen := arguments.text("KEEP_FIELD")) else layer.find_field("sel_keep")
        lock = layer.find_field("sel_lock")
        job = jobs.GeneralizeRoads(
            run.roads(jobs.GeneralizeRoads, also=[keep, lock]),
            arguments.positive("TARGET_SCALE"),
            keep=layer.column(keep) if keep else None,
            line_width=run.line_width(),
            lock=layer.column(lock) if lock else None,
        )
        result = run.submit(job)
        road_map = RoadMap.taken_from(result.figures, job.line_width)
        scale = f"1:{result.figures['TARGET_SCALE_USED']:,.0f}"
        run.write("OUTPUT", generalized_rows(result.tables["OUTPUT"], layer), road_map.all_roads, scale)
        run.write("LINKS", table_rows(result.tables["LINKS"], QgsWkbTypes.Type.NoGeometry))
        return result.figures
