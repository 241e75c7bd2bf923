"""Where an expert's layer speaks for the roads. Elsewhere a road that it lacks is unknown, not dropped."""

from __future__ import annotations

import numpy as np
from scipy.spatial import Delaunay, cKDTree

from ..core.aliases import Mask
from ..core.arrays import norm
from ..core.graph import Graph
from ..topology.network import Network

_MOST_POINTS = 6000
_SPAN_IN_REACHES = 14  # the widest gap between the expert's lines that is still inside its area
_MARGIN_IN_REACHES = 10
_LEAST_MARGIN_IN_ROADS = 3
_ROUNDS = 10


def covered_edges(network: Network, expert: Graph, kept: Mask, tolerance: float) -> Mask:
    """For each edge, whether it is `kept`, inside a concave hull of the expert's lines, or on a fringe close to it."""
    middle = network.edges.midpoints
    points = _outline_points(expert, network.typical_length)
    distance = np.asarray(cKDTree(points).query(middle)[0])
    span = _span_around(points, middle)
    enclosed = np.isfinite(span) & ~kept & (distance > tolerance)  # ramps and service roads say nothing of meshes
    enclosed &= network.own_edges
    reach = network.whole.settled(
        "expert's reach", _reach, distance[enclosed], span[enclosed], network.edges.length[enclosed]
    )
    known = kept | (span <= _SPAN_IN_REACHES * reach)

    # A coast's side roads end near the hull. Roads that lead on into unmapped country do not.
    fringe = network.edges.parts(~known)
    margin = max(_MARGIN_IN_REACHES * reach, _LEAST_MARGIN_IN_ROADS * network.typical_length)
    return known | ~np.isin(fringe, fringe[~known & (distance > margin)])


def _outline_points(expert: Graph, grain: float) -> np.ndarray:
    """Points spread along the expert's lines, about one in each cell of a grid."""
    cell = max(expert.length.sum() / max(_MOST_POINTS, len(expert)), grain / 4)
    along = expert.points_at(*expert.stations(np.ceil(expert.length / cell).astype(np.int64)))
    points = np.concatenate([expert.node_xy, along])
    return points[np.unique(np.floor(points / cell) @ [1, 1j], return_index=True)[1]]


def _span_around(points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The longest side of the Delaunay triangle that each place lies in; infinite outside the convex hull."""
    if len(points) < 4:
        return np.full(len(places), np.inf)
    centre = points.mean(axis=0)
    mesh = Delaunay(points - centre, qhull_options="QJ")  # joggled, since the points may lie on one line
    corners = points[mesh.simplices]
    longest = norm(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    return np.append(longest, np.inf)[mesh.find_simplex(places - centre)]


def _reach(distance: np.ndarray, span: np.ndarray, length: np.ndarray) -> float:
    """The median distance, by length, from a dropped road to the expert's lines in the expert's own meshes.

    It is grown from the small meshes up, so that a missing sheet or a hole is not taken for a large mesh.
    """
    if not len(distance):
        return 0.0
    order = np.argsort(distance, kind="stable")
    distance, span, length = distance[order], span[order], length[order]
    reach = float(np.quantile(span, 0.05)) / _SPAN_IN_REACHES
    for _ in range(_ROUNDS):
        so_far = np.cumsum(length * (span / _SPAN_IN_REACHES <= reach))
        reach = max(reach, float(distance[np.searchsorted(so_far, so_far[-1] / 2)]))
    return reach
