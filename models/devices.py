"""Where a network runs, and how much of a graph fits there at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import psutil
import torch

from ..jobs import Feedback, Refusal
from .architecture import Architecture
from .card import card_fault
from .graph import RoadGraph
from .network import GraphNetwork
from .sparse import Batch

SMALLEST_BATCH = 500
_BATCH_BYTES = 2.5e9  # for a batch without its surroundings


def choose_device(choice: str, feedback: Feedback) -> torch.device:
    """The card if it is wanted and works. If it does not work, Auto takes the CPU and says why, and CUDA refuses."""
    if choice == "CPU":
        return torch.device("cpu")
    fault = card_fault()
    if fault is None:
        return torch.device("cuda")
    if choice == "CUDA":
        raise Refusal(f"CUDA was asked for, but {fault.cause}. {fault.remedy} Or set the device to Auto or CPU.")
    if fault.is_ordinary:
        feedback.info(f"The CPU is used, because {fault.cause}.")
    else:
        feedback.warn(f"The CPU is used, because {fault.cause}. {fault.remedy}")
    return torch.device("cpu")


def describe(device: torch.device) -> str:
    return f"CUDA ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "the CPU"


def compute_batch_limit(
    architecture: Architecture, inputs: int, device: torch.device, training: bool, node_count: int
) -> int:
    """Return the most nodes in a batch, or refuse if `device` cannot hold such a batch of a graph of `node_count`.

    Batches change a model, so the limit follows from the network alone and never from the free memory.
    """
    layers, width = architecture.layers, architecture.width
    reads = width * (layers + 1) / 2 if architecture.depth == "Dense" else width
    for_edges = {"SAGE-LSTM": 120, "SAGE-Max": 12, "GCN": 6, "SAGE-Mean": 6, "Road": 4}.get(architecture.convolution, 1)
    one_layer = 4 * width + for_edges * reads + (8 * width * layers if architecture.depth == "JK-LSTM" else 0)
    per_road = 4 * (2 * inputs + (layers * one_layer if training else layers * width + 2 * one_layer)) + 600
    weights = sum(parameter.numel() for parameter in GraphNetwork.outline(architecture, inputs).parameters())
    fixed = 4 * weights * (6 if training else 2)
    limit = max(int((_BATCH_BYTES - fixed) / per_road), SMALLEST_BATCH)
    needed = fixed + min(limit, node_count) * per_road
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    if needed > free:
        raise Refusal(
            f"This network needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free on "
            f"{describe(device)}. Close other programs, or give it fewer layers or a smaller width."
        )
    return limit


def surroundings(
    graph: RoadGraph, core: np.ndarray, architecture: Architecture, exact: bool = True
) -> tuple[RoadGraph, np.ndarray]:
    """All that the scores of some nodes depend on, and where those nodes are in it.

    Training need not be `exact`, and takes only the near stretch of each stroke.
    """
    if architecture.convolution == "Road":
        return graph.around(core, architecture.layers, False, exact and architecture.pools_strokes)
    # One hop more than the layers, because the outermost roads' degrees weigh their messages.
    return graph.around(core, architecture.layers + 1, True)


def batches(
    graph: RoadGraph, nodes: np.ndarray, most: int, architecture: Architecture, device: torch.device, exact: bool = True
) -> Iterator[tuple[np.ndarray, Batch]]:
    """Neighbourhoods of the wanted nodes, each with its surroundings."""
    wanted = graph.order[nodes[graph.order]]
    for core in np.array_split(wanted, -(-len(wanted) // most)):
        part, position = surroundings(graph, core, architecture, exact)
        yield core, Batch(part, position, device)


def in_smaller_batches[Outcome](work: Callable[[int], Outcome], most: int, device: torch.device) -> Outcome:
    """Call work(most), with half as many roads each time that the GPU runs out of memory."""
    try:
        while True:
            try:
                return work(most)
            except torch.OutOfMemoryError:
                if most <= SMALLEST_BATCH:
                    break
                most //= 2
        raise Refusal("The graphics card ran out of memory. Set the device to CPU, or use a smaller network.")
    finally:
        if device.type == "cuda":
            torch.cuda.empty_cache()  # an idle engine holds no tensors on the card


@contextmanager
def side_by_side(count: int, device: torch.device) -> Iterator[Callable[[Callable[..., Any], list[Any]], list[Any]]]:
    """Gives a `map` that works on up to `count` networks at once, each with its share of the CPU's cores.

    Cores that share one small matrix mostly wait for each other, above all on a busy computer.
    """
    cores = torch.get_num_threads()
    if device.type != "cpu" or min(count, cores) == 1:
        yield lambda work, items: list(map(work, items))
        return
    try:
        with ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(max(cores // count, 1),)) as pool:
            yield lambda work, items: list(pool.map(work, items))
    finally:
        torch.set_num_threads(cores)
