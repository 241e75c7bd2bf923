"""qgis_process runs one algorithm and leaves, so its engine may start while the rest of the plugin loads."""

from __future__ import annotations

from contextlib import suppress

from qgis.PyQt.QtCore import QCoreApplication

from .. import jobs
from .engine_process import borrow_engine
from .environment import engine_python

_JOBS = (
    jobs.SelectRoads,
    jobs.GeneralizeRoads,
    jobs.TrainSelector,
    jobs.CompareModels,
    jobs.Evaluate,
    jobs.BuildDualGraph,
)


def start_engine_for_command_line() -> None:
    """It is left idle, for the algorithm to borrow."""
    words = QCoreApplication.arguments()
    for job_type in _JOBS:
        if ("run", f"roadselector:{job_type.__name__.lower()}") in zip(words, words[1:]):
            with suppress(jobs.Refusal, OSError), borrow_engine(engine_python()) as engine:  # the run reports those
                engine.preload(job_type)
