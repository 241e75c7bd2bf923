"""The scale at which each way no longer fits the map, from the roads of its own area alone.

At each scale, every 10 mm square that holds a network of roads has a budget of road length. Such squares form an area
where they lie near one another, and an area pools its budgets, as publishers keep to one standard across a sheet.
A square with little road, such as one that only a ferry crosses, neither adds to a pool nor joins two areas.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import components, group_mean, starts_of_runs
from .clearance import Segments
from .scale_law import LEAST_THINNING, ROAD_IN_A_SQUARE, SQUARE, USUAL_LINE_WIDTH

_BLOCK_SQUARES = 8  # the side of a block; blocks with a dense square are one area if they touch
# A square's weight in the pool rises from 0 to 1 between these shares of its budget: for the road in the square itself,
# or for the mean of the 4 by 4 squares around it. A single straight road gives about 0.5 and 0.13.
_SQUARE_FILL, _GROUP_FILL = (0.6, 1.1), (0.17, 0.3)
_DENSE_WEIGHT = 0.75
_MAX_CHAIN_SQUARES = 4  # a chain that runs further with no junction counts for less
_MIN_WEIGHT = 1e-3  # of a sparse square, so that an area with no other has a defined pool
_POINT_SQUARES = 2.5  # an area with a smaller pool is about half a square wide
_COARSE_GRID_COUNT, _FINE_GRID_COUNT, _MAX_FINE_SEGMENTS = 4, 16, 10_000
_LATTICE_STEP = 7
_NEIGHBOUR_OFFSETS = np.array([(east, north) for east in (-1, 0, 1) for north in (-1, 0, 1)])


class _Spans(NamedTuple):
    """The ways at one scale, cut where they pass into another area. The arrays are by span."""

    way: Indices
    area: Indices
    cost: Metres  # what it draws from its area's pool


@dataclass
class AreaBudgets:
    """The areas and their budgets, at scales whose denominators double from `first_scale`."""

    first_scale: float
    spans: list[_Spans]  # by scale
    log_affordable: np.ndarray  # by scale and way: the share of its areas' road that fits, as a base 2 logarithm
    is_open: Mask  # by scale and way: its area continues beyond the region, which therefore lacks its budget

    @classmethod
    def from_segments(
        cls, segments: Segments, way: Indices, way_count: int, chain_length: Metres, is_outer: Mask, line_width: float
    ) -> AreaBudgets:
        """Find the areas of `segments`, for a `line_width` in metres on the map.

        `way` is by segment. `chain_length` and `is_outer`, which marks the rim of a region, are by chain.
        """
        by_way = np.argsort(way, kind="stable")
        way, segments = way[by_way], Segments(*(values[by_way] for values in segments))
        density = ROAD_IN_A_SQUARE / SQUARE * USUAL_LINE_WIDTH / line_width  # sides of a square
        own_chain_length = chain_length[segments.chain]

        # A small town's budget varies with where the grid starts, so small layers take the mean of more grids.
        grid_count = _FINE_GRID_COUNT if len(way) < _MAX_FINE_SEGMENTS else _COARSE_GRID_COUNT
        # Sides are powers of two, so that they do not depend on the layer. A side is `grid_count` cells long.
        side = 2.0 ** np.ceil(np.log2(np.quantile(own_chain_length[starts_of_runs(segments.chain)], 0.25)))
        middle = (segments.start + segments.end) / 2
        cells, cell = _find_unique_cells(((middle - middle.min(axis=0)) // (side / grid_count)).astype(np.int64))
        first_scale, all_spans, log_affordable, is_point, is_open = side / SQUARE, [], [], [], []
        while True:
            length = np.minimum(segments.length, side)
            pooled_length = length * np.minimum(_MAX_CHAIN_SQUARES * side / own_chain_length, 1) ** 2
            cell_lengths = np.bincount(cell, length), np.bincount(cell, pooled_length)
            weight, income = _compute_square_rates(cells, *cell_lengths, density * side, grid_count)
            area = _label_areas(cells // grid_count, weight >= _DENSE_WEIGHT)[cell]
            cost = weight[cell] * pooled_length + _MIN_WEIGHT * length
            pool = np.bincount(area, income[cell] * pooled_length + _MIN_WEIGHT * density * length)

            first = np.flatnonzero(starts_of_runs(way) | starts_of_runs(area))
            spans = _Spans(way[first], area[first], np.add.reduceat(cost, first))
            share = pool[spans.area] / np.bincount(spans.area, spans.cost)[spans.area]
            all_spans.append(spans)
            log_affordable.append(np.nan_to_num(group_mean(spans.way, np.log2(share), spans.cost, way_count)))
            pool_squares = group_mean(spans.way, pool[spans.area] / (density * side), spans.cost, way_count)
            is_point.append(pool_squares < _POINT_SQUARES)
            area_is_open = np.bincount(area, is_outer[segments.chain]) > 0
            is_open.append(group_mean(spans.way, 1.0 * area_is_open[spans.area], spans.cost, way_count) > 0.5)
            if 4 * cells.max() < grid_count:
                log_share = _enforce_thinning(np.array(log_affordable), np.array(is_point))
                return cls(first_scale, all_spans, log_share, np.array(is_open))
            cells, parent = _find_unique_cells(cells >> 1)
            cell, side = parent[cell], 2 * side

    def compute_scales(self, merit: np.ndarray, min_share: float) -> np.ndarray:
        """Return, by way, the scale denominator at which it and the ways of higher `merit` use up its area's pool.

        `min_share` of the area's road is added to what each way needs.
        """
        rank = np.argsort(np.argsort(-merit.round(7), kind="stable"))
        needed = [_compute_share_before(spans, rank) + min_share for spans in self.spans]
        return np.asarray(self.first_scale * 2 ** _find_first_zero(self.log_affordable - np.log2(needed)))

    def find_open_ways(self, scale: np.ndarray) -> Mask:
        """Return, by way, whether its area continues beyond the region at `scale`, a denominator for each way."""
        index = np.ceil(np.log2(scale / self.first_scale)).clip(0, len(self.spans) - 1).astype(np.int64)
        return np.asarray(self.is_open[index, np.arange(len(scale))])


def _pack_cells(cells: Indices) -> Indices:
    return np.asarray((cells[..., 0] << 32) + cells[..., 1])


def _find_unique_cells(cells: Indices) -> tuple[Indices, Indices]:
    """Return the distinct rows of `cells`, which are columns and rows of a grid, and each row's index among them."""
    keys, inverse = np.unique(_pack_cells(cells), return_inverse=True)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), inverse


