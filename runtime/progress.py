"""One progress bar shared by the stages of a run, and Cancel."""

from __future__ import annotations

from dataclasses import dataclass

from qgis.core import Qgis, QgsMessageLog, QgsProcessingFeedback

from ..jobs import Refusal
from .engine_process import Listener
from .translation import tr

BATCH = 2000  # features between two looks at Cancel


@dataclass
class Stage(Listener):
    """The part of the bar from `start` to `end` percent."""

    feedback: QgsProcessingFeedback
    start: float = 0
    end: float = 100

    def stop_if_cancelled(self) -> None:
        if self.feedback.isCanceled():
            raise Refusal(tr("Cancelled. Nothing was written."))

    def advance(self, done: float, total: float) -> None:
        self.stop_if_cancelled()
        if total > 0:
            self.feedback.setProgress(self.start + (self.end - self.start) * min(done / total, 1))

    def progress(self, percent: float) -> None:
        self.advance(percent, 100)

    def info(self, text: str) -> None:
        self.feedback.pushInfo(text)

    def warn(self, text: str) -> None:
        self.feedback.pushWarning(text)

    def log_crash(self, trace: str) -> None:
        QgsMessageLog.logMessage(trace, "Road Selector", Qgis.MessageLevel.Critical)
