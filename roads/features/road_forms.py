"""Inputs that see a divided road as one road, and a way as passing through roundabouts."""

from __future__ import annotations

import numpy as np

from ..core.arrays import group_mean
from ..structures.map_roads import CARRIAGEWAY, RAMP, ROUNDABOUT, MapRoads
from ..topology.network import Network
from .structural import Features, log_metres

FORM_GROUP = "Road form/"
_LEAST_SHARE = 0.02  # of the length, in carriageways, ramps and junctions: a layer of single lines has less
_TRAFFIC = ("fast betweenness 512", "fast betweenness 4096", "fast reach 4096")


def has_forms(network: Network, shown: MapRoads) -> bool:
    """Whether there is enough of them for a new model to learn from."""
    return bool(np.average(~shown.is_drawn, weights=network.chains.length) > _LEAST_SHARE)


def form_features(network: Network, shown: MapRoads, structural: Features) -> Features:
    """Both carriageways of a road get the same values."""
    length, leader, way = network.chains.length, shown.leader, shown.way
    is_follower = leader != np.arange(len(leader))
    way_length = np.bincount(way, length * ~is_follower)[way]
    measured = {
        "way length": log_metres(network, way_length),
        "way divided": np.bincount(way, length * (shown.role == CARRIAGEWAY) * ~is_follower)[way] / way_length,
    }
    for name in _TRAFFIC:
        # Traffic takes whichever side is shorter, so the busier side speaks for the road.
        traffic = structural[f"Through traffic/{name}"].astype(float)
        np.maximum.at(traffic, leader[is_follower], traffic[is_follower])
        measured[name] = traffic[leader]
        measured[f"way mean {name}"] = group_mean(way, traffic, length * ~is_follower)[way]
    flags = {
        "carriageway": shown.role == CARRIAGEWAY,
        "roundabout": shown.role == ROUNDABOUT,
        "ramp": shown.role == RAMP,
        "in a junction": shown.is_in_junction,
    }
    features = {name: values.astype(np.float32) for name, values in measured.items()} | flags
    return {FORM_GROUP + name: values for name, values in features.items()}
