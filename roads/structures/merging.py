"""Which nodes a map shows as one junction."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import components, least_in_group, norm
from ..core.graph import Graph
from ..topology.dual import Strokes
from .divided_roads import nearest_on_stroke

_ACROSS_A_MEDIAN, _MEDIAN_SLACK = 1.5, 15.0  # how far a junction reaches: times the median, and metres more
_LONGEST_CROSSING = 80.0  # metres


def merged_junctions(chains: Graph, strokes: Strokes, leader: Indices, median: Metres, is_compact: Mask) -> Indices:
    """By node, the node that stands for it. `is_compact` marks the chains of roundabouts and islands."""
    node_count, stroke = len(chains.node_xy), strokes.of_chain
    follower = np.flatnonzero(leader != np.arange(len(chains)))
    node = target = np.zeros(0, np.int64)
    is_fixed = np.zeros(node_count, bool)
    if len(follower):
        leading = np.flatnonzero(np.isin(stroke, stroke[leader[follower]]) & (leader == np.arange(len(chains))))
        leading_node, node = chains.ends[leading].ravel(), chains.ends[follower].ravel()
        distance, nearest = nearest_on_stroke(
            chains.node_xy[leading_node],
            np.repeat(stroke[leading], 2),
            chains.node_xy[node],
            np.repeat(stroke[leader[follower]], 2),
        )
        target = leading_node[nearest]

        # A node that others may move to goes no farther than across a median, so merges cannot run along a road.
        is_fixed[target] = is_fixed[chains.ends[leader[follower]]] = is_fixed[chains.ends[is_compact]] = True
        is_across = distance < _ACROSS_A_MEDIAN * np.repeat(median[follower], 2) + _MEDIAN_SLACK
        moves = np.flatnonzero((target != node) & (is_across | ~is_fixed[node]))
        moves = moves[least_in_group(node[moves], distance[moves].round(2), target[moves])]
        node, target = node[moves], target[moves]

    start, end = chains.ends[is_compact].T
    group = components(node_count, np.concatenate([start, node]), np.concatenate([end, target]))
    has_moved = np.bincount(node, minlength=node_count) > 0
    return least_in_group(group, has_moved, ~is_fixed)[group]


def within_junctions(chains: Graph, junction: Indices) -> Mask:
    """By chain, whether it is a short, direct way between two nodes of one junction."""
    start, end = chains.ends.T
    is_direct = chains.length < 1.5 * norm(chains.node_xy[start] - chains.node_xy[end])
    return (junction[start] == junction[end]) & is_direct & (chains.length < _LONGEST_CROSSING)


def needed_to_connect(chains: Graph, junction: Indices, is_follower: Mask, among: Mask) -> Indices:
    """The fewest and shortest followers without which the chains in the mask would fall apart."""
    ends = junction[chains.ends]
    piece = components(len(junction), *ends[among & ~is_follower].T)
    low, high = np.sort(piece[ends], axis=1).T
    joining = np.flatnonzero(is_follower & (low != high))
    joining = joining[least_in_group(low[joining] * len(junction) + high[joining], chains.length[joining].round(2))]
    joining = joining[np.argsort(chains.length[joining].round(2), kind="stable")]
    # With its place in the list as its weight, each can be found again in the tree.
    places = coo_array((np.arange(len(joining)) + 1.0, (low[joining], high[joining])), shape=(len(junction),) * 2)
    return joining[minimum_spanning_tree(places).data.astype(np.int64) - 1]
