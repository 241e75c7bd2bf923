"""Compare models."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputDefinition, QgsProcessingOutputString, QgsWkbTypes

from .. import jobs
from ..layers.rows import table_rows
from ..runtime.translation import tr
from . import parameters as p
from .base import RoadAlgorithm
from .run import Run


class CompareModels(RoadAlgorithm):
    def displayName(self) -> str:
        return tr("Compare models")

    def paragraphs(self) -> list[str]:
        return [
            tr("Trains several kinds of network on your data, and tells which does best."),
            tr(
                "Each chosen convolution is tried with each chosen depth, beside the Recommended model, an MLP that "
                "ignores the graph, and the rule that keeps whole road classes. All are scored on the same blocks of "
                "the map, which their training did not see."
            ),
            tr(
                "The time grows with convolutions, depths, trials and folds multiplied together, so start with a few. "
                "If you only want a good model, Train selector is enough."
            ),
        ]

    def parameters(self) -> list[p.Parameter]:
        return [
            *p.training_data(),
            p.choice(
                "CONVOLUTIONS",
                tr("Convolutions"),
                jobs.CONVOLUTIONS,
                tr("The paper compares GCN, SAGE and GAT."),
                [jobs.CONVOLUTIONS.index("GCN"), jobs.CONVOLUTIONS.index("GAT")],
            ),
            p.choice("DEPTHS", tr("Depths"), jobs.DEPTHS, tr("The paper compares JK, Res and Dense."), [0]),
            p.preset(tr("The features and sizes that the compared networks start from.")),
            p.number(
                "TRIALS",
                tr("Random search trials"),
                tr("Random draws of layers, width and dropout to try. 0 uses the preset's."),
                0,
                jobs.MOST_TRIALS,
                0,
            ),
            *p.advanced(
                p.number("FOLDS", tr("Folds"), tr("How many sets of blocks to validate on."), 1, jobs.FOLDS, 1)
            ),
            *p.training_options(),
            p.sink("TABLE", tr("Comparison"), p.TABLE, tr("One row for each model, with its scores and times.")),
            p.model_output(tr("Best model"), optional=True),
            p.report(tr("Comparison report"), tr("The comparison as tables and plots.")),
        ]

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        return [QgsProcessingOutputString("BEST", tr("Name of the best model"))]

    def work(self, run: Run) -> dict[str, Any]:
        arguments = run.arguments
        job = jobs.CompareModels(
            run.training(jobs.CompareModels, jobs.Settings(), None),
            [jobs.CONVOLUTIONS[option] for option in arguments.options("CONVOLUTIONS")],
            [jobs.DEPTHS[option] for option in arguments.options("DEPTHS")],
            trials=arguments.count("TRIALS") or 0,
            folds=arguments.count("FOLDS") or 1,
        )
        result = run.submit(job)
        run.write("TABLE", table_rows(result.tables["TABLE"], QgsWkbTypes.Type.NoGeometry))
        return result.figures
