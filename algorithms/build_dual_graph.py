"""Build dual graph."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputDefinition, QgsProcessingOutputNumber, QgsWkbTypes

from .. import jobs
from ..layers import symbology
from ..layers.output_fields import OutputFields
from ..layers.rows import split_rows, table_rows
from ..runtime.translation import tr
from . import parameters as p
from .base import RoadAlgorithm
from .run import Run


class BuildDualGraph(RoadAlgorithm):
    may_work_in_parts = False

    def displayName(self) -> str:
        return tr("Build dual graph")

    def paragraphs(self) -> list[str]:
        return [
            tr("Splits roads at their junctions, and shows the network as the model sees it."),
            tr(
                "Roads meet at shared ends, at shared vertices, and where an end touches or nearly touches another "
                "line. Lines that only cross, as at a bridge, do not. In the dual graph each road between two "
                "junctions is a node, and an edge joins two roads that meet."
            ),
            tr(
                "The other algorithms do this by themselves. Run it to check your data (see Problems), the divided "
                "roads, roundabouts and ramps that were found (sel_role), or the labels computed from an expert layer "
                "(sel_label)."
            ),
        ]

    def parameters(self) -> list[p.Parameter]:
        return [
            p.roads(),
            p.class_fields(),
            p.route_field(),
            p.expert(),
            *p.matching(),
            *p.junctions(),
            p.sink(
                "OUTPUT",
                tr("Split roads"),
                p.LINE,
                tr("The roads between junctions, with their attributes, features and, given an expert, sel_label."),
            ),
            p.sink("NODES", tr("Dual graph nodes"), p.POINT, tr("A point on each split road.")),
            p.sink("EDGES", tr("Dual graph edges"), p.LINE, tr("A line between two roads that meet, with the turn.")),
            p.sink("PROBLEMS", tr("Problems"), p.POINT, tr("A point at each oddity in the data, with its reason.")),
        ]

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        return [
            QgsProcessingOutputNumber("NODE_COUNT", tr("Nodes")),
            QgsProcessingOutputNumber("EDGE_COUNT", tr("Edges")),
            QgsProcessingOutputNumber("PROBLEM_COUNT", tr("Problems found")),
            QgsProcessingOutputNumber("SNAP_USED", tr("Snapping distance used (metres)")),
            QgsProcessingOutputNumber("TOLERANCE_USED", tr("Matching tolerance used (metres)")),
        ]

    def work(self, run: Run) -> dict[str, Any]:
        job = jobs.BuildDualGraph(run.roads(jobs.BuildDualGraph), run.expert(), list(run.outputs.destinations))
        result = run.submit(job)
        line, point = QgsWkbTypes.Type.LineString, QgsWkbTypes.Type.Point
        layers: list[tuple[str, QgsWkbTypes.Type, symbology.Style]] = [
            ("OUTPUT", line, symbology.labels if job.expert else symbology.roles),
            ("EDGES", line, symbology.edges),
            ("NODES", point, symbology.nodes),
            ("PROBLEMS", point, symbology.problems),
        ]
        for name, kind, style in layers:
            if name in run.outputs:
                table = result.tables[name]
                is_split = name == "OUTPUT"
                rows = (
                    split_rows(table, OutputFields(run.layer, table.columns)) if is_split else table_rows(table, kind)
                )
                run.write(name, rows, style)
        return result.figures
