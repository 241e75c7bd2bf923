"""What the places say about each chain: the traffic between them, and the way to the nearest.

Places are taken in tiers, each with one place to so many chains. So only the order of their sizes counts, and a tier
means the same on a sheet as on the whole country, however many hamlets the layer lists.
"""

from __future__ import annotations

import numpy as np

from ..core import paths
from ..topology.dual import DualGraph
from ..topology.network import Network
from ..topology.places import Places
from .structural import Features, log_metres, travel_time

PLACES_GROUP = "Places/"

# Saved models were trained with these numbers, so they are part of the features' meaning.
# By tier: the chains to one place, and the fewest places, which a small layer has.
_TIERS = {"cities": (750, 3), "towns": (150, 6), "villages": (30, 12), "all": (0, 0)}
_NEIGHBOURS = 12  # a search from a place reaches as many junctions as so many places of its tier have
_LONGEST_SEARCH = 16_384  # junctions
_TRIPS_FLOOR = 0.5  # added to the trips, before their logarithm is taken
_FARTHEST = 100  # typical chains: a place that is farther counts as this far


def place_features(network: Network, dual: DualGraph, strength: np.ndarray, places: Places) -> Features:
    """`strength` is the standing of each chain's class, from 0 to 1."""
    chains, rank = network.chains, places.rank()
    time = travel_time(network, dual, strength)
    measured = {}
    for tier, (chains_to_a_place, fewest) in _TIERS.items():
        count = max(len(chains) / chains_to_a_place, fewest) if chains_to_a_place else len(places)
        stops = np.unique(places.node[rank <= count])
        search = min(_NEIGHBOURS * len(chains.node_xy) // max(len(stops), 1), _LONGEST_SEARCH)
        for kind, cost in ("fast", time), ("short", chains.length):
            trips = np.log(paths.traffic_between(chains.adjacency, chains.ends, cost, stops, search) + _TRIPS_FLOOR)
            measured[f"{kind} traffic between {tier}"] = trips
            measured[f"stroke's {kind} traffic between {tier}"] = dual.by_route.mean(trips, chains.length)
        distance = paths.nearest_source(chains.adjacency, chains.length, stops).distance
        measured[f"distance to {tier}"] = log_metres(network, distance[chains.ends].min(axis=1), _FARTHEST)
    return {PLACES_GROUP + name: values.astype(np.float32) for name, values in measured.items()}
