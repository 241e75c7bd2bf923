"""The globe cut into cells, so that every point of a drawn line belongs to exactly one region."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...roads.core.aliases import Indices, Mask, Vectors
from .regions import WIDEST_REGION

# Askew, so that no side of a cell follows a parallel or a meridian, as many roads do.
_AXES = Rotation.from_euler("zyx", [0.61, 0.47, 0.37]).as_matrix()
_BEYOND_THE_GLOBE = 2.0


class Cell(NamedTuple):
    """A box in space, of which a piece of the globe lies inside. Its corners are on the skew axes, in Earth's radii."""

    low: np.ndarray
    high: np.ndarray

    def is_reached(self, centre: Vectors, radius: np.ndarray) -> Mask:
        """Whether each of some balls may reach into it."""
        is_reached = np.ones(len(centre), bool)
        for axis, low, high in zip(_AXES.astype(centre.dtype), self.low, self.high):
            along = centre @ axis
            is_reached &= (along + radius >= low) & (along - radius <= high)
        return is_reached

    def inner_stretches(self, start: Vectors, stop: Vectors) -> tuple[np.ndarray, np.ndarray]:
        """For each segment between two normals, the fractions of it at which it enters and leaves the cell.

        One that lies outside enters no sooner than it leaves.
        """
        start, course = start @ _AXES.T, (stop - start) @ _AXES.T
        course[course == 0] = 1e-30
        at_sides = (self.low - start) / course, (self.high - start) / course
        return np.minimum(*at_sides).max(axis=1).clip(0, 1), np.maximum(*at_sides).min(axis=1).clip(0, 1)


def cells_of(centre: Vectors, most: int) -> list[Cell]:
    """Cells that fill all space. Each holds at most so many of the normals, and those fit one plane."""
    along = _AXES.astype(centre.dtype) @ centre.T

    def cut(cell: Cell, held: Indices) -> list[Cell]:
        extent = [np.ptp(values[held]) for values in along]
        axis, groups = int(np.argmax(extent)), -(-len(held) // most)
        values = along[axis, held]
        if max(extent) > WIDEST_REGION:
            side = (values.min() + values.max()) / 2
        else:
            side = np.quantile(values, (groups // 2) / groups)
        is_first = values < side
        if not is_first.any():
            return [cell]
        is_axis = np.arange(3) == axis
        first, second = (
            Cell(cell.low, np.where(is_axis, side, cell.high)),
            Cell(np.where(is_axis, side, cell.low), cell.high),
        )
        return cut(first, held[is_first]) + cut(second, held[~is_first])

    everything = Cell(np.full(3, -_BEYOND_THE_GLOBE), np.full(3, _BEYOND_THE_GLOBE))
    return cut(everything, np.arange(len(centre), dtype=np.int32))
