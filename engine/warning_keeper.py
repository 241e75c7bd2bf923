"""Feedback that also keeps its warnings, for a report."""

from __future__ import annotations

from ..jobs import Feedback


class WarningKeeper(Feedback):
    def __init__(self, feedback: Feedback) -> None:
        self._feedback = feedback
        self.warnings: list[str] = []

    def progress(self, percent: float) -> None:
        self._feedback.progress(percent)

    def info(self, text: str) -> None:
        self._feedback.info(text)

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        self._feedback.warn(text)
