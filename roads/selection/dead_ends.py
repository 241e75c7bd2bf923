"""As the network thins and the scale shrinks, a dead end goes once it is too short to read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.jit import kernel
from ..core.paths import heap_pop, heap_push
from .links import ALWAYS, NEVER, Links
from .remaining import NONE_TAKEN, RemainingNetwork, RemovalUnits, put_back, take, unit_at
from .scale_law import ScaleLaw
from .steps import take_run

_READABLE = 0.0025  # metres on the map, of which the ink of its junction hides some
_MOST_OF_THE_REST = 0.1  # of what is left: a longer run is the map, not a dead end on it
_LOOK_AGAIN = 1.1  # a dead end that could be read is measured again at this many times the scale


class _Units(NamedTuple):
    """By unit."""

    step: Indices  # at which thinning removes it; -1 for never
    drawn_length: Metres
    is_ramp: Mask
    is_favoured: Mask  # by the expert


def with_short_dead_ends_sooner(
    links: Links,
    turn: np.ndarray,
    drawn_length: Metres,
    is_ramp: Mask,
    law: ScaleLaw,
    spared_above: float,
    longest_step: float,
) -> np.ndarray:
    """All by unit. Only loose ends move, so every cut stays connected.

    While more than `spared_above` metres are left, a road that an expert would keep stays however short it is.
    """
    network = RemainingNetwork.of(links.ends, links.unit, len(turn), links.is_exit)
    is_fixed = (turn == ALWAYS) | (turn == NEVER)
    removable = RemovalUnits(links.score, np.bincount(links.unit, links.length), is_fixed, links.is_ring)
    order = np.argsort(-turn, kind="stable")[: np.count_nonzero(turn > ALWAYS)]
    steps = np.where(is_fixed, -1, -turn).astype(np.int64)
    units = _Units(steps, drawn_length, is_ramp, links.score >= 0.5)
    table = -np.log(law.length), np.log(law.scale)
    step = _thin_again(network, removable, units, order, *table, spared_above, longest_step)
    return np.where(is_fixed, turn, -step)


@kernel
def _thin_again(
    network: RemainingNetwork,
    removable: RemovalUnits,
    units: _Units,
    order: Indices,
    log_lack: np.ndarray,
    log_scale: np.ndarray,
    spared_above: float,
    longest_step: float,
) -> Indices:
    """Repeat the steps, with a look at the loose ends that are due before each. Gives each unit's new step."""
    new_step, steps, left = np.zeros(len(units.step), np.int64), 0, units.drawn_length.sum()
    is_queued = np.zeros(len(network.degree), np.bool_)  # by node
    due, nodes, size = np.empty(len(is_queued) + 1), np.empty(len(is_queued) + 1, np.int64), NONE_TAKEN
    for node in np.flatnonzero((network.degree == 1) & ~network.is_exit):
        unit = unit_at(network, node)
        size = heap_push(due, nodes, size, 0.0 if units.is_ramp[unit] else removable.length[unit] / _READABLE, node)
        is_queued[node] = True

    position = 0
    while position < len(order):
        scale, taken = np.exp(np.interp(-np.log(max(left, 1e-9)), log_lack, log_scale)), NONE_TAKEN
        if size and due[0] <= scale and units.step[order[position]] >= 0:
            node, just_loosened = nodes[0], due[0] == 0
            size = heap_pop(due, nodes, size)
            is_queued[node] = False
            if network.degree[node] != 1:
                continue
            tip = unit_at(network, node)
            if left < spared_above or not units.is_favoured[tip]:
                longest = (
                    np.inf if units.is_ramp[tip] else min(_READABLE * scale, longest_step, _MOST_OF_THE_REST * left)
                )
                taken = take_run(network, removable, node, NONE_TAKEN, NONE_TAKEN, longest).stop
                if units.is_ramp[tip]:  # only the ramps: the road before them may be a good dead end
                    ramps = NONE_TAKEN
                    while ramps < taken and units.is_ramp[network.taken[ramps]]:
                        ramps += 1
                    put_back(network, ramps, taken)
                    taken = ramps
            if not taken:
                size, is_queued[node] = heap_push(due, nodes, size, _LOOK_AGAIN * scale, node), True
            elif not just_loosened:  # else it goes with the step that left it dangling
                steps += 1
        else:
            step = units.step[order[position]]
            steps += 1
            while position < len(order) and units.step[order[position]] == step:
                if network.remains[order[position]]:
                    taken = take(network, order[position], taken)
                position += 1

        for i in range(taken):
            unit = network.taken[i]
            new_step[unit] = steps
            left -= units.drawn_length[unit]
            for node in network.tip_node[network.first_tip[unit] : network.first_tip[unit + 1]]:
                if network.degree[node] == 1 and not (network.is_exit[node] or is_queued[node]):
                    size, is_queued[node] = heap_push(due, nodes, size, 0.0, node), True
    return new_step
