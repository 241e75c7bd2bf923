"""Which roads an expert's smaller-scale layer stands for, found by routing its lines through the network.

This is a hidden Markov model. Each sample along an expert's line stands for a place on a nearby chain, or for
none. Costs are in metres, so they hold at any map scale and any spacing of the samples.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..core.aliases import Indices, Mask, Metres, Offsets, Points, Vectors
from ..core.arrays import norm, offsets_of, owners
from ..core.graph import Graph
from ..core.jit import kernel
from ..structures.labels import shared_labels
from ..structures.map_roads import RAMP, MapRoads
from ..topology.network import Network
from .candidates import CandidateIndex
from .decoding import cheapest_states
from .drift import drift
from .interchanges import bridged
from .path_penalty import compute_path_penalties, find_mapped_paths
from .reversals import find_reversals
from .routes import fill_route_lengths, stretches_along
from .tolerance import estimate_tolerance

_CANDIDATES = 7
_SAMPLES_IN_A_TOLERANCE = 4
_SAMPLE_BUDGET = 100_000  # or one for each of the network's chains, if that is more
_LARGEST_TOLERANCE_IN_ROADS = 10
_DRIFT_CELLS = (100, 3)  # in tolerances: a whole region's shift first, and then the local one
_NEGLIGIBLE_DRIFT = 0.06  # in tolerances
_SHARE_TO_KEEP, _SHARE_FOR_A_LOOSE_END = 0.5, 0.75  # of an edge's length
_FINEST_SAMPLING, _COARSEST_SAMPLING = 20, 2  # samples in a typical chain
_LEAST_STEPS = 3  # along one of the expert's chains

# The cost of each metre...
_APART = 3.0  # of line that lies the full tolerance from its road
_UNMATCHED = 3.0  # of line that stands for no road
_ON_A_RAMP = 0.75  # of line that stands for a ramp, which a smaller scale seldom shows
_SHIFTED = 1.0  # by which the vector from the line to its road changes
_LONGER = 1.5  # by which the route is longer than the line
_SHORTER = 0.5  # or shorter
_NEVER = 1e12


@dataclass
class Match:
    kept: Mask  # for each edge
    tolerance: float  # metres
    followed: float  # metres of the expert's lines that found a road; in a region, one of its own


@dataclass
class _Samples:
    """Points along the expert's chains: chain i has `offsets[i]:offsets[i + 1]`, its two ends included."""

    xy: Points  # for each sample
    offsets: Offsets  # of each chain's samples
    step: Metres  # for each sample, to the next; 0 at a chain's last
    ends: Indices  # for each chain, its two nodes


@dataclass
class _Route:
    """The place on the network that each sample stands for."""

    chain: Indices  # -1 for none
    metres: Metres  # along the chain
    offset: Vectors  # from the sample to the place, in the plane


def match(network: Network, shown: MapRoads, expert: Graph, tolerance: float | None = None) -> Match | None:
    """Match the expert's chains, given in the network's plane. None if they follow no road."""
    grain = network.typical_length
    index = CandidateIndex(network.chains, grain / 4, network.chain_is_path)
    nearby = _chains_near(expert, network.chains, _LARGEST_TOLERANCE_IN_ROADS * grain)
    if not nearby.any():
        return None
    tolerance = tolerance or estimate_tolerance(network, index, expert, nearby)
    if tolerance is None:
        return None
    tolerance = float(min(tolerance, np.ceil(_LARGEST_TOLERANCE_IN_ROADS * grain)))
    affordable = expert.length[nearby].sum() / max(_SAMPLE_BUDGET, len(network.chains))
    spacing = max(tolerance / _SAMPLES_IN_A_TOLERANCE, affordable)
    spacing = np.clip(spacing, grain / _FINEST_SAMPLING, grain / _COARSEST_SAMPLING)
    samples = _sample(expert, nearby, spacing)

    surcharge = _ON_A_RAMP * (shown.role == RAMP)
    route = _route(network, index, samples, tolerance, surcharge, np.zeros(len(network.chains), bool))
    is_mapped_path = find_mapped_paths(network, route.chain, samples.step)
    if is_mapped_path.any():
        route = _route(network, index, samples, tolerance, surcharge, is_mapped_path)
    # Among close parallel roads the nearest is the wrong one until the layer's displacement is taken out.
    for cell in _DRIFT_CELLS:
        followed = (route.chain >= 0) & (samples.step > 0)
        course = (np.roll(samples.xy, -1, axis=0) - samples.xy) * followed[:, None]
        shift = drift(samples.xy, course, route.offset, cell * tolerance)
        if followed.any() and norm(shift[followed]).mean() > _NEGLIGIBLE_DRIFT * tolerance:
            samples = replace(samples, xy=samples.xy + shift)
            route = _route(network, index, samples, tolerance, surcharge, is_mapped_path)

    is_reversal = find_reversals(samples.xy, samples.offsets, samples.step, tolerance)
    limit = _longest_routes(samples, tolerance)
    stretches = stretches_along(network.chains, route.chain, route.metres, limit, is_reversal)
    kept = _kept(network.edges, _covered(network, *stretches) / network.edges.length)
    if not kept.any():
        return None
    kept = shared_labels(network, shown, kept.astype(float)) == 1
    kept = bridged(network, shown, kept, samples.xy, tolerance)
    is_matched = route.chain >= 0
    followed_by_chain = np.bincount(route.chain[is_matched], samples.step[is_matched], len(network.chains))
    return Match(kept, tolerance, float(followed_by_chain[network.own_chains].sum()))


