"""Places with sizes: which towns a selection serves and how directly, and what they do to a trained model."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from .. import engine
from ..engine.given_places import places_of
from ..engine.preparation import PreparedRoads
from ..jobs import Feedback, SelectRoads
from ..roads.core import paths
from ..roads.selection.constraints import kept_edges
from ..roads.topology.network import Network
from .layers import read_column, read_roads, read_shapes
from .tables import markdown

_PERCENTS, _LARGEST = (10, 25), (100, 1000)
_SERVED_WITHIN, _APART = 5000, 50_000  # metres
_NEIGHBOURS = 3


def _places(path: Path) -> dict[str, Any]:
    return {"places": read_shapes(path), "place_weight": read_column(path, "size")}


def _neighbours(xy: np.ndarray) -> list[np.ndarray]:
    """For each of the first hundred towns, the nearest few of those that are no part of the same conurbation."""
    distance, other = KDTree(xy).query(xy[:100], len(xy))
    return [towns[metres > _APART][:_NEIGHBOURS] for metres, towns in zip(distance, other)]


def _journeys(network: Network, is_kept: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Metres from towns to their neighbours: straight to the nearest junction of the kept edges, and along those."""
    edges, nodes = network.edges, np.unique(network.edges.ends[is_kept])
    approach, nearest = KDTree(edges.node_xy[nodes]).query(xy)
    cost, node, found = np.where(is_kept, edges.length, np.inf), nodes[nearest], []
    for town, others in enumerate(_neighbours(xy)):
        distance = paths.nearest_source(edges.adjacency, cost, node[town : town + 1]).distance
        found.append(approach[town] + distance[node[others]] + approach[others])
    return np.concatenate(found)


def run(data: Path) -> str:
    roads = read_roads(data / "unlabelled" / "usa.gpkg", ["rtt"])
    given = _places(data / "unlabelled" / "usa-places.gpkg")
    network = PreparedRoads.of(roads, Feedback()).network
    places = places_of(given["places"], given["place_weight"], network, Feedback())
    xy, lines = places.xy[np.argsort(-places.size)], network.edges.lines()
    shortest = [_journeys(network, np.ones(len(lines), bool), xy[:count]) for count in _LARGEST]
    rows = []
    for name, options in ("None", {}), ("With sizes", given):
        started = time.process_time()
        rank = np.asarray(engine.run(SelectRoads(roads, **options)).columns["sel_rank"])
        seconds = time.process_time() - started
        for percent in _PERCENTS:
            is_kept = kept_edges(network, rank <= percent)
            row = [name, percent, f"{100 * np.average(is_kept, weights=network.edges.length):.1f}"]
            for count, direct in zip(_LARGEST, shortest):
                near = shapely.STRtree(lines[is_kept]).query(shapely.points(xy[:count]), "dwithin", _SERVED_WITHIN)
                has_a_way = np.isfinite(direct)
                detour = _journeys(network, is_kept, xy[:count])[has_a_way] / direct[has_a_way]
                row += [
                    f"{100 * len(set(near[0])) / count:.1f}",
                    "{:.2f}, {:.2f}".format(*np.percentile(detour, [50, 90])),
                ]
            rows.append([*row, f"{seconds:.0f}"])
    heads = [head for count in _LARGEST for head in (f"Of the {count:,} largest, % served", "Detour: median, 90%")]
    return markdown(["Places", "KEEP_PERCENT", "Kept %", *heads, "CPU s"], rows)
