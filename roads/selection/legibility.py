"""How the kept roads read at a scale, with a divided road as one line and without ramps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Mask
from ..core.arrays import components
from ..structures.map_roads import RAMP, MapRoads
from ..topology.network import Network
from .cuts import shortest_dead_end
from .surroundings import parallel_distances

_SQUARE = 10  # mm on the map
_STATIONS_IN_A_SQUARE = 10
_MOST_STATIONS = 4  # on a typical chain, which bounds the work on a map that is far too large for its roads


class Legibility(NamedTuple):
    density: float  # mm of road to a mm², over the squares that hold any road of the source
    densest: float  # the same, in the fullest square
    hidden: float  # the share of the length that runs within a line's width of a parallel road
    dead_ends: int
    short_dead_ends: int
    pieces: int


def legibility(
    network: Network, roads: MapRoads, edge_kept: Mask, may_end: Mask, scale: float, line_width: float
) -> Legibility:
    """`may_end` is by node of the edges: a road leaves the map there. `line_width` is in mm."""
    chains, metres_in_a_mm = network.chains, scale / 1000
    is_shown = roads.is_drawn & (network.chain_mean(edge_kept.astype(float)) > 0.5)
    density = _square_densities(network, edge_kept & roads.is_drawn[network.edge_chain], metres_in_a_mm)
    # Of two ways that overlap, only one is hidden: any order of the ways serves to pick it.
    is_hidden = parallel_distances(network, is_shown, is_shown, roads.way, line_width * metres_in_a_mm) >= 0
    dead_ends = _dead_end_lengths(network, roads, edge_kept, may_end)
    return Legibility(
        density=float(density.mean()),
        densest=float(density.max()),
        hidden=float(chains.length[is_hidden].sum() / max(chains.length[is_shown].sum(), 1e-9)),
        dead_ends=len(dead_ends),
        short_dead_ends=int(np.count_nonzero(dead_ends < shortest_dead_end(scale))),
        pieces=int(network.edges.parts(edge_kept).max()) + 1,
    )


def _square_densities(network: Network, edge_shown: Mask, metres_in_a_mm: float) -> np.ndarray:
    """For each square that holds any road, in mm to a mm²."""
    edges, side = network.edges, _SQUARE * metres_in_a_mm
    counts = np.ceil(edges.length / max(side / _STATIONS_IN_A_SQUARE, network.typical_length / _MOST_STATIONS))
    edge, along = edges.stations(counts.astype(np.int64))
    column, row = ((edges.points_at(edge, along) - edges.xy.min(axis=0)) // side).astype(np.int64).T
    square = np.unique(column * (row.max() + 1) + row, return_inverse=True)[1]
    return np.bincount(square, (edges.length * edge_shown / counts)[edge]) / metres_in_a_mm / _SQUARE**2


def _dead_end_lengths(network: Network, roads: MapRoads, edge_kept: Mask, may_end: Mask) -> np.ndarray:
    """For each loose end, the metres back to the last junction. Ramps count here, since they carry a road on."""
    node = np.arange(len(may_end))
    node[network.chain_node] = network.chain_node[roads.junction]
    may_end = np.bincount(node, may_end, len(node)) > 0
    is_line = edge_kept & (roads.is_drawn | (roads.role == RAMP))[network.edge_chain]
    ends = node[network.edges.ends[is_line]]
    degree = np.bincount(ends.ravel(), minlength=len(may_end))
    edge, side = np.nonzero(degree[ends] == 2)
    run = components(len(ends) + len(may_end), edge, len(ends) + ends[edge, side])[: len(ends)]
    loose_edge, _ = np.nonzero((degree[ends] == 1) & ~may_end[ends])
    return np.asarray(np.bincount(run, network.edges.length[is_line])[run[loose_edge]])
