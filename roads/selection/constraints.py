"""A user's locks, places and map sheet, as constraints on the network."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ...jobs import Refusal
from ..core.arrays import least_in_group
from ..topology.network import Network
from ..topology.places import nearest_edges

_SHEET_EDGE = 0.01  # of a typical chain: a road that ends this near the edge has reached it


@dataclass
class Constraints:
    locked: np.ndarray  # by row: always kept
    banned: np.ndarray  # by row: never kept
    for_place: np.ndarray  # by row: locked only because it serves a place
    exits: np.ndarray  # by node of the edges: a road has left the map sheet here
    runs_out: np.ndarray  # by node of the edges: an end at the edge of the data or a large town: no stub, no way round
    shortest_dead_end: float = 0.0  # metres


def kept_edges(network: Network, kept_rows: np.ndarray) -> np.ndarray:
    """By edge, whether any of the rows in a mask lies on it."""
    return np.bincount(network.use_edge, kept_rows[network.use_row], len(network.edges)) > 0


def with_twins(network: Network, rows: np.ndarray) -> np.ndarray:
    """By row: those in the mask, and those that lie wholly on them."""
    off = ~kept_edges(network, rows)[network.use_edge]
    return rows | ((np.bincount(network.use_row, off, network.row_count) == 0) & (network.row_length > 0))


def exits(network: Network, sheet: shapely.Geometry) -> np.ndarray:
    """By node of the edges, whether a road has reached or crossed the edge of the sheet there."""
    edges = network.edges
    inner = shapely.buffer(sheet, -max(_SHEET_EDGE * network.typical_length, network.junctions.snap))
    shapely.prepare(inner)
    vertex_inside = shapely.contains_xy(inner, edges.xy)
    if not vertex_inside.any():
        raise Refusal(
            "No road lies inside the map boundary. Check that it covers the roads, and that its CRS is right."
        )
    is_exit = np.zeros(len(edges.node_xy), bool)
    is_exit[edges.ends[np.logical_or.reduceat(vertex_inside, edges.offsets[:-1])]] = True
    return is_exit & ~shapely.contains_xy(inner, edges.node_xy)


def serving_rows(
    network: Network, places: np.ndarray, allowed: np.ndarray, score: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each place, the nearest allowed row and its distance in metres.

    `allowed` and `score` are by row.
    """
    edge, distance = nearest_edges(network, places, kept_edges(network, allowed))
    best_use = least_in_group(network.use_edge, ~allowed[network.use_row], -score[network.use_row])
    return network.use_row[best_use[edge]], distance


def where(network: Network, rows: np.ndarray, most: int = 5) -> str:
    """Some rows' numbers and coordinates, for a message."""
    lines = network.junctions.lines
    vertex = network.use_vertices[np.searchsorted(network.use_row, rows[:most]), 0]
    input_rows = lines.row[lines.line[vertex]].tolist()
    named = [f"row {row + 1} at {x:.8g}, {y:.8g}" for row, (x, y) in zip(input_rows, lines.source[vertex, :2])]
    return "; ".join(named) + (f"; and {len(rows) - most:,} more" if len(rows) > most else "")
