"""How some roads lie among the kept ones: what they join, what hangs on them, and what runs beside them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import components, dot, least_in_group, spans, unit
from ..core.graph import Adjacency
from ..core.nearby import SegmentIndex
from ..core.paths import cut_off, nearest_source, ways_to_source
from ..topology.network import Network

_STATIONS = np.array([0.2, 0.5, 0.8])  # along a chain
_PARALLEL = 0.8  # the cosine of the widest angle
_BESIDE = 0.5  # the cosine of the least angle between a road and the way across to its neighbour


class Contacts(NamedTuple):
    """By edge, of the connected group that it is in; 0 outside the groups."""

    nodes: np.ndarray  # at how many the group meets the other edges
    length: Metres


def contacts(ends: Indices, length: Metres, grouped: Mask, others: Mask) -> Contacts:
    """Every argument is by edge. Groups end where they meet the `others`."""
    node_count, edges = int(ends.max()) + 1, np.flatnonzero(grouped)
    meets = (np.bincount(ends[others].ravel(), minlength=node_count) > 0)[ends[edges]]
    member, side = np.nonzero(~meets)
    group = components(len(edges) + node_count, member, len(edges) + ends[edges[member], side])[: len(edges)]
    member, side = np.nonzero(meets)
    touching = np.unique(group[member].astype(np.int64) * node_count + ends[edges[member], side]) // node_count
    found = Contacts(np.zeros(len(ends), np.int64), np.zeros(len(ends)))
    found.nodes[edges] = np.bincount(touching, minlength=len(edges))[group]
    found.length[edges] = np.bincount(group, length[edges])[group]
    return found


class Bridges(NamedTuple):
    """By edge. Both kinds have no way round them."""

    only_link: Mask  # it has strong edges on both sides
    loose_end: Mask  # it has them on one side at most


def bridges(ends: Indices, kept: Mask, strong: Mask) -> Bridges:
    """Among the kept edges. Every argument is by edge."""
    weight = np.where(strong, 2.0 * len(ends), 1.0)  # one strong edge outweighs all the others
    lighter_side = cut_off(Adjacency.of(ends, int(ends.max()) + 1), weight, kept).hanging
    return Bridges(lighter_side > len(ends), (lighter_side > 0) & (lighter_side <= len(ends)))


def ways_in(ends: Indices, length: Metres, kept: Mask, priority: np.ndarray, goals: Mask) -> Mask:
    """By edge, as every argument is: whether it is on the shortest kept way from a goal to its piece's best road."""
    on_the_way = np.zeros(len(ends), bool)
    if (goals & kept).any():
        node_count, kept_ends = int(ends.max()) + 1, ends[kept]
        piece = components(node_count, *kept_ends.T)[kept_ends[:, 0]]
        roots = kept_ends[least_in_group(piece, -priority[kept]), 0]
        via = nearest_source(Adjacency.of(kept_ends, node_count), length[kept], roots).via
        on_the_way[kept] = ways_to_source(kept_ends, via, ends[goals & kept].ravel())
    return on_the_way


def parallel_distances(network: Network, asked: Mask, rivals: Mask, priority: np.ndarray, reach: float) -> Metres:
    """By chain, as the arrays are: how far away rivals of a higher priority run beside all of it; else NaN."""
    chains, distance = network.chains, np.full(len(asked), np.nan)
    if not asked.any() or not rivals.any():
        return distance
    rival = np.flatnonzero(rivals)
    vertex, offsets = spans(chains.offsets[rival], chains.offsets[rival + 1] - 1)
    xy, vertex_priority = chains.xy[vertex], np.repeat(priority[rival], np.diff(offsets))

    chain = np.repeat(np.flatnonzero(asked), len(_STATIONS))
    points = chains.points_at(chain, np.outer(chains.length[asked], _STATIONS).ravel())
    course = unit(points[len(_STATIONS) - 1 :: len(_STATIONS)] - points[:: len(_STATIONS)]).repeat(len(_STATIONS), 0)
    stretch = network.projection.scale(points)
    near = SegmentIndex(xy, offsets).near(points, reach * stretch)

    step = xy[near.segment + 1] - xy[near.segment]
    across = xy[near.segment] + step * near.fraction[:, None] - points[near.point]
    counts = np.abs(dot(unit(step), course[near.point])) > _PARALLEL
    counts &= np.abs(dot(unit(across), course[near.point])) < _BESIDE
    counts &= vertex_priority[near.segment] > priority[chain[near.point]]
    nearest = np.full(len(points), np.inf)
    np.minimum.at(nearest, near.point[counts], near.distance[counts])
    mean = (nearest / stretch).reshape(-1, len(_STATIONS)).mean(axis=1)
    distance[asked] = np.where(np.isfinite(mean), mean, np.nan)
    return distance
