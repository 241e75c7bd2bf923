"""How important each class looks from the network alone."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..core.aliases import Metres
from ..core.arrays import group_mean, norm
from ..topology.data_edge import tips_at_the_edge
from ..topology.dual import DualGraph
from ..topology.network import Network
from .freeways import compute_freeway_scores

_PSEUDO_ROADS = 3  # a rare class leans this much on the whole network
# Fitted to pairs of classes whose order is known, in windows of twelve real layers.
_FOR_CLASS_STROKE, _FOR_ANGLE_STROKE, _FOR_WINDING = 1.5, 0.5, -0.8
_FOR_FIRST_JUNCTIONS, _FOR_JUNCTIONS, _FOR_RUNNING_OUT = 3.0, 1.1, 2.5
# A class's mean freeway score, and what it adds. Any class reaches the first by chance; ramps dilute a freeway's.
_FREEWAY_SCORES, _FREEWAY_BONUSES = (0.04, 0.3, 1.0), (0.0, 9.0, 15.0)
_STRAIGHT = 1.001  # span over length; a little over 1, since a square root is too steep at 0
_FIRST_JUNCTIONS = 3  # chains of a stroke: a ferry or a trail has fewer, and a motorway in a small extract no more


def class_lengths(network: Network) -> Metres:
    """For each class, in the whole layer or its sample."""
    by_class = partial(np.bincount, minlength=len(network.class_names))
    return network.settled("class lengths", by_class, network.chain_class, network.chains.length)


def inferred_standing(network: Network, dual: DualGraph) -> np.ndarray:
    """For each class; the higher, the more important.

    Important roads run far and through junctions without giving way, and bend little. In a small extract the
    top class has few junctions, but it runs out of the data at both ends, which a ferry or a long trail does not.
    A freeway has few junctions too, and is recognised by its structure.
    """
    chains, length, grain = network.chains, class_lengths(network), network.typical_length
    span = norm(np.diff(chains.node_xy[chains.ends], axis=1)[:, 0]) / network.projection.scale(chains.midpoints)
    on_the_stroke = dual.by_class.total(np.ones(len(chains)))
    chain_standing = (
        _FOR_CLASS_STROKE * np.log(dual.by_class.total(chains.length) / grain)
        + _FOR_ANGLE_STROKE * np.log(dual.by_angle.total(chains.length) / grain)
        + _FOR_FIRST_JUNCTIONS * np.log(np.minimum(on_the_stroke, _FIRST_JUNCTIONS))
        + _FOR_JUNCTIONS * np.log(on_the_stroke)
        + _FOR_RUNNING_OUT * dual.by_class.total(tips_at_the_edge(network, dual).reshape(-1, 2).sum(axis=1))
        + _FOR_WINDING * np.sqrt(np.clip(_STRAIGHT - span / chains.length, 0, 1))
    )
    trust = length / (length + _PSEUDO_ROADS * grain)

    def by_class(chain_class: np.ndarray, standing: np.ndarray, freeway: np.ndarray, metres: Metres) -> np.ndarray:
        own, score = (np.nan_to_num(group_mean(chain_class, one, metres, len(length))) for one in (standing, freeway))
        own += np.interp(score, _FREEWAY_SCORES, _FREEWAY_BONUSES)
        return np.asarray(trust * own + (1 - trust) * np.average(standing, weights=metres))

    freeway = compute_freeway_scores(network, dual)
    return network.settled("class standing", by_class, network.chain_class, chain_standing, freeway, chains.length)
