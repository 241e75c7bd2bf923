"""Set up engine."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingOutputDefinition, QgsProcessingOutputString, QgsProcessingParameterFile

from .. import jobs
from ..layers.arguments import Arguments
from ..runtime import installer
from ..runtime.environment import chosen_python
from ..runtime.translation import tr
from . import parameters as p
from .base import Algorithm


class SetUpEngine(Algorithm):
    def displayName(self) -> str:
        return tr("Set up engine")

    def paragraphs(self) -> list[str]:
        return [
            tr("Installs the engine that the other algorithms need, and checks it. Run it once, before the others."),
            tr(
                "It installs PyTorch and a few other packages into a Python 3.15 environment of its own: about "
                "0.3 GB to download and 1.5 GB on disk. With an NVIDIA GPU, and on Linux where PyTorch's own site "
                "cannot be reached, they are 3.3 GB and 6.5 GB. QGIS's proxy settings apply, and its own Python is "
                "not changed."
            ),
            tr(
                "It is safe to cancel or to run again: a working engine is kept until a new one has passed its check. "
                "If you named your own interpreter under Settings > Options > Processing > Providers > Road Selector, "
                "or in the variable ROAD_SELECTOR_PYTHON, that one is checked and nothing is installed."
            ),
        ]

    def parameters(self) -> list[p.Parameter]:
        folder = QgsProcessingParameterFile.Behavior.Folder
        wheels = QgsProcessingParameterFile(
            "WHEELS", tr("Folder of wheels, to install without internet"), folder, optional=True
        )
        help_text = tr("Made on another computer, as the page Installing of the manual shows. Nothing is downloaded.")
        return [p.device(), *p.advanced(p.explained(wheels, help_text))]

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        return [
            QgsProcessingOutputString("INSTALLED", tr("Packages installed")),
            QgsProcessingOutputString("DEVICE_FOUND", tr("Device found")),
            QgsProcessingOutputString("PYTHON", tr("The engine's interpreter")),
        ]

    def execute(self, arguments: Arguments) -> dict[str, Any]:
        device = jobs.DEVICES[arguments.option("DEVICE")]
        wheels = arguments.file("WHEELS")
        if python := chosen_python():
            if wheels:
                arguments.feedback.pushWarning(tr("The wheels are not used, because you named an interpreter."))
            result = installer.check(python, device, arguments.feedback)
        else:
            python, result = installer.set_up(device, Path(wheels) if wheels else None, arguments.feedback)
        arguments.feedback.pushInfo(tr("The engine is ready. Next, try Select roads."))
        return {**result.figures, "PYTHON": python}
