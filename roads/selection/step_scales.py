"""Reads the scale of each step of an ordering from the scales that its roads were given."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Metres
from ..core.jit import kernel
from ..core.paths import heap_pop, heap_push
from ..structures.map_roads import MapRoads
from ..topology.network import Network
from .links import NEVER
from .scale_law import bin_length_by_scale


def bin_ordered_length(network: Network, roads: MapRoads, turn: np.ndarray, chain_scale: np.ndarray) -> Metres:
    """Return the drawn length that comes in at each scale, in the bins of `bin_length_by_scale`.

    `turn` is by row. `chain_scale` is by chain: the denominator of the smallest scale that suits it.
    """
    edge_turn = np.full(len(network.edges), NEVER)
    np.minimum.at(edge_turn, network.use_edge, turn[network.use_row])
    edges = np.flatnonzero((edge_turn < NEVER) & roads.is_drawn[network.edge_chain])
    chain = network.edge_chain[edges]
    length = network.edges.length[edges] * network.budgeted_share[chain]
    scale = fit_scales_to_order(edge_turn[edges], chain_scale[chain], length)
    return bin_length_by_scale(scale, length * network.own_edges[edges])


def fit_scales_to_order(turn: np.ndarray, scale: np.ndarray, length: Metres) -> np.ndarray:
    """Return the denominators nearest to `scale` that never rise with `turn`. All the arrays are by road.

    Links come before their scale and dead ends after it. A median fit ignores both, so the length that one area
    loses or gains in that way is not made up in another.
    """
    order = np.lexsort((scale, -turn))
    fitted = np.empty(len(scale))
    fitted[order] = _fit_rising_median(scale[order], length[order])
    return fitted


@kernel
def _fit_rising_median(value: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return the isotonic regression of `value` with the least weighted absolute error."""
    # The heap holds the breakpoints of the error as a function of the last fitted value, the highest first.
    keys, items, size = np.empty(len(value) + 1), np.empty(len(value) + 1, np.int64), np.int64(0)
    slope, fitted = 2 * weight, np.empty(len(value))
    for i in range(len(value)):
        size = heap_push(keys, items, size, -value[i], i)
        excess = weight[i]
        while size > 1 and slope[items[0]] <= excess:
            excess -= slope[items[0]]
            size = heap_pop(keys, items, size)
        slope[items[0]] -= excess
        fitted[i] = -keys[0]
    for i in range(len(value) - 2, -1, -1):
        fitted[i] = min(fitted[i], fitted[i + 1])
    return fitted
