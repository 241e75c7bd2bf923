"""The routes between neighbouring towns, and the amount of road from which each belongs on the map.

Places come in tiers, largest first. The routes between the neighbours of a tier are due on the first map that has room
for them, and for those of the larger places, beside its other roads. So no number of places can overfill a map.

An amount is in metres of drawn road. A chain's amount is that of the first map that shows it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core import paths
from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import components, grouped, least_in_group, norm, spans
from ..core.graph import Graph
from ..structures.map_roads import MapRoads
from ..topology.network import Network
from ..topology.places import Places

_TIER_GROWTH = 1.5  # in places, from one tier to the next
_TOWNS_SHARE, _FEW_TOWNS = 0.8, 4  # the routes take at most this share of a map, and all of it for so few
_LARGE_TOWNS_MAP = 0.3  # of all roads: a town that is served on such a map is large
_BELOW_ZIPF = 10  # the n-th town has 1/n of the first one's people; one with so many times fewer counts as a later one
_SAME_SPOT = 0.01  # of the road that a map has for each town: a larger place, or a junction, so near serves a place
_NEIGHBOURS_SEEN = 8  # in the search for a larger place on the same spot
_DETOUR_BY_A_TOWN = 1.3  # of the direct route: up to this, the way through a third town will do
_LAST_ROAD_COST = 1.5  # times its length, against 1 for a road that is on the map already


class TownRoutes(NamedTuple):
    due: Metres  # by chain: the amount from which the towns need it; infinite if it is on no route
    turn: Metres  # by chain: the amount that the other roads have reached by then, since the routes take room too
    large_towns: Indices  # nodes of the chains: where each lies, or both ends of the chain that it lies along


def town_routes(network: Network, roads: MapRoads, places: Places, own_amount: Metres, is_open: Mask) -> TownRoutes:
    """`own_amount` (without places) and `is_open` (a route may use it) are by chain."""
    chains, drawn = network.chains, network.chains.length * (roads.is_drawn & is_open)
    due, turn = np.full((2, len(chains)), np.inf)
    amount, large_towns = network.typical_length, places.node[:0]
    for tier, rank in _tiers(places, own_amount):
        # The last tier's map tells what is near, and which roads come free.
        spot = _SAME_SPOT * max(amount, _extent(places, tier)) / len(tier)
        towns = _apart(places, tier, spot)
        cost = _cost(chains.length, np.minimum(own_amount, due), amount)
        on_route = _routes(chains, np.where(is_open, cost, np.inf), places.node[towns], own_amount)
        is_midway = norm(places.xy[towns] - chains.node_xy[places.node[towns]]) > places.distance[towns] + spot
        on_route[places.chain[towns[is_midway]]] = True
        on_route[roads.leader[on_route]] = True

        on_any_route = on_route | (due < np.inf)
        share = _TOWNS_SHARE + (1 - _TOWNS_SHARE) * min(_FEW_TOWNS / len(tier), 1)
        # The roads between n places grow as √n, which tells the amount for a place that counts as a later one.
        amount = max(amount, float(drawn @ on_any_route) / share * (rank / len(tier)) ** 0.5)
        if amount > drawn.sum():
            break
        is_new = on_route & (due == np.inf)
        others = amount - float(drawn @ (on_any_route & (own_amount > amount)))
        due[is_new], turn[is_new] = amount, max(others, turn[~is_new & on_any_route].max(initial=0))
        if amount <= _LARGE_TOWNS_MAP * drawn.sum() or not len(large_towns):
            large_towns = np.append(places.node[towns], chains.ends[places.chain[towns[is_midway]]])
    return TownRoutes(due, turn, large_towns)


def _tiers(places: Places, own_amount: Metres) -> Iterator[tuple[Indices, float]]:
    """Ever more places, largest first, and the rank of the last. Among equals, one on a better road is first."""
    order = np.lexsort((places.node, own_amount[places.chain], -places.size))
    size, rank = places.size[order], np.arange(len(order)) + 1.0
    if (size > 0).any():
        rank = np.maximum(rank, size[0] / np.maximum(size, size[size > 0].min()) / _BELOW_ZIPF)
    tier = np.ceil(np.log(np.maximum(rank, 2) / 2) / np.log(_TIER_GROWTH) - 1e-9)
    for count in np.cumsum(np.unique(tier, return_counts=True)[1]):
        yield order[:count], float(rank[count - 1])


def _extent(places: Places, tier: Indices) -> float:
    """Metres: no roads that join these places are shorter."""
    return float(np.ptp(places.xy[tier], axis=0).max())


def _apart(places: Places, tier: Indices, spot: float) -> Indices:
    """Those with no larger one within `spot` metres. The routes of a city's suburbs would only blot it."""
    xy = places.xy[tier]
    _, near = KDTree(xy).query(xy, _NEIGHBOURS_SEEN, distance_upper_bound=spot)
    return tier[near.min(axis=1) >= np.arange(len(tier))]


