"""Ways: strokes of the roads as a map shows them."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Mask
from ..core.arrays import cross, least_in_group, renumber
from ..topology.dual import DualGraph, Meetings
from ..topology.network import Network

_WIDEST_STAGGER = 50.0  # metres sideways, between two streets that are one across a junction


def ways(
    network: Network, dual: DualGraph, junction: Indices, leader: Indices, is_in_junction: Mask, is_ramp: Mask
) -> Indices:
    """By chain, from 0. A follower has its leader's way, and a junction's own chains have a way through it."""
    chains, is_path = network.chains, network.chain_is_path
    ends = junction[chains.ends]
    is_line = (leader == np.arange(len(chains))) & ~is_in_junction

    # Roads, ramps and paths each meet at nodes of their own, so none continues another or counts as a third road.
    own_ends = ends + len(junction) * (is_ramp + 2 * is_path)[:, None]
    meetings = Meetings.of(network, dual.heading, own_ends, is_line)
    one, other = meetings.tips.T
    node = chains.ends.ravel()
    across = chains.node_xy[node[other]] - chains.node_xy[node[one]]
    stagger = np.minimum(np.abs(cross(across, dual.heading[one])), np.abs(cross(across, dual.heading[other])))
    street_goes_on = (meetings.class_goes_on & (stagger < _WIDEST_STAGGER)) | (
        meetings.is_only_way & meetings.same_class
    )
    way = meetings.strokes(meetings.route_goes_on | street_goes_on, routes_first=True).of_chain

    # A junction's chains go with the longest way of their class that comes to it, if there is one.
    key = ends * len(network.class_names) + network.chain_class[:, None]
    has_chains = np.bincount(ends[is_in_junction, 0], minlength=len(junction)) > 0  # by node
    arm = np.flatnonzero(np.repeat(is_line, 2) & has_chains[ends.ravel()])
    arm_key, arm_way = key.ravel()[arm], way[arm // 2]
    best = least_in_group(arm_key, -np.bincount(way, chains.length).round(1)[arm_way])
    inner = np.flatnonzero(is_in_junction)
    inner = inner[np.isin(key[inner, 0], arm_key[best])]
    way[inner] = arm_way[best][np.searchsorted(arm_key[best], key[inner, 0])]
    return renumber(way[leader])
