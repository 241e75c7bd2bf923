"""Decide whether the default snapping distance may join a dead end to a road that is more than a few metres away."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Mask
from ..core.arrays import least_in_group
from ..core.whole_layer import WholeLayer
from .snapping import ROUNDING, Drawing, Joins, nearest_joins

_HALF_ROAD_WIDTH = 5.0  # metres: an end this near to a centre line is on that road
_MIN_GAP_COUNT = 8


def find_dead_end_joins(drawing: Drawing, joins: Joins, snap: float, whole: WholeLayer) -> Mask:
    """Return which `joins`, found within the estimated distance `snap` in metres, would connect a true dead end.

    None would if `whole` is digitized with such gaps. Otherwise, only narrow gaps and breaks in a line are errors.
    """
    if snap <= _HALF_ROAD_WIDTH or _has_digitizing_gaps(drawing, snap, whole):
        return np.zeros(len(joins.end), bool)
    is_at_vertex = (joins.fraction == 0) | (joins.fraction == 1)
    is_break = is_at_vertex & drawing.is_loose[drawing.site[joins.segment + (joins.fraction == 1)]]
    return (joins.gap > _HALF_ROAD_WIDTH) & (~is_break | drawing.is_motorway_approach(joins.end, joins.segment))


def _has_digitizing_gaps(drawing: Drawing, snap: float, whole: WholeLayer) -> bool:
    """True dead ends are less than half as frequent within `snap` of a road as in the next band of that width."""
    joins = nearest_joins(drawing, 2 * snap)
    joins = joins.only(least_in_group(joins.end, joins.gap))
    gap = joins.gap[(joins.gap > ROUNDING) & ~drawing.is_motorway_approach(joins.end, joins.segment)]

    def are_crowded(gaps: np.ndarray) -> bool:
        inner_count = np.count_nonzero(gaps <= snap)
        return bool(inner_count * whole.magnification >= _MIN_GAP_COUNT and inner_count > len(gaps) / 3)

    return whole.settled("has digitizing gaps", are_crowded, gap)
