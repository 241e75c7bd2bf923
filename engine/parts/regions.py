"""A layer cut into regions. Each row is owned by one of them, and lies in the surroundings of some others.

The rows are first gathered into tiles of equally many. Surroundings are counted in tiles, not in metres, so they are
wide in open country and narrow in a town, as the searches behind a model's inputs are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...roads.core.aliases import Indices, Mask
from ...roads.core.arrays import norm
from .survey import Survey

SURROUNDING_ROWS = 16_000  # round each tile: twice as far as the widest search for through traffic goes
_ROWS_IN_A_TILE = 1000
_TILES_NEXT_TO_ONE = 8
# Chords, in radii of the Earth.
WIDEST_REGION = 0.7  # about 40 degrees, across which one plane stretches lengths by under 10%
_FARTHEST_SURROUNDINGS = 0.15


@dataclass
class Region:
    rows: Indices  # of the layer, rising: its own and their surroundings
    is_own: Mask  # for each of those
    is_outer: Mask  # for each of those: it lies next to roads that are left out
    tiles: Indices  # its own and those around them
    own_tiles: Indices


class Tiles:
    """`regions` lists the tiles of each region; `region` then finds its rows, which for all would fill the memory."""

    def __init__(self, survey: Survey, wanted: Mask, part_size: int) -> None:
        """`wanted` is by row. Those that are not wanted, or have no usable line, are in no region."""
        self.survey, tile_size = survey, min(_ROWS_IN_A_TILE, part_size)
        self.rows: list[Indices] = []  # by tile
        self.regions: list[Indices] = []
        for rows in _cut(survey.centre, np.flatnonzero(wanted & survey.is_usable).astype(np.int32), part_size):
            tiles = _cut(survey.centre, rows, tile_size)
            self.regions.append(np.arange(len(tiles)) + len(self.rows))
            self.rows += tiles
        self.centre = np.array([survey.centre[rows].mean(axis=0, dtype=float) for rows in self.rows]).reshape(-1, 3)
        self.radius = np.array([norm(survey.centre[rows] - at).max() for rows, at in zip(self.rows, self.centre)])
        self._tree = KDTree(self.centre)
        self._around = -(-SURROUNDING_ROWS * len(self.rows) // max(sum(map(len, self.rows)), 1))
        # A row that is larger than its tile may pass through tiles that are far from its own.
        long_rows = [rows[survey.radius[rows] > radius] for rows, radius in zip(self.rows, self.radius)]
        self._long_rows = np.concatenate([np.zeros(0, np.int32), *long_rows])

    def region(self, own: Indices) -> Region:
        """The region that owns these tiles."""
        tiles = np.union1d(self._nearest(own, self._around + 1), self.touching(self.centre[own], self.radius[own]))
        beside = self._nearest(tiles, _TILES_NEXT_TO_ONE + 1)
        outer = np.setdiff1d(tiles[~np.isin(beside, tiles).all(axis=1)], own)
        passing = self._long_rows[self.is_near(own, self.survey, self._long_rows)]
        rows = np.union1d(self.rows_of(tiles), passing)
        is_inner = np.isin(rows, self.rows_of(np.setdiff1d(tiles, outer)))
        return Region(rows, np.isin(rows, self.rows_of(own)), ~is_inner, tiles, own)

    def rows_of(self, tiles: Indices) -> Indices:
        return np.concatenate([np.zeros(0, np.int32), *(self.rows[tile] for tile in tiles.tolist())])

    def touching(self, centre: np.ndarray, radius: np.ndarray) -> Indices:
        """The tiles that reach into any of some balls."""
        touches = np.zeros(len(self.rows), bool)
        for at, reach in zip(centre, radius):
            touches |= norm(self.centre - at) <= self.radius + reach
        return np.flatnonzero(touches)

    def is_near(self, tiles: Indices, survey: Survey, rows: Indices) -> Mask:
        """Whether each of some rows, of this layer or another, may reach into one of these tiles."""
        is_near, centre, radius = np.zeros(len(rows), bool), survey.centre[rows], survey.radius[rows]
        middle = self.centre[tiles].mean(axis=0)
        reach = (norm(self.centre[tiles] - middle) + self.radius[tiles]).max()
        likely = np.flatnonzero(norm(centre - middle) <= radius + reach)
        centre, radius = centre[likely], radius[likely]
        for tile in tiles.tolist():
            is_near[likely] |= norm(centre - self.centre[tile]) <= radius + self.radius[tile]
        return is_near

    def lying_together(self, tiles: Indices) -> list[Indices]:
        """The tiles, in groups that are narrow enough for one plane."""
        return _cut(self.centre, tiles, max(len(tiles), 1))

    def tile_at(self, centre: np.ndarray) -> Indices:
        """The nearest tile to each of some normals."""
        return np.asarray(self._tree.query(centre)[1])

    def _nearest(self, tiles: Indices, count: int) -> Indices:
        """By tile and from the nearest, which is itself. It also stands in for those that are too far."""
        found = self._tree.query(self.centre[tiles], range(1, count + 1), distance_upper_bound=_FARTHEST_SURROUNDINGS)[
            1
        ]
        return np.where(found < len(self.rows), found, tiles[:, None])


def narrow_groups(centre: np.ndarray) -> list[Indices]:
    """Some normals, in groups that are narrow enough for one plane."""
    return _cut(centre, np.arange(len(centre)), max(len(centre), 1))


def _cut(centre: np.ndarray, rows: Indices, most: int) -> list[Indices]:
    """Compact groups of at most so many rows, made by cutting across the longest side again and again."""
    if not len(rows):
        return []
    axes = [centre[rows, axis] for axis in range(3)]
    extent = [np.ptp(along) for along in axes]
    along, groups = axes[int(np.argmax(extent))], -(-len(rows) // most)
    del axes
    if max(extent) > WIDEST_REGION:
        is_first = along < (along.min() + along.max()) / 2
    elif groups > 1:
        middle = len(rows) * (groups // 2) // groups
        is_first = np.zeros(len(rows), bool)
        is_first[np.argpartition(along, middle)[:middle]] = True
    else:
        return [rows]
    return _cut(centre, rows[is_first], most) + _cut(centre, rows[~is_first], most)
