"""Scores from a model."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
import torch

from .boosting import with_tables
from .devices import batches, compute_batch_limit, in_smaller_batches
from .graph import RoadGraph
from .logits import sigmoid
from .model import Model
from .network import GraphNetwork
from .sparse import Batch

_MOST_ROADS_AT_ONCE = 200_000  # each batch repeats the strokes that run through it, and a larger one takes memory


@torch.no_grad()
def member_logits(networks: list[GraphNetwork], parts: Iterable[tuple[np.ndarray, Batch]], size: int) -> np.ndarray:
    """A row for each network, with NaN for the nodes in no batch's core."""
    cores, outputs = [], []
    for core, batch in parts:
        cores.append(core)
        outputs.append([network.eval()(batch) for network in networks])
    logits = np.full((len(networks), size), np.nan, np.float32)
    for row, network, pieces in zip(logits, networks, zip(*outputs)):
        own, hidden = zip(*pieces)
        row[np.concatenate(cores)] = network.fuse(torch.cat(own), torch.stack(hidden).sum(0)).cpu().numpy()
    return logits


def predict_logits(
    model: Model,
    graph: RoadGraph,
    device: torch.device,
    progress: Callable[[float], None] = lambda share: None,
    batch_roads: int = _MOST_ROADS_AT_ONCE,
) -> np.ndarray:
    """Each member's calibrated logit for each node."""
    architecture, inputs = model.architecture, graph.x.shape[1]
    graph = with_tables(graph, model.tables)

    def work(most: int) -> np.ndarray:
        def reported() -> Iterable[tuple[np.ndarray, Batch]]:
            for i, part in enumerate(batches(graph, np.ones(len(graph), bool), most, architecture, device)):
                progress(i * most / (len(graph) + most))
                yield part

        return member_logits([network.to(device) for network in networks], reported(), len(graph))

    networks = [GraphNetwork.restored(architecture, inputs, weights) for weights in model.members]
    most = min(batch_roads, compute_batch_limit(architecture, inputs, device, False, min(batch_roads, len(graph))))
    try:
        return in_smaller_batches(work, most, device) / model.temperature
    finally:
        networks.clear()


def predict(
    model: Model, graph: RoadGraph, device: torch.device, progress: Callable[[float], None] = lambda share: None
) -> np.ndarray:
    """Each node's probability of being kept."""
    return sigmoid(predict_logits(model, graph, device, progress).mean(axis=0).astype(np.float64))