def _compute_square_rates(
    cells: Indices, length: Metres, pooled_length: Metres, square_budget: float, grid_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return what a metre of `pooled_length` costs the pool and what it earns, as the mean of `grid_count` grids.

    All the arrays are by cell.
    """
    weight, income = np.zeros((2, len(cells)))
    for start in np.outer(np.arange(grid_count), (1, _LATTICE_STEP)) % grid_count:  # an even lattice
        squares, square = _find_unique_cells((cells + start) // grid_count)
        group = _find_unique_cells((squares + start) >> 2)[1]
        fill = np.bincount(square, pooled_length) / square_budget
        group_fill = np.bincount(group, fill)[group] / 16
        square_weight = np.maximum(np.interp(fill, _SQUARE_FILL, (0, 1)), np.interp(group_fill, _GROUP_FILL, (0, 1)))
        weight += square_weight[square]
        income += (square_weight * square_budget / np.bincount(square, length))[square]
    return weight / grid_count, income / grid_count


def _label_areas(squares: Indices, is_dense: Mask) -> Indices:
    """Return the area of each row of `squares`. A sparse block joins a dense neighbour, or else stands alone."""
    blocks, block = _find_unique_cells(squares // _BLOCK_SQUARES)
    has_dense_cell, keys = np.bincount(block, is_dense) > 0, _pack_cells(blocks)
    neighbour_keys = _pack_cells(blocks[:, None] + _NEIGHBOUR_OFFSETS)
    neighbour = np.searchsorted(keys, neighbour_keys).clip(max=len(keys) - 1)
    is_linked = (keys[neighbour] == neighbour_keys) & has_dense_cell[neighbour]
    is_linked &= has_dense_cell[:, None] | (is_linked.cumsum(axis=1) == 1)
    return np.asarray(components(len(keys), np.nonzero(is_linked)[0], neighbour[is_linked])[block])


def _compute_share_before(spans: _Spans, rank: Indices) -> np.ndarray:
    """Return, by way, the share of its areas' cost that the ways of lower `rank` have, with half of its own."""
    order = np.argsort(spans.area.astype(np.int64) * len(rank) + rank[spans.way], kind="stable")
    way, area, cost = (values[order] for values in spans)
    total = np.bincount(area, cost)
    before = np.cumsum(cost) - cost / 2 - (np.cumsum(total) - total)[area]
    return np.nan_to_num(group_mean(way, before / total[area], cost, len(rank)), nan=1)


def _enforce_thinning(log_share: np.ndarray, is_point: Mask) -> np.ndarray:
    """Make `log_share` keep falling once it is below 0: by 1 a row after `is_point`. Both are by scale and way."""
    for (before, row), was_point in zip(pairwise(log_share), is_point):
        np.minimum(row, before - np.where(was_point, 1, np.log2(LEAST_THINNING)), out=row, where=before < 0)
    return log_share


def _find_first_zero(margin: np.ndarray) -> np.ndarray:
    """Return, for each column of `margin`, the fractional row at which it first falls to 0.

    Beyond the first and last row it falls by 1 a row, which keeps the ink on the map constant.
    """
    is_over, column = margin < 0, np.arange(margin.shape[1])
    row = is_over.argmax(axis=0)
    before, after = margin[row - 1, column], margin[row, column]
    between = row - 1 + before / np.maximum(before - after, 1e-12)
    return np.select([is_over[0], is_over.any(axis=0)], [margin[0], between], len(margin) - 1 + margin[-1])
