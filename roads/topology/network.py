"""A road layer as a network: unique edges, the chains that they form, and the rows that they came from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...jobs import Roads
from ..core import values
from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import group_mean, least_in_group, owners, spans
from ..core.graph import Graph
from ..core.outliers import compute_outlier_limit
from ..core.projection import Projection
from ..core.whole_layer import WholeLayer
from .junctions import Junctions, find_junctions
from .linework import Linework, no_roads, read_linework
from .sites import segment_keys, site_degree

_SHORTEST_STEP = 1e-6  # metres, so that every edge has a length


@dataclass
class Network:
    """An edge runs between junctions or line ends; lines stored twice share their edges.

    A use is one row's stretch along one edge. A chain is a run of edges between junctions,
    dead ends or changes of class or route, and is a node of the dual graph.
    """

    projection: Projection
    junctions: Junctions
    edges: Graph
    chains: Graph
    edge_chain: Indices  # for each edge
    edge_start: Metres  # for each edge, along its chain
    chain_node: Indices  # for each node of the chains, the same node of the edges
    use_row: Indices  # for each use
    use_edge: Indices  # for each use
    use_vertices: Indices  # for each use, its first and last vertex in `junctions.lines`
    class_names: list[str]
    row_class: Indices  # for each row, into `class_names`
    chain_class: Indices  # for each chain, into `class_names`
    route_names: list[str]  # "" for no route
    chain_route: Indices  # for each chain, into `route_names`
    row_is_road: Mask  # for each row; False for those that take no part, such as railways
    chain_is_path: Mask  # for each chain
    whole: WholeLayer

    @property
    def row_count(self) -> int:
        return len(self.row_class)

    @cached_property
    def row_length(self) -> Metres:
        """For each row; 0 for an unusable row."""
        return np.bincount(self.use_row, self.edges.length[self.use_edge], self.row_count)

    @cached_property
    def typical_length(self) -> float:
        """The mean length of a chain that is no outlier, in metres: the grain of the network."""
        return float(self.settled("typical length", _compute_inlier_mean, self.chains.length, self.is_outlier))

    @cached_property
    def is_outlier(self) -> Mask:
        """By chain, whether it is far longer than the others, as a ferry or a line to a stray vertex is."""
        return self.chains.length > self.settled("outlier length", compute_outlier_limit, self.chains.length)

    @cached_property
    def budgeted_length(self) -> Metres:
        """By chain, what it counts for in the map's amount of road. An outlier counts as one typical chain."""
        return np.where(self.is_outlier, self.typical_length, self.chains.length)

    @cached_property
    def budgeted_share(self) -> np.ndarray:
        """By chain, `budgeted_length` over its length."""
        return self.budgeted_length / self.chains.length

    @cached_property
    def own_chains(self) -> Mask:
        """By chain: False for those that are just a region's surroundings."""
        if self.whole.own_rows is None:
            return np.ones(len(self.chains), bool)
        return self.chain_mean(self.edge_mean(self.whole.own_rows.astype(float))) > 0.5

    @cached_property
    def own_edges(self) -> Mask:
        """For each edge, whether it is not just a region's surroundings. Of rows on one edge, the first decides."""
        if self.whole.own_rows is None:
            return np.ones(len(self.edges), bool)
        return np.asarray(self.whole.own_rows[self.use_row[least_in_group(self.use_edge, self.use_row)]])

    def settled[Quantity](self, name: str, summary: Callable[..., Quantity], *by_chain: np.ndarray) -> Quantity:
        """A summary of values over the chains of the whole layer, of which this network may be a region."""
        own = slice(None) if self.whole.own_rows is None else self.own_chains
        return self.whole.settled(name, summary, *(values[own] for values in by_chain))

    def row_is_path(self) -> Mask:
        """Whether each row is a path. One that lies wholly on a road counts as that road."""
        return np.bincount(self.use_row, self.chain_is_path[self.edge_chain[self.use_edge]], self.row_count) > 0

    def loose_nodes(self, chain_tips: np.ndarray) -> Mask:
        """For each node of the edges, whether it is one of these tips, which are loose ends of chains."""
        nodes = np.zeros(len(self.edges.node_xy), bool)
        nodes[self.chain_node[self.chains.ends.ravel()[chain_tips]]] = True
        return nodes

    def row_mean(self, edge_values: np.ndarray) -> np.ndarray:
        """For each row, the mean over its edges by length; NaN for a row with no value."""
        return group_mean(self.use_row, edge_values[self.use_edge], self.edges.length[self.use_edge], self.row_count)

    def edge_mean(self, row_values: np.ndarray) -> np.ndarray:
        """For each edge, the mean over the rows that lie on it."""
        return group_mean(self.use_edge, row_values[self.use_row], np.ones(len(self.use_row)))

    def chain_mean(self, edge_values: np.ndarray) -> np.ndarray:
        """For each chain, the mean over its edges by length."""
        return group_mean(self.edge_chain, edge_values, self.edges.length)


def _compute_inlier_mean(length: Metres, is_outlier: Mask) -> float:
    return float(length[~is_outlier].mean())


