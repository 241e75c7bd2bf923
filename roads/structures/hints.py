"""What a layer's fields say of the form of each chain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.aliases import Indices, Mask
from ..topology.network import Network
from ..topology.recognition import MOTORWAY, NO_TIER, Recognition


@dataclass
class Hints:
    """Each array is by chain. A mask is false throughout where no field tells."""

    tier: Indices
    is_ramp: Mask
    is_roundabout: Mask
    is_one_way: Mask
    is_two_way: Mask

    @classmethod
    def of(cls, network: Network, recognition: Recognition | None = None) -> Hints:
        forms = recognition.forms if recognition else {}

        def by_chain(row_values: np.ndarray) -> np.ndarray:
            return network.chain_mean(network.edge_mean(row_values.astype(float)))

        def mostly(form: str) -> Mask:
            if form not in forms:
                return np.zeros(len(network.chains), bool)
            return (by_chain(forms[form]) > 0.5) & ~network.chain_is_path

        tier = np.full(len(network.chains), NO_TIER)
        if recognition and recognition.tier is not None:
            tier = by_chain(recognition.tier).round().astype(np.int64)
        is_roundabout, is_one_way = mostly("roundabout"), mostly("one-way")
        # Motorways and roundabouts are often one-way without saying so.
        is_two_way = is_one_way.any() & ~is_one_way & ~is_roundabout & (tier != MOTORWAY)
        return cls(tier, mostly("ramp"), is_roundabout, is_one_way, is_two_way)
