"""One step of thinning: a unit, whatever it cuts off, and the runs that it leaves dangling.

A run is the units from a loose end up to the next junction. A step is worth the mean score of all that it takes, by
length, and a little more for each dead end that it makes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.paths import heap_pop, heap_push
from .fragments import FREE, SideSearch, take_with_fragments
from .remaining import NONE_TAKEN, RemainingNetwork, RemovalUnits, length_taken, put_back, take, tip_count, unit_at

LONGEST_RUN = np.int64(64)  # units: a longer run is judged, and taken, a stretch at a time
_MOST_TIPS_IN_RUN = 256  # a unit with more is a network in itself, and goes in its own turn
_DEAREST_OVERHANG = 0.1  # the most that an overhang adds to a step's worth
_MOVED_DEAD_END = 0.25  # of the cost of a new one


class StepLimits(NamedTuple):
    dead_end_cost: float  # metres of road of score 1 that are given up to avoid a new dead end
    shortest_stub: float  # metres: no dead end is made on a shorter run
    longest_step: float  # metres
    reach: int  # the most tips that a fragment may have
    allowance: int  # links that all searches together may follow at this reach


class Step(NamedTuple):
    """A step on trial. Its units are `network.taken[:taken]`: the one tried, then the fragments, then the runs."""

    verdict: int  # FREE, or why the unit cannot go; then nothing is taken
    taken: int
    first_dangling: int  # where the runs start
    worth: float


class DanglingRun(NamedTuple):
    stop: int  # where it stops in `network.taken`
    joint: int  # the node that it hung from


class RunList(NamedTuple):
    """Room for the runs of the step on trial. Both are by run."""

    start: np.ndarray  # where it starts in `network.taken`
    joint: np.ndarray  # the node that it hung from


class InnerPart(NamedTuple):
    """The stretch of a run next to its joint."""

    start: int  # where it starts in `network.taken`
    length: float  # metres
    mass: float  # metres times score


@kernel
def try_step(
    network: RemainingNetwork, units: RemovalUnits, search: SideSearch, runs: RunList, limits: StepLimits, unit: int
) -> Step:
    """Remove a unit and all that goes with it. The caller keeps the step or puts it back."""
    was_dead_end = False
    for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
        was_dead_end |= network.degree[network.tip_node[tip]] == 1

    # 1. Take the unit and its fragments.
    cut = take_with_fragments(network, units, search, unit, limits.reach)
    if cut.verdict != FREE:
        return Step(cut.verdict, NONE_TAKEN, NONE_TAKEN, 0.0)

    # 2. Take the runs that now dangle. Where one stops short of a junction, the road beyond overhangs.
    taken, run_count, overhangs = cut.taken, 0, 0
    for i in range(cut.taken):
        for tip in range(network.first_tip[network.taken[i]], network.first_tip[network.taken[i] + 1]):
            if network.degree[network.tip_node[tip]]:
                run = take_run(network, units, network.tip_node[tip], taken, LONGEST_RUN, limits.shortest_stub)
                runs.start[run_count], runs.joint[run_count] = taken, run.joint
                run_count += run.stop > taken
                overhangs += network.degree[run.joint] == 1 and not network.is_exit[run.joint]
                taken = run.stop

    # 3. Weigh it all.
    length = mass = 0.0
    for i in range(taken):
        length += units.length[network.taken[i]]
        mass += units.length[network.taken[i]] * units.score[network.taken[i]]
    mean_score = mass / length
    cost = max(overhangs - was_dead_end, 0) * min(limits.dead_end_cost, _DEAREST_OVERHANG * length)

    # 4. Give back the inner part of each run, last run first: what is good enough to be a road in its own right, and
    # what makes the step too long. The latter is only put off, so it still counts in the step's worth.
    price = limits.dead_end_cost * (_MOVED_DEAD_END if was_dead_end else 1.0)
    stop, put_off = taken, 0.0
    for i in range(run_count - 1, -1, -1):
        start = runs.start[i]
        if i == run_count - 1 or network.degree[runs.joint[i]]:  # else a later run took what this one hung from
            good = _good_inner_part(network, units, start, stop, mean_score, price, limits.shortest_stub)
            if good.start < stop:
                length, mass, cost = length - good.length, mass - good.mass, cost + price
            excess = length - put_off - limits.longest_step
            kept = _lengthened(network, units, good, start, excess, limits.shortest_stub)
            put_off += kept.length - good.length
            if kept.length >= limits.shortest_stub:
                put_back(network, kept.start, stop)
        stop = start

    # 5. Close the gaps in the list.
    still_taken = cut.taken
    for i in range(cut.taken, taken):
        if not network.remains[network.taken[i]]:
            network.taken[still_taken] = network.taken[i]
            still_taken += 1
    return Step(FREE, still_taken, cut.taken, (mass + cost) / max(length, 1e-9))


@kernel
def _good_inner_part(
    network: RemainingNetwork, units: RemovalUnits, start: int, stop: int, mean: float, price: float, shortest: float
) -> InnerPart:
    """Of the run `taken[start:stop]`, the part that beats the mean score by most, if that pays a dead end's price."""
    best, best_surplus = InnerPart(stop, 0.0, 0.0), price
    length = mass = surplus = 0.0
    for i in range(stop - 1, start - 1, -1):
        unit = network.taken[i]
        length += units.length[unit]
        mass += units.length[unit] * units.score[unit]
        surplus += units.length[unit] * (units.score[unit] - mean)
        if surplus > best_surplus and length >= shortest:
            best, best_surplus = InnerPart(i, length, mass), surplus
    return best


