"""What the ordering works on: the network with every cut that makes no difference taken out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import least_in_group
from ..topology.network import Network

_LONGEST_WHOLE_CHAIN = 0.02  # of the network's length: a cut could miss its aim by over a point for a longer one
_MANY_EDGES = 10  # a chain of fewer is too coarse to meet an aim anyway, and is better left whole
_STRETCH = 0.001  # of the network's length


@dataclass
class Sections:
    """A section is a chain, or the part of one up to where a rule changes or a row from beyond the chain ends.

    A chain that is much of the network comes in short stretches, so that it can be kept in part.
    """

    ends: np.ndarray  # by section: two nodes of the network's edges
    length: np.ndarray  # by section: metres
    edge: np.ndarray  # by section: one of its edges
    use_row: np.ndarray  # each allowed row with each of its sections, once
    use_section: np.ndarray
    row_count: int

    @classmethod
    def of(cls, network: Network, allowed: np.ndarray, locked: np.ndarray, exits: np.ndarray) -> Sections:
        edges, in_play = network.edges, allowed[network.use_row]
        row, edge = network.use_row[in_play], network.use_edge[in_play]
        spans_chains = _is_mixed(row, network.edge_chain[edge], network.row_count)
        owners = _set_numbers(edge[spans_chains[row]], row[spans_chains[row]], len(edges))
        states = (np.bincount(edge, rows[row], len(edges)) > 0 for rows in (allowed, locked))
        passes = edges.passes(network.edge_chain, _stretches(network), owners, *states)
        entry, run, ends = edges.runs(passes & ~exits)
        edge_section, section_edge = np.empty_like(run), np.empty(len(ends), np.int64)
        edge_section[entry // 2], section_edge[run] = run, entry // 2
        use_row, use_section = np.divmod(np.unique(row * len(ends) + edge_section[edge]), len(ends))
        return cls(ends, np.bincount(edge_section, edges.length), section_edge, use_row, use_section, network.row_count)

    def units(self, section_ring: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's unit, which it shares with the rows on the same sections or the same roundabout; and which
        units are roundabouts. Units are numbered along the sections, so that the order of rows decides no tie.
        """
        first = least_in_group(self.use_row, self.use_section)
        first = first[np.argsort(self.use_section[first], kind="stable")]
        rows = self.use_row[first]
        strays = _is_mixed(self.use_row, section_ring[self.use_section], self.row_count)[rows]
        ring = np.where(strays, -1, section_ring[self.use_section[first]])
        name = np.where(ring >= 0, ring, _set_numbers(self.use_row, self.use_section, self.row_count)[rows])
        _, speaker, unit = np.unique(name, return_index=True, return_inverse=True)
        row_unit = np.full(self.row_count, -1)
        row_unit[rows] = np.argsort(np.argsort(speaker))[unit]
        return row_unit, ring[np.sort(speaker)] >= 0


def road_grain(network: Network) -> float:
    """Metres: the typical length of a road that is kept whole, which a few very long chains must not inflate."""
    length = network.chains.length
    without_long_chains = float(np.mean(length * ~_is_long(network)))
    return min(network.typical_length, max(without_long_chains, _STRETCH * float(length.sum())))


def _is_long(network: Network) -> np.ndarray:
    """By chain, whether it comes in stretches."""
    length = network.chains.length
    return (length > _LONGEST_WHOLE_CHAIN * length.sum()) & (np.bincount(network.edge_chain) >= _MANY_EDGES)


def _stretches(network: Network) -> np.ndarray:
    """By edge, the number of its stretch along its chain."""
    length = network.edges.length
    stretch = (network.edge_start + length / 2) // (_STRETCH * length.sum())
    return np.where(_is_long(network)[network.edge_chain], stretch, 0)


def _is_mixed(group: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    one = np.zeros(count, values.dtype)
    one[group] = values
    return np.bincount(group, values != one[group], count) > 0


def _set_numbers(group: np.ndarray, member: np.ndarray, count: int) -> np.ndarray:
    """A number that groups share only if they have the same members: a sum of large random ones."""
    numbers = np.zeros(count, np.int64)
    np.add.at(numbers, group, np.random.default_rng(0).integers(2**62, size=member.max(initial=0) + 1)[member])
    return numbers
