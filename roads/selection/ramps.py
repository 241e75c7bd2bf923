"""Ramps stay while they can be seen, and after that only the fewest that join the roads of their interchange."""

from __future__ import annotations

import numpy as np

from ..core.arrays import components, least_in_group
from ..core.graph import Adjacency
from ..core.paths import nearest_source
from ..structures.map_roads import RAMP, MapRoads
from ..topology.network import Network

VISIBLE_LENGTH = 18  # line widths: a ramp is seen apart from the roads that it leaves when it is this long
_JUST_AFTER = 0.98  # of its lesser road's scale, so that it never comes before that road


def with_ramps(network: Network, roads: MapRoads, scale: np.ndarray, line_width: float) -> np.ndarray:
    """By chain, the largest scale denominator that suits it, given those of the roads."""
    chains, node_count = network.chains, len(network.chains.node_xy)
    ramps = np.flatnonzero(roads.role == RAMP)
    ends, length = roads.junction[chains.ends[ramps]], chains.length[ramps]

    # 1. The best road at each junction.
    drawn = np.flatnonzero(roads.is_drawn & ~network.chain_is_path)
    tip_node, tip_chain = roads.junction[chains.ends[drawn]].ravel(), np.repeat(drawn, 2)
    best = least_in_group(tip_node, -scale[tip_chain])
    node_scale, node_way = np.zeros(node_count), np.full(node_count, -1)
    node_scale[tip_node[best]], node_way[tip_node[best]] = scale[tip_chain[best]], roads.way[tip_chain[best]]

    # 2. Ramps that meet form a cluster. Each node of a cluster has a way to the cluster's best road.
    cluster = components(node_count, *ends.T)
    nodes = np.unique(ends)
    hub = nodes[least_in_group(cluster[nodes], -node_scale[nodes])]
    hub_way = np.full(node_count, -1)
    hub_way[cluster[hub]] = node_way[hub]
    is_hub = node_way[nodes] == hub_way[cluster[nodes]]
    distance, via = nearest_source(Adjacency.of(ends, node_count), length, nodes[is_hub])

    # 3. The shortest way to each other road of an interchange stays for as long as that road does.
    feet = nodes[~is_hub & (node_way[nodes] >= 0)]
    _, pair = np.unique(
        np.stack([roads.interchange[ramps[via[feet]]], node_way[feet], hub_way[cluster[feet]]]),
        axis=1,
        return_inverse=True,
    )
    shortest = least_in_group(pair.ravel(), distance[feet])

    # 4. Any other ramp stays while it is seen, and while its cluster has a second road to lead to.
    second_road = np.zeros(node_count)  # by cluster
    np.maximum.at(second_road, cluster[feet], node_scale[feet])
    second_road[second_road == 0] = np.inf
    leads_to = np.minimum(
        second_road[cluster[ends[:, 0]]], node_scale[hub][np.searchsorted(cluster[hub], cluster[ends[:, 0]])]
    )
    whole_length = np.bincount(roads.way[ramps], length)[roads.way[ramps]]
    ramp_scale = np.minimum(whole_length / (VISIBLE_LENGTH * line_width), _JUST_AFTER**2 * leads_to)
    feet = feet[shortest]
    foot_scale = _JUST_AFTER * node_scale[feet]
    while len(feet):
        ramp = via[feet]
        rises = (ramp >= 0) & (foot_scale > ramp_scale[ramp])
        ramp, foot_scale = ramp[rises], foot_scale[rises]
        np.maximum.at(ramp_scale, ramp, foot_scale)
        feet = ends[ramp].sum(axis=1) - feet[rises]
    result = scale.copy()
    result[ramps] = np.maximum(ramp_scale, scale[ramps])
    return result
