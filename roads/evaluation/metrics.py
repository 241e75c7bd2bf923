"""How well a selection agrees with an expert's. Kept is positive, and an undefined figure is None.

`truth` and `keep` are 1 or 0 for each road. `score` and `weight` are for each road too.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.aliases import Mask

if TYPE_CHECKING:
    from ..core.graph import Graph

OUTCOMES = ["TP", "FP", "FN", "TN"]
_VALUES_FOR_BREAKS = 1000


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


@dataclass
class Agreement:
    """A confusion matrix, in roads or in their weights, and the rates that follow from it, 0 to 1."""

    tp: float
    fp: float
    fn: float
    tn: float
    auc: float | None = None

    @property
    def counts(self) -> dict[str, float]:
        return dict(zip(OUTCOMES, (self.tp, self.fp, self.fn, self.tn)))

    @property
    def total(self) -> float:
        return self.tp + self.fp + self.fn + self.tn

    @property
    def accuracy(self) -> float | None:
        return ratio(self.tp + self.tn, self.total)

    @property
    def rates(self) -> dict[str, float | None]:
        return {
            "ACCURACY": self.accuracy,
            "AUC": self.auc,
            "PRECISION": ratio(self.tp, self.tp + self.fp),
            "RECALL": ratio(self.tp, self.tp + self.fn),
            "F1": ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn),
        }


class RocCurve(NamedTuple):
    """For each threshold, from the highest score down, the rates from 0 to 1."""

    false_positive: np.ndarray
    true_positive: np.ndarray


class Connectivity(NamedTuple):
    pieces: int
    dead_ends: int


def outcomes(truth: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Each road's place in OUTCOMES."""
    return 2 * (np.asarray(keep) == 0) + (np.asarray(truth) == 0)


def agreement(
    truth: np.ndarray, keep: np.ndarray, score: np.ndarray | None, weight: np.ndarray | None = None
) -> Agreement:
    tp, fp, fn, tn = np.bincount(outcomes(truth, keep), weight, len(OUTCOMES)).tolist()
    return Agreement(tp, fp, fn, tn, None if score is None else auc(truth, score, weight))


def roc_curve(truth: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> RocCurve | None:
    """False and true positive rates as the threshold falls. Roads with no score are left out."""
    scored = ~np.isnan(score)
    weight = np.ones(scored.sum()) if weight is None else weight[scored]
    kept = np.asarray(truth)[scored] != 0
    level = np.unique(-np.asarray(score, float)[scored], return_inverse=True)[1]
    false, true = (np.append(0, np.cumsum(np.bincount(level, weight * side))) for side in (~kept, kept))
    return RocCurve(false / false[-1], true / true[-1]) if false[-1] > 0 and true[-1] > 0 else None


def auc(truth: np.ndarray, score: np.ndarray, weight: np.ndarray | None = None) -> float | None:
    """The chance that a kept road scores above a dropped one, a tie counting half."""
    curve = roc_curve(truth, score, weight)
    if curve is None:
        return None
    false, true = curve
    return float(np.sum(np.diff(false) * (true[1:] + true[:-1]) / 2))


def pieces_and_dead_ends(graph: Graph, kept_edges: Mask, within: Mask | None = None) -> Connectivity:
    """How many connected pieces the kept edges form, and how many loose ends they have.

    `within` marks the edges to count on. The others still connect, so its border makes no piece and no dead end.
    """
    counted = kept_edges if within is None else kept_edges & within
    degree = np.bincount(graph.ends[kept_edges].ravel(), minlength=len(graph.node_xy))
    pieces = len(np.unique(graph.parts(kept_edges)[counted]))
    return Connectivity(pieces, dead_ends=int((degree[graph.ends[counted]] == 1).sum()))


def natural_breaks(values: np.ndarray, groups: int) -> np.ndarray:
    """The largest value of each of Jenks's groups; fewer groups if there are fewer distinct values.

    Exact up to a thousand distinct values. Beyond that, a break may fall only between runs of close values.
    """
    values = np.sort(values)
    tops = np.unique(values)
    if len(tops) <= groups:
        return tops
    if len(tops) > _VALUES_FOR_BREAKS:
        # Even in rank and even in value, so that a long thin tail can be cut too.
        half = _VALUES_FOR_BREAKS // 2
        by_value = np.searchsorted(tops, np.linspace(tops[0], tops[-1], half), "right") - 1
        tops = tops[np.union1d(np.linspace(0, len(tops) - 1, half).astype(int), by_value)]
    count = np.append(0, np.searchsorted(values, tops, "right"))
    total = np.append(0, np.cumsum(values - values.mean()))[count]
    size = count[None, :] - count[:, None]
    # The least spread within groups is the most spread between them.
    gain = np.where(size > 0, (total[None, :] - total[:, None]) ** 2 / np.maximum(size, 1), -np.inf)
    best, starts = gain[0], []
    for _ in range(groups - 1):
        options = best[:, None] + gain
        starts.append(options.argmax(axis=0))
        best = options.max(axis=0)
    stops = [len(tops)]
    for start in reversed(starts):
        stops.append(start[stops[-1]])
    return tops[np.array(stops[::-1]) - 1]
