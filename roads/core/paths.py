"""Shortest paths, and what they tell about each road.

Most searches stop after the nearest few nodes, and for those this Dijkstra measured faster than the libraries'.
A `cost` or a `length` is for each line, and `ends` has each line's two nodes. Distances are in the cost's unit.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .aliases import Indices, Mask, Metres
from .graph import Adjacency
from .jit import kernel

_NO_GOAL = np.int64(-1)


class NearestSource(NamedTuple):
    distance: np.ndarray  # for each node; infinite where no source can be reached
    via: Indices  # for each node, the line that leads toward its source; -1 for none


class Traffic(NamedTuple):
    """For each line, from the trees of shortest paths that reach it."""

    betweenness: np.ndarray  # paths through it; each counts less near its source, so the sample of sources is not seen
    reach: np.ndarray  # how far a path through it runs on its shorter side
    radius: np.ndarray  # of the trees


class CutOff(NamedTuple):
    """For each line; 0 outside the mask."""

    hanging: Metres  # what it alone links to the rest, with half of itself; 0 if it is on a loop
    part: Metres  # the length of its connected part


class _Workspace(NamedTuple):
    """The arrays that one search after another uses."""

    distance: np.ndarray  # for each node
    via: Indices  # for each node, the line by which it was reached
    settled: Indices  # nodes, nearest first
    heap_keys: np.ndarray
    heap_items: Indices


@kernel
def heap_push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> int:
    """Add to a binary heap that is held in two arrays. Gives its new size."""
    at = size
    while at > 0 and keys[(at - 1) >> 1] > key:
        keys[at], items[at] = keys[(at - 1) >> 1], items[(at - 1) >> 1]
        at = (at - 1) >> 1
    keys[at], items[at] = key, item
    return size + 1


@kernel
def heap_pop(keys: np.ndarray, items: np.ndarray, size: int) -> int:
    """Remove the least entry, which is at position 0. Gives the new size."""
    size -= 1
    at, child = 0, 1
    while child < size:
        child += keys[child + 1] < keys[child]
        if keys[child] >= keys[size]:
            break
        keys[at], items[at] = keys[child], items[child]
        at, child = child, 2 * child + 1
    keys[at], items[at] = keys[size], items[size]
    return size


@kernel
def _workspace(graph: Adjacency) -> _Workspace:
    nodes, room = len(graph.offsets) - 1, len(graph.line) + len(graph.offsets)
    distance, via, settled = np.full(nodes, np.inf), np.full(nodes, -1), np.empty(nodes, np.int64)
    return _Workspace(distance, via, settled, np.empty(room), np.empty(room, np.int64))


@kernel
def _search(graph: Adjacency, cost: np.ndarray, sources: Indices, most: int, goal: int, space: _Workspace) -> int:
    """Dijkstra, until `most` nodes or the goal are settled. Gives their count; `space` lists them in order.

    Only settled nodes are left with a distance, and the caller resets those.
    """
    distance, via, settled, keys, items = space
    size = count = 0
    for source in sources:
        distance[source], via[source] = 0.0, -1
        size = heap_push(keys, items, size, 0.0, source)
    while size and count < most:
        here, node = keys[0], items[0]
        size = heap_pop(keys, items, size)
        if here > distance[node]:
            continue
        settled[count] = node
        count += 1
        if node == goal:
            break
        for entry in range(graph.offsets[node], graph.offsets[node + 1]):
            there, neighbour = here + cost[graph.line[entry]], graph.node[entry]
            if there < distance[neighbour]:
                distance[neighbour], via[neighbour] = there, graph.line[entry]
                size = heap_push(keys, items, size, there, neighbour)
    for i in range(size):
        if keys[i] == distance[items[i]]:
            distance[items[i]] = np.inf
    return count


@kernel
def nearest_source(graph: Adjacency, cost: np.ndarray, sources: Indices) -> NearestSource:
    """Each node's distance from the nearest of some distinct nodes, and the line that leads there."""
    space = _workspace(graph)
    _search(graph, cost, sources, len(graph.offsets), _NO_GOAL, space)
    return NearestSource(space.distance, space.via)


