"""From labelled roads to the area in which a model learned, and from that area to the roads of any layer."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial import KDTree

from ..models.learned_area import FINEST_LEVEL, LearnedArea, cell_centres, cell_numbers, finest_cells
from ..roads.core.projection import RADIUS, normals_at
from ..roads.topology.network import Network

_MOST_FIRST_CELLS = 20_000
_BRIDGED_CELLS = 4  # from either side, so gaps between roads of up to twice as many cells are filled
_MOST_RUNS = 10_000  # some tens of kB in a file
_QUARTERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


def learned_area(network: Network, labels: np.ndarray) -> LearnedArea:
    """The ground among the labelled roads that is nearer to them than to the others. `labels` is by chain, or NaN.

    Cells that hold both kinds are quartered until they hold one. If the labels are too scattered for that, such cells
    count as learned: a score must rather miss a road that the model never saw than take in one that it did.
    """
    degrees, is_labelled = _samples(network, labels)
    sample_cells = finest_cells(degrees)
    labelled, unlabelled = (np.sort(cell_numbers(*sample_cells[kind].T)) for kind in (is_labelled, ~is_labelled))
    nearest = KDTree(normals_at(*degrees.T), balanced_tree=False)

    level = _first_level(labelled, network.typical_length)
    cells = _with_gaps_filled(sample_cells[is_labelled] >> (FINEST_LEVEL - level), level)
    settled = area = LearnedArea()
    while len(cells) and level <= FINEST_LEVEL:
        has_labelled, has_unlabelled = _holds_any(cells, level, labelled), _holds_any(cells, level, unlabelled)
        is_learned, is_empty = has_labelled & ~has_unlabelled, ~has_labelled & ~has_unlabelled
        is_learned[is_empty] = is_labelled[nearest.query(normals_at(*cell_centres(cells[is_empty], level).T))[1]]
        mixed = cells[has_labelled & has_unlabelled]
        settled |= LearnedArea.of_cells(cells[is_learned], level)
        finer = settled | LearnedArea.of_cells(mixed, level)
        if area and len(finer.bounds) > 2 * _MOST_RUNS:
            break
        area, cells, level = finer, (2 * mixed[:, None] + _QUARTERS).reshape(-1, 2), level + 1
    return area


def taught_rows(network: Network, area: LearnedArea) -> np.ndarray:
    """By row: 1 if most of its length lies in the area, else 0. NaN if it is no road, or if the area is unknown."""
    if not area:
        return np.full(network.row_count, np.nan)
    share = network.row_mean(area.holds(network.projection.degrees(network.edges.midpoints)).astype(float))
    return np.where(np.isnan(share), np.nan, share >= 0.5)


def _samples(network: Network, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The longitude and latitude of points along all roads, and whether each point's road has a label."""
    edges = network.edges
    # An odd number on each edge, so that its midpoint, by which it is looked up, is one of them.
    edge, metres = edges.stations(2 * (edges.length // network.typical_length).astype(np.int64) + 1)
    return network.projection.degrees(edges.points_at(edge, metres)), ~np.isnan(labels)[network.edge_chain[edge]]


def _first_level(labelled: np.ndarray, road_length: float) -> int:
    """Its cells are one to two roads high, or larger if there would be too many. `labelled` numbers finest cells."""
    level = int(np.clip(math.log2(math.pi * RADIUS / road_length), 0, FINEST_LEVEL))
    while np.count_nonzero(np.diff(labelled >> 2 * (FINEST_LEVEL - level))) > _MOST_FIRST_CELLS:
        level -= 1
    return level


def _holds_any(cells: np.ndarray, level: int, finest: np.ndarray) -> np.ndarray:
    """For each cell, whether one of the finest cells, given by rising number, lies in it."""
    number, size = cell_numbers(*cells.T), 4 ** (FINEST_LEVEL - level)
    return np.searchsorted(finest, (number + 1) * size) > np.searchsorted(finest, number * size)


def _with_gaps_filled(cells: np.ndarray, level: int) -> np.ndarray:
    """Grown and shrunk again, which takes in the ground between the roads, and none beyond the outermost."""
    side, steps = 2**level, np.arange(-_BRIDGED_CELLS, _BRIDGED_CELLS + 1)

    def reached(cells: np.ndarray, moves: np.ndarray, times: int = 1) -> np.ndarray:
        """The cells that the moves lead to at least so many times. Columns wrap around the globe; rows do not."""
        column, row = (cells[:, None] + moves).reshape(-1, 2).T
        keys, count = np.unique(row * side + column % side, return_counts=True)
        return np.stack(np.divmod(keys[count >= times], side)[::-1], axis=1)

    across, up = np.outer(steps, [1, 0]), np.outer(steps, [0, 1])
    grown = reached(reached(reached(cells, np.zeros((1, 2), np.int64)), across), up)
    return reached(reached(grown, up, len(steps)), across, len(steps))
