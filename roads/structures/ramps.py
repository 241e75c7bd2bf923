"""Ramps and slip lanes where no field names them, and the interchanges that ramps make."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from ..core.aliases import Indices, Mask
from ..core.arrays import components, dot, norm
from ..core.graph import Graph
from ..topology.dual import DualGraph, Strokes
from .divided_roads import Divided

_LONGEST_RAMP, _LONGEST_SLIP_LANE = 1200.0, 120.0  # metres
_LONGEST_FOR_SIDE_ROADS = 150.0  # metres: a ramp has no more junctions than one in this
_SHORTEST_THROUGH_ROAD = 2.0  # times the ramp
_MERGING = np.cos(np.radians(32))
_NEAREST_REACH, _FARTHEST_REACH = 50.0, 250.0  # metres between the middles of ramps in one interchange


def ramps_by_shape(chains: Graph, dual: DualGraph, strokes: Strokes, divided: Divided, among: Mask) -> Mask:
    """By chain. A ramp is a short stroke with few junctions that joins a road at each end, and:

    1. peels off a longer divided road; or
    2. is a slip lane: a single short chain that peels off a longer road at both ends, and turns a corner.
    """
    stroke = strokes.of_chain
    length, count = np.bincount(stroke, chains.length), np.bincount(stroke)  # by stroke

    # Each pair of tips, both ways round.
    tip, other = np.concatenate([dual.tips, dual.tips[:, ::-1]]).T
    is_merging = (dot(dual.heading[tip], dual.heading[other]) > _MERGING) & (strokes.mate[other] >= 0)
    is_merging &= length[stroke[other // 2]] > _SHORTEST_THROUGH_ROAD * length[stroke[tip // 2]]
    merges, merges_with_divided = np.zeros((2, 2 * len(chains)), bool)  # by tip
    merges[tip[is_merging]] = True
    merges_with_divided[tip[is_merging & divided.is_carriageway[strokes.mate[other] // 2]]] = True

    ends = np.stack([strokes.entry[strokes.offsets[:-1]], strokes.entry[strokes.offsets[1:] - 1] ^ 1], axis=1)
    is_joined = (chains.degree[chains.ends.ravel()[ends]] > 2).all(axis=1)
    is_free_flowing = (count <= 1 + length / _LONGEST_FOR_SIDE_ROADS) & (length < _LONGEST_RAMP)
    is_ramp = is_joined & is_free_flowing & merges_with_divided[ends].any(axis=1)  # 1
    turns = dot(dual.heading[ends[:, 0]], dual.heading[ends[:, 1]]) > -0.98
    is_ramp |= (count == 1) & (length < _LONGEST_SLIP_LANE) & merges[ends].all(axis=1) & turns  # 2

    # The other half of a road that parts and joins again peels off in the same way.
    is_half = np.bincount(stroke, divided.led) > 0.75 * length
    return (is_ramp & ~is_half)[stroke] & among


def interchanges(chains: Graph, is_ramp: Mask) -> Indices:
    """By chain: a number shared by ramps that touch, or lie near each other for their length; -1 for no ramp."""
    ramp, interchange = np.flatnonzero(is_ramp), chains.parts(is_ramp)
    if not len(ramp):
        return interchange
    part, middle = interchange[ramp], chains.midpoints[ramp]
    reach = np.clip(chains.length[ramp], _NEAREST_REACH, _FARTHEST_REACH)
    one, other = KDTree(middle).query_pairs(_FARTHEST_REACH, output_type="ndarray").T
    is_near = norm(middle[one] - middle[other]) < np.minimum(reach[one], reach[other])
    interchange[ramp] = components(part.max() + 1, part[one[is_near]], part[other[is_near]])[part]
    return interchange
