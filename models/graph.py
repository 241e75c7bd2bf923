"""The graph that a network reads, and its parts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

RELATIONS = ("straight on", "turning", "along the stroke")
STROKE_KINDS = ("by route", "by class", "by angle")


class Neighbours(NamedTuple):
    """The roads that exchange messages."""

    pairs: np.ndarray  # by pair, each once: two nodes
    touching: np.ndarray  # by pair: do they meet? These are the edges of the plain dual graph
    weight: np.ndarray  # by pair and by each of RELATIONS, from 0 to 1


@dataclass
class RoadGraph:
    """One node for each chain."""

    x: np.ndarray  # by node and input: float32, standardised
    prior: np.ndarray  # by node: the class baseline's logit, which a Recommended network corrects
    pairs: np.ndarray  # these three are those of Neighbours
    touching: np.ndarray
    weight: np.ndarray
    stroke: np.ndarray  # by node and by each of STROKE_KINDS: the number of the stroke that it lies on
    length: np.ndarray  # by node: float32, in any one unit
    order: np.ndarray  # the nodes, with those that are near on the map together

    def __len__(self) -> int:
        return len(self.x)

    def save(self, path: Path, labels: np.ndarray) -> None:
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in self.__dataclass_fields__}
        safetensors.numpy.save_file(arrays | {"labels": labels}, path)

    @classmethod
    def load(cls, path: Path) -> tuple[RoadGraph, np.ndarray]:
        arrays = safetensors.numpy.load_file(path)
        labels = arrays.pop("labels")
        return cls(**arrays), labels

    @cached_property
    def _incident(self) -> tuple[np.ndarray, np.ndarray]:
        node = self.pairs.ravel()
        return np.cumsum(np.bincount(node + 1, minlength=len(self) + 1)), (np.argsort(node) // 2).astype(np.int32)

    def around(
        self, core: np.ndarray, hops: int, touching_only: bool, whole_strokes: bool = False
    ) -> tuple[RoadGraph, np.ndarray]:
        """All within so many hops of some nodes, and where those nodes are in it. A hop may run a stroke's length."""
        if len(core) == len(self):
            return self, core
        offsets, incident = self._incident
        inside, used, rim = np.zeros(len(self), bool), np.zeros(len(self.pairs), bool), core
        inside[core] = True
        for _ in range(hops):
            counts = offsets[rim + 1] - offsets[rim]
            pair = incident[np.repeat(offsets[rim + 1] - np.cumsum(counts), counts) + np.arange(counts.sum())]
            pair = pair[self.touching[pair]] if touching_only else pair
            used[pair] = True
            reached = np.zeros(len(self), bool)
            reached[self.pairs[pair]] = True
            for stroke in self.stroke.T if whole_strokes else ():
                reached |= np.isin(stroke, stroke[rim], kind="table")
            rim = np.flatnonzero(reached & ~inside)
            inside[rim] = True
        position = np.cumsum(inside) - 1
        neighbours = Neighbours(position[self.pairs[used]], self.touching[used], self.weight[used])
        strokes, order = (self.stroke[inside], self.length[inside]), np.arange(position[-1] + 1)
        return RoadGraph(self.x[inside], self.prior[inside], *neighbours, *strokes, order), position[core]
