"""Towns and other places, each at its nearest road."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import shapely

from ..core.aliases import Indices, Mask, Metres, Points
from ..core.arrays import norm
from .network import Network

_ISLAND = 20  # typical chains: a part shorter than this is not what a place means by reachable
_FAR_IN_CHAINS, _FAR_IN_METRES = 10, 5000  # a place is left out when it lies farther from every road than both


@dataclass
class Places:
    """Every array is by place."""

    xy: Points
    size: np.ndarray  # higher is larger, and only the order counts; -inf where it is unknown
    chain: Indices  # the nearest
    node: Indices  # of the chains: that chain's nearer end
    distance: Metres  # to the chain

    @classmethod
    def of(cls, network: Network, xy: Points, size: np.ndarray, is_open: Mask) -> Places:
        """Those that are near a road. `is_open` is by edge, and paths count only where there are no roads."""
        if not is_open.any():
            return cls(xy[:0], size[:0], np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
        on_roads = is_open & ~network.chain_is_path[network.edge_chain]
        edge, distance = nearest_edges(network, shapely.points(xy), on_roads if on_roads.any() else is_open)
        near = is_near(network, distance)
        chain, xy = network.edge_chain[edge[near]], xy[near]
        ends = network.chains.ends[chain]
        nearer = norm(network.chains.node_xy[ends] - xy[:, None]).argmin(axis=1)
        return cls(xy, size[near], chain, ends[np.arange(len(ends)), nearer], distance[near])

    def __len__(self) -> int:
        return len(self.size)

    def on(self, network: Network, is_open: Mask) -> Places:
        """The same places, at the nearest of these edges."""
        return Places.of(network, self.xy, self.size, is_open)

    def all_alike(self) -> Places:
        return replace(self, size=np.zeros(len(self)))

    def rank(self) -> np.ndarray:
        """From 1 for the largest. Places of one size share the mean of their ranks."""
        _, step, count = np.unique(-self.size, return_inverse=True, return_counts=True)
        return np.asarray(np.cumsum(count) - (count - 1) / 2)[step]


def is_near(network: Network, distance: Metres) -> Mask:
    return distance <= max(_FAR_IN_CHAINS * network.typical_length, _FAR_IN_METRES)


def nearest_edges(network: Network, geometries: np.ndarray, is_open: Mask) -> tuple[Indices, Metres]:
    """For each geometry, the nearest open edge and its distance. A scrap of road yields to the network."""
    edges, lines = network.edges, network.edges.lines()

    def nearest(asking: np.ndarray, among: Mask) -> tuple[Indices, np.ndarray]:
        (_, found), distance = shapely.STRtree(lines[among]).query_nearest(
            asking, return_distance=True, all_matches=False
        )
        return np.flatnonzero(among)[found], distance

    part = edges.parts(is_open)
    part_length = np.bincount(part[is_open], edges.length[is_open])
    edge, distance = nearest(geometries, is_open)
    is_large = is_open & (part_length[part] >= min(_ISLAND * network.typical_length, part_length.max()))
    if len(on_scraps := np.flatnonzero(~is_large[edge])):
        other, farther = nearest(geometries[on_scraps], is_large)
        better = farther <= 2 * distance[on_scraps] + network.typical_length / 2
        edge[on_scraps[better]], distance[on_scraps[better]] = other[better], farther[better]
    return edge, distance / network.projection.scale(edges.midpoints[edge])