@kernel
def detours(graph: Adjacency, ends: Indices, cost: np.ndarray, lines: Indices, most: int) -> np.ndarray:
    """The cost of going round each of these lines; twice the distance searched where no way is that near."""
    space, cost, detour = _workspace(graph), cost.copy(), np.empty(len(lines))
    distance, settled = space.distance, space.settled
    for i, line in enumerate(lines):
        own, cost[line], detour[i] = cost[line], np.inf, 0.0
        for side in range(2):  # from both ends, so that a line's direction does not matter
            goal = ends[line, 1 - side]
            count = _search(graph, cost, ends[line, side : side + 1], most, goal, space)
            reached, found = distance[settled[count - 1]], settled[count - 1] == goal
            for k in range(count):
                distance[settled[k]] = np.inf
            detour[i] = reached if found else max(detour[i], 2 * reached)
            if found:
                break
        cost[line] = own
    return detour


@kernel
def landmarks(graph: Adjacency, length: Metres, candidates: Indices, spacing: int) -> Indices:
    """Nodes spread evenly through the network: each candidate in turn, unless an earlier one has claimed it.

    `candidates` has every node once. Each chosen one claims the `spacing` nodes nearest to it.
    """
    space, claimed = _workspace(graph), np.zeros(len(candidates), np.bool_)
    chosen = np.zeros(len(candidates), np.bool_)
    for i in range(len(candidates)):
        if not claimed[candidates[i]]:
            chosen[i] = True
            for k in range(_search(graph, length, candidates[i : i + 1], spacing, _NO_GOAL, space)):
                node = space.settled[k]
                claimed[node], space.distance[node] = True, np.inf
    return candidates[chosen]


@kernel
def traffic(graph: Adjacency, ends: Indices, cost: np.ndarray, sources: Indices, most: int) -> Traffic:
    """Grow a tree of shortest paths from each source to its `most` nearest nodes, and average over the trees."""
    space = _workspace(graph)
    distance, node_count = space.distance, len(space.distance)
    # For each node, in the present tree: the sum of 1 / distance over the nodes behind it, and the way to the farthest.
    behind, height = np.zeros(node_count), np.zeros(node_count)
    # For each node: how many trees reached it, and the sum of their radii.
    tree_count, radius_sum = np.zeros(node_count), np.zeros(node_count)
    betweenness, reach, radius = np.zeros(len(cost)), np.zeros(len(cost)), np.empty(len(cost))

    for i in range(len(sources)):
        count = _search(graph, cost, sources[i : i + 1], most, _NO_GOAL, space)
        tree_radius = distance[space.settled[count - 1]]
        for k in range(count - 1, -1, -1):  # from the leaves inward, so that all behind a node is summed before it
            node = space.settled[k]
            tree_count[node] += 1
            radius_sum[node] += tree_radius
            if k:
                line = space.via[node]
                parent, half = ends[line, 0] + ends[line, 1] - node, cost[line] / 2
                to_middle = distance[node] - half
                behind[node] += 1 / distance[node]
                betweenness[line] += to_middle * behind[node]  # linear scaling: a path counts by the share travelled
                reach[line] += min(to_middle, height[node] + half)
                behind[parent] += behind[node]
                height[parent] = max(height[parent], height[node] + cost[line])
            distance[node], behind[node], height[node] = np.inf, 0.0, 0.0

    for line in range(len(cost)):
        start, end = ends[line, 0], ends[line, 1]
        trees_at_ends = max(tree_count[start] + tree_count[end], 1.0)
        betweenness[line] *= 2 / trees_at_ends
        reach[line] *= 2 / trees_at_ends
        radius[line] = (radius_sum[start] + radius_sum[end]) / trees_at_ends
    return Traffic(betweenness, reach, radius)


