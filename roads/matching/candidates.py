"""The places on a network that a point might stand for: the nearest one on each nearby chain."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..core.aliases import Indices, Mask, Metres, Points, Vectors
from ..core.arrays import nearest_fraction, norm
from ..core.graph import Graph
from ..core.jit import kernel

_STRETCHES_FOR_A_CANDIDATE = 3
_POINTS_IN_A_QUERY = 100_000
PATH_DISTANCE_FACTOR = 3.0  # a path is preferred to a road only if it is this many times nearer


class Candidates(NamedTuple):
    """One row for each point, nearest first."""

    chain: Indices  # -1 where a point has no more
    metres: Metres  # along the chain
    offset: Vectors  # from the point to the place, in the plane


class CandidateIndex:
    """Searches roads and paths separately, so that sidewalks and crossings cannot displace a road from the results."""

    def __init__(self, chains: Graph, spacing: float, is_path: Mask) -> None:
        """`is_path` is by chain, and `spacing` is the resolution of the index in metres."""
        self._is_path = is_path
        self._indexes = [_StretchIndex(chains, spacing, mask) for mask in (~is_path, is_path) if mask.any()]

    def nearest(self, points: Points, radius: np.ndarray, count: int) -> Candidates:
        """Return up to `count` candidates for each point, within its `radius` in the plane.

        A path's distance counts `PATH_DISTANCE_FACTOR` times.
        """
        results = [index.nearest(points, radius, count) for index in self._indexes]
        if len(results) == 1:
            return results[0]
        chain, metres, offset = (np.concatenate(columns, axis=1) for columns in zip(*results))
        distance = np.where(chain < 0, np.inf, norm(offset) * np.where(self._is_path[chain], PATH_DISTANCE_FACTOR, 1))
        best = np.arange(len(points))[:, None], np.argsort(distance, axis=1, kind="stable")[:, :count]
        return Candidates(chain[best], metres[best], offset[best])


class _StretchIndex:
    """A search costs the same whatever its radius, because it reads a fixed number of short stretches."""

    def __init__(self, chains: Graph, spacing: float, is_indexed: Mask) -> None:
        """Index the chains with `is_indexed`, in stretches of at most `spacing` metres."""
        counts = np.ceil(chains.length / spacing).astype(np.int64) * is_indexed
        self.chains, self.spacing = chains, spacing
        self.chain, middle = chains.stations(counts)
        half = chains.length[self.chain] / counts[self.chain] / 2
        self.first, self.last = (chains.locate(self.chain, middle + side).vertex for side in (-half, half))
        self.tree = cKDTree(chains.points_at(self.chain, middle), balanced_tree=False, compact_nodes=False)

    def nearest(self, points: Points, radius: np.ndarray, count: int) -> Candidates:
        """Up to `count` candidates for each point, within its radius in the plane."""
        found = Candidates(
            np.full((len(points), count), -1, np.int32),
            np.zeros((len(points), count)),
            np.zeros((len(points), count, 2), np.float32),
        )
        xy, along = np.ascontiguousarray(self.chains.xy), self.chains.along
        for start in range(0, len(points), _POINTS_IN_A_QUERY):
            some = slice(start, start + _POINTS_IN_A_QUERY)
            reach = radius[some].max() + self.spacing
            wanted = max(count * _STRETCHES_FOR_A_CANDIDATE, 8)
            stretches = self.tree.query(points[some], wanted, distance_upper_bound=reach)[1]
            _project(
                points[some], radius[some], stretches, self.chain, self.first, self.last, xy, along,
                *(column[some] for column in found),
            )  # fmt: skip
        return found


@kernel
def _project(
    points: np.ndarray, radius: np.ndarray, stretches: np.ndarray,
    stretch_chain: np.ndarray, first: np.ndarray, last: np.ndarray, xy: np.ndarray, along: np.ndarray,
    chain: np.ndarray, metres: np.ndarray, offset: np.ndarray,
) -> None:  # fmt: skip
    """Fill `chain`, `metres` and `offset`, the columns of `Candidates`, from the stretches near each point."""
    width = stretches.shape[1]
    # For each chain seen near a point, its nearest place: squared distance, metres along it, and offset in x and y.
    seen, best = np.empty(width, np.int64), np.empty((width, 4))
    for p in range(len(points)):
        filled = 0
        for stretch in stretches[p]:
            if stretch == len(first):
                break
            slot = 0
            while slot < filled and seen[slot] != stretch_chain[stretch]:
                slot += 1
            if slot == filled:
                seen[slot], best[slot, 0] = stretch_chain[stretch], np.inf
                filled += 1
            for v in range(first[stretch], last[stretch] + 1):
                px, py = points[p, 0] - xy[v, 0], points[p, 1] - xy[v, 1]
                dx, dy = xy[v + 1, 0] - xy[v, 0], xy[v + 1, 1] - xy[v, 1]
                t = nearest_fraction(px, py, dx, dy)
                ox, oy = t * dx - px, t * dy - py
                if ox * ox + oy * oy < best[slot, 0]:
                    best[slot, 0], best[slot, 2], best[slot, 3] = ox * ox + oy * oy, ox, oy
                    best[slot, 1] = along[v] + t * (along[v + 1] - along[v])
        for rank in range(min(filled, chain.shape[1])):
            slot = 0
            for other in range(filled):
                if best[other, 0] < best[slot, 0]:
                    slot = other
            if best[slot, 0] > radius[p] ** 2:
                break
            chain[p, rank], metres[p, rank] = seen[slot], best[slot, 1]
            offset[p, rank, 0], offset[p, rank, 1] = best[slot, 2], best[slot, 3]
            best[slot, 0] = np.inf
