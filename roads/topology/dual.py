"""The dual graph, where each chain is a node, and the strokes that run through it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Offsets, Vectors
from ..core.arrays import dot, group_mean, grouped, least_in_group, offsets_of, owners, spans
from ..core.graph import walk
from ..core.jit import kernel
from .network import Network

_HEADING_REACH = 0.25  # of a typical chain: far enough to see past the kink at a junction

# A stroke goes on through a turn of less than so many degrees...
_TURN_BY_ANGLE = 50
_TURN_IN_A_CLASS = 60
_TURN_ALONE_IN_A_CLASS = 100  # where no third road of the class meets the two
_TURN_ON_A_ROUTE = 150
_ROUTE_PRIORITY = 360  # degrees: more than any turn, so that a route's own chains are paired first
_TURN_DECIMALS = 3  # turns that differ only by rounding are a tie


@dataclass
class Strokes:
    """Runs of chains that continue each other."""

    mate: Indices  # for each tip, the tip that continues it, or -1
    entry: Indices  # the tips by which chains are entered, stroke after stroke
    offsets: Offsets  # of each stroke in `entry`
    of_chain: Indices  # for each chain, its stroke

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each chain, the sum along its stroke."""
        return np.bincount(self.of_chain, values)[self.of_chain]

    def mean(self, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """For each chain, the weighted mean along its stroke."""
        return group_mean(self.of_chain, values, weight)[self.of_chain]

    def pairs(self, apart: int) -> Indices:
        """The pairs of chains that lie so many steps apart on one stroke."""
        chain = self.entry // 2
        pairs = np.stack([chain[:-apart], chain[apart:]], axis=1)
        return pairs[self.of_chain[pairs[:, 0]] == self.of_chain[pairs[:, 1]]]


class DualEdges(NamedTuple):
    chains: Indices  # for each edge of the dual graph, its two chains, the lower first
    turn: np.ndarray  # for each edge, in degrees


@dataclass
class DualGraph:
    heading: Vectors  # for each tip of a chain, the unit vector away from its junction
    tips: Indices  # each pair of tips that meet, once
    turn: np.ndarray  # for each pair, in degrees; 0 is straight on
    by_angle: Strokes
    by_class: Strokes  # never change class
    by_route: Strokes  # follow a route number round any corner, else as by class
    at_the_edge: Mask | None = None  # kept by `data_edge.tips_at_the_edge`, which several steps call

    def edges(self) -> DualEdges:
        """Each pair of different chains that meet, once and in order, with the slightest turn between them."""
        one, other = (self.tips // 2).T
        low, high = np.minimum(one, other), np.maximum(one, other)
        chosen = least_in_group(low * len(self.heading) + high, self.turn)
        chosen = chosen[low[chosen] != high[chosen]]
        return DualEdges(np.stack([low[chosen], high[chosen]], axis=1), self.turn[chosen])


def dual_graph(network: Network) -> DualGraph:
    chains = network.chains
    heading = chains.headings(np.minimum(chains.length / 2, _HEADING_REACH * network.typical_length))
    meetings = Meetings.of(network, heading, chains.ends, np.ones(len(chains), bool))
    return DualGraph(
        heading,
        meetings.tips,
        meetings.turn,
        by_angle=meetings.strokes(meetings.is_only_way | (meetings.turn < _TURN_BY_ANGLE)),
        by_class=meetings.strokes(meetings.class_goes_on),
        by_route=meetings.strokes(
            meetings.route_goes_on | meetings.class_goes_on | meetings.is_only_way, routes_first=True
        ),
    )


@dataclass
class Meetings:
    """Each array is for each pair of tips that meet."""

    chain_count: int
    tips: Indices
    turn: np.ndarray  # in degrees
    is_only_way: Mask
    same_class: Mask
    same_route: Mask
    class_goes_on: Mask
    route_goes_on: Mask

    @classmethod
    def of(cls, network: Network, heading: Vectors, ends: Indices, among: Mask) -> Meetings:
        """Of the chains in the mask `among`, if each ran between the two nodes in `ends`."""
        tip = np.flatnonzero(np.repeat(among, 2))
        tip_node = ends.ravel()[tip]
        tips = tip[_tips_that_meet(tip_node)]

        one, other = tips.T
        turn = np.degrees(np.arccos(np.clip(-dot(heading[one], heading[other]), -1, 1)))
        node = ends.ravel()[one]
        is_only_way = np.bincount(tip_node)[node] == 2

        same_class = network.chain_class[one // 2] == network.chain_class[other // 2]
        is_alone_in_class = np.bincount(node, same_class)[node] == 1
        class_goes_on = same_class & (turn < np.where(is_alone_in_class, _TURN_ALONE_IN_A_CLASS, _TURN_IN_A_CLASS))

        route, other_route = network.chain_route[one // 2], network.chain_route[other // 2]
        same_route = (route == other_route) & (np.array(network.route_names) != "")[route]
        route_goes_on = same_route & (turn < _TURN_ON_A_ROUTE)
        return cls(len(among), tips, turn, is_only_way, same_class, same_route, class_goes_on, route_goes_on)

    def strokes(self, may_go_on: Mask, routes_first: bool = False) -> Strokes:
        """Join the pairs that may go on, the slightest turns first."""
        cost = (self.turn - _ROUTE_PRIORITY * (self.same_route & routes_first))[may_go_on]
        cheapest_first = np.flatnonzero(may_go_on)[np.argsort(cost.round(_TURN_DECIMALS), kind="stable")]
        return _strokes_through(self.tips[cheapest_first], self.chain_count)


def _tips_that_meet(tip_node: Indices) -> Indices:
    """A row for each pair of tips at one node. With the tips listed by node, each pairs with those after it."""
    offsets, tip = grouped(tip_node, 0)
    last_at_node = offsets[1:][owners(offsets)] - 1
    earlier = np.flatnonzero(np.arange(len(tip)) < last_at_node)
    later, pair_offsets = spans(earlier + 1, last_at_node[earlier])
    return np.stack([tip[earlier[owners(pair_offsets)]], tip[later]], axis=1)


def _strokes_through(pairs: Indices, chain_count: int) -> Strokes:
    """Join each pair of tips in turn, unless one of the two is taken."""
    mate = _pair_up(pairs, 2 * chain_count)
    entry, stroke = walk(mate)
    of_chain = np.empty_like(stroke)
    of_chain[entry // 2] = stroke
    return Strokes(mate, entry, offsets_of(np.bincount(stroke)), of_chain)


@kernel
def _pair_up(pairs: Indices, tip_count: int) -> Indices:
    mate = np.full(tip_count, -1)
    for i in range(len(pairs)):
        one, other = pairs[i, 0], pairs[i, 1]
        if mate[one] < 0 and mate[other] < 0:
            mate[one], mate[other] = other, one
    return mate
