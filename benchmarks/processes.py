"""Runs of qgis_process, timed and weighed from outside."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from .layers import PAIRS

TOOLS = Path(__file__).parents[1] / "tools"


@dataclass
class Run:
    output: str
    seconds: float
    peak_gb: float  # of all its processes together

    @property
    def results(self) -> dict[str, Any]:
        return dict(json.loads(self.output[self.output.index("{") :])["results"])


def measured(command: list[str], weigh: bool = False) -> Run:
    environment, peak = os.environ | {"ROAD_SELECTOR_PYTHON": sys.executable}, 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=environment)
        while weigh and process.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(one.memory_info().rss for one in [parent, *parent.children(recursive=True)]))
            time.sleep(0.05)
        failed, seconds = process.wait(), time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if failed:
            raise RuntimeError(f"{' '.join(command)}\n{output.read()[-2000:]}\n{errors.read()[-2000:]}")
        return Run(output.read(), seconds, peak / 1e9)


def process(algorithm: str, weigh: bool = False, **parameters: object) -> Run:
    name = algorithm if ":" in algorithm else f"roadselector:{algorithm}"
    arguments = [
        f"{key}={item}"
        for key, value in parameters.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    return measured([str(TOOLS / "qgis-process"), "--json", "run", name, "--", *arguments], weigh)


def pair_inputs(data: Path, pair: str) -> dict[str, Any]:
    classes, route = PAIRS[pair]
    return {"INPUT": data / pair / "roads.gpkg", "CLASS_FIELDS": classes, "ROUTE_FIELD": route}
