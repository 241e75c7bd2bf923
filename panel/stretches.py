"""A selection's stretches, in the order of review. They stay as they are while the user corrects."""

from __future__ import annotations

import numpy as np

from ..jobs import Result


class Stretches:
    def __init__(self, result: Result) -> None:
        order = np.asarray(result.tables["STRETCHES"].columns["sel_order"], float)
        self._place = np.nan_to_num(order).astype(np.int64)  # by row: from 1, and 0 for a row in no stretch
        self.count = int(self._place.max(initial=0))

    def at(self, place: int) -> list[int]:
        return list(np.flatnonzero(self._place == place).tolist())

    def around(self, row: int) -> list[int]:
        return self.at(self._place[row]) if self._place[row] else [row]
