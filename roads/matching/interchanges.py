"""An expert draws an interchange as a point, where the roads pass over each other and meet only by ramps."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from ..core import paths
from ..core.aliases import Mask, Points
from ..core.arrays import components
from ..core.graph import Graph
from ..structures.labels import shared_labels
from ..structures.map_roads import CARRIAGEWAY, RAMP, MapRoads
from ..structures.merging import needed_to_connect
from ..topology.network import Network

_PROBES, _PROBES_NEAR = 4, 3  # on one edge
_STEP = 20.0  # metres between points along the kept roads


def bridged(network: Network, shown: MapRoads, kept: Mask, expert_xy: Points, tolerance: float) -> Mask:
    """`kept`, for each edge, with its gaps at interchanges closed. `expert_xy` are samples of the expert's lines."""
    if not (shown.role == RAMP).any():
        return kept
    kept = kept | _through_roads(network, shown, kept, expert_xy, tolerance)
    kept = shared_labels(network, shown, kept.astype(float)) == 1

    # A ramp that lies within the tolerance of kept roads only carried the route from one to another.
    edges, is_ramp = network.edges, shown.role[network.edge_chain] == RAMP
    road_xy = edges.points_at(*edges.stations(np.ceil(edges.length / _STEP).astype(np.int64) * (kept & ~is_ramp)))
    kept &= ~_alongside(edges, kept & is_ramp, road_xy, tolerance)
    return kept | _joining_ramps(network, shown, kept)


def _alongside(edges: Graph, among: Mask, xy: Points, tolerance: float) -> Mask:
    """For each edge in the mask, whether most of it lies within the tolerance of these points."""
    edge, metres = edges.stations(_PROBES * among)
    is_near = KDTree(xy).query(edges.points_at(edge, metres))[0] < tolerance
    return np.bincount(edge, is_near, len(edges)) >= _PROBES_NEAR


def _through_roads(network: Network, shown: MapRoads, kept: Mask, expert_xy: Points, tolerance: float) -> Mask:
    """Where the route left a road for ramps or for no road, the stretch that goes on beside the expert."""
    edges, way = network.edges, shown.way[network.edge_chain]
    role = shown.role[network.edge_chain]
    is_open = _alongside(edges, ~kept & (role != RAMP) & np.isin(way, way[kept]), expert_xy, tolerance)

    # A gap is a run of such edges on one way. It meets a ramp, and kept edges of its way: at both ends, unless divided.
    is_ramp_node = np.bincount(edges.ends[role == RAMP].ravel(), minlength=len(edges.node_xy)) > 0
    node_on_way = np.unique((edges.ends * len(edges) + way[:, None]).ravel(), return_inverse=True)[1].reshape(-1, 2)
    gap_of_node = components(int(node_on_way.max()) + 1, *node_on_way[is_open].T)
    gap = gap_of_node[node_on_way[:, 0]]
    has_ramp = np.isin(gap, gap[is_open & is_ramp_node[edges.ends].any(axis=1)])
    kept_ends = np.bincount(gap_of_node[np.unique(node_on_way[kept])], minlength=len(gap_of_node))[gap]
    return is_open & has_ramp & (kept_ends >= np.where(role == CARRIAGEWAY, 1, 2))


def _joining_ramps(network: Network, shown: MapRoads, kept: Mask) -> Mask:
    """The fewest ramps that join the pieces of the kept roads."""
    edges = network.edges
    is_ramp = ~kept & (shown.role[network.edge_chain] == RAMP)
    cost = np.where(is_ramp, edges.length, np.inf)
    via = paths.nearest_source(edges.adjacency, cost, np.unique(edges.ends[kept])).via
    leads_to_kept = np.zeros(len(edges), bool)
    leads_to_kept[via[via >= 0]] = True
    is_between = is_ramp & ~leads_to_kept & (via[edges.ends] >= 0).any(axis=1)
    is_between |= is_ramp & np.isin(edges.ends, edges.ends[kept]).all(axis=1)

    # The two sides of a divided road are one piece.
    junction = np.arange(len(edges.node_xy))
    is_kept_node = np.isin(network.chain_node, edges.ends[kept])
    is_merged = is_kept_node & is_kept_node[shown.junction]
    junction[network.chain_node[is_merged]] = network.chain_node[shown.junction[is_merged]]
    joining = needed_to_connect(edges, junction, is_between, kept | leads_to_kept)
    ramps: Mask = paths.ways_to_source(edges.ends, via, edges.ends[joining].ravel())
    ramps[joining] = True
    return ramps
