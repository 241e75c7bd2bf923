"""How much length lies above each value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .aliases import Metres


class Tally(NamedTuple):
    value: np.ndarray  # rising, each once
    length_above: Metres  # for each value, with half of the length that has it
    total: float

    @classmethod
    def of(cls, value: np.ndarray, length: Metres) -> Tally:
        counts = (length > 0) & np.isfinite(value)
        if not counts.any():
            return cls(np.zeros(1), np.zeros(1), 0.0)
        values, step = np.unique(value[counts], return_inverse=True)
        own = np.bincount(step, length[counts])
        return cls(values, own.sum() - np.cumsum(own) + own / 2, float(own.sum()))

    def above(self, value: np.ndarray | float) -> Metres:
        return np.asarray(np.interp(value, self.value, self.length_above))

    def share_above(self, value: np.ndarray | float) -> np.ndarray:
        return self.above(value) / max(self.total, 1e-9)

    def value_at(self, share: np.ndarray | float) -> np.ndarray:
        """The value above which this share of the length lies."""
        return np.asarray(np.interp(-share * self.total, -self.length_above, self.value))
