"""Stretches: runs of one route with one decision, which a cartographer keeps or drops as one."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Mask
from ..core.arrays import components, least_in_group, renumber
from ..structures.map_roads import RAMP, MapRoads
from ..topology.network import Network


def main_chains(network: Network) -> Indices:
    """By row, the chain of its longest edge; -1 for a row with no usable line."""
    longest = least_in_group(network.use_row, -network.edges.length[network.use_edge])
    chain = np.full(network.row_count, -1)
    chain[network.use_row[longest]] = network.edge_chain[network.use_edge[longest]]
    return chain


def row_stretches(network: Network, roads: MapRoads, row_chain: Indices, keep: Mask, is_settled: Mask) -> Indices:
    """By row, its stretch, from 0; -1 for a row with no usable line. `row_chain` is from `main_chains`."""
    kind = 4 * _routes(network, roads)[row_chain] + 2 * keep + is_settled  # by row
    row, node = _junctions_reached(network, roads, row_chain)

    # Rows of one kind that reach one junction are of one stretch.
    meeting = kind[row] * len(network.edges.node_xy) + node
    order = np.argsort(meeting, kind="stable")
    row, meets_next = row[order], np.diff(meeting[order]) == 0
    group = components(network.row_count, row[:-1][meets_next], row[1:][meets_next])
    stretch = np.full(network.row_count, -1)
    stretch[row_chain >= 0] = renumber(group[row_chain >= 0])
    return stretch


def _routes(network: Network, roads: MapRoads) -> Indices:
    """By chain, a number for its route; for its way if it has none, and for its interchange if it is a ramp."""
    route, count = network.chain_route[roads.leader], len(network.chains)
    has_route = (np.array(network.route_names) != "")[route] & ~network.chain_is_path
    number = np.select([roads.role == RAMP, has_route], [count + roads.interchange, 2 * count + route], roads.way)

    # A roundabout often has no route of its own. It takes that of the longest chain on its way that has one.
    longest = least_in_group(roads.way, roads.is_in_junction, ~has_route, -network.chains.length)  # by way
    return np.where(roads.is_in_junction & ~has_route, number[longest[roads.way]], number)


def _junctions_reached(network: Network, roads: MapRoads, row_chain: Indices) -> tuple[Indices, Indices]:
    """Pairs of a row and a node of the edges. A roundabout is one node, and a carriageway reaches its leader's."""
    junction = np.arange(len(network.edges.node_xy))
    junction[network.chain_node] = network.chain_node[roads.junction]
    followers = np.flatnonzero((row_chain >= 0) & (roads.leader[row_chain] != row_chain))
    leader_ends = network.chain_node[network.chains.ends[roads.leader[row_chain[followers]]]]
    ends = np.concatenate([network.edges.ends[network.use_edge], leader_ends])
    return np.repeat(np.append(network.use_row, followers), 2), junction[ends.ravel()]
