"""One side of the race between our networks and stock PyG, in a process of its own so that memory shows.

Usage: python benchmarks/layer_speed.py GRAPH ours|stock cpu|cuda [Paper|Recommended]
"""

from __future__ import annotations

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import road_selector.engine  # noqa: F401  (its thread settings must precede torch)

# isort: split
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from road_selector.models.graph import RELATIONS, RoadGraph
from road_selector.models.network import GraphNetwork
from road_selector.models.pyg import SimpleConv, scatter
from road_selector.models.recipes import RECIPES
from road_selector.models.sparse import Batch


def memory_gb(name: str) -> float:
    """From Linux's own account, since getrusage also counts the parent's peak."""
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e9


def stock_paper(network: GraphNetwork, batch: Batch) -> Callable[[], Tensor]:
    """The logits from the same weights, run as PyG's examples would run them."""

    def logits() -> Tensor:
        x, outputs = batch.x, []
        for convolution, norm in zip(network.convolutions, network.norms):
            x = norm(convolution.layer(x, batch.edge_index)).relu()
            x = dropout(x, network.architecture.dropout, network.training)
            outputs.append(x)
        local = torch.cat(outputs, 1)
        two = network.predict_local(local) + network.predict_global(network.fusion_hidden(local).relu().mean(0))
        return two[:, 1] - two[:, 0]

    return logits


def stock_recommended(network: GraphNetwork, batch: Batch) -> Callable[[], Tensor]:
    """The same for Recommended. PyG's RGCNConv takes no edge weights, so each relation is one SimpleConv."""
    pattern, weight = batch.relations
    edge_index = torch.stack([pattern.column, pattern.row // len(RELATIONS)])
    masks = [pattern.row % len(RELATIONS) == relation for relation in range(len(RELATIONS))]
    relations, gather = [(edge_index[:, mask], weight[mask]) for mask in masks], SimpleConv("sum")
    length = torch.as_tensor(batch.graph.length, device=batch.device)[:, None]
    strokes = [
        torch.as_tensor(np.unique(of, return_inverse=True)[1], device=batch.device) for of in batch.graph.stroke.T
    ]

    def drop(x: Tensor) -> Tensor:
        return dropout(x, network.architecture.dropout, network.training)

    def logits() -> Tensor:
        x = drop(network.encoder(drop(batch.x)).relu())
        for convolution in network.convolutions:
            heard = torch.cat([gather(x, edges, weights) for edges, weights in relations], 1)
            means = torch.cat([(scatter(x * length, of) / scatter(length, of))[of] for of in strokes], 1)
            x = x + drop((convolution.own(x) + convolution.heard(heard) + convolution.strokes(means)).relu())
        two = network.predict_local(x)
        return two[:, 1] - two[:, 0] + batch.prior

    return logits


def tasks(
    graph: RoadGraph, labels: np.ndarray, preset: str, side: str, device: torch.device
) -> dict[str, Callable[[], float]]:
    """A prediction and an epoch of one network. Each gives a number, for which it must wait for a GPU to finish."""
    torch.manual_seed(0)
    network = GraphNetwork(RECIPES[preset].architecture, graph.x.shape[1])
    if preset == "Recommended":  # it starts at zero, where any two sides would agree
        network.predict_local.reset_parameters()
    network.to(device)
    batch = Batch(graph, np.arange(len(graph)), device)
    known, target = torch.tensor(labels >= 0, device=device), torch.tensor(labels, dtype=torch.float32, device=device)
    optimiser = torch.optim.AdamW(network.parameters())
    stock = stock_paper if preset == "Paper" else stock_recommended
    logits = stock(network, batch) if side == "stock" else lambda: network.fuse(*network(batch))

    @torch.no_grad()
    def prediction() -> float:
        network.eval()
        return (logits() - batch.prior * (preset == "Recommended")).double().abs().sum().item()

    def epoch() -> float:
        network.train()
        optimiser.zero_grad()
        loss = binary_cross_entropy_with_logits(logits()[known], target[known])
        loss.backward()
        optimiser.step()
        return loss.item()

    return {"prediction": prediction, "epoch": epoch}


def timed(task: Callable[[], float]) -> tuple[float, float]:
    """A task's result, and its median seconds once it has warmed up."""
    times = []
    for _ in range(4):
        started = time.perf_counter()
        result = task()
        times.append(time.perf_counter() - started)
    return result, float(np.median(times[1:]))


def main(path: str, side: str, device: str, preset: str = "Paper") -> None:
    work = tasks(*RoadGraph.load(Path(path)), preset, side, torch.device(device))
    before, found = memory_gb("VmRSS"), {}
    for name, task in work.items():
        found[f"{name} result"], found[f"{name} s"] = timed(task)
        found[f"{name} GB"] = memory_gb("VmHWM") - before
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
