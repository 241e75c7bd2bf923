"""A way that would stop in open country goes on, along lesser roads, to one that shows at least as long as it does."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres, Points, Vectors
from ..core.arrays import group_mean, unit
from ..core.graph import Adjacency
from ..core.jit import kernel
from ..core.paths import heap_pop, heap_push
from ..structures.map_roads import RAMP, MapRoads
from ..topology.dual import DualGraph
from ..topology.network import Network

_FARTHEST_ON_THE_MAP = 0.03  # metres
_FARTHEST_IN_WAYS = 0.4  # times the way's own length
_MOST_JUNCTIONS = 400  # that one search passes
_DEARER = 0.4  # a road that turns off costs its length, times the ratio of the two scales to this power
_DEAREST = 4.0
# Cosines of the widest angle between a way's course and a point of its completion: nearby, and further on.
_TURNING_BACK, _TURNING_ASIDE = -0.2, 0.3
_NEARBY = 0.12  # of the search's reach


class _Lines(NamedTuple):
    """The chains that a completion may take. Every array is by line."""

    ends: Indices
    length: Metres
    way: Indices
    stroke: Indices  # by angle
    is_ramp: Mask
    scale: np.ndarray


class _WayEnds(NamedTuple):
    tip: Indices  # of the lines
    reach: Metres  # for each of those
    onward: Vectors  # for each of those, from the way's middle


def with_routes_completed(network: Network, dual: DualGraph, roads: MapRoads, scale: np.ndarray) -> np.ndarray:
    """By chain, as `scale` is: the largest scale denominator that suits it."""
    chains = network.chains
    usable = np.flatnonzero((roads.is_drawn | (roads.role == RAMP)) & ~network.chain_is_path)
    ends, way, length = roads.junction[chains.ends[usable]], roads.way[usable], chains.length[usable]
    is_ramp = roads.role[usable] == RAMP
    raised = np.where(is_ramp, 0.0, scale[usable])

    # A way ends where it has a single tip.
    _, tip, count = np.unique(ends.ravel() * len(chains) + np.repeat(way, 2), return_index=True, return_counts=True)
    tip = tip[(count == 1) & ~is_ramp[tip // 2]]
    tip = tip[np.argsort(-raised[tip // 2], kind="stable")]
    way_length = np.bincount(way, network.budgeted_length[usable])
    reach = np.minimum(_FARTHEST_ON_THE_MAP * raised, _FARTHEST_IN_WAYS * way_length[way])[tip // 2]
    middle = np.stack([group_mean(way, axis, length) for axis in chains.midpoints[usable].T], axis=1)
    onward = unit(chains.node_xy[ends.ravel()[tip]] - middle[way[tip // 2]])
    lines = _Lines(ends, length, way, dual.by_angle.of_chain[usable], is_ramp, raised)
    _complete(Adjacency.of(ends, len(chains.node_xy)), chains.node_xy, lines, _WayEnds(tip, reach, onward))
    completed = scale.copy()
    completed[usable] = raised
    return completed


@kernel
def _complete(graph: Adjacency, node_xy: Points, lines: _Lines, way_ends: _WayEnds) -> None:
    """From each tip in turn, raise the cheapest route to another way of at least its scale."""
    ends, length, way, stroke, is_ramp, scale = lines
    tips, reach, onward = way_ends
    cost, via = np.full(len(graph.offsets) - 1, np.inf), np.empty(len(graph.offsets) - 1, np.int64)
    keys, items, seen = np.empty(len(graph.line) + 1), np.empty(len(graph.line) + 1, np.int64), np.empty_like(via)
    for i, tip in enumerate(tips):
        start, own_way, own_scale = ends[tip // 2, tip % 2], way[tip // 2], scale[tip // 2]
        cost[start], seen[0], seen_count, goal = 0.0, start, 1, -1
        size = heap_push(keys, items, np.int64(0), 0.0, start)
        while size and goal < 0 and seen_count < _MOST_JUNCTIONS:
            here, node = keys[0], items[0]
            size = heap_pop(keys, items, size)
            for entry in range(graph.offsets[node], graph.offsets[node + 1] if here == cost[node] else 0):
                line, other = graph.line[entry], graph.node[entry]
                if way[line] == own_way:
                    continue
                if scale[line] >= own_scale:
                    goal = node
                    break
                leads_on = is_ramp[line] or stroke[line] == stroke[tip // 2]
                there = here + length[line] * (1.0 if leads_on else min((own_scale / scale[line]) ** _DEARER, _DEAREST))
                east, north = node_xy[other, 0] - node_xy[start, 0], node_xy[other, 1] - node_xy[start, 1]
                ahead, away = east * onward[i, 0] + north * onward[i, 1], np.hypot(east, north)
                turns_back = ahead < (_TURNING_BACK if away < _NEARBY * reach[i] else _TURNING_ASIDE) * away
                if there <= reach[i] and there < cost[other] and (is_ramp[line] or not turns_back):
                    if cost[other] == np.inf:
                        seen[seen_count] = other
                        seen_count += 1
                    cost[other], via[other] = there, line
                    size = heap_push(keys, items, size, there, other)
        while goal >= 0 and goal != start:
            scale[via[goal]] = own_scale
            goal = ends[via[goal], 0] + ends[via[goal], 1] - goal
        for k in range(seen_count):
            cost[seen[k]] = np.inf
