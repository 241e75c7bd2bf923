"""The cost that makes matching prefer a road to the footway or cycleway beside it."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import norm
from ..topology.network import Network
from .candidates import PATH_DISTANCE_FACTOR, Candidates

# The extra distance of a path, as a multiple of its own, and the limit on that, in tolerances.
_EXTRA_DISTANCE, _MAX_EXTRA_DISTANCE = PATH_DISTANCE_FACTOR - 1, 0.5
_MAPPED_CLASS_WEIGHT = 0.3  # of the penalty, for a class of path that the expert's layer includes
_MIN_MAPPED_SHARE = 0.01  # of the matched length


def compute_path_penalties(candidates: Candidates, radius: np.ndarray, is_path: Mask, is_mapped: Mask) -> np.ndarray:
    """Return the distance to add to each of `candidates`, in tolerances.

    `radius` is the tolerance in the plane, by sample. `is_path` and `is_mapped` (see `find_mapped_paths`) are by
    chain. A line that lies on a path pays no penalty, and nor does one with no road within the tolerance.
    """
    on_path = is_path[candidates.chain]
    has_road = ((candidates.chain >= 0) & ~on_path).any(axis=1, keepdims=True)
    penalty = np.minimum(_EXTRA_DISTANCE * norm(candidates.offset) / radius[:, None], _MAX_EXTRA_DISTANCE)
    return np.asarray(penalty * (on_path & has_road) * np.where(is_mapped[candidates.chain], _MAPPED_CLASS_WEIGHT, 1))


def find_mapped_paths(network: Network, chain: Indices, step: Metres) -> Mask:
    """Return, by chain, whether it is a path of a class that the expert's lines follow despite the full penalty.

    `chain` has the matched chain of each sample, or -1, and `step` the length of line that the sample stands for.
    """
    chain, step = chain[chain >= 0], step[chain >= 0]
    length = np.bincount(network.chain_class[chain], step * network.chain_is_path[chain], len(network.class_names))
    return network.chain_is_path & (length > _MIN_MAPPED_SHARE * step.sum())[network.chain_class]
