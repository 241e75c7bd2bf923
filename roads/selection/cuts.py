"""Cuts of an ordering: how much to keep, and why each road fared as it did."""

from __future__ import annotations

import numpy as np

from ...jobs import SelectRoads
from ..structures.map_roads import NOT_A_ROAD, MapRoads
from ..topology.network import Network
from .constraints import Constraints, kept_edges

REASONS = ["model", "link", "fragment", "locked", "place", "unusable", "not a road"]
_SHORTEST_DEAD_END = 0.002  # metres on the map
_MAP_METRES_OF_ROAD = 0.004  # a typical road between junctions, as drawn at its own scale
_ZOOM_0_SCALE = 559_082_264  # of 256-pixel web tiles at the equator
_HIGHEST_ZOOM = 22
_MOST_FOR_LIKELY_ROADS = 1.03  # of the expected length


def percent_asked(job: SelectRoads) -> float | None:
    """As given, or else by Töpfer's law from the two scales."""
    if job.keep_percent is None and job.source_scale and job.target_scale:
        return float(100 * (job.source_scale / job.target_scale) ** job.exponent)
    return job.keep_percent


def shortest_dead_end(target_scale: float) -> float:
    """Ground metres below which a dead end cannot be read."""
    return _SHORTEST_DEAD_END * target_scale


def likely_scale(typical_length: float) -> float:
    """A guess at the scale denominator that a layer was drawn for."""
    return float(f"{typical_length / _MAP_METRES_OF_ROAD:.1g}")


def expected_percent(length: np.ndarray, score: np.ndarray) -> float:
    """The share of length that the model's expert would keep; a little more if that takes in likely roads."""
    expected, likely = (100 * np.average(kept, weights=length) for kept in (score, score > 0.5))
    return float(np.clip(likely, expected, _MOST_FOR_LIKELY_ROADS * expected))


def percent_of_length(network: Network, rows: np.ndarray) -> float:
    """Twins count once."""
    return float(100 * np.average(kept_edges(network, rows), weights=network.edges.length))


def min_zoom(up: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The first web map zoom at which each scale denominator is reached. `up` is the normal amid the roads."""
    cos_latitude = np.hypot(up[0], up[1])
    return np.clip(np.ceil(np.log2(_ZOOM_0_SCALE * cos_latitude / np.maximum(scale, 1))), 0, _HIGHEST_ZOOM)


def roles(network: Network, roads: MapRoads) -> np.ndarray:
    """By row, the role of most of its length; -1 where it has no usable line."""
    cell = network.use_row * NOT_A_ROAD + roads.role[network.edge_chain[network.use_edge]]
    length = np.bincount(cell, network.edges.length[network.use_edge], network.row_count * NOT_A_ROAD)
    most = length.reshape(-1, NOT_A_ROAD).round(3).argmax(axis=1)
    return np.select([~network.row_is_road, network.row_length == 0], [NOT_A_ROAD, -1], most)


def reasons(
    network: Network, score: np.ndarray, keep: np.ndarray, constraints: Constraints, serves_towns: np.ndarray
) -> np.ndarray:
    """By row, a position in REASONS. A link or a fragment is a road that its score would have decided the other way.

    The rows that serve towns do not compete: the others share the room that those leave.
    """
    free = np.flatnonzero((network.row_length > 0) & ~constraints.locked & ~constraints.banned & ~serves_towns)
    best_first = free[np.argsort(-score[free], kind="stable")]
    length = network.row_length[best_first]
    last = np.searchsorted(np.cumsum(length) - length / 2, length[keep[best_first]].sum())
    bar = np.append(score[best_first], -np.inf)
    lowest_in, highest_out = bar[last - 1] if last else np.inf, bar[last]
    cases = {
        "not a road": ~network.row_is_road & ~keep,
        "unusable": network.row_is_road & (network.row_length == 0),
        "place": constraints.for_place | (serves_towns & ~constraints.locked & (score < lowest_in)),
        "locked": constraints.locked | constraints.banned,
        "link": keep & (score < lowest_in),
        "fragment": ~keep & (score > highest_out),
    }
    return np.select(list(cases.values()), [REASONS.index(name) for name in cases], REASONS.index("model"))
