"""The ground on which a model learned, as cells of the globe. It needs no CRS, and has no seam.

Longitude and latitude are halved again and again: level n has 2^n columns and 2^n rows. A cell's number interleaves
the bits of its column and row, so the finest cells within any cell have consecutive numbers, and an area is a few runs.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field

import numpy as np

FINEST_LEVEL = 26  # cells of 0.3 m from south to north; saved files depend on it
_MOST_BYTES = 2**26  # unpacked, so that a damaged file cannot fill the memory


def cell_numbers(column: np.ndarray, row: np.ndarray) -> np.ndarray:
    return _spread(column) | _spread(row) << 1


def _spread(whole: np.ndarray) -> np.ndarray:
    """With a zero between each two bits."""
    for shift, mask in (
        (16, 0x0000FFFF0000FFFF),
        (8, 0x00FF00FF00FF00FF),
        (4, 0x0F0F0F0F0F0F0F0F),
        (2, 0x3333333333333333),
        (1, 0x5555555555555555),
    ):
        whole = (whole | whole << shift) & mask
    return whole


def finest_cells(degrees: np.ndarray) -> np.ndarray:
    """The column and row of each longitude and latitude."""
    side = 2**FINEST_LEVEL
    column, row = np.floor((degrees / (360, 180) + 0.5) * side).astype(np.int64).T
    return np.stack([column % side, row.clip(0, side - 1)], axis=1)


def cell_centres(cells: np.ndarray, level: int) -> np.ndarray:
    """The longitude and latitude of each column and row."""
    return ((cells + 0.5) / 2**level - 0.5) * (360, 180)


@dataclass(eq=False)
class LearnedArea:
    """False if it is empty, as it is for a model that does not know where it learned. `a | b` covers both."""

    # Numbers of finest cells, rising: where the first run starts, where it stops, where the next starts, and so on.
    bounds: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of_cells(cls, cells: np.ndarray, level: int) -> LearnedArea:
        """From columns and rows."""
        number, size = cell_numbers(*cells.T), 4 ** (FINEST_LEVEL - level)
        return cls._of_runs(number * size, (number + 1) * size)

    @classmethod
    def _of_runs(cls, starts: np.ndarray, stops: np.ndarray) -> LearnedArea:
        """They may overlap, and be in any order."""
        starts, stops = np.sort(starts), np.sort(stops)
        gap = np.flatnonzero(starts[1:] > stops[:-1])
        return cls(np.sort(np.concatenate([starts[:1], stops[gap], starts[gap + 1], stops[-1:]])))

    def __bool__(self) -> bool:
        return len(self.bounds) > 0

    def __or__(self, other: LearnedArea) -> LearnedArea:
        both = np.concatenate([self.bounds, other.bounds])
        return self._of_runs(both[::2], both[1::2])

    def holds(self, degrees: np.ndarray) -> np.ndarray:
        """For each longitude and latitude."""
        return np.searchsorted(self.bounds, cell_numbers(*finest_cells(degrees).T), "right") % 2 == 1

    def packed(self) -> np.ndarray:
        """As bytes for the model file: the steps between the bounds, compressed."""
        return np.frombuffer(zlib.compress(np.diff(self.bounds, prepend=0).astype("<i8").tobytes(), 9), np.uint8)

    @classmethod
    def unpacked(cls, packed: np.ndarray) -> LearnedArea:
        """Raises ValueError if the bytes are not those of an area."""
        damaged, stream = ValueError("its record of where it learned is unreadable"), zlib.decompressobj()
        try:
            raw = stream.decompress(packed.tobytes(), _MOST_BYTES)
        except zlib.error:
            raise damaged from None
        if not stream.eof or stream.unused_data or len(raw) % 16:
            raise damaged
        bounds = np.cumsum(np.frombuffer(raw, "<i8"))
        if (bounds < 0).any() or (bounds > 4**FINEST_LEVEL).any() or (np.diff(bounds) <= 0).any():
            raise damaged
        return cls(bounds)
