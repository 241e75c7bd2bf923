"""Scores for a map: whole ways go together, and a road in a crowd goes sooner than its like in empty country."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import group_mean, offsets_of, owners
from ..core.tally import Tally
from ..structures.map_roads import RAMP, MapRoads
from ..topology.dual import DualGraph
from ..topology.network import Network
from .clearance import Segments, spread
from .constraints import kept_edges
from .local_amount import AreaBudgets
from .ramps import with_ramps
from .route_ends import with_routes_completed
from .scale_law import ScaleLaw, Squares, bin_length_by_scale, build_law_from_bins, occupied_squares

# A way's merit adds three logarithms: of its place among the scores (weight 1), its odds and its clearance.
_FOR_ODDS, _FOR_CLEARANCE = 1.5, 0.3
_FARTHEST = 30  # typical chains: more room than this is no better
_FUSING = 1.5  # line widths: with a lower mean clearance, a way lies under the ink of others
_LEAST_SHARE = 0.01  # of the length: among the best roads, the score's order counts no more than this
_LEAST_REFIT_SHARE = 0.002
_MAX_OUTLIER_SEGMENTS = 64
_BELOW_ALL_MERITS = 1000
_LEAST_CHANCE = 1e-9
_BELOW_ALL = 3  # the scale at which everything shows is so many times that of score 0


def segments_of(network: Network) -> Segments:
    """Each chain in equal segments, none longer than a typical chain. An outlier's share its budgeted length."""
    chains = network.chains
    count = np.ceil(chains.length / network.typical_length - 1e-6).astype(np.int64).clip(1)
    count = np.where(network.is_outlier, np.minimum(count, _MAX_OUTLIER_SEGMENTS), count)
    offsets = offsets_of(count + 1)
    chain = owners(offsets)
    step = (chains.length / count)[chain]
    points = chains.points_at(chain, (np.arange(len(chain)) - offsets[chain]) * step)
    first = np.flatnonzero(chain[1:] == chain[:-1])
    return Segments(points[first], points[first + 1], (step * network.budgeted_share[chain])[first], chain[first])


def squares_of(network: Network, segments: Segments) -> Squares:
    """Those that hold the network's own roads. One that a region shares with its surroundings counts half."""
    segments = Segments(*(values[~network.is_outlier[segments.chain]] for values in segments))
    points = np.concatenate([segments.start, segments.end])
    everywhere = occupied_squares(points, network.typical_length)
    if network.whole.own_rows is None:
        return everywhere
    is_own, corners = np.tile(network.own_chains[segments.chain], 2), [points.min(axis=0), points.max(axis=0)]
    own, others = (
        occupied_squares(np.concatenate([points[some], corners]), network.typical_length).number
        for some in (is_own, ~is_own)
    )
    count = min(len(own), len(everywhere.number))
    return Squares(everywhere.side[:count], (everywhere.number[:count] + own[:count] - others[:count]) / 2)


class Crowded(NamedTuple):
    """Both arrays are by chain."""

    priority: np.ndarray  # from 0 to 1: it rises with the logarithm of `scale`
    scale: np.ndarray  # the denominator of the smallest scale that suits the chain
    law: ScaleLaw  # the length that those scales give the whole layer


