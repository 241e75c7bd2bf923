"""Whether a job can take its layer as one network."""

from __future__ import annotations

from ..jobs import Feedback, Roads
from ..models.encoding import Encoding
from .parts import sizing
from .preparation import PreparedRoads


def whole_or_part_size(roads: Roads, feedback: Feedback, encoding: Encoding | None = None) -> PreparedRoads | int:
    """The layer as one network; or, if it is too large or too wide for that, the most rows that a region may own."""
    if size := sizing.part_size(len(roads.shapes), roads.part_size, roads.scheduler):
        return size
    prepared = PreparedRoads.of(roads, feedback, encoding)
    return roads.part_size or sizing.USUAL_PART if sizing.is_too_wide(prepared.network) else prepared
