"""Where the data stop: the loose ends at which a road runs out of an extract."""

from __future__ import annotations

import numpy as np
import shapely

from ..core.aliases import Mask
from ..core.arrays import bounds
from .dual import DualGraph
from .network import Network

_ON_THE_CUT = 0.02  # of a typical chain
_ENDS_ON_A_CUT = 3
_MOST_CELLS_ACROSS = 2000
_LOOK_AHEAD = np.arange(1.5, 24)  # in cells, which are a typical chain wide
_LAST_STRETCH = 10  # typical chains
_FAN = np.exp(1j * np.radians([-35, 0, 35]))  # directions, as complex numbers
_MOST_OF_THE_FAN = 2  # rays


def tips_at_the_edge(network: Network, dual: DualGraph) -> Mask:
    """For each tip of a chain, whether the road runs out of the data there.

    An extract is either clipped, which leaves ends in straight rows, or takes whole ways, which leaves through
    roads with nothing ahead of them.
    """
    if dual.at_the_edge is None:
        dual.at_the_edge = _tips_at_the_edge(network, dual)
    return dual.at_the_edge


def _tips_at_the_edge(network: Network, dual: DualGraph) -> Mask:
    chains = network.chains
    loose = np.flatnonzero(chains.degree[chains.ends.ravel()] == 1)
    xy = chains.node_xy[chains.ends.ravel()[loose]]
    is_through_road = dual.by_class.total(np.ones(len(chains)))[loose // 2] > 1
    at_edge = np.zeros(2 * len(chains), bool)
    if len(loose):
        at_edge[loose] = _on_a_straight_cut(network, xy)
        at_edge[loose] |= is_through_road & _nothing_ahead(network, xy, -dual.heading[loose])
    return at_edge


def _on_a_straight_cut(network: Network, ends_xy: np.ndarray) -> np.ndarray:
    """Which loose ends lie in a row along one side of the roads' convex hull."""
    reach = _ON_THE_CUT * network.typical_length
    hull = shapely.convex_hull(shapely.linestrings(network.chains.xy)).simplify(reach)
    on_a_cut = np.zeros(len(ends_xy), bool)
    if hull.geom_type != "Polygon":
        return on_a_cut
    inner = hull.buffer(-2 * reach)
    shapely.prepare(inner)
    outer = np.flatnonzero(~shapely.contains_xy(inner, ends_xy))
    corners = shapely.get_coordinates(hull.exterior)
    sides = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1))
    end, side = shapely.STRtree(sides).query(shapely.points(ends_xy[outer]), "dwithin", 2 * reach)
    on_a_cut[outer[end[np.bincount(side)[side] >= _ENDS_ON_A_CUT]]] = True
    return on_a_cut


def _nothing_ahead(network: Network, ends_xy: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """Whether most of a fan of rays from each end passes no road."""
    roads_xy = np.concatenate([network.chains.xy, network.chains.midpoints])
    low, size = bounds(roads_xy)
    cell = max(network.typical_length, size.max() / _MOST_CELLS_ACROSS)
    margin = int(_LOOK_AHEAD[-1]) + 2
    has_road = np.zeros((size / cell).astype(int) + 2 * margin + 1, bool)
    has_road[tuple(((roads_xy - low) / cell + margin).astype(int).T)] = True

    start = ((ends_xy - low) / cell + margin) @ [1, 1j]
    rays = (outward @ [1, 1j])[:, None] * _FAN
    is_clear = np.ones(rays.shape, bool)
    for cells in _LOOK_AHEAD:
        reached = start[:, None] + cells * rays
        is_clear &= ~has_road[reached.real.astype(int), reached.imag.astype(int)]
    return np.asarray(is_clear.sum(axis=1) >= _MOST_OF_THE_FAN)


def with_edge_roads_restored(network: Network, dual: DualGraph, score: np.ndarray, at_edge: Mask) -> np.ndarray:
    """Each chain's score. A road looks ever less used toward the data's edge, so the last stretch of a stroke
    that runs out there scores at least as the whole stroke does. `at_edge` is for each tip.
    """
    strokes, length = dual.by_class, network.chains.length
    chain, first, last = strokes.entry // 2, strokes.offsets[:-1], strokes.offsets[1:] - 1
    stroke, travelled = strokes.of_chain[chain], np.cumsum(length[chain])
    before = travelled - length[chain] - (travelled - length[chain])[first][stroke]
    after = travelled[last][stroke] - travelled
    reach = _LAST_STRETCH * network.typical_length
    runs_out = np.empty(len(score), bool)
    runs_out[chain] = at_edge[strokes.entry[first]][stroke] & (before < reach)
    runs_out[chain] |= at_edge[strokes.entry[last] ^ 1][stroke] & (after < reach)
    return np.where(runs_out, np.maximum(score, strokes.mean(score, length)), score)