def cut_off(graph: Adjacency, length: Metres, mask: Mask) -> CutOff:
    """What the loss of each line would cut off, among the lines in the mask."""
    beyond, part = _lengths_beyond(graph, length, mask)
    smaller_side = np.minimum(beyond, part - beyond) + length / 2
    return CutOff(np.where(beyond >= 0, smaller_side, 0.0), part)


@kernel
def _lengths_beyond(graph: Adjacency, length: Metres, mask: Mask) -> tuple[Metres, Metres]:
    """For each line, the length beyond its middle (-1 if it is on a loop), and the length of its connected part.

    This is Tarjan's depth-first search for bridges: a line is on no loop if nothing beyond it leads back.
    """
    node_count = len(graph.offsets) - 1
    # For each node: its turn in the search, the earliest turn that its subtree leads back to, and the line into it.
    turn, earliest, via = np.full(node_count, -1), np.zeros(node_count, np.int64), np.full(node_count, -1)
    subtree_length, next_entry = np.zeros(node_count), graph.offsets.copy()
    beyond, line_root = np.full(len(length), -1.0), np.full(len(length), -1)
    stack, count = np.empty(node_count, np.int64), 0
    for root in range(node_count):
        if turn[root] >= 0:
            continue
        depth, stack[0], turn[root], earliest[root] = 0, root, count, count
        count += 1
        while depth >= 0:
            node = stack[depth]
            if next_entry[node] == graph.offsets[node + 1]:  # all its lines are followed: go back to its parent
                depth -= 1
                if depth >= 0:
                    parent = stack[depth]
                    earliest[parent] = min(earliest[parent], earliest[node])
                    subtree_length[parent] += subtree_length[node]
                    if earliest[node] > turn[parent]:
                        beyond[via[node]] = subtree_length[node]
                continue

            line, neighbour = graph.line[next_entry[node]], graph.node[next_entry[node]]
            next_entry[node] += 1
            if not mask[line]:
                continue
            subtree_length[node] += length[line] / 2  # the other half is counted from its other end
            line_root[line] = root
            if turn[neighbour] < 0:
                depth += 1
                stack[depth], via[neighbour], turn[neighbour], earliest[neighbour] = neighbour, line, count, count
                count += 1
            elif line != via[node]:
                earliest[node] = min(earliest[node], turn[neighbour])

    part = np.zeros(len(length))
    for line in range(len(length)):
        if mask[line]:
            part[line] = subtree_length[line_root[line]]
    return beyond, part


@kernel
def ways_to_source(ends: Indices, via: Indices, starts: Indices) -> Mask:
    """By line, whether it is on the way from one of these nodes to its source. `via` is from `nearest_source`."""
    on_way = np.zeros(len(ends), np.bool_)
    for node in starts:
        while via[node] >= 0 and not on_way[via[node]]:
            on_way[via[node]] = True
            node = ends[via[node], 0] + ends[via[node], 1] - node
    return on_way


@kernel
def traffic_between(graph: Adjacency, ends: Indices, cost: np.ndarray, stops: Indices, most: int) -> np.ndarray:
    """For each line, the trips along it from each of these distinct nodes to the others among its `most` nearest nodes.

    The trip to the n-th nearest stop counts 1 / √n, so it matters little where a search ends.
    """
    space, trips = _workspace(graph), np.zeros(len(cost))
    is_stop, behind = np.zeros(len(space.distance), np.bool_), np.zeros(len(space.distance))  # for each node
    is_stop[stops] = True
    for i in range(len(stops)):
        count, found = _search(graph, cost, stops[i : i + 1], most, _NO_GOAL, space), 0
        for k in range(1, count):
            if is_stop[space.settled[k]]:
                found += 1
                behind[space.settled[k]] = found**-0.5
        for k in range(count - 1, -1, -1):  # from the leaves inward
            node = space.settled[k]
            if k and behind[node]:
                line = space.via[node]
                trips[line] += behind[node]
                behind[ends[line, 0] + ends[line, 1] - node] += behind[node]
            space.distance[node], behind[node] = np.inf, 0.0
    return trips
