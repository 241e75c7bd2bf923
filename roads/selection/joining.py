"""Makes an order connected: whatever would come in adrift brings the shortest link to the rest with it."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Offsets
from ..core.arrays import find_root, grouped
from ..core.graph import Adjacency
from ..core.jit import kernel
from ..core.paths import heap_pop, heap_push
from .links import NEVER, Links


def joined_turns(links: Links, turn: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """By unit, as `turn` is; some come sooner. `cost` is by link."""
    joined, part = turn.copy(), links.parts()
    order = np.argsort(turn, kind="stable")[: np.count_nonzero(turn < NEVER)]
    graph = Adjacency.of(links.ends, len(part))
    _join(graph, links.ends, links.unit, *grouped(links.unit, len(turn)), cost, part, order, joined)
    return joined


@kernel
def _join(
    graph: Adjacency,
    ends: Indices,
    link_unit: Indices,
    unit_offsets: Offsets,
    unit_links: Indices,
    cost: np.ndarray,
    part: Indices,
    order: Indices,
    turn: np.ndarray,
) -> None:
    piece = np.arange(len(part))  # union-find over the nodes
    anchor = np.full(len(part), -1)  # by part: a node of its first piece
    is_in, arrived = np.zeros(len(turn), np.bool_), np.empty(len(turn), np.int64)
    distance, via = np.full(len(part), np.inf), np.empty(len(part), np.int64)
    room = len(graph.line) + len(part)
    keys, items, reached = np.empty(room), np.empty(room, np.int64), np.empty(len(part), np.int64)
    position = 0
    while position < len(order):
        if is_in[order[position]]:
            position += 1
            continue
        # 1. The units of one turn arrive.
        now, count = turn[order[position]], 0
        while position < len(order) and (is_in[order[position]] or turn[order[position]] == now):
            if not is_in[order[position]]:
                arrived[count], is_in[order[position]] = order[position], True
                _unite(piece, ends, unit_links, unit_offsets, order[position])
                count += 1
            position += 1

        # 2. Each that is adrift searches for the piece that came first. The units on the way arrive too.
        checked = 0
        while checked < count:
            for link in unit_links[unit_offsets[arrived[checked]] : unit_offsets[arrived[checked] + 1]]:
                start = ends[link, 0]
                if anchor[part[start]] < 0:
                    anchor[part[start]] = start
                goal = find_root(piece, anchor[part[start]])
                if find_root(piece, start) == goal:
                    continue
                distance[start], reached[0], seen, node = 0.0, start, 1, start
                size = heap_push(keys, items, np.int64(0), 0.0, start)
                while find_root(piece, items[0]) != goal:
                    here, node = keys[0], items[0]
                    size = heap_pop(keys, items, size)
                    for entry in range(graph.offsets[node], graph.offsets[node + 1] if here == distance[node] else 0):
                        line, other = graph.line[entry], graph.node[entry]
                        there = here + (0.0 if is_in[link_unit[line]] else cost[line])
                        if there < distance[other]:
                            if distance[other] == np.inf:
                                reached[seen] = other
                                seen += 1
                            distance[other], via[other] = there, line
                            size = heap_push(keys, items, size, there, other)
                node = items[0]
                while node != start:
                    unit = link_unit[via[node]]
                    if not is_in[unit]:
                        arrived[count], is_in[unit], turn[unit] = unit, True, now
                        _unite(piece, ends, unit_links, unit_offsets, unit)
                        count += 1
                    node = ends[via[node], 0] + ends[via[node], 1] - node
                distance[reached[:seen]] = np.inf
            checked += 1


@kernel
def _unite(piece: Indices, ends: Indices, unit_links: Indices, unit_offsets: Offsets, unit: int) -> None:
    for i in range(unit_offsets[unit], unit_offsets[unit + 1]):
        one, other = find_root(piece, ends[unit_links[i], 0]), find_root(piece, ends[unit_links[i], 1])
        piece[max(one, other)] = min(one, other)