@kernel
def _lengthened(
    network: RemainingNetwork, units: RemovalUnits, part: InnerPart, run_start: int, extra: float, shortest: float
) -> InnerPart:
    """An inner part with `extra` metres more, and then enough to be no stub, as far as its run goes."""
    start, length, mass = part
    while start > run_start and (length - part.length < extra or 0 < length < shortest):
        start -= 1
        length += units.length[network.taken[start]]
        mass += units.length[network.taken[start]] * units.score[network.taken[start]]
    return InnerPart(start, length, mass)


@kernel
def take_run(
    network: RemainingNetwork, units: RemovalUnits, node: int, taken: int, most: int, stub: float
) -> DanglingRun:
    """Take the run that dangles from a node: only its first `most` units, if that leaves at least `stub` metres."""
    first_stretch, length_beyond = DanglingRun(taken + most, node), 0.0
    while 1 <= network.degree[node] <= 2 and not network.is_exit[node]:
        unit = unit_at(network, node)
        is_loose = network.degree[node] == 1 or units.is_ring[unit]
        if not is_loose or units.anchored[unit] or tip_count(network, unit) > _MOST_TIPS_IN_RUN:
            break
        taken = take(network, unit, taken)
        joint = _only_joint(network, unit, node)
        if joint < 0:
            put_back(network, taken - 1, taken)
            return DanglingRun(taken - 1, node)
        node = joint
        if taken <= first_stretch.stop:
            first_stretch = DanglingRun(first_stretch.stop, node)
        else:
            length_beyond += units.length[unit]
            if length_beyond >= stub:
                put_back(network, first_stretch.stop, taken)
                return first_stretch
    return DanglingRun(taken, node)


@kernel
def _only_joint(network: RemainingNetwork, unit: int, loose_end: int) -> int:
    """The one node at which a taken unit met other roads: its loose end if it met none, and -1 if it did not dangle."""
    joint = loose_end
    for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
        node = network.tip_node[tip]
        if network.degree[node]:
            if node == loose_end or (joint != loose_end and joint != node):
                return -1
            joint = node
    return joint


@kernel
def shorter_step(
    network: RemainingNetwork, units: RemovalUnits, search: SideSearch, runs: RunList, limits: StepLimits, step: Step
) -> Step:
    """In place of dropping a long fragment at once, take the weakest of its units that makes a short step.

    Takes nothing if the searches use up their allowance on the way.
    """
    unit, size = network.taken[0], NONE_TAKEN
    scores, candidates = np.empty(step.first_dangling), np.empty(step.first_dangling, np.int64)
    for i in range(1, step.first_dangling):
        size = heap_push(scores, candidates, size, units.score[network.taken[i]], network.taken[i])
    put_back(network, NONE_TAKEN, step.taken)
    while size and search.links_followed[0] <= limits.allowance:
        other = try_step(network, units, search, runs, limits, candidates[0])
        if other.verdict == FREE and length_taken(network, units, other.taken) <= limits.longest_step:
            return other
        put_back(network, NONE_TAKEN, other.taken)
        size = heap_pop(scores, candidates, size)
    if size:  # the allowance ran out first
        return Step(FREE, NONE_TAKEN, NONE_TAKEN, 0.0)
    return try_step(network, units, search, runs, limits, unit)
