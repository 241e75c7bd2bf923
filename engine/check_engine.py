"""Run every step once on a toy town. This proves an installation, and compiles the graph walks."""

from __future__ import annotations

from importlib.metadata import version

import numpy as np
import shapely

from ..jobs import (
    BuildDualGraph,
    CheckEngine,
    Column,
    Evaluate,
    Expert,
    Feedback,
    GeneralizeRoads,
    Result,
    Roads,
    SelectRoads,
    Settings,
    Shapes,
    TrainSelector,
)
from ..models import devices
from . import run as run_job


def run(job: CheckEngine, feedback: Feedback) -> Result:
    device = devices.choose_device(job.device, feedback)
    chosen = device.type.upper()  # by name, so that the steps prove the device that is reported
    across = [[(x, y), (x + 500, y)] for y in range(0, 3500, 500) for x in range(0, 3000, 500)]
    lines = shapely.linestrings(np.concatenate([across, np.flip(across, axis=2)]))
    is_main = np.tile(np.array(across)[:, 0, 1] % 1500 == 0, 2)
    main = Column.of("main", is_main.tolist())
    roads = Roads(Shapes.of(shapely.to_wkb(lines).tolist(), "EPSG:3857"), [main])
    expert = Expert(Shapes.of(shapely.to_wkb(lines[is_main]).tolist(), "EPSG:3857"))
    towns = Shapes.of(shapely.to_wkb(shapely.points([(0, 0), (3000, 1500)])).tolist(), "EPSG:3857")
    steps = [
        BuildDualGraph(roads, expert),
        TrainSelector(roads, main, Settings(epochs=2), device=chosen, places=towns),
        TrainSelector(roads, main, Settings("Paper", layers=2, width=8, epochs=2), device=chosen),
        SelectRoads(roads, source_scale=10_000, target_scale=50_000, always_keep=is_main, device=chosen),
        GeneralizeRoads(roads, target_scale=1_000_000),
        SelectRoads(roads, target_scale=100_000, device=chosen),
        Evaluate(roads, main, expert),
    ]
    for done, step in enumerate(steps, 1):
        run_job(step)  # type: ignore[arg-type]
        feedback.progress(100 * done / len(steps))
    installed = ", ".join(
        f"{name} {version(name)}" for name in ("torch", "torch-geometric", "shapely", "numpy", "numba")
    )
    return Result({"INSTALLED": installed, "DEVICE_FOUND": devices.describe(device).removeprefix("the ")})
