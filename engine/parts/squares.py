"""The squares that a layer's roads occupy, from which its amount at each scale follows.

Small squares are counted in each region and added up. Large ones span regions, and are counted from the survey.
"""

from __future__ import annotations

import numpy as np

from ...roads.core.projection import RADIUS
from ...roads.selection.scale_law import Squares, occupied_squares
from .layer_in_parts import LayerInParts

FINE_SIDES = 4  # from one typical chain to eight
_MOST_POINTS = 4_000_000


def coarse_squares(layer: LayerInParts) -> Squares:
    """From the rows' centres, on a sinusoidal map, which keeps areas."""
    rows = np.flatnonzero(layer.is_in_a_region)
    x, y, z = layer.survey.centre[rows[:: len(rows) // _MOST_POINTS + 1]].T.astype(float)
    east = np.angle((x + 1j * y) * (x.mean() - 1j * y.mean())) * np.hypot(x, y)
    points = RADIUS * np.stack([east, np.arcsin(z.clip(-1, 1))], axis=1)
    return occupied_squares(points, max(float(np.median(layer.survey.length[rows])), 1.0))


def joined_squares(typical_length: float, fine: np.ndarray, coarse: Squares) -> Squares:
    """`fine` has the number for each of FINE_SIDES."""
    doublings = max(int(np.log2(coarse.side[-1] / typical_length)) + 1, FINE_SIDES)
    side = typical_length * 2.0 ** np.arange(doublings)
    number = np.exp(np.interp(np.log(side), np.log(coarse.side), np.log(coarse.number)))
    number[:FINE_SIDES] = np.maximum(fine, 1)
    return Squares(side, number)
