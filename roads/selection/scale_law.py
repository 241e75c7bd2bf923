"""How much road a map holds at each scale."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Metres, Points

USUAL_LINE_WIDTH = 0.0005  # metres on the map
SQUARE = 0.01  # metres on the map
# Printed maps have 0.14 to 0.20 mm of road to a mm², over the 10 mm squares that hold any road of their source.
ROAD_IN_A_SQUARE = 0.0175  # metres on the map
LEAST_THINNING = 2**0.25  # at half the scale, once thinning has begun
_FEW_SQUARES = 2000  # with fewer, the count depends on where the grid starts
_GRID_STARTS = [(0, 0), (2, 2), (1, 3), (3, 1)]  # in quarters of a square
_SCALE_OCTAVES, _BINS_PER_OCTAVE = 40, 32
_BEYOND_THE_DATA = 64.0  # times the scale at which the layer is one square, or a fraction of the finest


class ScaleLaw(NamedTuple):
    """A table, from detailed maps to small ones. Between its rows, both columns change geometrically."""

    scale: np.ndarray  # denominators, rising
    length: Metres  # of the roads as drawn, falling

    def scale_at(self, length: Metres) -> np.ndarray:
        """The denominator of the map that holds so much road."""
        return np.exp(np.interp(-np.log(np.maximum(length, 1e-9)), -np.log(self.length), np.log(self.scale)))

    def length_at(self, scale: float) -> float:
        return float(np.exp(np.interp(np.log(scale), np.log(self.scale), np.log(self.length))))

    def round_scale_at(self, length: float) -> float:
        return float(f"{self.scale_at(np.array(length)):.2g}")


def radical_law(total: float, source_scale: float, exponent: float) -> ScaleLaw:
    """Töpfer's: the share of length is the ratio of the scales to a power."""
    shrinking = np.array([1.0, 1e6])
    return ScaleLaw(source_scale * shrinking, total * shrinking**-exponent)


def bin_length_by_scale(scale: np.ndarray, length: Metres) -> Metres:
    """Sum `length` in bins of `scale`, each road's smallest scale. The bins are fixed, so that sums can be added."""
    index = np.log2(np.clip(scale, 1, 2**_SCALE_OCTAVES)) * _BINS_PER_OCTAVE
    return np.bincount(index.round().astype(np.int64), length, _SCALE_OCTAVES * _BINS_PER_OCTAVE + 1)


def build_law_from_bins(binned_length: Metres) -> ScaleLaw:
    """Build the table in which each road shows down to its own scale. `binned_length` is from `bin_length_by_scale`."""
    index = np.flatnonzero(binned_length > 1e-9 * binned_length.sum())
    length = binned_length[index]
    return _extend_law(2 ** (index / _BINS_PER_OCTAVE), np.cumsum(length[::-1])[::-1] - length / 2)


def _extend_law(scale: np.ndarray, length: Metres) -> ScaleLaw:
    """Beyond the measured scales, the ink on the map stays the same."""
    return ScaleLaw(
        np.array([scale[0] / _BEYOND_THE_DATA, *scale, scale[-1] * _BEYOND_THE_DATA]),
        np.array([length[0] * _BEYOND_THE_DATA, *length, length[-1] / _BEYOND_THE_DATA]),
    )


class Squares(NamedTuple):
    """How many squares of a grid hold some road, for sides that double."""

    side: Metres
    number: np.ndarray


def occupied_squares(points: Points, spacing: float) -> Squares:
    """`points` lie along all roads, `spacing` metres apart at most. That is the first side; the last takes in all."""
    quarters, numbers = np.floor((points - points.min(axis=0)) / (spacing / 4)).astype(np.int64), list[float]()
    while not numbers or quarters.max() >= 2:
        quarters = _distinct(quarters)
        counts = [len(_distinct(quarters >> 2))]
        if counts[0] < _FEW_SQUARES:
            counts = [len(_distinct((quarters + start) >> 2)) for start in _GRID_STARTS]
        numbers.append(float(np.mean(counts)))
        quarters = quarters >> 1
    return Squares(spacing * 2.0 ** np.arange(len(numbers)), np.array(numbers))


def publishers_law(squares: Squares, total: float, line_width: float) -> ScaleLaw:
    """As much as publishers print. `total` is the roads' drawn length, and `line_width` is in metres on the map."""
    scales: list[float] = []
    lengths: list[float] = []
    for side, number in zip(*squares):
        scale = side / SQUARE
        length = number * ROAD_IN_A_SQUARE * scale * USUAL_LINE_WIDTH / line_width
        if lengths and lengths[-1] >= total:  # only the last scale that shows everything matters
            scales, lengths = scales[-1:], lengths[-1:]
        if lengths and lengths[-1] < total:
            length = min(length, lengths[-1] / LEAST_THINNING)
        elif lengths and length >= total:
            scales, lengths = [], []
        scales.append(scale)
        lengths.append(length)
    return _extend_law(np.array(scales), np.array(lengths))


def _distinct(cells: np.ndarray) -> np.ndarray:
    keys = np.sort(cells[:, 0] << 32 | cells[:, 1])
    keys = keys[np.append(True, keys[1:] != keys[:-1])]
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)
