"""The two readings of an ordering: each row's percentage of length, and its scale."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask
from ..core.arrays import least_in_group, starts_of_runs
from ..structures.map_roads import MapRoads
from ..topology.network import Network
from .links import NEVER
from .scale_law import ScaleLaw

SMALLEST_SCALE = 1e9  # the denominator for the roads that always show


class _Steps(NamedTuple):
    """The rows with one turn are a step. Steps are numbered from the first to come in."""

    comes: Mask  # by row
    of_row: Indices  # for each row that comes
    edges: Indices  # those that come
    of_edge: Indices  # for each of those
    total: int


def _steps(network: Network, turn: np.ndarray) -> _Steps:
    comes = turn < NEVER
    turns, row_step = np.unique(turn[comes], return_inverse=True)
    edge_turn = np.full(len(network.edges), NEVER)
    np.minimum.at(edge_turn, network.use_edge, turn[network.use_row])
    edges = np.flatnonzero(edge_turn < NEVER)
    return _Steps(comes, row_step, edges, np.searchsorted(turns, edge_turn[edges]), len(turns))


def _halfway(added: np.ndarray) -> np.ndarray:
    """A step ranks halfway through what it adds, so a cut takes it if that brings the cut nearer its aim."""
    halfway = np.cumsum(added) - added / 2
    halfway[:1] = 0  # the smallest selection is never empty
    return halfway


def ranks(network: Network, turn: np.ndarray) -> np.ndarray:
    """By row, as `turn` is: the smallest percentage of length at which it is kept; NaN for never."""
    steps, length = _steps(network, turn), network.edges.length
    share = 100 * np.bincount(steps.of_edge, length[steps.edges], steps.total) / length.sum()
    rank = np.full(len(turn), np.nan)
    rank[steps.comes] = _halfway(share).round(6)[steps.of_row]
    return rank


def length_so_far(turn: np.ndarray, length: np.ndarray) -> np.ndarray:
    """By row, as both arguments are: the length that has come by halfway through its step. NaN never comes."""
    turns, step = np.unique(turn, return_inverse=True)
    return np.where(np.isnan(turns), np.nan, _halfway(np.bincount(step, length)))[step]


def publishers_scales(drawn_so_far: np.ndarray, law: ScaleLaw) -> np.ndarray:
    """The denominator of the map that holds each length. The first roads always show."""
    return np.floor(np.minimum(np.where(drawn_so_far == 0, SMALLEST_SCALE, law.scale_at(drawn_so_far)), SMALLEST_SCALE))


def scales(network: Network, roads: MapRoads, turn: np.ndarray, law: ScaleLaw) -> np.ndarray:
    """By row: the largest scale denominator at which it shows; NaN for never.

    Steps that bring in one way, a stretch after another, share a scale, so that a road appears whole.
    """
    steps = _steps(network, turn)
    chain = network.edge_chain[steps.edges]
    is_drawn = roads.is_drawn[chain]
    step, length = (
        steps.of_edge[is_drawn],
        (network.edges.length[steps.edges] * network.budgeted_share[chain])[is_drawn],
    )
    longest = least_in_group(step, -length)
    begins_a_way = np.zeros(steps.total, bool)
    begins_a_way[step[longest]] = starts_of_runs(roads.way[chain[is_drawn][longest]])
    run = np.maximum(np.cumsum(begins_a_way) - 1, 0)
    drawn_so_far = _halfway(np.bincount(run[step], length, 1))[run]
    scale = np.full(len(turn), np.nan)
    scale[steps.comes] = publishers_scales(drawn_so_far, law)[steps.of_row]
    return scale


def radical_scales(rank: np.ndarray, source_scale: float, exponent: float) -> np.ndarray:
    """The scale denominator at which Töpfer's law keeps each percentage."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.floor(np.minimum(source_scale * (100 / rank) ** (1 / exponent), SMALLEST_SCALE))


def scales_after_corrections(rank: np.ndarray, scale: np.ndarray, new_rank: np.ndarray, cut: float) -> np.ndarray:
    """By row: the scale that went with each new rank. A rank between two takes the one on its own side of the cut."""
    ranks, first = np.unique(rank[~np.isnan(rank)], return_index=True)
    scales = np.concatenate([[SMALLEST_SCALE], scale[~np.isnan(rank)][first], [1]])
    place = np.where(new_rank <= cut, np.searchsorted(ranks, new_rank, "right"), np.searchsorted(ranks, new_rank) + 1)
    return np.where(np.isnan(new_rank), np.nan, scales[place])
