"""Each step beside its peer, measured in turn on one machine."""

from __future__ import annotations

import json
import math
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ..engine.labelled_roads import LabelledRoads
from ..jobs import Feedback, Roads, TrainSelector
from ..roads.topology.dual import dual_graph
from ..roads.topology.network import build_network
from .layers import PAIRS, read_column, read_roads
from .processes import TOOLS, measured, pair_inputs, process
from .tables import markdown

Row = list[str]


def _fastest(work: Callable[[], object], runs: int = 3) -> float:
    best = math.inf
    for _ in range(runs):
        started = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - started)
    return best


def _faster(what: str, ours: float, peer: str, theirs: float, unit: str = "s") -> Row:
    return [what, f"{ours:.3g} {unit}", peer, f"{theirs:.3g} {unit}", f"{theirs / ours:.1f}x less"]


def _topology(data: Path) -> Iterator[Row]:
    import cartagen
    import geopandas
    import momepy

    def ours(roads: Roads) -> None:
        dual_graph(build_network(roads)).edges()

    def with_momepy(frame: geopandas.GeoDataFrame) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            momepy.gdf_to_nx(frame, approach="dual")
            momepy.COINS(frame).stroke_attribute()

    for pair in "norway", "us-northeast":
        frame = geopandas.read_file(data / pair / "roads.gpkg", columns=[])
        frame = frame.to_crs(frame.estimate_utm_crs()) if frame.crs.is_geographic else frame
        seconds = _fastest(partial(ours, read_roads(data / pair / "roads.gpkg")))
        for peer, work in ("momepy", with_momepy), ("cartagen, strokes only", cartagen.strokes_roads):
            yield _faster(f"Topology, dual graph, strokes: {pair}", seconds, peer, _fastest(partial(work, frame), 1))


def _later_runs(data: Path) -> Iterator[Row]:
    command = [
        str(TOOLS / "qgis-python"),
        str(Path(__file__).with_name("later_runs.py")),
        str(data / "norway/roads.gpkg"),
    ]
    first, toolbox, modeler = json.loads(measured(command).output.splitlines()[-1])
    yield _faster("A later run, 5,000 roads: toolbox", toolbox, "the first run", first)
    yield _faster("A later run, 5,000 roads: modeler", modeler, "the first run", first)


def _networks(data: Path, folder: Path) -> Iterator[Row]:
    path, inputs = data / "norway/roads.gpkg", pair_inputs(data, "norway")
    labelled = LabelledRoads.of(
        TrainSelector(read_roads(path, *PAIRS["norway"]), read_column(path, "train_keep")), Feedback()
    )
    labelled.encoded("Paper", Feedback())[1].save(folder / "graph", labelled.labels.astype(np.float32))
    script = [sys.executable, "-I", str(Path(__file__).with_name("layer_speed.py")), str(folder / "graph")]
    for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
        ours, stock = (json.loads(measured([*script, side, device]).output) for side in ("ours", "stock"))
        if not math.isclose(ours["prediction result"], stock["prediction result"], rel_tol=1e-3):
            raise RuntimeError("The two networks give different results.")
        for name, unit in [
            (name, unit) for unit in ("s", "GB")[: 1 + (device == "cpu")] for name in ("prediction", "epoch")
        ]:
            yield _faster(
                f"Paper {name}, {device}: norway", ours[f"{name} {unit}"], "stock PyG", stock[f"{name} {unit}"], unit
            )
        outputs = {
            "MODEL": folder / "model.roadmodel",
            "REPORT": folder / "report.html",
            "DEVICE": 1 + (device == "cuda"),
        }
        seconds = _fastest(partial(process, "trainselector", **inputs, LABEL_FIELD="train_keep", **outputs), 2)
        yield _faster(
            f"Train selector (Recommended), {device}: norway",
            seconds,
            "Paper in stock PyG, one epoch times 150",
            150 * stock["epoch s"],
        )


def run(data: Path) -> str:
    with tempfile.TemporaryDirectory() as name:
        rows = [*_topology(data), *_later_runs(data), *_networks(data, Path(name))]
    return markdown(["What", "Ours", "Peer", "Peer's", "Ratio"], rows)
