"""What a removal cuts off, found by a search of limited reach.

The skeleton is a set of links that holds each connected part together (see skeleton.py). Removing any other link
cuts nothing off. Where skeleton links are removed, a search spreads from each of their nodes, one side of the cut
each, until all sides but one have met or run out. A side that runs out is a fragment.
"""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np

from ..core.arrays import find_root
from ..core.jit import kernel
from .remaining import NONE_TAKEN, RemainingNetwork, RemovalUnits, put_back, take, tip_count, unit_at

# Whether a unit can go; if not, what it holds on to the network.
FREE, HOLDS_ANCHOR, HOLDS_TOO_MUCH = cast("list[int]", np.arange(3))

_NONE = -1
_REACH_PER_SEARCH = 32  # multipart units can call for one search after another: so much reach allows one more


class SideSearch(NamedTuple):
    """A side is known by the node that it started from. It has a queue of nodes, as a linked list."""

    links_followed: np.ndarray  # one number: the work of all searches so far
    in_skeleton: np.ndarray  # by link
    part: np.ndarray  # by node: its connected part
    open_sides: np.ndarray  # by part: how many sides have neither run out nor joined another
    side: np.ndarray  # by node: leads to its side through `find_root`; _NONE until it is reached
    came_by: np.ndarray  # by node: the tip from which the search came to it
    followed: np.ndarray  # by node: how many of its links have been followed
    next_in_queue: np.ndarray  # by node
    front: np.ndarray  # by side: the first node in its queue; _NONE once it has run out
    back: np.ndarray  # by side: the last
    reached: np.ndarray  # the nodes reached, in order
    turns: np.ndarray  # the sides that are still spreading

    @classmethod
    def of(cls, link_count: int, part: np.ndarray) -> SideSearch:
        open_sides, room = np.zeros(len(part), np.int64), (np.full(len(part), _NONE) for _ in range(8))
        return cls(np.zeros(1, np.int64), np.ones(link_count, bool), part, open_sides, *room)


class Cut(NamedTuple):
    verdict: int  # unless it is FREE, nothing has been taken
    taken: int  # the count of units: the one that was asked for, then the fragments'


@kernel
def take_with_fragments(
    network: RemainingNetwork, units: RemovalUnits, search: SideSearch, unit: int, reach: int
) -> Cut:
    """Remove a unit and whatever it held on. `reach` is the most tips that a fragment may have."""
    taken = take(network, unit, NONE_TAKEN)
    for _ in range(1 + reach // _REACH_PER_SEARCH):
        side_count = _start_sides(network, search, taken)
        reached = _spread_sides(network, search, side_count, reach)
        verdict, searched_for = FREE, taken
        for i in range(side_count):
            if search.open_sides[search.part[search.reached[i]]] > 1:
                verdict = HOLDS_TOO_MUCH
        for i in range(reached):
            node = search.reached[i]
            while verdict == FREE and network.degree[node] and search.front[find_root(search.side, node)] == _NONE:
                held = unit_at(network, node)
                if units.anchored[held]:
                    verdict = HOLDS_ANCHOR
                elif tip_count(network, held) > reach:
                    verdict = HOLDS_TOO_MUCH
                else:
                    taken = take(network, held, taken)
        for i in range(reached):
            node = search.reached[i]
            search.side[node], search.open_sides[search.part[node]] = _NONE, 0

        if verdict != FREE:
            put_back(network, NONE_TAKEN, taken)
            return Cut(verdict, NONE_TAKEN)
        if not _touch_the_rest(network, searched_for, taken):  # as a multipart unit may, holding more on elsewhere
            return Cut(FREE, taken)
    put_back(network, NONE_TAKEN, taken)
    return Cut(HOLDS_TOO_MUCH, NONE_TAKEN)


@kernel
def _start_sides(network: RemainingNetwork, search: SideSearch, taken: int) -> int:
    """Start a side at each node where the skeleton is broken. Gives their count."""
    count = 0
    for i in range(taken):
        unit = network.taken[i]
        for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
            node = network.tip_node[tip]
            if search.in_skeleton[tip // 2] and network.degree[node] and search.side[node] == _NONE:
                search.side[node] = search.front[node] = search.back[node] = node
                search.came_by[node] = search.next_in_queue[node] = _NONE
                search.followed[node] = 0
                search.open_sides[search.part[node]] += 1
                search.reached[count] = search.turns[count] = node
                count += 1
    return count


@kernel
def _spread_sides(network: RemainingNetwork, search: SideSearch, side_count: int, reach: int) -> int:
    """The sides follow a link each in turn, so a small fragment is soon found. Gives how many nodes they reach."""
    reached = spreading = side_count
    for _ in range(reach):
        had_turns, spreading = spreading, 0
        for turn in range(had_turns):
            side = search.turns[turn]
            node, part = search.front[side], search.part[side]
            if search.side[side] != side or node == _NONE or search.open_sides[part] == 1:
                continue
            search.turns[spreading] = side
            spreading += 1

            tip = network.slot_tip[network.first_slot[node] + search.followed[node]]
            neighbour = network.tip_node[tip ^ 1]
            if search.side[neighbour] == _NONE:  # it joins the queue
                search.side[neighbour], search.came_by[neighbour], search.followed[neighbour] = side, tip, 0
                search.next_in_queue[search.back[side]], search.next_in_queue[neighbour] = neighbour, _NONE
                search.back[side] = search.reached[reached] = neighbour
                reached += 1
            elif search.side[neighbour] != side:
                other = find_root(search.side, neighbour)
                if other != side:  # two sides meet, and go on as one
                    search.side[other] = side
                    search.next_in_queue[search.back[side]], search.back[side] = search.front[other], search.back[other]
                    search.open_sides[part] -= 1
                    _mend_skeleton(search.in_skeleton, search.came_by, network.tip_node, tip)

            search.followed[node] += 1
            if search.followed[node] == network.degree[node]:
                search.front[side] = search.next_in_queue[node]
                if search.front[side] == _NONE:
                    search.open_sides[part] -= 1
        search.links_followed[0] += spreading
        if not spreading:
            break
    return reached


@kernel
def _mend_skeleton(in_skeleton: np.ndarray, came_by: np.ndarray, tip_node: np.ndarray, meeting_tip: int) -> None:
    """Add the way round a cut: the link on which two sides met, and the way back from each of its ends."""
    for end in range(2):
        tip = meeting_tip ^ end
        while tip != _NONE:
            in_skeleton[tip // 2] = True
            tip = came_by[tip_node[tip]]


@kernel
def _touch_the_rest(network: RemainingNetwork, start: int, stop: int) -> bool:
    for i in range(start, stop):
        unit = network.taken[i]
        for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
            if network.degree[network.tip_node[tip]]:
                return True
    return False
