"""Finds where an expert's line doubles back."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Mask, Metres, Offsets, Points
from ..core.arrays import norm, owners

_WINDOW_IN_TOLERANCES = 2  # the two legs lie at most this far apart if both follow one road
_MIN_WINDOW_STEPS = 2


def find_reversals(xy: Points, offsets: Offsets, step: Metres, tolerance: float) -> Mask:
    """Return, for each sample, whether it is the apex of a turn of more than about 125 degrees.

    Line i has the samples `xy[offsets[i]:offsets[i + 1]]`, and `step` is the distance from each sample to the next.
    The turn is measured over a window that grows with `tolerance` (metres), so that its rounding does not matter.
    """
    line, sample = owners(offsets), np.arange(len(xy))
    window = np.maximum(np.ceil(_WINDOW_IN_TOLERANCES * tolerance / step[offsets[:-1]]), _MIN_WINDOW_STEPS)
    window = window.astype(np.int64)[line]
    before = xy[np.maximum(sample - window, offsets[line])]
    after = xy[np.minimum(sample + window, offsets[line + 1] - 1)]
    depth = norm(xy - (before + after) / 2)
    is_apex = (depth >= np.roll(depth, 1)) & (depth >= np.roll(depth, -1))
    return is_apex & (depth > norm(after - before))