def build_network(
    roads: Roads,
    projection: Projection | None = None,
    with_zm: bool = False,
    is_road: Mask | None = None,
    is_path: Mask | None = None,
    whole: WholeLayer | None = None,
    is_motorway: Mask | None = None,
) -> Network:
    """Find a layer's junctions and cut its lines there. Pass `projection` to share another layer's plane.

    `is_road`, `is_path` and `is_motorway` have a flag for each row.
    """
    is_road = np.ones(len(roads.shapes), bool) if is_road is None else is_road
    is_path = np.zeros(len(roads.shapes), bool) if is_path is None else is_path
    whole = whole or WholeLayer()
    lines, projection = read_linework(roads.shapes, projection, with_zm, is_road)
    if not len(lines.row):
        raise no_roads(roads.shapes)
    level = values.levels(roads.level)[lines.row] if roads.level else np.zeros(len(lines.row), np.int64)
    line_is_motorway = None if is_motorway is None else is_motorway[lines.row]
    junctions = find_junctions(lines, projection, level, roads.snap, roads.join_crossings, whole, line_is_motorway)
    edges, use_row, use_edge, use_vertices = _cut_into_edges(junctions)

    class_names, row_class = values.categories(roads.classes, len(roads.shapes))
    if whole.class_names:
        number = {name: position for position, name in enumerate(whole.class_names)}
        class_names, row_class = whole.class_names, np.array([number[name] for name in class_names])[row_class]
    route_names, row_route = values.categories([roads.route] if roads.route else [], len(roads.shapes))
    # One row speaks for each edge. Among twins that disagree it is the same one, whatever the order of the rows.
    edge_row = use_row[least_in_group(use_edge, is_path[use_row], -row_class[use_row], -row_route[use_row])]

    chain_goes_on = edges.passes(row_class[edge_row], row_route[edge_row], is_path[edge_row])
    chains, edge_chain, edge_start, chain_node = edges.merged(chain_goes_on)
    chain_row = np.empty(len(chains), np.int64)  # any of its edges' rows, since they agree
    chain_row[edge_chain] = edge_row
    return Network(
        projection=projection,
        junctions=junctions,
        edges=edges,
        chains=chains,
        edge_chain=edge_chain,
        edge_start=edge_start,
        chain_node=chain_node,
        use_row=use_row,
        use_edge=use_edge,
        use_vertices=use_vertices,
        class_names=class_names,
        row_class=row_class,
        chain_class=row_class[chain_row],
        route_names=route_names,
        chain_route=row_route[chain_row],
        row_is_road=is_road,
        chain_is_path=is_path[chain_row],
        whole=whole,
    )


class _EdgesAndUses(NamedTuple):
    """As in `Network`."""

    edges: Graph
    use_row: Indices
    use_edge: Indices
    use_vertices: Indices


def _cut_into_edges(junctions: Junctions) -> _EdgesAndUses:
    """Edges come in order of their coordinates, so neither the order nor the direction of rows shows in them."""
    lines, site = junctions.lines, junctions.site

    # A use runs along a line from one node to the next.
    at_node = np.flatnonzero(_node_sites(junctions)[site])
    first, last = at_node[:-1], at_node[1:]
    is_use = (lines.line[first] == lines.line[last]) & (site[first] != site[first + 1])
    first, last = first[is_use], last[is_use]

    # Uses that share an end segment are twins all along, since lines can part only at a node.
    first_key, last_key = segment_keys(site, first), segment_keys(site, last - 1)
    _, edge_use, use_edge = np.unique(np.minimum(first_key, last_key), return_index=True, return_inverse=True)

    # An edge starts at its lower site, and a ring with its lower segment.
    is_ring = site[first] == site[last]
    is_backward = np.where(is_ring, first_key > last_key, site[first] > site[last])
    start, stop = np.where(is_backward, last, first)[edge_use], np.where(is_backward, first, last)[edge_use]

    edges = _graph_between(lines, junctions.place[site], start, stop)
    return _EdgesAndUses(edges, lines.row[lines.line[first]], use_edge, np.stack([first, last], axis=1))


def _node_sites(junctions: Junctions) -> Mask:
    """For each site, whether edges end there. They do where:

    1. other than two different segments meet;
    2. the site is joined to another, across a gap;
    3. a line ends;
    4. a line turns back along itself.
    """
    lines, site, place = junctions.lines, junctions.site, junctions.place
    is_node = site_degree(lines, site) != 2  # 1
    is_node |= np.bincount(place)[place] > 1  # 2
    is_node[site[lines.tips]] = True  # 3
    turns_back = (site[:-2] == site[2:]) & (lines.line[:-2] == lines.line[2:])
    is_node[site[1:-1][turns_back]] = True  # 4
    return is_node


def _graph_between(lines: Linework, vertex_place: Indices, start: Indices, stop: Indices) -> Graph:
    """An edge from each `start` vertex to its `stop`, up or down their line, with a node for each place."""
    vertex, offsets = spans(start, stop)
    edge = owners(offsets)

    is_forward = (start < stop)[edge]
    from_previous = np.maximum(lines.step[vertex - is_forward], _SHORTEST_STEP)
    from_previous[offsets[:-1]] = 0
    along = np.cumsum(from_previous)
    along -= along[offsets[:-1]][edge]

    tips = np.stack([start, stop], axis=1).ravel()
    _, node_tip, ends = np.unique(vertex_place[tips], return_index=True, return_inverse=True)
    return Graph(ends.reshape(-1, 2), lines.xy.take(vertex, axis=0), offsets, along, lines.xy[tips[node_tip]])
