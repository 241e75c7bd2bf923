"""How far an expert's lines may lie from the roads that they stand for."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..core.aliases import Mask
from ..core.arrays import norm
from ..core.graph import Graph
from ..topology.network import Network
from .candidates import CandidateIndex

_PROBES = 10_000
_TIMES_THE_OFFSET = 4  # the offset that nine tenths of the expert's length stay within
_LEAST_IN_ROADS = 0.05
_ALONGSIDE = 0.7  # the road's progress for each metre of the expert's line; 1 when they are parallel


def estimate_tolerance(network: Network, index: CandidateIndex, expert: Graph, wanted: Mask) -> float | None:
    """In metres, from the `wanted` lines where they run alongside a road. None if they never do."""
    summary = partial(_tolerance_for, least=_LEAST_IN_ROADS * network.typical_length)
    return network.whole.settled("matching tolerance", summary, _offsets_alongside(network, index, expert, wanted))


def _tolerance_for(offset: np.ndarray, least: float) -> float | None:
    if not len(offset):
        return None
    # Start from the median and trim, since the expert may have roads that the network lacks.
    tolerance = max(least, 3 * _TIMES_THE_OFFSET * np.median(offset))
    for _ in range(3):
        tolerance = max(least, _TIMES_THE_OFFSET * np.quantile(offset[offset <= tolerance], 0.9))
    return float(f"{tolerance:.2g}")


def _offsets_alongside(network: Network, index: CandidateIndex, expert: Graph, wanted: np.ndarray) -> np.ndarray:
    grain = network.typical_length
    spacing = max(expert.length[wanted].sum() / _PROBES, grain / 20)
    line, metres = expert.stations(np.ceil(wanted * expert.length / spacing).astype(np.int64))
    here, ahead = expert.points_at(line, metres), expert.points_at(line, metres + grain / 100)
    scale = network.projection.scale(here)
    road, road_ahead = (index.nearest(points, grain * scale, 1) for points in (here, ahead))
    course = ahead - here
    road_course = course + road_ahead.offset[:, 0] - road.offset[:, 0]
    alongside = (road_course * course).sum(axis=1) > _ALONGSIDE * norm(course) ** 2
    found = (road.chain[:, 0] >= 0) & (road.chain[:, 0] == road_ahead.chain[:, 0])
    return (norm(road.offset[:, 0]) / scale)[found & alongside]
