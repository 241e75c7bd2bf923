"""Footways and steps hang on the road network, and never hold it together."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.arrays import components, least_in_group
from ..core.graph import Adjacency
from ..core.paths import nearest_source, ways_to_source
from .links import NEVER, Links, turns
from .map_order import MapView, road_turns
from .thinning import Limits


def roads_then_paths(links: Links, is_path: np.ndarray, limits: Limits, view: MapView) -> np.ndarray:
    """By unit, as `is_path` is: its turn. The roads are connected without the paths, which then come in around them."""
    if is_path.all() or not is_path.any():
        return road_turns(links, limits, view)
    link_is_path = is_path[links.unit]
    locked = links.locked.copy()
    ways = _ways_to_roads(links.ends, links.length, link_is_path, locked[links.unit], links.score[links.unit])
    locked[links.unit[ways]] = True
    links = replace(links, locked=locked)
    turn = np.full(len(is_path), NEVER)
    turn[~is_path] = road_turns(links.of_units(~is_path), limits, view)

    # A path that only a road too short for the scale leads to is never kept either.
    present = is_path | (turn < NEVER)
    lost = _near_a_road(links, ~is_path) & ~_near_a_road(links, present & ~is_path, present)
    present &= ~(is_path & lost)
    rest, is_path = links.of_units(present), is_path[present]
    if is_path.any():
        rest.ends, node_count = hung_on_one_part(rest.ends, rest.length, is_path[rest.unit], len(rest.is_exit))
        rest.is_exit = np.append(rest.is_exit, np.ones(node_count - len(rest.is_exit), bool))
        path_turn = turns(rest, rest.locked | ~is_path, limits._replace(handover=0.0))[is_path]
        turn[np.flatnonzero(present)[is_path]] = path_turn + len(turn) + 2  # the roads' turns are under 1
    return turn


def _near_a_road(links: Links, is_road: np.ndarray, present: np.ndarray | None = None) -> np.ndarray:
    """For each unit, whether it lies in a connected part with a road, going only through the units present."""
    part = (links if present is None else links.of_units(present)).parts()[links.ends[:, 0]]
    return np.bincount(links.unit, np.isin(part, part[is_road[links.unit]])) > 0


def hung_on_one_part(
    ends: np.ndarray, length: np.ndarray, is_path: np.ndarray, node_count: int
) -> tuple[np.ndarray, int]:
    """Each link's two nodes, with the paths cut loose from all parts of the road network but one; and the new
    count of nodes. Paths that meet each other stay on the longest part that they touch.
    """
    road_ends, path_ends = ends[~is_path], ends[is_path]
    part = components(node_count, *road_ends.T)
    part_length = np.bincount(part[road_ends[:, 0]], length[~is_path], node_count)
    on_road = (np.bincount(road_ends.ravel(), minlength=node_count) > 0)[path_ends]
    cluster = _path_clusters(path_ends, on_road, node_count)

    touching = np.flatnonzero(on_road.ravel())  # tips of paths
    touched = part[path_ends.ravel()[touching]]
    longest = least_in_group(cluster[touching // 2], -part_length[touched], touched)
    chosen_part = np.full(len(path_ends), -1)  # for each cluster
    chosen_part[cluster[touching[longest] // 2]] = touched[longest]
    loosened = touching[touched != chosen_part[cluster[touching // 2]]]
    path_ends.ravel()[loosened] = node_count + np.arange(len(loosened))
    new_ends = ends.copy()
    new_ends[is_path] = path_ends
    return new_ends, node_count + len(loosened)


def _ways_to_roads(
    ends: np.ndarray, length: np.ndarray, is_path: np.ndarray, locked: np.ndarray, score: np.ndarray
) -> np.ndarray:
    """The links that join each run of locked paths to its nearest road, and the best road that they meet there.

    Every argument is by link.
    """
    locked_ends = ends[locked & is_path]
    if not len(locked_ends):
        return np.zeros(0, np.int64)
    node_count, roads = int(ends.max()) + 1, np.flatnonzero(~is_path)
    distance, via = nearest_source(Adjacency.of(ends, node_count), length, np.unique(ends[roads]))
    # Each side of a road finds its own way, or the path would be the link between two roads.
    cluster = np.repeat(_path_clusters(locked_ends, distance[locked_ends] == 0, node_count), 2)
    starts = locked_ends.ravel()[least_in_group(cluster, distance[locked_ends.ravel()])]
    ways = np.flatnonzero(ways_to_source(ends, via, starts))
    reached = np.append(starts, ends[ways])
    road, side = np.nonzero(np.isin(ends[roads], reached))
    best = least_in_group(ends[roads[road], side], ~locked[roads[road]], -score[roads[road]])
    return np.append(ways, roads[road[best]])


def _path_clusters(path_ends: np.ndarray, on_road: np.ndarray, node_count: int) -> np.ndarray:
    """A number from 0, shared by the paths that meet away from any road. `on_road` has a flag for each end."""
    path, side = np.nonzero(~on_road)
    return components(len(path_ends) + node_count, path, len(path_ends) + path_ends[path, side])[: len(path_ends)]
