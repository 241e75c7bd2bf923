"""Evaluate against expert layer."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputDefinition, QgsProcessingOutputNumber

from .. import jobs
from ..layers import symbology
from ..layers.arguments import POLYGONS
from ..layers.output_fields import OutputFields
from ..layers.rows import input_rows
from ..runtime.translation import tr
from . import parameters as p
from .base import RoadAlgorithm
from .run import Run


class Evaluate(RoadAlgorithm):
    def displayName(self) -> str:
        return tr("Evaluate against expert layer")

    def paragraphs(self) -> list[str]:
        return [
            tr("Compares a selection with an expert's, on the map and in figures."),
            tr(
                "The input is the output of Select roads, or any road layer with a field of 1 (kept) and 0 (dropped), "
                "whichever tool made it. Each road gets sel_result: TP if both kept it, TN if both dropped it, FP if "
                "only the selection kept it, and FN if only the expert did."
            ),
            tr(
                "A score on the roads that a model learned from flatters it, so with no area those are left out: "
                "Select roads marks them in sel_taught. If too few others have a label, all are scored, and the log, "
                "the report and TRAINING_ROADS say so. This holds for sel_keep only. For another tool's selection, or "
                "a model that does not say where it learned, set the area to one that training did not see."
            ),
        ]

    def parameters(self) -> list[p.Parameter]:
        return [
            p.roads(),
            p.field("KEEP_FIELD", tr("Kept field"), tr("1 for kept roads, 0 for dropped ones."), default="sel_keep"),
            p.field("SCORE_FIELD", tr("Score field"), tr("Higher means keep. AUC needs it."), default="sel_score"),
            *p.labels(),
            p.class_fields(),
            p.layer(
                "AREA",
                tr("Area to score, held out of training"),
                p.POLYGON,
                tr(
                    "Only the roads in it are scored. When empty, those that the model did not learn from are. "
                    "Densities are per km² of it, or else of the scored roads' hull."
                ),
            ),
            *p.matching(),
            *p.junctions(),
            *p.parts(),
            p.sink("OUTPUT", tr("Evaluation"), p.LINE, tr("Every input feature, with sel_result added.")),
            p.report(tr("Evaluation report"), tr("All the figures with plots, in one HTML file.")),
        ]

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        rates = {
            "ACCURACY": tr("Accuracy"),
            "AUC": tr("AUC"),
            "PRECISION": tr("Precision"),
            "RECALL": tr("Recall"),
            "F1": tr("F1"),
        }
        counts = {
            "TP": tr("Kept by both"),
            "FP": tr("Kept by the selection only"),
            "FN": tr("Kept by the expert only"),
            "TN": tr("Dropped by both"),
        }
        network = {
            "KEPT_KM": tr("Length kept (km)"),
            "DENSITY": tr("Line density (km per km²)"),
            "PIECES": tr("Connected pieces"),
            "DEAD_ENDS": tr("Dead ends"),
        }
        labels = {
            **{name: tr("{}, 0 to 1").format(label) for name, label in rates.items()},
            **{f"{name}_LENGTH": tr("{} by length, 0 to 1").format(label) for name, label in rates.items()},
            **counts,
            **{f"{name}_KM": tr("{} (km)").format(label) for name, label in counts.items()},
            **network,
            **{f"EXPERT_{name}": tr("{}, the expert's").format(label) for name, label in network.items()},
            "TRAINING_ROADS": tr("Scored roads that the model learned from: 0 for a fair score, empty if unknown"),
        }
        return [QgsProcessingOutputNumber(name, labels[name]) for name in jobs.EVALUATION_FIGURES]

    def work(self, run: Run) -> dict[str, Any]:
        arguments, layer = run.arguments, run.layer
        remedy = tr("Run Select roads first, or choose another field under {}.").format(arguments.label("KEEP_FIELD"))
        keep = layer.field(arguments.text("KEEP_FIELD") or "sel_keep", remedy)
        score = arguments.text("SCORE_FIELD")
        scored = layer.find_field(score) if score in ("", "sel_score") else layer.field(score)
        if keep.lower() != "sel_keep" and not arguments.values.get("SCORE_FIELD"):
            scored = None  # our scores say nothing about another tool's selection
        taught = layer.find_field("sel_taught") if keep.lower() == "sel_keep" else None
        job = jobs.Evaluate(
            run.roads(jobs.Evaluate, also=[keep, taught], score=scored),
            layer.column(keep),
            run.labels(),
            score=layer.scores,
            area=arguments.shapes("AREA", POLYGONS),
            report="REPORT" in run.outputs,
            taught=layer.column(taught) if taught else None,
        )
        result = run.submit(job)
        if "OUTPUT" in run.outputs:
            run.write("OUTPUT", input_rows(OutputFields(layer, result.columns)), symbology.agreement)
        return result.figures
