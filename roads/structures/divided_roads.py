"""Divided roads: strokes of one class that run side by side, with no other road between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core.aliases import Indices, Mask, Metres, Points
from ..core.arrays import cross, dot, group_mean, least_in_group, owners, spans, starts_of_runs, unit
from ..core.graph import Graph
from ..core.nearby import SegmentIndex
from ..topology.dual import Strokes
from ..topology.network import Network
from ..topology.recognition import LESSER_ROAD, MAIN_ROAD, STREET
from .hints import Hints

# Metres between carriageways, by tier: motorway, main road, street, lesser road, none.
_WIDEST_MEDIAN = np.array([130.0, 32.0, 17.0, 0.0, 20.0])
_WIDEST_ONE_WAY_MEDIAN = np.array([130.0, 45.0, 24.0, 12.0, 30.0])
# A main road with few junctions is no street of a grid, so its median may be wider.
_WIDEST_OPEN_MEDIAN = np.array([0.0, 60.0, 0.0, 0.0, 40.0])
_MEDIAN_BY_CHAIN_LENGTH = 0.1
_WIDEST_BETWEEN_ROUTES = 20.0  # metres, where the two have different numbers
_GRID_SEARCH = 1.4  # of the widest median: how far to look for a third parallel street
_SAMPLE_STEP, _MOST_SAMPLES = 30.0, 12  # metres; on one chain
_PARALLEL_IN_A_GRID = np.cos(np.radians(7))
_PARALLEL, _ABREAST = np.cos(np.radians(25)), np.sin(np.radians(30))
_SHORTEST_DIVISION, _SLENDERNESS = 40.0, 4.0  # metres side by side; and as a multiple of the median
_SHORTEST_UNNAMED_DIVISION = 70.0  # where no field says that both are one-way
_MOSTLY = 0.49  # of a chain: half of its samples are enough
_LONGEST_LAPSE = 250.0  # metres for which a carriageway may stray and still follow
_STROKES_APART = 1e8  # metres, on a third axis, so that a search stays on one stroke


class Divided(NamedTuple):
    """Each array is by chain."""

    is_carriageway: Mask
    leader: Indices
    median: Metres  # the mean distance to the other carriageway; 0 for none
    led: Metres  # how much of it lies beside a carriageway that leads it


class _Beside(NamedTuple):
    """A row for each sample of a chain and each side on which it has a partner."""

    sample: Indices
    chain: Indices
    partner: Indices
    distance: Metres
    length: Metres  # that the sample stands for


def divided_roads(network: Network, hints: Hints, strokes: Strokes, among: Mask) -> Divided:
    """The longer stroke leads for as long as the two run together."""
    chains, stroke = network.chains, strokes.of_chain
    beside = _partners(network, hints, strokes, among)
    beside = _Beside(*(column[_run_together(beside, stroke, hints)] for column in beside))

    def length_of(rows: Mask) -> Metres:
        once = np.flatnonzero(rows)[starts_of_runs(beside.sample[rows])]
        return np.bincount(beside.chain[once], beside.length[once], len(chains))

    by_length = np.argsort(np.bincount(stroke, chains.length).round(1), kind="stable")
    standing = np.argsort(by_length)[stroke]
    is_behind = standing[beside.partner] > standing[beside.chain]
    led = length_of(is_behind)
    follows = is_behind & (led > _MOSTLY * chains.length)[beside.chain]

    pairs, pair = np.unique(beside.chain[follows] * len(chains) + beside.partner[follows], return_inverse=True)
    follower, partner = np.divmod(pairs, len(chains))
    best = least_in_group(follower, -np.bincount(pair), np.bincount(pair, beside.distance[follows]).round(2))
    leader = np.arange(len(chains))
    leader[follower[best]] = partner[best]
    _follow_through_lapses(chains, strokes, leader)
    while (leader[leader] != leader).any():  # a third carriageway follows its neighbour's leader
        leader = leader[leader]

    is_follower = leader != np.arange(len(chains))
    is_carriageway = is_follower | (length_of(~is_behind & is_follower[beside.partner]) > _MOSTLY * chains.length)
    is_carriageway[leader[is_follower]] = True
    median = np.nan_to_num(group_mean(beside.chain, beside.distance, beside.length, len(chains)))
    return Divided(is_carriageway, leader, median, led)


def nearest_on_stroke(xy: Points, stroke: Indices, from_xy: Points, to_stroke: Indices) -> tuple[Metres, Indices]:
    """Of points that each lie on a stroke, the nearest to each `from_xy` on its `to_stroke`, and how far it is."""
    tree = KDTree(np.column_stack([xy, stroke * _STROKES_APART]), balanced_tree=False)
    distance, nearest = tree.query(np.column_stack([from_xy, to_stroke * _STROKES_APART]))
    return np.asarray(distance), np.asarray(nearest, np.int64)


def _widest_medians(chains: Graph, hints: Hints, strokes: Strokes) -> Metres:
    """By chain; 0 where it cannot be a carriageway."""
    widest = np.where(hints.is_one_way, _WIDEST_ONE_WAY_MEDIAN[hints.tier], _WIDEST_MEDIAN[hints.tier])
    if_open = _MEDIAN_BY_CHAIN_LENGTH * strokes.mean(chains.length, chains.length)
    widest = np.maximum(widest, np.minimum(if_open, _WIDEST_OPEN_MEDIAN[hints.tier]))
    return widest * (~hints.is_two_way & (strokes.total(chains.length) > _SHORTEST_DIVISION))


def _partners(network: Network, hints: Hints, strokes: Strokes, among: Mask) -> _Beside:
    """At samples along each chain, the nearest parallel road on either side, if that could be its other half."""
    chains = network.chains
    widest = _widest_medians(chains, hints, strokes) * among
    count = np.minimum(np.ceil(chains.length / _SAMPLE_STEP), _MOST_SAMPLES).astype(np.int64) * (widest > 0)
    chain, metres = chains.stations(count)  # by sample
    length = chains.length[chain] / count[chain]
    vertex, fraction = chains.locate(chain, metres)
    start = chains.xy.take(vertex, axis=0)
    step = chains.xy.take(vertex + 1, axis=0) - start
    xy, direction = start + step * fraction[:, None], unit(step)

    may_be_grid = ~hints.is_one_way & (hints.tier >= STREET)
    radius = widest * np.where(may_be_grid, _GRID_SEARCH, 1)
    is_searched = among & ((hints.tier != LESSER_ROAD) | (widest > 0))
    sample, partner, across, alignment = _parallels(chains, is_searched, chain, xy, direction, radius[chain])
    nearest = least_in_group(2 * sample + (across > 0), np.abs(across))
    sample, partner, distance = sample[nearest], partner[nearest], np.abs(across[nearest])

    # From here on, arrays are by row of the result.
    own = chain[sample]
    is_alike = network.chain_class[own] == network.chain_class[partner]
    is_in_grid = may_be_grid[own] & (
        np.bincount(sample, is_alike & (alignment[nearest] > _PARALLEL_IN_A_GRID))[sample] == 2
    )
    is_hairpin = strokes.of_chain[own] == strokes.of_chain[partner]
    route, has_route = network.chain_route, (np.array(network.route_names) != "")[network.chain_route]
    is_other_route = has_route[own] & has_route[partner] & (route[own] != route[partner])
    is_near = distance < np.minimum(widest[own], widest[partner])
    is_near &= ~is_other_route | (distance < _WIDEST_BETWEEN_ROUTES)
    fits = is_alike & is_near & ~is_in_grid & ~is_hairpin
    return _Beside(sample[fits], own[fits], partner[fits], distance[fits], length[sample[fits]])


def _parallels(
    chains: Graph, among: Mask, chain: Indices, xy: Points, direction: np.ndarray, radius: Metres
) -> tuple[Indices, Indices, Metres, np.ndarray]:
    """Each sample and other chain abreast of it: the two, the distance to the left, and the cosine of their angle."""
    listed = np.flatnonzero(among)
    if not len(chain):
        return chain, chain, radius, radius
    vertex, offsets = spans(chains.offsets[listed], chains.offsets[listed + 1] - 1)
    line_xy = chains.xy.take(vertex, axis=0)
    own_line = np.searchsorted(listed, chain)
    sample, segment, fraction, distance = SegmentIndex(line_xy, offsets).near_others(xy, radius, own_line)
    other = listed[owners(offsets)][segment]

    start, heading = line_xy.take(segment, axis=0), direction.take(sample, axis=0)
    step = line_xy.take(segment + 1, axis=0) - start
    toward = start + step * fraction[:, None] - xy.take(sample, axis=0)
    alignment = np.abs(dot(unit(step), heading))
    fits = (alignment > _PARALLEL) & (np.abs(dot(toward, heading)) < _ABREAST * distance)
    return sample[fits], other[fits], (distance * np.sign(cross(heading, toward)))[fits], alignment[fits]


def _run_together(beside: _Beside, stroke: Indices, hints: Hints) -> Mask:
    """By row, whether its two strokes each find the other, for long enough."""
    one, other = stroke[beside.chain], stroke[beside.partner]
    pair = np.unique(np.minimum(one, other) * len(stroke) + np.maximum(one, other), return_inverse=True)[1]
    together = np.minimum(*(np.bincount(pair, beside.length * seen) for seen in (one < other, one > other)))[pair]
    median = group_mean(pair, beside.distance, beside.length)[pair]
    is_named = (hints.is_one_way | (hints.tier <= MAIN_ROAD))[beside.chain]
    least = np.maximum(_SHORTEST_DIVISION, _SLENDERNESS * median)
    return together > least * np.where(is_named, 1, _SHORTEST_UNNAMED_DIVISION / _SHORTEST_DIVISION)


def _follow_through_lapses(chains: Graph, strokes: Strokes, leader: Indices) -> None:
    """A short run of a stroke follows too, if it lies between followers, or between one and the leading stroke."""
    chain, stroke = strokes.entry // 2, strokes.of_chain  # as listed along the strokes; by chain
    follows = leader[chain] != chain
    if not follows.any():
        return
    is_stroke_start = starts_of_runs(stroke[chain])
    is_first = is_stroke_start | starts_of_runs(follows)
    run, first = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
    after = np.roll(first, -1)

    # By run: the stroke that leads just before and just after it, or -1.
    led_before = np.where(is_stroke_start[first], -1, stroke[leader[chain[first - 1]]])
    led_after = np.where(is_stroke_start[after], -1, stroke[leader[chain[after]]])
    led_by = np.maximum(led_before, led_after)
    node = chains.ends.ravel()
    open_end = np.where(led_before < 0, node[strokes.entry[first]], node[strokes.entry[after - 1] ^ 1])
    is_lapse = ~follows[first] & (led_by >= 0) & (np.bincount(run, chains.length[chain]) < _LONGEST_LAPSE)
    is_leading = np.isin(stroke, led_by[is_lapse])
    stroke_nodes = chains.ends[is_leading] * len(chains) + stroke[is_leading, None]
    is_lapse &= (np.minimum(led_before, led_after) >= 0) | np.isin(open_end * len(chains) + led_by, stroke_nodes)

    lapsed, leading = chain[is_lapse[run]], np.flatnonzero(is_leading)
    if len(lapsed):
        middle = chains.midpoints
        _, nearest = nearest_on_stroke(middle[leading], stroke[leading], middle[lapsed], led_by[run][is_lapse[run]])
        leader[lapsed] = leading[nearest]
