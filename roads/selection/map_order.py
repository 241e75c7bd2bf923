"""The roads are ordered as a map shows them: a divided road as one line, and a roundabout as a point. The other
carriageway and the roundabout itself then follow.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.aliases import Indices, Mask
from ..core.arrays import components, least_in_group, starts_of_runs
from ..structures.map_roads import CARRIAGEWAY, RAMP, ROUNDABOUT, MapRoads
from .dead_ends import with_short_dead_ends_sooner
from .joining import joined_turns
from .links import ALWAYS, NEVER, Links, turns
from .scale_law import ScaleLaw
from .thinning import Limits

_LAST = 0.5  # a turn after those of thinning, which are 0 or less
_DETOUR_BY_ROAD = 4  # a link between two carriageways takes ramps and crossovers, unless a road is so much shorter


@dataclass
class MapView:
    roads: MapRoads
    junction: Indices  # by node of the links: shared by the nodes that a map shows as one
    law: ScaleLaw
    expert_share: float  # of the drawn length, down to which the early scores hold; 0 where there is no expert
    budgeted_share: np.ndarray  # by chain: the share of its length that counts in `law`


def road_turns(links: Links, limits: Limits, view: MapView) -> np.ndarray:
    """By unit."""
    roads, unit_count = view.roads, len(links.score)
    follows = (roads.leader[links.chain] != links.chain) | roads.is_in_junction[links.chain]
    # Where a rule has taken the leading side away, the other is the road.
    follows &= np.isin(roads.leader[links.chain], links.chain)
    follows &= ~links.locked[links.unit]
    leads = np.bincount(links.unit, ~follows, unit_count) > 0
    turn = np.full(unit_count, _LAST)
    if leads.any():
        turn[leads] = _drawn_turns(_as_drawn(links, follows, view.junction).of_units(leads), limits, view)
    if not follows.any() and RAMP not in roads.role and (view.junction == np.arange(len(view.junction))).all():
        return turn
    link_turn = _followers_turns(links, turn[links.unit], follows, view)
    turn[~leads] = _median_by_unit(links, link_turn)[~leads]
    is_minor_way = roads.is_drawn[links.chain] & (roads.role[links.chain] != CARRIAGEWAY)
    return joined_turns(links, turn, links.length * np.where(is_minor_way, _DETOUR_BY_ROAD, 1))


def _drawn_turns(drawn: Links, limits: Limits, view: MapView) -> np.ndarray:
    counted_share = view.budgeted_share * (view.roads.role != RAMP)
    drawn_length = np.bincount(drawn.unit, drawn.length * counted_share[drawn.chain])
    handover = view.expert_share * float(drawn.length.sum())
    thinned = turns(drawn, drawn.locked, limits._replace(handover=handover))
    spared_above = view.expert_share * float(drawn_length.sum()) if view.expert_share else np.inf
    turn = with_short_dead_ends_sooner(
        drawn, thinned, drawn_length, drawn_length == 0, view.law, spared_above, limits.longest_step
    )
    return _with_idle_ramps_later(drawn, turn, drawn_length == 0, view.roads)


def _with_idle_ramps_later(drawn: Links, turn: np.ndarray, is_ramp: Mask, roads: MapRoads) -> np.ndarray:
    """By unit. Ramps that only leave a road and come back to it lead nowhere, so they wait for a second road."""
    on_ramp = is_ramp[drawn.unit]
    if not on_ramp.any():
        return turn
    # Ramps are one cluster where they meet at a node whose road is not there yet.
    node_count, ramp_ends = len(drawn.is_exit), drawn.ends[on_ramp]
    road_node, road = drawn.ends[~on_ramp].ravel(), np.repeat(np.flatnonzero(~on_ramp), 2)
    first = least_in_group(road_node, turn[drawn.unit[road]])
    node_turn, node_way = np.full(node_count, NEVER), np.full(node_count, -1)
    node_turn[road_node[first]], node_way[road_node[first]] = (
        turn[drawn.unit[road[first]]],
        roads.way[drawn.chain[road[first]]],
    )
    node_turn[drawn.is_exit & (node_way < 0)] = ALWAYS
    ramp, side = np.nonzero(node_turn[ramp_ends] > turn[drawn.unit[on_ramp], None])
    cluster = components(len(ramp_ends) + node_count, ramp, len(ramp_ends) + ramp_ends[ramp, side])[: len(ramp_ends)]

    tip_cluster, tip_turn, tip_way = np.repeat(cluster, 2), node_turn[ramp_ends.ravel()], node_way[ramp_ends.ravel()]
    first_way = tip_way[least_in_group(tip_cluster, tip_turn)]
    second_road = np.full(len(first_way), NEVER)
    np.minimum.at(second_road, tip_cluster, np.where(tip_way != first_way[tip_cluster], tip_turn, NEVER))
    later = turn.copy()
    np.maximum.at(later, drawn.unit[on_ramp], np.minimum(second_road, _LAST)[cluster])
    return np.where(drawn.locked, turn, later)


def _as_drawn(links: Links, follows: Mask, junction: Indices) -> Links:
    own = ~follows
    is_exit = np.bincount(junction, links.is_exit, len(junction)) > 0
    per_link = {"unit": links.unit[own], "length": links.length[own], "chain": links.chain[own]}
    return replace(links, ends=junction[links.ends[own]], is_exit=is_exit, **per_link)


def _followers_turns(links: Links, link_turn: np.ndarray, follows: Mask, view: MapView) -> np.ndarray:
    """By link. A carriageway comes with the one beside it, a roundabout with its second arm, and a crossing of the
    median with the road that it leads to.
    """
    roads, own = view.roads, ~follows
    chain_turn = np.full(len(roads.leader), -np.inf)
    np.maximum.at(chain_turn, links.chain[own], link_turn[own])
    chain_turn[np.bincount(links.chain[own], minlength=len(chain_turn)) == 0] = _LAST

    tip_node, tip_turn = view.junction[links.ends[own]].ravel(), np.repeat(link_turn[own], 2)
    by_turn = np.lexsort((tip_turn, tip_node))
    is_first = starts_of_runs(tip_node[by_turn])
    second = by_turn[~is_first & np.roll(is_first, 1)]
    second_arm, side_road = np.full((2, len(view.junction)), _LAST)
    second_arm[tip_node[second]] = tip_turn[second]
    is_side = np.repeat(roads.role[links.chain[own]] != CARRIAGEWAY, 2)
    np.minimum.at(side_road, tip_node[is_side], tip_turn[is_side])

    node = view.junction[links.ends[:, 0]]
    in_junction = np.maximum(second_arm[node], np.where(roads.role[links.chain] == ROUNDABOUT, ALWAYS, side_road[node]))
    follower_turn = np.where(roads.is_in_junction[links.chain], in_junction, chain_turn[roads.leader[links.chain]])
    return np.where(follows, follower_turn, link_turn)


def _median_by_unit(links: Links, link_turn: np.ndarray) -> np.ndarray:
    """The turn by which half of each unit's length has come."""
    order = np.lexsort((link_turn, links.unit))
    unit, total = links.unit[order], np.bincount(links.unit, links.length)
    so_far = np.cumsum(links.length[order]) - (np.cumsum(total) - total)[unit]
    return np.asarray(link_turn[order[least_in_group(unit, so_far < total[unit] / 2, so_far)]])
