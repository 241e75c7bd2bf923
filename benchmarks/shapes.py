"""The ordering's time on awkward shapes of network. Ten times the roads may cost at most 15 times the time."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from ..engine.preparation import PreparedRoads
from ..engine.ranking import Scores
from ..engine.selecting import select
from ..jobs import Column, Feedback, Roads, SelectRoads, Shapes
from .tables import markdown

SIZES = (1_000, 10_000, 100_000)  # roads
_CRS = "+proj=tmerc +lat_0=45 +lon_0=10 +ellps=WGS84 +units=m +type=crs"
_BLOCK = 50.0  # metres
_LOCK_EVERY = 400  # rows
_REPEATS = 3


class Shape(NamedTuple):
    """Both are by road."""

    ends: np.ndarray  # two points, in blocks, as complex numbers
    kind: np.ndarray  # its class, 0 or 1


def _between(start: np.ndarray, stop: np.ndarray, kind: np.ndarray | int) -> Shape:
    return Shape(np.stack([start, stop], axis=1).astype(complex), np.broadcast_to(kind, len(start)))


def _through(points: np.ndarray) -> Shape:
    """The classes alternate, so that each road is a chain of its own."""
    return _between(points[:-1], points[1:], np.arange(len(points) - 1) % 2)


def _together(*shapes: Shape) -> Shape:
    return Shape(*map(np.concatenate, zip(*shapes)))


def chain(count: int) -> Shape:
    return _through(np.arange(count + 1) - count // 2)


def single_road(count: int) -> Shape:
    return chain(count)._replace(kind=np.zeros(count, int))


def ring(count: int) -> Shape:
    points = count / (2 * np.pi) * np.exp(2j * np.pi * np.arange(count) / count)
    return _through(np.append(points, points[0]))


def spiral(count: int) -> Shape:
    angle = np.sqrt(4 * np.arange(count + 1) + 40)
    return _through(angle / 2 * np.exp(1j * angle))


def comb(count: int) -> Shape:
    x = np.arange(count // 2) - count // 4
    return _together(_between(x, x + 1, 1), _between(x, x + 1j, 0))


def ladder(count: int) -> Shape:
    x = np.arange(count // 3) - count // 6
    return _together(_between(x, x + 1, 1), _between(x + 1j, x + 1 + 1j, 1), _between(x, x + 1j, 0))


def tree(count: int) -> Shape:
    """Each road forks in two."""
    node = np.arange(1, count + 2)
    depth = np.floor(np.log2(node))
    points = ((node + 0.5) / 2**depth - 1.5) * count + 10j * depth
    return _between(points[node[1:] // 2 - 1], points[1:], node[1:] % 2)


def star(count: int) -> Shape:
    """Eight long arms."""
    return _together(*(_through(np.arange(count // 8 + 1) * np.exp(2j * np.pi * arm / 8)) for arm in range(8)))


def grid(count: int) -> Shape:
    side = int(np.sqrt(count / 2))
    corner = (np.arange(side) + 1j * np.arange(side)[:, None]).ravel()
    return _together(_between(corner, corner + 1, 1), _between(corner, corner + 1j, 0))


SHAPES = [ladder, comb, chain, single_road, ring, spiral, tree, star, grid]
# A score for each road, given its class.
SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "constant": lambda kind: np.full(len(kind), 0.5),
    "by class": lambda kind: 0.2 + 0.6 * kind,
    "rising": lambda kind: np.linspace(0.1, 0.9, len(kind)),
    "noisy": lambda kind: np.random.default_rng(0).random(len(kind)),
}
CASES = [*((scores, False) for scores in SCORES), ("noisy", True)]  # the scores, and whether some roads are locked


class ShapedRoads:
    """A shape as a network, ready to be ordered."""

    def __init__(self, shape: Shape) -> None:
        lines = shapely.linestrings(_BLOCK * np.stack([shape.ends.real, shape.ends.imag], axis=2))
        self.kind = shape.kind
        self.roads = Roads(
            Shapes.of(list(shapely.to_wkb(lines)), _CRS, "shape"), [Column.of("kind", shape.kind.tolist())]
        )
        self.prepared = PreparedRoads.of(self.roads, Feedback())
        self.network = self.prepared.network

    def ranks(self, scores: str, with_locks: bool) -> np.ndarray:
        network, row = self.network, np.arange(len(self.kind))
        job = SelectRoads(self.roads, keep_percent=50, always_keep=with_locks & (row % _LOCK_EVERY == _LOCK_EVERY // 2))
        chain_score = network.chain_mean(network.edge_mean(SCORES[scores](self.kind)))
        return np.asarray(select(job, self.prepared, Scores(chain_score), Feedback()).columns["sel_rank"])

    def seconds(self, scores: str, with_locks: bool) -> float:
        """Of the processor's time, at best."""
        clock = [time.thread_time()]
        for _ in range(_REPEATS):
            self.ranks(scores, with_locks)
            clock.append(time.thread_time())
        return float(np.diff(clock).min())


def run(data: Path) -> str:
    """The shapes are drawn here, so no data are read."""
    rows = []
    for shape in SHAPES:
        layers = [ShapedRoads(shape(size)) for size in SIZES]
        for scores, with_locks in CASES:
            seconds = [layer.seconds(scores, with_locks) for layer in layers]
            case = [shape.__name__.replace("_", " "), f"{scores}, with locks" if with_locks else scores]
            rows.append([*case, *(f"{1000 * s:.1f}" for s in seconds), *(f"{b / a:.1f}" for a, b in pairwise(seconds))])
    growth = (f"{more:,} / {fewer:,}" for fewer, more in pairwise(SIZES))
    return markdown(["Shape", "Scores", *(f"ms for {size:,}" for size in SIZES), *growth], rows)
