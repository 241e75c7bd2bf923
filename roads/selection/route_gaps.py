"""Weak stretches between good ones on a stroke."""

from __future__ import annotations

import numpy as np

from ..topology.dual import DualGraph
from ..topology.network import Network

_GAP_REACH = 5  # typical chains, over which a good road's pull on the rest of its stroke falls to a third
_GAP_SHARE = 0.4  # of that pull: enough to be the chosen link, not to be kept for its own sake
_BETWEEN_STROKES = 50  # reaches, so that no pull passes from one stroke to the next


def with_gaps_favoured(network: Network, dual: DualGraph, score: np.ndarray) -> np.ndarray:
    """By chain. A weak stretch between good ones is raised, so that it outlasts the weak ways round it."""
    # All strokes laid end to end. A pull is a log score, less the reaches that it has come.
    order = dual.by_angle.entry // 2
    reaches = network.chains.length[order] / (_GAP_REACH * network.typical_length)
    at_end = np.cumsum(reaches) + _BETWEEN_STROKES * dual.by_angle.of_chain[order]
    at_start, own = at_end - reaches, np.log(score[order] + 1e-9)
    from_behind = np.maximum.accumulate(own + at_end) - at_end
    from_ahead = np.maximum.accumulate((own - at_start)[::-1])[::-1] + at_start
    favoured = score.astype(float)
    favoured[order] = np.maximum(score[order], _GAP_SHARE * np.exp(np.minimum(from_behind, from_ahead)).round(6))
    return favoured
