"""Small operations on grouped arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .aliases import Indices, Mask, Offsets, Points, Vectors
from .jit import formula, kernel


def offsets_of(counts: np.ndarray) -> Offsets:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def owners(offsets: Offsets) -> Indices:
    """The group of each item, where group i holds the items `offsets[i]:offsets[i + 1]`."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def spans(first: Indices, last: Indices) -> tuple[Indices, Offsets]:
    """Every index from first to last inclusive, up or down, for each pair; and the offsets of the pairs."""
    counts = np.abs(last - first) + 1
    offsets = offsets_of(counts)
    steps = np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
    return np.repeat(first, counts) + steps * np.repeat(np.sign(last - first), counts), offsets


def grouped(group: Indices, count: int) -> tuple[Offsets, Indices]:
    """Offsets, and the items in order of their group."""
    return offsets_of(np.bincount(group, minlength=count)), np.argsort(group, kind="stable")


def group_mean(group: Indices, values: np.ndarray, weight: np.ndarray, count: int = 0) -> np.ndarray:
    """Each group's weighted mean, leaving out NaN. A group with no value gets NaN."""
    known = ~np.isnan(values)
    total = np.bincount(group, np.where(known, values * weight, 0), count)
    mass = np.bincount(group, known * weight, count)
    return np.divide(total, mass, out=np.full(len(total), np.nan), where=mass > 0)


def least_in_group(group: Indices, *keys: np.ndarray) -> Indices:
    """The index of each group's least item, by the first key and then the next."""
    order = np.argsort(group, kind="stable")
    for key in keys:  # keeping those that tie for the least is much faster than sorting by each key
        values, is_first = key[order], starts_of_runs(group[order])
        least = np.fmin.reduceat(values, np.flatnonzero(is_first))[np.cumsum(is_first) - 1]
        order = order[(values == least) | np.isnan(least)]
    return order[starts_of_runs(group[order])]


def starts_of_runs(values: np.ndarray) -> Mask:
    """For each value, whether it is the first or differs from the one before."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def renumber(values: np.ndarray) -> np.ndarray:
    """Small non-negative integers as 0, 1, 2... in the same order."""
    return (np.cumsum(np.bincount(values) > 0) - 1)[values]


def bounds(xy: Points) -> tuple[np.ndarray, np.ndarray]:
    """The low corner of the box around some points, and its size. NumPy is much faster a column at a time."""
    low, high = np.array([(column.min(), column.max()) for column in xy.T]).T.copy()
    return low, high - low


def z_order(xy: Points) -> np.ndarray:
    """Numbers that sort points so that neighbours mostly stay together, and so share the processor's cache."""
    if not len(xy):
        return np.zeros(0, np.int64)
    low, size = bounds(xy)
    return np.asarray(_interleaved(np.ascontiguousarray(xy), low, (2**31 - 1) / max(*size, 1e-9)))


@kernel
def _interleaved(xy: np.ndarray, low: np.ndarray, cells_per_unit: float) -> np.ndarray:
    codes = np.zeros(len(xy), np.int64)
    for i in range(len(xy)):
        for axis in range(2):
            bits = int((xy[i, axis] - low[axis]) * cells_per_unit)
            bits = (bits | bits << 16) & 0x0000FFFF0000FFFF
            bits = (bits | bits << 8) & 0x00FF00FF00FF00FF
            bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F
            bits = (bits | bits << 2) & 0x3333333333333333
            codes[i] |= ((bits | bits << 1) & 0x5555555555555555) << axis
    return codes


def dot(a: Vectors, b: Vectors) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def norm(vectors: Vectors) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(norm(vectors), 1e-12)[..., None]


def cross(a: Vectors, b: Vectors) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


@formula
def nearest_fraction(point_x: Any, point_y: Any, end_x: Any, end_y: Any) -> Any:
    """How far along a segment, from 0 to 1, it comes nearest to a point. Both are measured from the segment's start."""
    fraction = (point_x * end_x + point_y * end_y) / np.maximum(end_x * end_x + end_y * end_y, 1e-30)
    return np.minimum(np.maximum(fraction, 0.0), 1.0)


def components(count: int, a: Indices, b: Indices) -> Indices:
    """The connected component of each of `count` items, given that a[i] and b[i] are joined.

    Components are numbered in the order of their first items.
    """
    joined = coo_array((np.ones(len(a)), (a, b)), shape=(count, count))
    return connected_components(joined, directed=False)[1].astype(np.int64)


@kernel
def find_root(parent: Indices, item: int) -> int:
    """Union-find, for kernels that join components one line at a time. `parent` has an entry for each item."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item