def _chains_near(expert: Graph, roads: Graph, margin: float) -> np.ndarray:
    low, high = (extreme.reduceat(expert.xy, expert.offsets[:-1]) for extreme in (np.minimum, np.maximum))
    return ((high >= roads.xy.min(axis=0) - margin) & (low <= roads.xy.max(axis=0) + margin)).all(axis=1)


def _sample(expert: Graph, wanted: np.ndarray, spacing: float) -> _Samples:
    chain = np.flatnonzero(wanted)
    steps = np.maximum(np.ceil(expert.length[chain] / spacing).astype(np.int64), _LEAST_STEPS)
    offsets = offsets_of(steps + 1)
    owner = owners(offsets)
    step = (expert.length[chain] / steps)[owner]
    xy = expert.points_at(chain[owner], (np.arange(len(owner)) - offsets[owner]) * step)
    # Chains that meet must see the same candidates there, even across a snapped gap.
    xy[offsets[:-1]], xy[offsets[1:] - 1] = expert.node_xy[expert.ends[chain].T]
    step[offsets[1:] - 1] = 0
    return _Samples(xy, offsets, step, expert.ends[chain])


def _longest_routes(samples: _Samples, tolerance: float) -> np.ndarray:
    """How far to search from each sample for a route to the next; -1 at a chain's last."""
    return np.where(samples.step > 0, 2 * (samples.step + tolerance), -1)


def _route(
    network: Network,
    index: CandidateIndex,
    samples: _Samples,
    tolerance: float,
    surcharge: np.ndarray,
    is_mapped_path: Mask,
) -> _Route:
    """`surcharge` is by chain, for each metre of line that stands for it. `is_mapped_path` is by chain too."""
    scale = network.projection.scale(samples.xy)
    places = index.nearest(samples.xy, tolerance * scale, _CANDIDATES)
    cost = np.full((len(scale), _CANDIDATES + 1, _CANDIDATES + 1), np.inf, np.float32)
    fill_route_lengths(network.chains, places, _longest_routes(samples, tolerance), cost)
    penalty = _APART * compute_path_penalties(places, tolerance * scale, network.chain_is_path, is_mapped_path)
    penalty += surcharge[places.chain]
    _price(samples.step, places.chain, places.offset.view(np.complex64)[..., 0], scale, tolerance, penalty, cost)
    state = cheapest_states(samples.ends, samples.offsets, cost)
    chosen = np.arange(len(state)), np.minimum(state, _CANDIDATES - 1)
    return _Route(np.where(state < _CANDIDATES, places.chain[chosen], -1), places.metres[chosen], places.offset[chosen])


@kernel
def _price(
    step: np.ndarray, chain: np.ndarray, offset: np.ndarray, scale: np.ndarray, tolerance: float,
    penalty: np.ndarray, cost: np.ndarray,
) -> None:  # fmt: skip
    """Turn the route lengths between the states of each sample and the next into costs. The last is "no road"."""
    off = chain.shape[1]
    rate = np.full((2, off + 1), _UNMATCHED)
    for s in range(len(step) - 1):
        for side in range(2):
            for a in range(off):
                apart = abs(offset[s + side, a]) / scale[s]
                road = chain[s + side, a]
                rate[side, a] = _APART * apart / tolerance + penalty[s + side, a] if road >= 0 else np.inf
        for a in range(off + 1):
            for b in range(off + 1):
                routed, price = cost[s, a, b], step[s] * (rate[0, a] + rate[1, b]) / 2
                if a == off or b == off:
                    price += tolerance * (a != b)  # for leaving the network, and again for rejoining it
                elif routed < np.inf:
                    price += max(_LONGER * (routed - step[s]), _SHORTER * (step[s] - routed))
                    price += _SHIFTED * abs(offset[s + 1, b] - offset[s, a]) / scale[s]
                else:
                    price = np.inf
                cost[s, a, b] = price if price < _NEVER else _NEVER


def _covered(network: Network, chain: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The metres of each edge that lie in at least one of some stretches of chains."""
    if not len(chain):
        return np.zeros(len(network.edges))
    origin = np.cumsum(network.chains.length) - network.chains.length  # all the chains laid end to end
    marks = np.concatenate([origin[chain] + np.minimum(start, stop), origin[chain] + np.maximum(start, stop)])
    order = np.argsort(marks, kind="stable")
    depth = np.cumsum(np.where(order < len(chain), 1, -1))
    so_far = np.append(0, np.cumsum(np.diff(marks[order]) * (depth[:-1] > 0)))
    first = origin[network.edge_chain] + network.edge_start
    return np.interp(first + network.edges.length, marks[order], so_far) - np.interp(first, marks[order], so_far)


def _kept(edges: Graph, share: np.ndarray) -> np.ndarray:
    """Half of an edge is enough within a route. At a route's end it would add a length that the expert lacks."""
    kept = share >= _SHARE_TO_KEEP
    degree = np.bincount(edges.ends[kept].ravel(), minlength=len(edges.node_xy))
    return kept & ((share >= _SHARE_FOR_A_LOOSE_END) | (degree[edges.ends] > 1).all(axis=1))