def _cost(length: Metres, chain_amount: Metres, amount: float) -> np.ndarray:
    """By chain. A route keeps to the roads of the map of this amount, or of the next few, where they are direct."""
    lateness = np.log(np.maximum(chain_amount, amount) / amount)
    lateness /= max(lateness.max(), 1e-9)
    return np.asarray(length * (1 + (_LAST_ROAD_COST - 1) * lateness))


def _routes(chains: Graph, cost: np.ndarray, stops: Indices, own_amount: Metres) -> Mask:
    """By chain, whether it is on the cheapest route between two neighbouring stops, which are nodes."""
    stops, node_count = np.unique(stops), len(chains.node_xy)
    distance, via = paths.nearest_source(chains.adjacency, cost, stops)
    # Each node belongs to its nearest stop, and two stops are neighbours where a chain crosses their border.
    region = components(node_count, *chains.ends[via[via >= 0]].T)
    low, high = np.sort(region[chains.ends], axis=1).T
    through = distance[chains.ends].sum(axis=1) + cost
    border = np.flatnonzero((low != high) & np.isfinite(through))
    border = border[least_in_group(low[border] * node_count + high[border], through[border])]
    border = border[~_has_a_way_round(low[border], high[border], through[border], node_count)]
    on_route: Mask = paths.ways_to_source(chains.ends, via, chains.ends[border].ravel())
    on_route[border] = True

    # A stop with no neighbour is joined to the best road of its part of the network.
    alone = np.isin(region, np.setdiff1d(region[stops], [low[border], high[border]]))
    around = np.flatnonzero(alone[chains.ends[:, 0]] & np.isfinite(through))
    best = around[least_in_group(low[around], own_amount[around], through[around])]
    nearer_end = chains.ends[best, distance[chains.ends[best]].argmin(axis=1)]
    on_route |= paths.ways_to_source(chains.ends, via, nearer_end)
    return on_route


def _has_a_way_round(low: Indices, high: Indices, cost: np.ndarray, count: int) -> Mask:
    """For each pair of stops, whether two cheaper routes through a third make no great detour.

    The pairs are sorted, and stops are numbered below `count`.
    """
    if not len(low):
        return np.zeros(0, bool)
    # Each pair with every first leg that leaves its lower stop.
    offsets, tips = grouped(np.stack([low, high], axis=1).ravel(), count)
    entry, leg_offsets = spans(offsets[low], offsets[low + 1] - 1)
    pair, first = np.repeat(np.arange(len(low)), np.diff(leg_offsets)), tips[entry] // 2
    third = low[first] + high[first] - low[pair]

    keys, wanted = low * count + high, np.minimum(third, high[pair]) * count + np.maximum(third, high[pair])
    second = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    is_round = (keys[second] == wanted) & (np.maximum(cost[first], cost[second]) < cost[pair])
    is_round &= cost[first] + cost[second] <= _DETOUR_BY_A_TOWN * cost[pair]
    return np.bincount(pair, is_round, len(low)) > 0
