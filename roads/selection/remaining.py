"""What is left of a network while it is thinned, with removals that can be tried and undone.

A unit is what is kept or dropped whole, usually one feature. A link is one of its edges, and link i has the tips
2i and 2i + 1, one at each end.
"""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np

from ..core.arrays import grouped
from ..core.jit import kernel

NONE_TAKEN = cast(int, np.int64(0))  # a literal 0 would have each kernel compiled twice


class RemovalUnits(NamedTuple):
    """Every array is by unit."""

    score: np.ndarray  # from 0 to 1
    length: np.ndarray  # metres
    anchored: np.ndarray  # never removed
    is_ring: np.ndarray  # a roundabout, which leads nowhere once it has a single arm


class RemainingNetwork(NamedTuple):
    """Each node has a row of slots for its tips. Those that remain come first, so removed roads cost a walk nothing."""

    first_tip: np.ndarray  # by unit, and one more: unit u has the tips from `first_tip[u]` up to `first_tip[u + 1]`
    remains: np.ndarray  # by unit
    tip_unit: np.ndarray  # by tip
    tip_node: np.ndarray  # by tip
    tip_slot: np.ndarray  # by tip
    slot_tip: np.ndarray  # by slot
    first_slot: np.ndarray  # by node
    degree: np.ndarray  # by node: how many tips remain there
    is_exit: np.ndarray  # by node: a road may end there without being a dead end
    taken: np.ndarray  # the units of the step on trial, in the order of their removal

    @classmethod
    def of(cls, ends: np.ndarray, link_unit: np.ndarray, unit_count: int, is_exit: np.ndarray) -> RemainingNetwork:
        first_link, by_unit = grouped(link_unit, unit_count)
        tip_node = ends[by_unit].ravel()
        first_slot, slot_tip = grouped(tip_node, len(is_exit))
        tip_slot = np.empty_like(slot_tip)
        tip_slot[slot_tip] = np.arange(len(slot_tip))
        return cls(
            first_tip=2 * first_link,
            remains=np.ones(unit_count, bool),
            tip_unit=np.repeat(link_unit[by_unit], 2),
            tip_node=tip_node,
            tip_slot=tip_slot,
            slot_tip=slot_tip,
            first_slot=first_slot,
            degree=np.diff(first_slot),
            is_exit=is_exit,
            taken=np.empty(unit_count, np.int64),
        )


@kernel
def take(network: RemainingNetwork, unit: int, taken: int) -> int:
    """Remove a unit, after the `taken` ones already on trial. Gives the new count."""
    network.taken[taken], network.remains[unit] = unit, False
    for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
        node = network.tip_node[tip]
        network.degree[node] -= 1
        _move_to_slot(network.slot_tip, network.tip_slot, tip, network.first_slot[node] + network.degree[node])
    return taken + 1


@kernel
def put_back(network: RemainingNetwork, start: int, stop: int) -> None:
    """Restore the units `taken[start:stop]`."""
    for i in range(start, stop):
        unit = network.taken[i]
        network.remains[unit] = True
        for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
            node = network.tip_node[tip]
            _move_to_slot(network.slot_tip, network.tip_slot, tip, network.first_slot[node] + network.degree[node])
            network.degree[node] += 1


@kernel
def _move_to_slot(slot_tip: np.ndarray, tip_slot: np.ndarray, tip: int, slot: int) -> None:
    displaced, vacated = slot_tip[slot], tip_slot[tip]
    slot_tip[vacated], tip_slot[displaced] = displaced, vacated
    slot_tip[slot], tip_slot[tip] = tip, slot


@kernel
def unit_at(network: RemainingNetwork, node: int) -> int:
    """One of the units that remain at a node."""
    return int(network.tip_unit[network.slot_tip[network.first_slot[node]]])


@kernel
def tip_count(network: RemainingNetwork, unit: int) -> int:
    return int(network.first_tip[unit + 1] - network.first_tip[unit])


@kernel
def length_taken(network: RemainingNetwork, units: RemovalUnits, taken: int) -> float:
    """Metres."""
    length = 0.0
    for i in range(taken):
        length += units.length[network.taken[i]]
    return length
