"""Enough of each region's edges for the map of an evaluation, and for the area that its scored roads cover."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ...roads.core.aliases import Indices, Mask, Offsets, Points, Vectors
from ...roads.core.arrays import norm, offsets_of, owners, starts_of_runs
from ...roads.core.graph import Graph
from ...roads.core.projection import Projection, normals_at
from ...roads.evaluation.density import hull_km2
from ...roads.topology.network import Network
from .regions import narrow_groups

_STEPS_ACROSS_A_REGION = 800  # a line's vertices are thinned to so many


@dataclass
class Overview:
    degrees: np.ndarray  # for each vertex of the edges that are shown
    offsets: Offsets
    outcome: Indices  # for each of those edges, a place in OUTCOMES; -1 where it is not scored
    is_training: Mask  # for each of those edges
    corners: Vectors  # the normals of the convex hull of all its scored edges
    is_a_sample: bool

    @classmethod
    def of(cls, network: Network, outcome: Indices, is_training: Mask, most_edges: int) -> Overview:
        """`outcome` and `is_training` are by edge."""
        edges, own = network.edges, np.flatnonzero(network.own_edges)
        is_shown = np.zeros(len(edges), bool)
        is_shown[np.random.default_rng(0).permutation(own)[:most_edges]] = True
        vertex_edge = owners(edges.offsets)
        step = np.ptp(edges.xy, axis=0).max() / _STEPS_ACROSS_A_REGION
        stays = starts_of_runs(edges.along // step)
        stays[edges.offsets[:-1]] = stays[edges.offsets[1:] - 1] = True
        stays &= is_shown[vertex_edge]
        offsets = offsets_of(np.bincount(vertex_edge[stays], minlength=len(edges))[is_shown])

        scored_xy = edges.xy[(network.own_edges & (outcome >= 0))[vertex_edge]]
        hull = (
            shapely.get_coordinates(shapely.convex_hull(shapely.linestrings(scored_xy)))
            if len(scored_xy)
            else scored_xy
        )
        return cls(
            network.projection.degrees(edges.xy[stays]).astype(np.float32),
            offsets,
            outcome[is_shown].astype(np.int8),
            is_training[is_shown],
            normals_at(*network.projection.degrees(hull).T),
            len(own) > most_edges,
        )


def overview_graph(overviews: list[Overview]) -> Graph:
    """In one plane round the scored roads if they fit one, and else in degrees."""
    degrees, groups = np.concatenate([one.degrees for one in overviews]), _scored_groups(overviews)
    if len(groups) > 1:
        return build_line_graph(degrees, _vertex_counts(overviews))
    projection = Projection.around(np.concatenate([one.corners for one in overviews]))
    return build_line_graph(projection.project(normals_at(*degrees.T)), _vertex_counts(overviews))


def hulls_km2(overviews: list[Overview]) -> float:
    """As `hull_km2`. Roads that are too far apart for one plane have a hull each."""
    up = normals_at(*np.concatenate([one.degrees for one in overviews]).astype(float).T)
    is_scored = np.concatenate([one.outcome >= 0 for one in overviews])
    is_training = np.concatenate([one.is_training for one in overviews])
    km2 = 0.0
    for corners in _scored_groups(overviews):
        projection = Projection.around(corners)
        graph = build_line_graph(projection.project(up), _vertex_counts(overviews))
        km2 += hull_km2(projection, graph, is_scored, is_training, projection.project(corners))
    return km2


def _scored_groups(overviews: list[Overview]) -> list[Vectors]:
    """The corners of the regions' hulls, in groups that fit one plane."""
    corners = [one.corners for one in overviews if len(one.corners)]
    groups = narrow_groups(np.array([one.mean(axis=0) for one in corners]))
    return [np.concatenate([corners[region] for region in group]) for group in groups]


def _vertex_counts(overviews: list[Overview]) -> Indices:
    return np.concatenate([np.diff(one.offsets) for one in overviews])


def build_line_graph(xy: Points, vertex_counts: Indices) -> Graph:
    """Return a graph whose lines share no nodes. Line i has the next `vertex_counts[i]` points of `xy`."""
    offsets = offsets_of(vertex_counts)
    along = np.append(0, np.cumsum(norm(np.diff(xy, axis=0)), dtype=float))
    tips = np.stack([offsets[:-1], offsets[1:] - 1], axis=1).ravel()
    return Graph(np.arange(len(tips)).reshape(-1, 2), xy, offsets, along - along[offsets[owners(offsets)]], xy[tips])
