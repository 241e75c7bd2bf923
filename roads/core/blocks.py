"""Spatial blocks. Neighbouring roads share their fate, so validating on scattered roads would flatter a model."""

from __future__ import annotations

import numpy as np

from ...jobs import FOLDS
from .aliases import Indices, Points
from .arrays import bounds

_BLOCKS_IN_A_FOLD = 4


def spatial_blocks(points: Points, count: int) -> list[Indices]:
    """Compact groups of equally many points, made by cutting across the longer side again and again."""

    def cut(members: np.ndarray, count: int) -> list[np.ndarray]:
        if count == 1:
            return [members]
        xy = points.take(members, axis=0)
        members = members[np.argsort(xy[:, bounds(xy)[1].argmax()], kind="stable")]
        middle = len(members) * (count // 2) // count
        return cut(members[:middle], count // 2) + cut(members[middle:], count - count // 2)

    return cut(np.arange(len(points)), max(min(count, len(points)), 1))


def spatial_folds(points: Points, labels: np.ndarray, seed: int) -> Indices:
    """Each point's fold, or -1 where it has no label. Every fold gets blocks with few and with many kept roads."""
    known = np.flatnonzero(~np.isnan(labels))
    blocks = [known[block] for block in spatial_blocks(points[known], FOLDS * _BLOCKS_IN_A_FOLD)]
    blocks.sort(key=lambda block: labels[block].mean())
    random = np.random.default_rng(seed)
    dealt = np.concatenate([random.permutation(FOLDS) for _ in range(_BLOCKS_IN_A_FOLD)])
    fold = np.full(len(points), -1)
    for block, number in zip(blocks, dealt):
        fold[block] = number
    return fold
