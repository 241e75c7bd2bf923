"""Where a Python user hears from a job: `logging`, `warnings` and a progress bar."""

from __future__ import annotations

import inspect
import logging
import warnings
from contextlib import closing

from tqdm import tqdm

from . import engine
from .jobs import Feedback, Job, Result

_SECONDS_BEFORE_BAR = 3
_log = logging.getLogger("road_selector")


class RoadSelectorWarning(UserWarning):
    """A doubt about the input or the result, which QGIS would show in its log."""


def warn(text: str) -> None:
    """Blames the caller's own line, however deep in the engine the doubt arose."""
    frame, depth = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(text, RoadSelectorWarning, stacklevel=depth)


def run(job: Job) -> Result:
    with closing(_PythonFeedback(type(job).__name__)) as feedback:
        return engine.run(job, feedback)


class _PythonFeedback(Feedback):
    def __init__(self, title: str) -> None:
        layout = "{l_bar}{bar}| {elapsed}"
        self._bar = tqdm(desc=title, total=100, delay=_SECONDS_BEFORE_BAR, miniters=0, leave=False, bar_format=layout)

    def progress(self, percent: float) -> None:
        self._bar.update(min(percent, 100) - self._bar.n)

    def info(self, text: str) -> None:
        _log.info(text)

    def warn(self, text: str) -> None:
        warn(text)

    def close(self) -> None:
        self._bar.close()
