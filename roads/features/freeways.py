"""Freeways by their structure: divided, joined by ramps, and crossed by bridges."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely

from ..core.aliases import Indices, Mask
from ..core.arrays import dot, group_mean, unit
from ..core.graph import Graph
from ..topology.dual import DualGraph
from ..topology.network import Network

_MERGE_COSINE = np.cos(np.radians(35))  # a ramp leaves the carriageway at a smaller angle
_MIN_STROKE_LENGTH, _FULL_STROKE_LENGTH = 400.0, 1000.0  # metres; a ramp is shorter than a carriageway
_MIN_JUNCTION_SPACING = 150.0  # metres of stroke for each side road that meets it at grade
_AT_GRADE_WEIGHT = 2.0  # of a side road at grade, against a ramp or a bridge
_CROSSING_WEIGHT = 0.15  # of a side road that runs on across a stroke that has no bridge, so may have nodes at them
_MAX_MEDIAN, _SAMPLE_STEP, _MAX_SAMPLES = 80.0, 200.0, 8  # metres; metres; samples on one chain
_UNDIVIDED_SCORE = 0.3  # for a road without level junctions that is stored as one centre line


class _SideRoadCounts(NamedTuple):
    """Each array is by stroke of one class."""

    ramps: np.ndarray
    ending: np.ndarray  # at grade, ending at the stroke
    crossing: np.ndarray  # at grade, running on across it; two for each crossroads


def compute_freeway_scores(network: Network, dual: DualGraph) -> np.ndarray:
    """Return for each chain of `network` how much its stroke in `dual.by_class` resembles a freeway, from 0 to 1."""
    chains, stroke = network.chains, dual.by_class.of_chain
    length = np.bincount(stroke, chains.length)  # metres, by stroke
    ramps, ending, crossing = _count_side_roads(network, dual)
    at_grade = ending + _CROSSING_WEIGHT * crossing
    # The geometric tests are the costly ones, and few strokes reach them.
    is_candidate = (length > _MIN_STROKE_LENGTH) & (length > _MIN_JUNCTION_SPACING * at_grade) & (2 * ramps > at_grade)
    candidates = np.flatnonzero(is_candidate[stroke] & ~network.chain_is_path)
    if not len(candidates):
        return np.zeros(len(chains))

    lines = chains.lines()
    bridges = np.bincount(stroke[candidates], _count_bridges(chains, lines, candidates), len(length))
    at_grade = np.where(bridges > 0, ending + crossing, at_grade)
    is_candidate &= 2 * ramps > at_grade
    divided = _measure_divided_share(network, lines, stroke, candidates)
    divided = np.nan_to_num(group_mean(stroke[candidates], divided, chains.length[candidates], len(length)))
    grade_separation = (ramps + bridges) / (ramps + bridges + _AT_GRADE_WEIGHT * at_grade + 1)
    score = grade_separation * np.interp(divided, [0, 0.7], [_UNDIVIDED_SCORE, 1]) * np.where(bridges > 0, 1, 0.5)
    return np.asarray((score * np.minimum(length / _FULL_STROKE_LENGTH, 1) * is_candidate)[stroke])


def _count_side_roads(network: Network, dual: DualGraph) -> _SideRoadCounts:
    """Count the roads that meet each stroke between its ends, and the ramps that merge with it at its ends."""
    strokes, stroke_count = dual.by_class, len(dual.by_class.offsets) - 1
    through, side = np.concatenate([dual.tips, dual.tips[:, ::-1]]).T  # half-edges at one node
    onward = strokes.mate[through]
    is_side_road = (through > onward) & (side != onward) & ~network.chain_is_path[side // 2]
    through, onward, side = through[is_side_road], onward[is_side_road], side[is_side_road]
    is_end = onward < 0
    onward = np.where(is_end, through, onward)
    alignment = np.maximum(*(dot(dual.heading[half_edge], dual.heading[side]) for half_edge in (through, onward)))
    is_ramp, stroke = alignment > _MERGE_COSINE, strokes.of_chain[through // 2]
    beyond = dual.by_angle.mate[side]
    is_crossing = (beyond >= 0) & (beyond != through) & (beyond != onward)
    is_at_grade = ~is_ramp & ~is_end
    masks = is_ramp, is_at_grade & ~is_crossing, is_at_grade & is_crossing
    return _SideRoadCounts(*(np.bincount(stroke, mask, stroke_count) for mask in masks))


def _count_bridges(chains: Graph, lines: np.ndarray, candidates: Indices) -> np.ndarray:
    """For each of the chains `candidates`, the number of chains that cross it without a junction."""
    index, other = shapely.STRtree(lines).query(lines[candidates], "intersects")
    shares_node: Mask = (chains.ends[candidates[index], :, None] == chains.ends[other, None, :]).any(axis=(1, 2))
    return np.bincount(index[~shares_node], minlength=len(candidates))


def _measure_divided_share(network: Network, lines: np.ndarray, stroke: Indices, candidates: Indices) -> np.ndarray:
    """For each of the chains `candidates`, the share that has another candidate stroke of its class alongside."""
    chains, counts = network.chains, np.zeros(len(network.chains), np.int64)
    counts[candidates] = np.minimum(np.ceil(chains.length[candidates] / _SAMPLE_STEP), _MAX_SAMPLES)
    chain, metres = chains.stations(counts)  # by sample
    vertex, xy = chains.locate(chain, metres).vertex, chains.points_at(chain, metres)
    across = _MAX_MEDIAN * unit(chains.xy[vertex + 1] - chains.xy[vertex])[:, ::-1] * [-1, 1]
    cross_sections = shapely.linestrings(np.stack([xy - across, xy + across], axis=1))
    sample, index = shapely.STRtree(lines[candidates]).query(cross_sections, "intersects")
    one, other = chain[sample], candidates[index]
    is_partner = (stroke[one] != stroke[other]) & (network.chain_class[one] == network.chain_class[other])
    paired_counts = np.bincount(chain[np.unique(sample[is_partner])], minlength=len(chains))
    return np.asarray(paired_counts[candidates] / counts[candidates])
