"""The best roads that hold each connected part together: a maximum spanning forest of what remains.

It answers for the whole network at once what a short search cannot: a road outside it has a way round, however
long. scipy's forest does not give what hangs on each link, which is half of the work here.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.arrays import find_root
from ..core.jit import kernel
from .remaining import RemainingNetwork, RemovalUnits


class Survey(NamedTuple):
    """What the last survey found, and its room to work in. A side is what lies at one end of a skeleton link."""

    in_skeleton: np.ndarray  # by link
    joins_anchors: np.ndarray  # by unit: it has a link with anchors on both sides
    is_needed: np.ndarray  # by unit: it has a link of which neither side can be dropped in one step
    root: np.ndarray  # by node: leads to its tree's root through `find_root`
    branches: np.ndarray  # by node: how many skeleton links it has, less those folded away
    branch_tips: np.ndarray  # by node: the sum of their tips there, which is the tip itself when one is left
    tips: np.ndarray  # by node: how many tips it has, with all that is folded into it
    anchors: np.ndarray  # by node: how many of those are anchored
    folded: np.ndarray  # the tips at which leaves were folded away, in order

    @classmethod
    def of(cls, in_skeleton: np.ndarray, unit_count: int, node_count: int) -> Survey:
        by_node = (np.zeros(node_count, np.int64) for _ in range(6))
        return cls(in_skeleton, np.zeros(unit_count, bool), np.zeros(unit_count, bool), *by_node)


@kernel
def survey_skeleton(
    network: RemainingNetwork, units: RemovalUnits, survey: Survey, weakest_first: np.ndarray, reach: int
) -> None:
    """Choose the skeleton afresh among these units, which are all that remain. A side of over `reach` tips is large."""
    for unit in weakest_first:
        survey.joins_anchors[unit] = survey.is_needed[unit] = False
        for tip in range(network.first_tip[unit], network.first_tip[unit + 1]):
            node = network.tip_node[tip]
            survey.root[node], survey.tips[node] = node, network.degree[node]
            survey.branches[node] = survey.branch_tips[node] = survey.anchors[node] = 0

    # Kruskal's method: best first, take each link that joins two trees.
    for i in range(len(weakest_first) - 1, -1, -1):
        unit = weakest_first[i]
        for tip in range(network.first_tip[unit], network.first_tip[unit + 1], 2):
            one = find_root(survey.root, network.tip_node[tip])
            other = find_root(survey.root, network.tip_node[tip + 1])
            survey.root[max(one, other)] = min(one, other)
            survey.in_skeleton[tip // 2] = one != other
            for end in range(tip, tip + 2):
                node = network.tip_node[end]
                survey.anchors[node] += units.anchored[unit]
                if one != other:
                    survey.branches[node] += 1
                    survey.branch_tips[node] += end

    # Fold each tree from its leaves to its root. A node then has the totals of its side of the link that it hung on.
    fold_count = 0
    for unit in weakest_first:
        for start in range(network.first_tip[unit], network.first_tip[unit + 1]):
            node = network.tip_node[start]
            while survey.branches[node] == 1 and survey.root[node] != node:
                tip = survey.folded[fold_count] = survey.branch_tips[node]
                fold_count += 1
                parent = network.tip_node[tip ^ 1]
                survey.branches[node] = 0
                survey.branches[parent] -= 1
                survey.branch_tips[parent] -= tip ^ 1
                survey.tips[parent] += survey.tips[node]
                survey.anchors[parent] += survey.anchors[node]
                node = parent

    for i in range(fold_count):
        node, unit = network.tip_node[survey.folded[i]], network.tip_unit[survey.folded[i]]
        root = find_root(survey.root, node)
        near_anchored, far_anchored = survey.anchors[node] > 0, survey.anchors[root] > survey.anchors[node]
        near_large, far_large = survey.tips[node] > reach, survey.tips[root] - survey.tips[node] > reach
        survey.joins_anchors[unit] |= near_anchored and far_anchored
        survey.is_needed[unit] |= (near_anchored or near_large) and (far_anchored or far_large)
