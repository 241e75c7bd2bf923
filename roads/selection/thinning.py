"""The connected ordering: take the network apart, weakest step first, so that what remains is always in one piece.

A step removes a unit with whatever it cuts off and leaves dangling (steps.py). So a weak link stays while it holds a
good fragment, and goes with a poor one.

The time grows in step with the network, whatever its shape, because the searches for what a step cuts off share an
allowance of work. A long thin network uses it up, and searches then keep near their start. A unit that holds more
than they can reach is set aside. Each time that a share of the network has gone, one survey of the whole
(skeleton.py) finds which of those units can go by now, and they take their turn again.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.jit import kernel
from ..core.paths import heap_pop, heap_push
from .fragments import FREE, HOLDS_ANCHOR, HOLDS_TOO_MUCH, SideSearch
from .remaining import NONE_TAKEN, RemainingNetwork, RemovalUnits, length_taken, put_back, tip_count, unit_at
from .skeleton import Survey, survey_skeleton
from .steps import LONGEST_RUN, RunList, StepLimits, shorter_step, take_run, try_step

STAYS, TOO_SHORT = np.iinfo(np.int64).max, -1  # in place of a step's number
_ALLOWANCE = 48  # links that far searches may follow, for each link of the network; real ones need 17 to 30
_FAR_REACH, _NEAR_REACH = 16_384, 192  # the most tips in a fragment, before and after the allowance is used up
_UNLIMITED = np.iinfo(np.int64).max
_SHARE_BETWEEN_SURVEYS = 0.2  # of the units that remain
_MOST_STUB_GROWTH = 5.0
_UNDER_AN_EXPERT = 0.3  # of the cost of a dead end: the scores know where their expert leaves one
_SAME_WORTH = 1e-12


class Limits(NamedTuple):
    """All in metres."""

    dead_end_cost: float  # so much road of score 1 is given up to avoid a new dead end
    shortest_stub: float  # no dead end is made on a shorter run than this
    shortest_dead_end: float  # and no dead end at all is shorter than this
    longest_step: float
    handover: float  # the length of network left at which the late scores take over
    sparse_below: float  # with less left than this, roads are longer, and the limits on stubs grow with them


class _Turns(NamedTuple):
    """Whose turn it is, and who has gone."""

    step: np.ndarray  # by unit: the number of the step that removed it
    worth: np.ndarray  # by unit: its score, raised to the worth of its step when that was last tried
    verdict: np.ndarray  # by unit: FREE while it waits its turn, or else why it is set aside
    heap_worth: np.ndarray  # the waiting units, as a heap with the least worth first
    heap_unit: np.ndarray


class _Round(NamedTuple):
    """The steps between two surveys."""

    reach: int  # the most tips that a fragment may have
    allowance: int  # it ends when all searches so far have followed more links than this
    quota: int  # or when more units than this have gone, and others are set aside
    any_set_aside: bool  # at its start


class _Progress(NamedTuple):
    steps: int
    length_left: float  # metres
    waiting: int  # the size of the heap


def thin(
    ends: np.ndarray,
    link_unit: np.ndarray,
    part: np.ndarray,
    is_exit: np.ndarray,
    units: RemovalUnits,
    late_score: np.ndarray,
    limits: Limits,
) -> np.ndarray:
    """By unit, the number of the step at which it goes, or STAYS or TOO_SHORT.

    `ends` (two nodes) and `link_unit` are by link. `part` (the connected part) and `is_exit` (a road may end there) are
    by node. `late_score` is by unit, and takes over from the units' scores at the handover.
    """
    count = len(units.score)
    network = RemainingNetwork.of(ends, link_unit, count, is_exit)
    search = SideSearch.of(len(ends), part)
    survey = Survey.of(search.in_skeleton, count, len(part))
    runs = RunList(np.empty(count + 1, np.int64), np.empty(count + 1, np.int64))
    turns = _Turns(
        np.full(count, STAYS), units.score.copy(), np.full(count, FREE), np.empty(count), np.empty(count, np.int64)
    )
    remaining = np.argsort(units.score, kind="stable")
    _clear_short_dead_ends(network, units, remaining, limits.shortest_dead_end, turns.step)
    progress = _Progress(steps=0, length_left=float(units.length[network.remains].sum()), waiting=count)
    reach, allowance = _FAR_REACH, _ALLOWANCE * len(ends)

    while len(remaining := remaining[network.remains[remaining]]):
        if progress.length_left < limits.handover:
            units, limits = units._replace(score=late_score), limits._replace(handover=-np.inf)
            turns.worth[:], turns.verdict[:] = late_score, FREE
        if search.links_followed[0] > allowance:
            reach, allowance = _NEAR_REACH, _UNLIMITED
        is_stuck = not progress.waiting
        if is_stuck:  # anchors hold what is left, or multipart units do, which takes a longer search to undo
            reach *= 2

        priority = np.where(units.anchored[remaining], np.inf, turns.worth[remaining])
        remaining = remaining[np.argsort(priority, kind="stable")]
        survey_skeleton(network, units, survey, remaining, reach)
        movable = remaining[~units.anchored[remaining]]
        if allowance == _UNLIMITED:  # near searches would mostly fail on these, so the survey's word is taken
            turns.verdict[movable[survey.is_needed[movable] & (turns.verdict[movable] == FREE)]] = HOLDS_TOO_MUCH
        verdict = turns.verdict[movable]
        is_due = (verdict == FREE) | ~survey.is_needed[movable] | (is_stuck & (verdict == HOLDS_ANCHOR))

        due = movable[is_due]
        turns.verdict[due] = FREE
        turns.heap_unit[: len(due)], turns.heap_worth[: len(due)] = due, turns.worth[due]  # a sorted list is a heap
        before = progress._replace(waiting=len(due))
        this_round = _Round(reach, allowance, int(_SHARE_BETWEEN_SURVEYS * len(remaining)), not is_due.all())
        progress = _take_steps(network, units, search, runs, turns, limits, this_round, before)

        if is_stuck and not progress.waiting and progress.steps == before.steps:
            out_of_reach = (turns.verdict[movable] == HOLDS_TOO_MUCH) & ~survey.joins_anchors[movable]
            if not out_of_reach.any():
                break
    return turns.step


@kernel
def _take_steps(
    network: RemainingNetwork,
    units: RemovalUnits,
    search: SideSearch,
    runs: RunList,
    turns: _Turns,
    limits: Limits,
    this_round: _Round,
    progress: _Progress,
) -> _Progress:
    """Take the weakest step again and again, until none is left, the round ends or the handover comes."""
    steps, length_left, waiting = progress
    gone, any_set_aside = 0, this_round.any_set_aside
    while waiting and length_left >= limits.handover:
        if search.links_followed[0] > this_round.allowance or (any_set_aside and gone > this_round.quota):
            break
        queued_worth, unit = turns.heap_worth[0], turns.heap_unit[0]
        waiting = heap_pop(turns.heap_worth, turns.heap_unit, waiting)
        if not network.remains[unit]:
            continue
        if turns.worth[unit] > queued_worth:  # it was raised while it waited
            waiting = _queue(turns, waiting, unit)
            continue

        step_limits = _limits_at(limits, length_left, this_round)
        step = try_step(network, units, search, runs, step_limits, unit)
        if step.verdict != FREE:
            turns.verdict[unit], any_set_aside = step.verdict, True
            continue

        is_weakest = not waiting or step.worth <= max(queued_worth + _SAME_WORTH, turns.heap_worth[0])
        if is_weakest:
            has_fragments = step.first_dangling > 1
            if has_fragments and length_taken(network, units, step.taken) > limits.longest_step:
                step = shorter_step(network, units, search, runs, step_limits, step)
            for i in range(step.taken):
                turns.step[network.taken[i]] = steps
            steps, gone = steps + 1, gone + step.taken
            length_left -= length_taken(network, units, step.taken)
            waiting = _recall_near_loose_ends(network, units, turns, waiting, step.taken)
        else:
            put_back(network, NONE_TAKEN, step.taken)
            turns.worth[unit] = step.worth
            for i in range(step.first_dangling, step.taken):  # the rest of its run would make the same step
                turns.worth[network.taken[i]] = max(turns.worth[network.taken[i]], step.worth)
        if network.remains[unit]:
            waiting = _queue(turns, waiting, unit)
    return _Progress(steps, length_left, waiting)


@kernel
def _limits_at(limits: Limits, length_left: float, this_round: _Round) -> StepLimits:
    growth = max(limits.sparse_below / max(length_left, 1.0), 1.0)
    shortest_stub = limits.shortest_stub * min(growth, _MOST_STUB_GROWTH)
    dead_end_cost = limits.dead_end_cost * growth**2 * (_UNDER_AN_EXPERT if limits.handover > 0 else 1.0)
    return StepLimits(dead_end_cost, shortest_stub, limits.longest_step, this_round.reach, this_round.allowance)


@kernel
def _queue(turns: _Turns, waiting: int, unit: int) -> int:
    turns.verdict[unit] = FREE
    return int(heap_push(turns.heap_worth, turns.heap_unit, waiting, turns.worth[unit], unit))


@kernel
def _recall_near_loose_ends(
    network: RemainingNetwork, units: RemovalUnits, turns: _Turns, waiting: int, taken: int
) -> int:
    """Units that were set aside hold little once a step leaves a loose end near them. Queue the one at each such end,
    and the weakest on its run, without waiting for a survey. Gives the heap's new size.
    """
    for i in range(taken):
        for tip in range(network.first_tip[network.taken[i]], network.first_tip[network.taken[i] + 1]):
            node = network.tip_node[tip]
            if not 1 <= network.degree[node] <= 2:
                continue
            end = unit_at(network, node)
            if network.degree[node] == 2 and not units.is_ring[end]:
                continue
            if turns.verdict[end] != FREE and tip_count(network, end) <= _NEAR_REACH:
                waiting = _queue(turns, waiting, end)
            run, weakest = take_run(network, units, node, taken, LONGEST_RUN, 0.0), -1
            put_back(network, taken, run.stop)
            for k in range(taken, run.stop):
                unit = network.taken[k]
                if turns.verdict[unit] != FREE and (weakest < 0 or turns.worth[unit] < turns.worth[weakest]):
                    weakest = unit
            if weakest >= 0:
                waiting = _queue(turns, waiting, weakest)
    return waiting


@kernel
def _clear_short_dead_ends(
    network: RemainingNetwork, units: RemovalUnits, weakest_first: np.ndarray, shortest: float, step: np.ndarray
) -> None:
    """Remove the runs of under `shortest` metres that end in nothing, and mark them in `step`."""
    for unit in weakest_first:
        for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
            if shortest > 0 and network.remains[unit] and network.degree[network.tip_node[tip]] == 1:
                run = take_run(network, units, network.tip_node[tip], NONE_TAKEN, NONE_TAKEN, shortest)
                for i in range(run.stop):
                    step[network.taken[i]] = TOO_SHORT
