"""The connected pieces of some edges of a layer, found region by region and joined at the seams."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...roads.core.aliases import Indices, Vectors
from ...roads.core.arrays import components, offsets_of
from ...roads.core.projection import RADIUS, normals_at
from ...roads.topology.network import Network

_SAME_PLACE = 0.001  # metres


@dataclass
class RegionPieces:
    weight: np.ndarray  # by piece: whatever is to be added up
    seam_piece: Indices  # for each end of an edge at a node that another region shares, the piece at that node...
    seam_place: Vectors  # ...and the end's normal

    @classmethod
    def of(cls, network: Network, edge_piece: Indices, weight: np.ndarray) -> RegionPieces:
        """`edge_piece` is -1 for an edge in no piece, as all must be that are not the region's own."""
        edges, is_in_a_piece = network.edges, edge_piece >= 0
        node_piece = np.full(len(edges.node_xy), -1)
        node_piece[edges.ends[is_in_a_piece]] = edge_piece[is_in_a_piece, None]
        is_shared = np.bincount(edges.ends[~network.own_edges].ravel(), minlength=len(node_piece)) > 0
        # Ends that are snapped together lie apart, and regions may differ in which stands for the node.
        at_seam = (is_shared & (node_piece >= 0))[edges.ends]
        xy = edges.xy[np.stack([edges.offsets[:-1], edges.offsets[1:] - 1], axis=1)[at_seam]]
        return cls(weight, node_piece[edges.ends[at_seam]], normals_at(*network.projection.degrees(xy).T))


def joined_weights(regions: list[RegionPieces]) -> np.ndarray:
    """For each piece of the layer, the sum over the regions that it runs through."""
    before = offsets_of(np.array([len(region.weight) for region in regions]))
    piece = np.concatenate([region.seam_piece + first for region, first in zip(regions, before)])
    places = np.concatenate([region.seam_place for region in regions])
    pairs = KDTree(places).query_pairs(_SAME_PLACE / RADIUS, output_type="ndarray")
    joined = components(before[-1], *piece[pairs].T)
    return np.bincount(joined, np.concatenate([region.weight for region in regions]))
