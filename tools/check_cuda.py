"""Check CUDA against the CPU for every model, and time both presets beside stock PyTorch Geometric.

Usage: python tools/check_cuda.py [GRAPH]

Needs torch, PyTorch Geometric, safetensors and psutil; neither QGIS nor shapely. GRAPH is a file from
`RoadGraph.save`, by default a part of the sample.
"""

from __future__ import annotations

import argparse
import itertools
import math
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from road_selector.benchmarks.layer_speed import tasks, timed
from road_selector.jobs import CONVOLUTIONS, DEPTHS, PRESETS, Feedback, Refusal
from road_selector.models import devices, model_file
from road_selector.models.architecture import Architecture
from road_selector.models.encoding import Encoding
from road_selector.models.graph import RoadGraph
from road_selector.models.model import Model
from road_selector.models.prediction import predict
from road_selector.models.recipes import RECIPES
from road_selector.models.training import train

TOLERANCE = 2e-3  # in a score from 0 to 1; cuDNN's LSTM rounds to TF32


def architectures(layers: int, width: int) -> list[Architecture]:
    paper = replace(RECIPES["Paper"].architecture, layers=layers, width=width)
    grid = [replace(paper, convolution=kind, depth=depth) for kind, depth in itertools.product(CONVOLUTIONS, DEPTHS)]
    return [RECIPES["Recommended"].architecture, *grid]


def compare(
    architecture: Architecture, graph: RoadGraph, labels: np.ndarray, device: torch.device, epochs: int
) -> dict[str, float]:
    """Train on the CPU and on the device, and score each saved model on both."""
    recipe = replace(RECIPES[architecture.preset], architecture=architecture, epochs=epochs)
    fold = (np.argsort(graph.order) < len(graph) // 5) & ~np.isnan(labels)
    encoding = Encoding(scaling={f"input {i}": [0, 1] for i in range(graph.x.shape[1])})
    sides, found = {"CPU": torch.device("cpu"), "device": device}, {"difference": 0.0}
    for trainer, place in sides.items():
        started = time.perf_counter()
        member = train(recipe, graph, labels, [fold], 0, place)[0]
        found[f"train {trainer} s"] = time.perf_counter() - started
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(model_file.to_bytes(Model(architecture, encoding, [member.weights])))
            model = model_file.read(Path(folder, "model"))
        scores = []
        for scorer, place in sides.items():
            started = time.perf_counter()
            scores.append(predict(model, graph, place))
            found[f"predict {scorer} s"] = time.perf_counter() - started
        found["difference"] = float(np.max([found["difference"], np.abs(scores[0] - scores[1]).max()]))
    return found


def race(preset: str, graph: RoadGraph, labels: np.ndarray, device: torch.device) -> bool:
    """Print one network's times beside stock PyG's. Gives whether their predictions agree."""
    results = {}
    for side in "ours", "stock":
        results[side] = {name: timed(task) for name, task in tasks(graph, labels, preset, side, device).items()}
    for name in "prediction", "epoch":
        ours, stock = results["ours"][name][1], results["stock"][name][1]
        print(f"{preset} {name}: {ours:.3g} s, stock PyG {stock:.3g} s, ratio {stock / ours:.1f}", flush=True)
    return math.isclose(results["ours"]["prediction"][0], results["stock"]["prediction"][0], rel_tol=TOLERANCE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "graph", nargs="?", type=Path, default=Path(__file__).parents[1] / "tests/fixtures/sample.graph"
    )
    parser.add_argument("--device", default="CUDA", choices=["CUDA", "CPU"], help="CPU tries the check itself")
    parser.add_argument("--epochs", type=int, default=3)
    options = parser.parse_args()
    device = devices.choose_device(options.device, Feedback())
    graph, labels = RoadGraph.load(options.graph)
    print(f"{len(graph):,} roads; the device is {devices.describe(device)}")
    failed = 0
    for architecture in [*architectures(layers=4, width=64), RECIPES["Paper"].architecture]:
        found = compare(architecture, graph, labels, device, options.epochs)
        failed += not found["difference"] < TOLERANCE
        name = "{preset} {depth}-{convolution} {layers}x{width}".format_map(vars(architecture))
        print(f"{name:32}", ", ".join(f"{key} {value:.2g}" for key, value in found.items()), flush=True)
    print(f"{failed} models differ by more than {TOLERANCE}")
    for preset in PRESETS:
        if not race(preset, graph, labels, device):
            failed += 1
            print(f"{preset} differs from stock PyG")
    return int(failed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Refusal as refusal:
        sys.exit(str(refusal))