def crowded_scores(
    network: Network,
    dual: DualGraph,
    roads: MapRoads,
    segments: Segments,
    score: np.ndarray,
    layer_law: ScaleLaw | None,
    is_by_area: bool,
    line_width: float,
) -> Crowded:
    """Fit `score`, which is by chain, to a map. With `is_by_area`, each area has its own budget.

    Otherwise `layer_law` gives the amount. A region always needs it, for the areas that continue beyond the region.
    """
    length = network.chains.length
    is_counted = roads.is_drawn & ~network.chain_is_path
    is_counted = is_counted if is_counted.any() else np.ones(len(length), bool)
    budgeted = network.budgeted_length * is_counted
    way_length = np.bincount(roads.way, budgeted)
    way_score = group_mean(roads.way, score, network.budgeted_length)
    total = network.whole.magnification * float(network.settled("length of ways", np.sum, budgeted))

    def length_above(name: str, of_way: np.ndarray) -> Metres:
        if network.whole.own_rows is None:
            return _length_above(of_way, way_length)
        return total * network.settled(name, Tally.of, of_way[roads.way], budgeted).share_above(of_way)

    standing = -np.log(length_above("scores of ways", way_score) / total + _LEAST_SHARE)
    standing += _FOR_ODDS * np.log((way_score + _LEAST_CHANCE) / (1 - way_score + _LEAST_CHANCE))

    counted = Segments(*(values[is_counted[segments.chain]] for values in segments))
    found = spread(counted, roads.way[counted.chain], standing, _FOR_CLEARANCE, _FARTHEST * network.typical_length)
    room = np.where(found.clearance < 0.9 * _FARTHEST * network.typical_length, found.clearance, np.inf)
    unfused_scale = room / (_FUSING * line_width)
    is_road, is_shown = way_length > 0, roads.is_drawn | is_counted
    if layer_law:
        lowest = float(layer_law.scale_at(np.array(total)))
        way_scale = layer_law.scale_at(length_above("merits of ways", found.merit) + _LEAST_SHARE * total)
        way_scale, has_scale = np.minimum(way_scale, unfused_scale), is_road
    if is_by_area:
        shown = Segments(*(values[is_shown[segments.chain]] for values in segments))
        way, is_outer = roads.way[shown.chain], _find_outer_chains(network)
        budgets = AreaBudgets.from_segments(shown, way, len(is_road), length, is_outer, line_width)
        path_merit = way_score - _BELOW_ALL_MERITS
        area_scale = budgets.compute_scales(np.where(is_road, found.merit, path_merit), _LEAST_SHARE)
        # Ways that go early because they fuse leave their share of the budget to the others.
        merit = np.where(is_road, np.log1p(np.minimum(area_scale, unfused_scale)), path_merit)
        area_scale = budgets.compute_scales(merit, _LEAST_REFIT_SHARE)
        if layer_law:
            refitted = layer_law.scale_at(length_above("scales of ways", way_scale) + _LEAST_REFIT_SHARE * total)
            refitted = np.where(is_road, refitted, lowest * _BELOW_ALL ** (way_score - 1))
            area_scale = np.where(budgets.find_open_ways(area_scale), refitted, area_scale)
        way_scale, has_scale = area_scale, np.bincount(roads.way, is_shown) > 0
        lowest = network.settled("largest scale", np.min, np.where(is_shown, way_scale[roads.way], np.inf))

    lowest /= _BELOW_ALL
    # Paths are ordered apart from the roads, and whatever else is not drawn follows the roads around it.
    scale = np.where(has_scale, way_scale, lowest * _BELOW_ALL**way_score)[roads.way]
    scale = with_routes_completed(network, dual, roads, scale)
    if (roads.role == RAMP).any():
        scale = with_ramps(network, roads, scale, line_width)
    highest = max(_BELOW_ALL * lowest, network.settled("smallest scale", np.max, scale))
    priority = np.clip(np.log(np.maximum(scale, lowest) / lowest) / np.log(highest / lowest), 0, 1)
    drawn = network.budgeted_length * (roads.is_drawn | is_counted)
    binned_length = network.whole.magnification * network.settled("scale bins", bin_length_by_scale, scale, drawn)
    return Crowded(priority, scale, layer_law if layer_law and not is_by_area else build_law_from_bins(binned_length))


def _find_outer_chains(network: Network) -> Mask:
    """Return, by chain, whether it lies next to the roads that a region leaves out."""
    if network.whole.outer_rows is None:
        return np.zeros(len(network.chains), bool)
    return np.asarray(np.bincount(network.edge_chain, kept_edges(network, network.whole.outer_rows)) > 0)


def _length_above(merit: np.ndarray, length: Metres) -> Metres:
    """For each item, the length of all with a higher merit, and half of its own."""
    order: Indices = np.argsort(-merit.round(7), kind="stable")
    above = np.empty(len(merit))
    above[order] = np.cumsum(length[order]) - length[order] / 2
    return above
