"""What the algorithms have in common."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProcessingParameterDefinition,
)
from qgis.PyQt.QtGui import QIcon

from ..jobs import Refusal
from ..layers.arguments import Arguments
from ..layers.crs import isolate_crs_cache
from ..layers.outputs import Outputs
from ..layers.style_saving import apply_style
from ..runtime.engine_process import borrow_engine
from ..runtime.environment import SetUpNeeded, engine_python
from ..runtime.resources import icon, icon_path
from ..runtime.set_up_offer import announcer
from .run import Run


class Algorithm(QgsProcessingAlgorithm):
    """A subclass gives its names, its help, its parameters and its work."""

    def paragraphs(self) -> list[str]:
        """The help."""
        raise NotImplementedError

    def parameters(self) -> list[QgsProcessingParameterDefinition]:
        raise NotImplementedError

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        raise NotImplementedError

    def execute(self, arguments: Arguments) -> dict[str, Any]:
        raise NotImplementedError

    def name(self) -> str:
        return type(self).__name__.lower()

    def createInstance(self) -> Algorithm:
        return type(self)()

    def icon(self) -> QIcon:
        return icon(self.name())

    def svgIconPath(self) -> str:
        return icon_path(self.name())

    def tags(self) -> list[str]:
        return ["roads", "network", "thin", "generalize", "generalise", "selection", "scale"]

    def shortDescription(self) -> str:
        return self.paragraphs()[0]

    def shortHelpString(self) -> str:
        return "\n".join(self.paragraphs())

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        for parameter in self.parameters():
            self.addParameter(parameter)
        for figure in self.figures():
            self.addOutput(figure)

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        try:
            # clean_up ends after a cancelled engine has gone, or Windows would not remove its files.
            with isolate_crs_cache(), ExitStack() as clean_up:
                return self.execute(Arguments(self, parameters, context, feedback or QgsProcessingFeedback(), clean_up))
        except (Refusal, OSError) as refusal:
            message = str(refusal)
            if isinstance(refusal, SetUpNeeded):
                announcer.set_up_needed.emit(message)
        raise QgsProcessingException(message)  # raised out here, it keeps none of the run's data alive


class RoadAlgorithm(Algorithm):
    """Reads roads, gives the engine a job, and writes what comes back."""

    may_work_in_parts = True

    def work(self, run: Run) -> dict[str, Any]:
        """Write the outputs, and give the figures."""
        raise NotImplementedError

    def completed(self, arguments: Arguments) -> Arguments:
        """With whatever stands in for the parameters that were left empty."""
        return arguments

    def execute(self, arguments: Arguments) -> dict[str, Any]:
        arguments = self.completed(arguments)
        with borrow_engine(engine_python()) as engine, Outputs(arguments) as outputs:
            figures = self.work(Run(arguments, engine, outputs, self.may_work_in_parts))
            results = {**figures, **outputs.commit()}
        self._styles = outputs.styles()
        return results

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        for destination, style in self._styles:
            apply_style(destination, style, context, feedback)
        return {}
