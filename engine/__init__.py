"""The engine: runs jobs, in a process of its own or from a script. It never imports QGIS."""

from __future__ import annotations

import importlib
import os
from types import ModuleType

from threadpoolctl import ThreadpoolController

from ..jobs import Feedback, Job, Result

# Torch's threads spin while they wait for each other, which makes a busy computer crawl. Read when torch loads.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
os.environ.setdefault("KMP_BLOCKTIME", "0")

_MODULES = {
    "BuildDualGraph": "build_dual_graph",
    "TrainSelector": "train_selector",
    "CompareModels": "compare_models",
    "CheckRoom": "check_room",
    "DescribeModel": "describe_model",
    "SelectRoads": "select_roads",
    "CorrectSelection": "correct_selection",
    "GeneralizeRoads": "generalize_roads",
    "Evaluate": "evaluate",
    "CheckEngine": "check_engine",
}
USE_NETWORKS = ("TrainSelector", "CompareModels", "SelectRoads")  # the jobs that need torch


def load(job_name: str) -> ModuleType:
    """Import only what one kind of job needs."""
    return importlib.import_module(f"{__name__}.{_MODULES[job_name]}")


def run(job: Job, feedback: Feedback | None = None) -> Result:
    """Run a job. Raises Refusal when its input cannot be used."""
    module = load(type(job).__name__)
    # NumPy's and SciPy's BLAS. Our matrices are small, and its threads spin for seconds on a busy computer.
    with ThreadpoolController().select(threading_layer="pthreads").limit(limits=1):
        result: Result = module.run(job, feedback or Feedback())
    return result
