"""Shortest routes between places on a network's chains, for places that are close together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.graph import Graph
from ..core.jit import kernel
from .candidates import Candidates

# A search gives up after so many junctions, which keeps matching linear whatever the tolerance.
_MOST_NODES = 96


class Stretches(NamedTuple):
    """A row for each stretch of a chain that a route covers."""

    chain: Indices
    start: Metres  # along the chain
    stop: Metres


def fill_route_lengths(chains: Graph, places: Candidates, limit: Metres, metres: Metres) -> None:
    """Set `metres[i, a, b]` from candidate a of point i to b of the next, where a route is within `limit[i]`."""
    _lengths(_arrays(chains), places.chain, places.metres, limit, metres)


def stretches_along(chains: Graph, chain: Indices, metres: Metres, limit: Metres, is_reversal: Mask) -> Stretches:
    """Route from each place, so many metres along a chain, to the next.

    A route breaks where there is no chain, or no way within the limit. A trip into a side road and back leaves nothing,
    unless it turns at a place with `is_reversal`, where the expert's line itself doubles back.
    """
    rows = _stretches(_arrays(chains), chain, metres, limit, is_reversal)
    return Stretches(rows[:, 0].astype(np.int64), rows[:, 1], rows[:, 2])


def _arrays(chains: Graph) -> tuple[np.ndarray, ...]:
    return tuple(np.ascontiguousarray(array) for array in (chains.ends, chains.length, *chains.adjacency))


@kernel
def _search(
    graph: tuple[np.ndarray, ...], chain: int, metres: float, limit: float,
    distance: np.ndarray, via: np.ndarray, reached: np.ndarray, count: int,
) -> int:  # fmt: skip
    """Dijkstra's search. It clears the last search's `count` nodes, and gives the number that it reached."""
    ends, length, offsets, line, beyond = graph
    for i in range(count):
        distance[reached[i]] = np.inf
    count = 0
    for side in range(2):
        node, far = ends[chain, side], length[chain] - metres if side else metres
        if far <= limit and far < distance[node]:
            if distance[node] == np.inf:
                reached[count] = node
                count += 1
            distance[node], via[node] = far, -1 - side
    settled = 0
    while settled < count:
        # The frontier is too small for a heap to pay.
        nearest = settled
        for i in range(settled + 1, count):
            if distance[reached[i]] < distance[reached[nearest]]:
                nearest = i
        node = reached[nearest]
        reached[nearest], reached[settled] = reached[settled], node
        settled += 1
        for entry in range(offsets[node], offsets[node + 1]):
            other, far = beyond[entry], distance[node] + length[line[entry]]
            if far <= limit and far < distance[other]:
                if distance[other] == np.inf:
                    if count == len(reached):
                        continue
                    reached[count] = other
                    count += 1
                distance[other], via[other] = far, line[entry]
    return count


@kernel
def _lengths(
    graph: tuple[np.ndarray, ...], chain: np.ndarray, metres: np.ndarray, limit: np.ndarray, found: np.ndarray
) -> None:
    ends, length, nodes = graph[0], graph[1], len(graph[2])
    distance, via, reached = np.full(nodes, np.inf), np.empty(nodes, np.int64), np.empty(_MOST_NODES, np.int64)
    count = np.int64(0)
    for p in range(len(chain) - 1):
        for i in range(chain.shape[1]):
            if chain[p, i] < 0 or limit[p] < 0:
                break
            count = _search(graph, chain[p, i], metres[p, i], limit[p], distance, via, reached, count)
            for j in range(chain.shape[1]):
                goal, at = chain[p + 1, j], metres[p + 1, j]
                if goal < 0:
                    break
                far = min(distance[ends[goal, 0]] + at, distance[ends[goal, 1]] + length[goal] - at)
                if goal == chain[p, i]:
                    far = min(far, abs(at - metres[p, i]))
                if far <= limit[p]:
                    found[p, i, j] = far


@kernel
def _stretches(
    graph: tuple[np.ndarray, ...], chain: np.ndarray, metres: np.ndarray, limit: np.ndarray, is_reversal: np.ndarray
) -> np.ndarray:
    ends, length, nodes = graph[0], graph[1], len(graph[2])
    distance, via, reached = np.full(nodes, np.inf), np.empty(nodes, np.int64), np.empty(_MOST_NODES, np.int64)
    rows, steps = np.empty((_MOST_NODES + 2, 3)), np.empty((_MOST_NODES + 2, 3))
    count, filled, floor = np.int64(0), 0, 0
    for p in range(len(chain) - 1):
        source, goal, at = chain[p], chain[p + 1], metres[p + 1]
        if source < 0 or goal < 0 or limit[p] < 0:
            floor = filled
            continue
        if is_reversal[p]:
            floor = filled  # the rows below the floor are final
        count = _search(graph, source, metres[p], limit[p], distance, via, reached, count)
        by_start, by_end = distance[ends[goal, 0]] + at, distance[ends[goal, 1]] + length[goal] - at
        taken, leave = 0, at
        if source != goal or abs(at - metres[p]) > min(by_start, by_end):
            if min(by_start, by_end) == np.inf:
                floor = filled
                continue
            side = 1 if by_end < by_start else 0
            steps[0, 0], steps[0, 1], steps[0, 2] = goal, side * length[goal], at
            node, taken = ends[goal, side], 1
            while via[node] >= 0:
                line = via[node]
                side = 1 if ends[line, 0] == node else 0
                steps[taken, 0], steps[taken, 1], steps[taken, 2] = line, side * length[line], (1 - side) * length[line]
                node, taken = ends[line, side], taken + 1
            leave = (-1 - via[node]) * length[source]
        steps[taken, 0], steps[taken, 1], steps[taken, 2] = source, metres[p], leave

        if filled + taken >= len(rows):
            rows = np.concatenate((rows, rows))
        for s in range(taken, -1, -1):
            # A step that carries on from the last row moves that row's end, and may bring it back to its start.
            if not (filled > floor and rows[filled - 1, 0] == steps[s, 0] and rows[filled - 1, 2] == steps[s, 1]):
                rows[filled, 0], rows[filled, 1] = steps[s, 0], steps[s, 1]
                filled += 1
            rows[filled - 1, 2] = steps[s, 2]
            if rows[filled - 1, 1] == rows[filled - 1, 2]:
                filled -= 1
    return rows[:filled]
