"""How an expert's layer is displaced from the roads, from place to place."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from ..core.aliases import Points, Vectors
from ..core.arrays import norm

_STIFFNESS = 0.1  # holds the shift near zero where few lines, or only parallel ones, show it


def drift(xy: Points, course: Vectors, offset: Vectors, cell: float) -> Vectors:
    """The shift, smooth over `cell` metres, that best brings each point of some lines onto its road.

    `course` is the vector to the line's next point, and zero for a point with no road. `offset` is the vector to
    the road. A line shows only the part of a shift that is across it, so lines in other directions supply the rest.
    """
    length = norm(course)
    nx, ny = np.array([-course[:, 1], course[:, 0]]) / np.maximum(length, 1e-12)
    across = nx * offset[:, 0] + ny * offset[:, 1]
    terms = np.stack([nx * nx, nx * ny, ny * ny, nx * across, ny * across], axis=1) * (length / cell)[:, None]
    # The normal equations of a least-squares fit around each point.
    a, b, c, x, y = _sum_nearby(xy / cell, terms).T
    a, c = a + _STIFFNESS, c + _STIFFNESS
    return np.stack([c * x - b * y, a * y - b * x], axis=1) / (a * c - b * b)[:, None]


def _sum_nearby(xy: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Spread each point's values over the corners of its unit cell, and read them back the same way."""
    corner = np.floor(xy)[:, None] + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    share = (1 - np.abs(corner - xy[:, None])).prod(axis=2).ravel()
    node = np.unique((corner @ [1, 2.0**26]).ravel(), return_inverse=True)[1]
    spread = csr_array((share, node, np.arange(0, len(node) + 1, 4)))
    return np.asarray(spread @ (spread.T @ values))
