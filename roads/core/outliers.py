"""Tells the few lines that are far longer than the rest, so that they do not distort a layer's statistics."""

from __future__ import annotations

import numpy as np

from .aliases import Metres

OUTLIER_RATIO = 30
_QUANTILE = 0.9


def compute_outlier_limit(length: Metres) -> float:
    """Return the length in metres above which an item of `length` is an outlier."""
    return OUTLIER_RATIO * float(np.quantile(length, _QUANTILE, method="lower"))
