"""The cheapest state for every sample along a network's lines, where lines that meet agree on their junction."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Offsets
from ..core.jit import kernel

_ROUNDS = 12


def cheapest_states(ends: Indices, offsets: Offsets, cost: np.ndarray) -> Indices:
    """Line i has the samples `offsets[i]:offsets[i + 1]`, the first and last of them at the nodes `ends[i]`.

    `cost[s, a, b]` is the price of state a at sample s and state b at the next. The answer is exact
    on a tree; with circuits it is min-sum belief propagation's.
    """
    return _viterbi(offsets, cost, _node_states(ends, _end_to_end(offsets, cost))[ends])


def _node_states(ends: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """`cost[i, a, b]` is line i's least cost with state a at its start and b at its end."""
    message = np.zeros((len(ends), 2, cost.shape[1]))  # from each line to the node at each of its ends
    belief = np.zeros((ends.max() + 1, cost.shape[1]))
    _propagate(ends, cost, message, belief)
    return belief.argmin(axis=1)


@kernel
def _propagate(ends: np.ndarray, cost: np.ndarray, message: np.ndarray, belief: np.ndarray) -> None:
    states = cost.shape[1]
    fresh = np.empty(states)
    for sweep in range(_ROUNDS):
        for turn in range(2 * len(ends)):
            tip = turn if sweep % 2 else 2 * len(ends) - 1 - turn
            line, side = tip // 2, tip % 2
            node, other, least = ends[line, side], ends[line, 1 - side], np.inf
            for a in range(states):
                best = cost[line, a, a] / 2 if node == other else np.inf
                for b in range(0 if node == other else states):
                    price = cost[line, b, a] if side else cost[line, a, b]
                    best = min(best, price + belief[other, b] - message[line, 1 - side, b])
                fresh[a], least = best, min(least, best)
            for a in range(states):
                belief[node, a] += fresh[a] - least - message[line, side, a]
                message[line, side, a] = fresh[a] - least


@kernel
def _end_to_end(offsets: np.ndarray, cost: np.ndarray) -> np.ndarray:
    states = cost.shape[1]
    total, row = np.empty((len(offsets) - 1, states, states)), np.empty(states)
    for line in range(len(total)):
        for start in range(states):
            for b in range(states):
                total[line, start, b] = cost[offsets[line], start, b]
            for sample in range(offsets[line] + 1, offsets[line + 1] - 1):
                for b in range(states):
                    row[b], total[line, start, b] = total[line, start, b], np.inf
                for a in range(states):
                    for b in range(states):
                        total[line, start, b] = min(total[line, start, b], row[a] + cost[sample, a, b])
    return total


@kernel
def _viterbi(offsets: np.ndarray, cost: np.ndarray, end_states: np.ndarray) -> np.ndarray:
    states = cost.shape[1]
    state, before = np.empty(len(cost), np.int64), np.zeros((len(cost), states), np.int8)
    total = np.full((2, states), np.inf)
    for line in range(len(offsets) - 1):
        first, last = offsets[line], offsets[line + 1] - 1
        for a in range(states):
            total[first % 2, a] = 0 if a == end_states[line, 0] else np.inf
        for sample in range(first, last):
            for b in range(states):
                best = np.inf
                for a in range(states):
                    if total[sample % 2, a] + cost[sample, a, b] < best:
                        best, before[sample + 1, b] = total[sample % 2, a] + cost[sample, a, b], a
                total[1 - sample % 2, b] = best
        state[last] = end_states[line, 1]
        for sample in range(last, first, -1):
            state[sample - 1] = before[sample, state[sample]]
    return state
