"""From a model's scores to the priorities that the ordering goes by."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ..core.arrays import group_mean
from ..structures.map_roads import MapRoads
from ..topology.dual import DualGraph
from ..topology.network import Network
from .route_gaps import with_gaps_favoured

_HANDOVER = 0.97  # of the length that an expert would keep
_CLASS_WEIGHT = 8  # added to the log odds for each unit of strength
_BACKBONE_WEIGHT = 3  # against 1 for the model's score, below the handover


class Priorities(NamedTuple):
    """Both arrays are by chain, from 0 to 1."""

    early: np.ndarray
    late: np.ndarray  # takes over once less than `expert_share` of the drawn length is left
    expert_share: float  # 0 where no expert has a say


Crowding = Callable[[np.ndarray], np.ndarray]  # from scores to priorities for a map, both by chain


def general_priorities(
    network: Network, dual: DualGraph, score: np.ndarray, strength: np.ndarray, crowding: Crowding
) -> Priorities:
    """`strength` is that of each chain's class. It counts again here, so that crowding mostly works within a class."""
    priority = with_gaps_favoured(network, dual, crowding(expit(logit(score) + _CLASS_WEIGHT * (strength - 0.5))))
    return Priorities(priority, priority, 0.0)


def expert_priorities(
    network: Network,
    dual: DualGraph,
    roads: MapRoads,
    score: np.ndarray,
    backbone: np.ndarray | None,
    crowding: Crowding,
) -> Priorities:
    """Down to the expert's amount, the expert's taste. That map says little about which of its own roads matter most,
    so below it the order leans on crowding and on `backbone`, each chain's standing from 0 to 1.
    """
    length = network.chains.length
    score = group_mean(roads.leader, score, length, len(length))[roads.leader]
    early = with_gaps_favoured(network, dual, score)
    late = early
    if backbone is not None:
        late = with_gaps_favoured(
            network, dual, crowding((score + _BACKBONE_WEIGHT * backbone) / (1 + _BACKBONE_WEIGHT))
        )
    on_the_map = length * (roads.is_drawn & ~network.chain_is_path)
    share = network.settled("expert's share", _mean, score, on_the_map if on_the_map.any() else length)
    return Priorities(early, late, max(_HANDOVER * float(share), 1e-9))


def _mean(score: np.ndarray, length: np.ndarray) -> float:
    return float(np.average(score, weights=length + 1e-12))
