"""Train selector."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputDefinition, QgsProcessingOutputNumber

from .. import jobs
from ..runtime.translation import tr
from . import parameters as p
from .base import RoadAlgorithm
from .run import Run


class TrainSelector(RoadAlgorithm):
    def displayName(self) -> str:
        return tr("Train selector")

    def paragraphs(self) -> list[str]:
        return [
            tr("Learns which roads an expert keeps, and saves that as a model for Select roads."),
            tr(
                "Give either an expert layer, which is a smaller-scale map of the same roads, or a label field. Roads "
                "with no label stay in the network as context, so the labels may cover only a part of it. To adapt a "
                "model to your own corrections, choose sel_lock as the label field and start from that model."
            ),
            tr(
                "Experts keep the roads between towns, so give the places and their sizes if you have them. Select "
                "roads then asks for places too."
            ),
            tr(
                "The accuracy and AUC come from blocks of the map that were set aside for validation. For a final "
                "score, set a test area here. The model remembers where it learned, and Evaluate scores the other "
                "roads."
            ),
        ]

    def parameters(self) -> list[p.Parameter]:
        unset = [tr("From preset")]
        return [
            *p.training_data(),
            p.preset(tr("Recommended is the more accurate and much the faster. Paper is the published JK-GAT.")),
            *p.advanced(
                p.model_file("START_MODEL", tr("Start from a model"), tr("A model to adapt to these labels.")),
                p.flag(
                    "START_BUNDLED",
                    tr("Start from the bundled model"),
                    tr("Adapt the general model. A model chosen above wins over this."),
                ),
                p.choice("CONVOLUTION", tr("Convolution"), unset + jobs.CONVOLUTIONS, tr("MLP ignores the graph.")),
                p.choice("DEPTH", tr("Depth"), unset + jobs.DEPTHS, tr("How the layers are stacked.")),
            ),
            *p.training_options(),
            *p.parts(),
            p.model_output(tr("Model"), optional=False),
            p.report(tr("Training report"), tr("Learning curves, the validation blocks, and which features mattered.")),
        ]

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        return [
            QgsProcessingOutputNumber("ACCURACY", tr("Accuracy on the validation blocks, 0 to 1")),
            QgsProcessingOutputNumber("AUC", tr("AUC on the validation blocks, 0 to 1")),
        ]

    def work(self, run: Run) -> dict[str, Any]:
        arguments = run.arguments
        settings = jobs.Settings(
            convolution=[None, *jobs.CONVOLUTIONS][arguments.option("CONVOLUTION")],
            depth=[None, *jobs.DEPTHS][arguments.option("DEPTH")],
        )
        if arguments.file("START_MODEL") and arguments.flag("START_BUNDLED"):
            run.unused("START_BUNDLED", tr("a model to start from is chosen"))
        start = arguments.file("START_MODEL") or ("bundled" if arguments.flag("START_BUNDLED") else None)
        return run.submit(run.training(jobs.TrainSelector, settings, start)).figures
