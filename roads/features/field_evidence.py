"""How well a field's values agree with the structure of a network that was built without classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core import paths
from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import components, least_in_group, offsets_of, z_order
from ..topology.dual import dual_graph
from ..topology.network import Network

_TREE_SIZE, _TREES_PER_NODE = 1024, 24  # nodes in each tree of shortest paths; trees that reach a node
_HALF_SPEEDUP_LENGTH = 10  # typical chains; an endless stroke doubles the speed
_MAX_WEIGHT = 3  # typical chains, so that a few long edges do not decide
_FULL_CONTRAST = 0.3  # of the chance rate: classes change at turns at least so much more often than straight on
_CONTINUITY_EXPONENT = 3  # so that a class beats a width that explains a little more, but changes along a road


class RouteEvidence(NamedTuple):
    """Measured over the edges that have a route number."""

    coverage: float  # their share of the network's weight
    continuity: float  # the share of straight passages through a junction that keep the value
    branching: float  # the share of turns at a junction that keep the value
    connectedness: float  # the share of their length in the largest connected run of each value
    importance_gain: float  # their mean importance minus that of the other edges, in standard deviations
    number_correlation: float  # of the number's logarithm with importance; main routes have small numbers


@dataclass
class NetworkSample:
    """The edges of one or more windows of a layer. Arrays are by edge unless they say otherwise."""

    row: Indices  # of the layer
    ends: Indices  # its two nodes
    window: Indices
    stroke: Indices  # by angle
    length: Metres
    weight: np.ndarray
    importance: np.ndarray  # from through traffic and stroke length; mean 0 and deviation 1 in each window
    straight_pairs: Indices  # pairs of edges that follow each other on a stroke
    turning_pairs: Indices  # the other pairs of edges that meet at a junction

    @classmethod
    def from_network(cls, network: Network, rows: Indices) -> NetworkSample:
        """Measure `network`, whose rows are the `rows` of the layer."""
        dual, chains, edges = dual_graph(network), network.chains, network.edges
        stroke_length = dual.by_angle.total(chains.length) / network.typical_length
        cost = chains.length / (1 + stroke_length / (stroke_length + _HALF_SPEEDUP_LENGTH))
        nodes = np.argsort(z_order(chains.node_xy), kind="stable")
        sources = nodes[:: max(min(_TREE_SIZE, len(nodes)) // _TREES_PER_NODE, 1)].copy()
        betweenness = paths.traffic(chains.adjacency, chains.ends, cost, sources, _TREE_SIZE).betweenness
        weight = np.minimum(edges.length / network.typical_length, _MAX_WEIGHT)
        measures = (
            np.sqrt(betweenness),
            np.log1p(dual.by_angle.mean(betweenness, chains.length)),
            np.log1p(stroke_length),
        )
        importance = np.sum([_standardize(measure[network.edge_chain], weight) for measure in measures], axis=0)

        # The edge at each half-edge of the chains: the first along its chain, or the last.
        by_position = np.lexsort((network.edge_start, network.edge_chain))
        offsets = offsets_of(np.bincount(network.edge_chain))
        end_edge = by_position[np.stack([offsets[:-1], offsets[1:] - 1], axis=1).ravel()]
        is_straight = dual.by_angle.mate[dual.tips[:, 0]] == dual.tips[:, 1]
        consecutive = np.stack([by_position[:-1], by_position[1:]], axis=1)
        consecutive = consecutive[np.diff(network.edge_chain[by_position]) == 0]
        return cls(
            row=rows[network.use_row[least_in_group(network.use_edge, network.use_row)]],
            ends=edges.ends,
            window=np.zeros(len(edges), np.int64),
            stroke=dual.by_angle.of_chain[network.edge_chain],
            length=edges.length,
            weight=weight,
            importance=_standardize(importance, weight),
            straight_pairs=np.concatenate([end_edge[dual.tips[is_straight]], consecutive]),
            turning_pairs=end_edge[dual.tips[~is_straight]],
        )

    @classmethod
    def concatenate(cls, windows: list[NetworkSample]) -> NetworkSample:
        """Join the samples of several `windows` into one, with distinct numbers for their edges, nodes and strokes."""
        edge_starts = np.cumsum([0, *(len(window.row) for window in windows)])
        starts = {"ends": 2 * edge_starts, "window": np.arange(len(windows))}
        starts |= dict.fromkeys(["stroke", "straight_pairs", "turning_pairs"], edge_starts)
        return cls(
            **{
                name: np.concatenate(
                    [vars(one)[name] + (starts[name][i] if name in starts else 0) for i, one in enumerate(windows)]
                )
                for name in vars(windows[0])
            }
        )

    @property
    def stroke_count(self) -> int:
        return len(np.unique(self.stroke))

    def measure_class_evidence(self, row_codes: Indices) -> float:
        """Return how well the values with these `row_codes` explain the hierarchy, from 0 to 1.

        A class predicts a road's importance, continues along a stroke, and differs between roads that meet. Names and
        ids fail the first test, widths and speeds partly fail the second, and districts fail the third.
        """
        codes = row_codes[self.row]
        shares = np.bincount(codes, self.weight) / self.weight.sum()
        straight_rate, turning_rate = (
            np.count_nonzero(np.diff(codes[pairs])) / max(len(pairs), 1)
            for pairs in (self.straight_pairs, self.turning_pairs)
        )
        chance_rate = max(1 - shares @ shares, 1e-9)  # that two edges anywhere have different values
        continuity = max(1 - straight_rate / chance_rate, 0) ** _CONTINUITY_EXPONENT
        contrast = np.clip((turning_rate - straight_rate) / chance_rate / _FULL_CONTRAST, 0, 1)
        return float(self._measure_explained_variance(codes) * continuity * contrast)

    def measure_route_evidence(self, row_codes: Indices, numbers: np.ndarray) -> RouteEvidence | None:
        """Return the evidence on the values with these `row_codes`, or None if no sampled edge has a route.

        `numbers` has the route number of each code, or NaN for no route.
        """
        codes = row_codes[self.row]
        has_route: Mask = np.isfinite(numbers[codes])
        if not has_route.any():
            return None

        def measure_agreement(pairs: Indices) -> float:
            pairs = pairs[has_route[pairs].any(axis=1)]
            return float((np.diff(codes[pairs]) == 0).sum() / max(len(pairs), 1))

        weight, importance = self.weight[has_route], self.importance[has_route]
        coverage = weight.sum() / self.weight.sum()
        log_number = _standardize(np.log1p(numbers[codes[has_route]]), weight)
        return RouteEvidence(
            coverage=float(coverage),
            continuity=measure_agreement(self.straight_pairs),
            branching=measure_agreement(self.turning_pairs),
            connectedness=self._measure_connectedness(codes, has_route),
            importance_gain=float(np.average(importance, weights=weight) / max(1 - coverage, 0.1)),
            number_correlation=float(np.average(log_number * _standardize(importance, weight), weights=weight)),
        )

    def _measure_explained_variance(self, codes: Indices) -> float:
        """The share of the importance's variance that other strokes with the same value predict."""
        weighted = self.weight * self.importance
        own = np.unique(self.stroke * (codes.max() + 1) + codes, return_inverse=True)[1]
        other_sum = np.bincount(codes, weighted)[codes] - np.bincount(own, weighted)[own]
        other_weight = np.bincount(codes, self.weight)[codes] - np.bincount(own, self.weight)[own]
        error = self.importance - other_sum / (other_weight + _MAX_WEIGHT)
        return max(float((self.weight @ (self.importance**2 - error**2)) / self.weight.sum()), 0.0)

    def _measure_connectedness(self, codes: Indices, has_route: Mask) -> float:
        """The share of the length in `has_route` that lies in the largest connected component of its value."""
        value_count, length = codes.max() + 1, self.length[has_route]
        nodes, ends = np.unique(self.ends[has_route] * value_count + codes[has_route, None], return_inverse=True)
        component = components(len(nodes), *ends.reshape(-1, 2).T)[ends.reshape(-1, 2)[:, 0]]
        route = (self.window * value_count + codes)[has_route]
        component_length = np.bincount(component, length)[component]
        return float(component_length[least_in_group(route, -component_length)].sum() / length.sum())


def _standardize(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    centred = values - np.average(values, weights=weight)
    return np.asarray(centred / max(np.sqrt(np.average(centred**2, weights=weight)), 1e-3))
