"""What a road's score is made of: its class, and how it differs from the other roads of that class.

The parts are a least-squares fit of the scores to things that the model reads. A trait gets a part only if the scores
of this layer move with it in the way that its name suggests.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.arrays import group_mean
from ..core.paths import cut_off
from ..topology.dual import DualGraph
from ..topology.network import Network

_SUREST = 0.01  # odds are taken as if no score were nearer to 0 or 1
_LONGEST_DEAD_END = 10  # typical chains: a road that more hangs on is the way to a district
_MARKED = 0.25  # standard deviations: a road that differs less from its class is like the rest of it
_LONG_ROUTE = 5  # typical chains


class ScoreParts(NamedTuple):
    """By row, in log odds. The traits' parts are 0 for a road that is like the rest of its class."""

    whole: np.ndarray
    of_class: np.ndarray  # the mean score of its class
    traffic: np.ndarray
    route_length: np.ndarray
    dead_end: np.ndarray  # never above 0


def log_odds(score: np.ndarray) -> np.ndarray:
    return np.asarray(np.log((score + _SUREST) / (1 - score + _SUREST)))


def score_parts(network: Network, dual: DualGraph, score: np.ndarray, backbone: np.ndarray | None) -> ScoreParts:
    """Both are by chain. A model with no `backbone` reads nothing of the network, so no trait has a part."""
    length, chain_class = network.chains.length, network.chain_class

    def class_mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(group_mean(chain_class, values, length)[chain_class])

    whole = log_odds(score)
    traffic = route_length = dead_end = np.zeros(len(length))
    if backbone is not None:
        route = dual.by_route.total(length) / network.typical_length
        hanging = cut_off(network.chains.adjacency, length, ~network.chain_is_path).hanging
        is_dead_end = (hanging > 0) & (hanging < _LONGEST_DEAD_END * network.typical_length)
        # The backbone is class and through traffic, so within a class it is traffic alone.
        traits = np.stack([log_odds(backbone.astype(float)), np.log(route), -1.0 * is_dead_end])
        differences = np.stack([trait - class_mean(trait) for trait in traits]).round(6)
        weight = np.sqrt(length)
        slope = np.linalg.lstsq((differences * weight).T, (whole - class_mean(whole)) * weight, rcond=None)[0]
        is_marked = np.abs(differences) > _MARKED * traits.std(axis=1, keepdims=True)
        traffic, route_length, dead_end = slope.clip(0)[:, None] * differences * is_marked
        route_length = np.where((route_length > 0) == (route >= _LONG_ROUTE), route_length, 0)
        dead_end = dead_end * is_dead_end
    by_chain = whole, class_mean(whole), traffic, route_length, dead_end
    return ScoreParts(*(network.row_mean(values[network.edge_chain]).round(5) for values in by_chain))
