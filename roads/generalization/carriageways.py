"""Decide whether two parallel edges are carriageways of one road, which may merge although no short path joins them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.jit import kernel
from ..structures.hints import Hints
from ..structures.map_roads import CARRIAGEWAY, MapRoads
from ..topology.network import Network
from ..topology.recognition import MOTORWAY

# Metres on the ground between two centre lines.
_MAX_MEDIAN = 150.0
_MAX_NARROW_MEDIAN = 40.0  # beyond this, a river or a railway is as likely as a median


class CarriagewayEvidence(NamedTuple):
    """Each array is indexed by edge."""

    name: Indices  # a code; 0 for none
    route: Indices  # a code; 0 for none
    is_motorway: Mask
    is_one_way: Mask
    is_two_way: Mask
    is_divided: Mask  # by its shape
    max_median: Metres  # up to which the shape alone is sufficient evidence


def collect_carriageway_evidence(
    network: Network, map_roads: MapRoads, hints: Hints, name: Indices, route: Indices
) -> CarriagewayEvidence:
    """Gather what `map_roads` and `hints` say of each edge of `network`. `name` and `route` are codes by edge."""
    is_divided = map_roads.role == CARRIAGEWAY
    link_count, has_side_roads = _count_median_links(network, map_roads)
    is_certain = hints.is_one_way | (link_count >= 2)
    is_likely = (link_count == 1) | ~has_side_roads
    max_median = np.select([is_certain, is_likely], [_MAX_MEDIAN, _MAX_NARROW_MEDIAN], 0) * is_divided
    by_chain = hints.tier == MOTORWAY, hints.is_one_way, hints.is_two_way, is_divided, max_median
    name, route = np.ascontiguousarray(name), np.ascontiguousarray(route)
    return CarriagewayEvidence(name, route, *(values[network.edge_chain] for values in by_chain))


def _count_median_links(network: Network, map_roads: MapRoads) -> tuple[np.ndarray, Mask]:
    """For each chain: how often the carriageways of its way are joined, and whether any road branches off them."""
    chains, way = network.chains, map_roads.way
    is_divided, way_count = map_roads.role == CARRIAGEWAY, way.max() + 1
    is_follower = map_roads.leader != np.arange(len(chains))
    leader_way, follower_way = np.full(len(chains.node_xy), -1), np.full(len(chains.node_xy), -2)  # by node
    for node_way, is_included in (leader_way, is_divided & ~is_follower), (follower_way, is_follower):
        node_way[chains.ends[is_included]] = way[is_included, None]

    is_connector = ~is_divided & ~network.chain_is_path & (chains.length <= _MAX_MEDIAN)
    start, stop = np.concatenate([chains.ends[is_connector], chains.ends[is_connector, ::-1]]).T
    crossovers = np.bincount(leader_way[start[leader_way[start] == follower_way[stop]]], minlength=way_count)
    forks = np.bincount(leader_way[leader_way == follower_way], minlength=way_count)
    branches = np.bincount(way, is_divided & (chains.degree[chains.ends] > 2).any(axis=1), way_count)
    return (crossovers + 2 * forks)[way], branches[way] > 0  # a road that forks in two needs no second link


@kernel
def are_carriageways(evidence: CarriagewayEvidence, one: int, other: int, distance: float) -> bool:
    """Return whether the parallel edges `one` and `other`, of one rank and `distance` metres apart, are one road."""
    name, route = evidence.name, evidence.route
    has_names, has_routes = name[one] > 0 and name[other] > 0, route[one] > 0 and route[other] > 0
    same_name, same_route = has_names and name[one] == name[other], has_routes and route[one] == route[other]
    if evidence.is_motorway[one] and evidence.is_motorway[other]:  # whose names often include a direction
        if same_name or same_route:
            return True
        return distance <= (_MAX_NARROW_MEDIAN if has_routes else _MAX_MEDIAN)
    if (has_names and not same_name) or evidence.is_two_way[one] or evidence.is_two_way[other]:
        return False
    is_one_way = evidence.is_one_way[one] and evidence.is_one_way[other]
    is_divided = evidence.is_divided[one] and evidence.is_divided[other]
    if same_route or (same_name and (is_one_way or is_divided)):
        return distance <= _MAX_MEDIAN
    if same_name or is_one_way:
        return distance <= max(_MAX_NARROW_MEDIAN, min(evidence.max_median[one], evidence.max_median[other]))
    return bool(distance <= min(evidence.max_median[one], evidence.max_median[other]))
