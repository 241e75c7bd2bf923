"""What the expert did with each road, from a label field or from the expert's own layer."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import shapely

from ..jobs import Column, Expert, Feedback, Labels, Refusal, Roads
from ..roads.core.aliases import Mask
from ..roads.core.arrays import group_mean
from ..roads.core.projection import layer_name
from ..roads.core.values import flags
from ..roads.matching.coverage import covered_edges
from ..roads.matching.matcher import Match, match
from ..roads.structures.labels import shared_labels
from ..roads.structures.map_roads import CARRIAGEWAY, MapRoads, map_roads
from ..roads.topology.dual import dual_graph
from ..roads.topology.network import Network, build_network

_MOSTLY = 0.8
_PLAIN_PREFERENCE = 3.0


def edge_labels(
    network: Network, labels: Labels, feedback: Feedback, shown: MapRoads | None = None
) -> tuple[np.ndarray, float | None]:
    """1 (kept), 0 (dropped) or NaN (unknown) for each edge, and the matching tolerance in metres if one was used.

    A divided road has one label, and so has a roundabout. Without `shown`, they are found from geometry alone.
    """
    shown = shown or map_roads(network, dual_graph(network))
    if isinstance(labels, Column):
        return shared_labels(network, shown, edge_flags(network, flags(labels))), None
    return _matched_labels(network, shown, labels, feedback)


def edge_flags(network: Network, row_flags: np.ndarray) -> np.ndarray:
    """A road that is stored twice is kept if either copy is."""
    return np.ceil(network.edge_mean(row_flags))


class MatchTotals(NamedTuple):
    """In metres, so that those of regions add up."""

    matched: float = 0.0  # of road; one side of each
    followed: float = 0.0  # of the expert's lines, that found a road
    preferred: float = 0.0  # `matched`, times the preference that it shows
    known: float = 0.0  # of road
    unknown: float = 0.0


def check_expert(expert: Expert) -> None:
    if expert.tolerance is not None and not 0 < expert.tolerance < math.inf:
        raise Refusal("The matching tolerance must be more than 0 m. Give a larger one, or leave it empty.")


def _matched_labels(network: Network, shown: MapRoads, expert: Expert, feedback: Feedback) -> tuple[np.ndarray, float]:
    check_expert(expert)
    lines = build_network(Roads(expert.shapes), network.projection).chains
    found = match(network, shown, lines, expert.tolerance)
    if found is None:
        raise no_overlap(expert)
    if expert.area is None:
        known = covered_edges(network, lines, found.kept, found.tolerance)
    else:
        known = shapely.intersects_xy(network.projection.area(expert.area), network.edges.midpoints)
    totals = match_totals(network, shown, found, known)
    report_match(expert, totals, float(lines.length.sum()), found.tolerance, network.typical_length, feedback)
    return np.where(known, found.kept, np.nan), found.tolerance


def no_overlap(expert: Expert) -> Refusal:
    remedy = "Check that the two layers show the same area and that each has the right CRS"
    larger = ", or give a larger tolerance" if expert.tolerance else ""
    return Refusal(f"{layer_name(expert.shapes)} does not overlap the roads. {remedy}{larger}.")


def match_totals(network: Network, shown: MapRoads, found: Match, known: Mask) -> MatchTotals:
    """`known` is by edge."""
    length = network.edges.length * network.own_edges
    matched = float(length[found.kept & (shown.leader[network.edge_chain] == network.edge_chain)].sum())
    preferred = matched and matched * _preference(network, shown, found.kept)
    return MatchTotals(matched, found.followed, preferred, float(length[known].sum()), float(length[~known].sum()))


def report_match(
    expert: Expert, totals: MatchTotals, length: float, tolerance: float, typical_length: float, feedback: Feedback
) -> None:
    """`length` is that of the expert's lines. All are in metres."""
    if expert.area is not None and not totals.known:
        raise Refusal(
            f"{layer_name(expert.area)}, given as the expert's area, holds none of the roads. "
            "Check its CRS, or leave it out."
        )
    feedback.info(
        f"Matched the expert's {length / 1000:,.1f} km to {totals.matched / 1000:,.1f} km of road, "
        f"with a tolerance of {tolerance:,g} m{'' if expert.tolerance else ', estimated'}."
    )
    if totals.followed < _MOSTLY * length:
        feedback.warn(
            f"Only {totals.followed / length:.0%} of the expert's length follows a road. That is right if "
            "it covers a larger area than the roads. Otherwise check its CRS, or give a larger tolerance."
        )
    is_loose = expert.tolerance is None and tolerance > typical_length
    if is_loose and totals.preferred < _PLAIN_PREFERENCE * totals.matched:
        feedback.warn(
            "The expert's lines lie about as far from the roads as the roads do from each other, so many labels may "
            "be wrong. Check its CRS, and look at sel_label from Build dual graph."
        )
    if totals.unknown:
        feedback.info(f"{totals.unknown / 1000:,.1f} km of road lie outside the expert's area, and count as unknown.")


def _preference(network: Network, shown: MapRoads, kept: np.ndarray) -> float:
    """How many times likelier than any road a road is to be kept, if it is of the same kind as a kept one.

    Lines that lie anywhere among the roads give about 1. Lines that pick out the main roads are where they belong.
    """
    kind = (2 * network.chain_class + (shown.role == CARRIAGEWAY))[network.edge_chain]
    length = network.edges.length * (shown.leader[network.edge_chain] == network.edge_chain)
    rate = group_mean(kind, kept.astype(float), length + 1e-9)[kind]
    return float(np.average(rate, weights=length * kept + 1e-9) / np.average(kept, weights=length + 1e-9))
