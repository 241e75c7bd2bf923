"""The attributes of each edge at whose changes a generalized line ends."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from ...jobs import Column
from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import least_in_group, offsets_of, owners, spans
from ..core.graph import Graph
from ..topology.network import Network
from ..topology.row_attributes import RowAttributes
from ..topology.splitting import compute_use_fractions

NAME, ROUTE, LEVEL, BRIDGE, TUNNEL = range(5)  # the column indices of `EdgeAttributes.codes`

_MIN_PIECE_LENGTH = 1.0  # metres


@dataclass
class EdgeAttributes:
    """The arrays are indexed by edge of `network`."""

    network: Network  # with its edges also cut where an attribute changes within a row
    row: Indices  # the most important kept row on the edge, or -1
    codes: Indices  # into `values`, with a column for each attribute; 0 is empty, or the ground level
    kind: Indices  # one number for each combination of class and `codes`
    values: list[np.ndarray]  # for each attribute, its distinct values

    def get_values(self, edge: Indices) -> np.ndarray:
        """Return an object array with a row for each index in `edge` and a column for each attribute."""
        return np.stack([values[codes] for values, codes in zip(self.values, self.codes[edge].T)], axis=1)


def compute_edge_attributes(
    network: Network, attributes: RowAttributes, keep: Mask, class_rank: np.ndarray
) -> EdgeAttributes:
    """Transfer `attributes` to the edges of `network`. `keep` is indexed by row, and `class_rank` by class."""
    if attributes.ranges:
        network, by_use = _cut_at_ranges(network, attributes)
    else:
        by_use = attributes.map_columns(lambda column: replace(column, codes=column.codes[network.use_row]))
    use_count = len(network.use_row)
    levels, level_codes = np.unique(by_use.compute_drawing_levels(use_count), return_inverse=True)
    columns = [by_use.name, by_use.route, Column("", levels.tolist(), level_codes), by_use.bridge, by_use.tunnel]
    values, codes = zip(*(_encode_sorted(column, use_count) for column in columns))

    use_kind = network.row_class[network.use_row]
    for distinct, code in zip(values, codes):
        use_kind = np.unique(use_kind * len(distinct) + code, return_inverse=True)[1]
    # Duplicate rows are ordered by their values, so that the same one wins on every edge and in every region.
    row = network.use_row
    use = least_in_group(network.use_edge, ~keep[row], class_rank[network.row_class[row]], -use_kind, row)
    edge_codes = np.stack([code[use] for code in codes], axis=1)
    return EdgeAttributes(network, np.where(keep[row[use]], row[use], -1), edge_codes, use_kind[use], list(values))


def _encode_sorted(column: Column | None, count: int) -> tuple[np.ndarray, Indices]:
    """The distinct values, with None first in place of every false value, and each item's index among them."""
    if column is None:
        return np.array([None]), np.zeros(count, np.int64)
    values = [None, *sorted(set(filter(None, column.values)))]
    index = {value: position for position, value in enumerate(values)}
    return np.array(values, object), np.array([index.get(value, 0) for value in column.values])[column.codes]


def _cut_at_ranges(network: Network, attributes: RowAttributes) -> tuple[Network, RowAttributes]:
    """The network with a node at each end of a range, and the attributes of each of its uses. Chains do not change."""
    edges, use_edge, row = network.edges, network.use_edge, network.use_row
    start, stop = _compute_edge_fractions(network)
    cut_use, cut_fraction = [], []
    for column in attributes.ranges.values():
        counts = np.array([len(cell) for cell in column.values])
        fractions, offsets = np.array([end for cell in column.values for end, _ in cell]), offsets_of(counts)
        listed, listed_offsets = spans(offsets[column.codes[row]], offsets[column.codes[row] + 1] - 1)
        cut_use.append(owners(listed_offsets))
        cut_fraction.append(fractions[listed])
    use = np.concatenate(cut_use)
    length = edges.length[use_edge[use]]
    metres = ((np.concatenate(cut_fraction) - start[use]) / (stop - start)[use] * length).round()
    is_inside = (metres >= _MIN_PIECE_LENGTH) & (metres <= length - _MIN_PIECE_LENGTH)
    cuts = np.unique((use_edge[use] + 1j * metres)[is_inside])  # sorted by edge and then by distance
    pieces, piece_edge, piece_start = _cut_lines(edges, cuts.real.astype(np.int64), cuts.imag)

    first_piece = offsets_of(np.bincount(piece_edge))
    piece, offsets = spans(first_piece[use_edge], first_piece[use_edge + 1] - 1)
    use = owners(offsets)
    middle = (piece_start + pieces.length / 2)[piece] / edges.length[use_edge[use]]
    position = (start[use] + (stop - start)[use] * middle).clip(0, 1)
    by_use = attributes.map_columns(lambda column: replace(column, codes=column.codes[row[use]]))
    for key, column in by_use.ranges.items():
        cells = zip(column.tolist(), position.tolist())
        values = (cell[bisect_left(cell, fraction, key=lambda item: item[0])][1] for cell, fraction in cells)
        setattr(by_use, key, Column.of(column.name, values))
    return replace(
        network,
        edges=pieces,
        edge_chain=network.edge_chain[piece_edge],
        edge_start=network.edge_start[piece_edge],
        use_row=row[use],
        use_edge=piece,
        use_vertices=network.use_vertices[use],
    ), by_use


def _compute_edge_fractions(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """For each use, the fraction of its row's length at which its edge starts, and at which it ends."""
    lines, edges = network.junctions.lines, network.edges
    fractions = compute_use_fractions(network)
    row_vertex, edge_vertex = network.use_vertices[:, 0], edges.offsets[network.use_edge]
    # The second vertex tells the direction of a ring.
    is_equal = np.hstack([lines.xy[row_vertex + step] == edges.xy[edge_vertex + step] for step in (0, 1)])
    is_forward = np.asarray(is_equal.all(axis=1))
    start, stop = np.where(is_forward[:, None], fractions, fractions[:, ::-1]).T
    return start, stop


def _cut_lines(graph: Graph, line: Indices, metres: Metres) -> tuple[Graph, Indices, Metres]:
    """Cut at sorted locations. Returns the pieces, and for each its original line and its start along that."""
    vertex, fraction = graph.locate(line, metres)
    point = graph.xy[vertex] + (graph.xy[vertex + 1] - graph.xy[vertex]) * fraction.clip(1e-6, 1 - 1e-6)[:, None]
    after = np.repeat(vertex + 1, 2)  # one copy of the point ends a piece, and one starts the next
    xy = np.insert(graph.xy, after, np.repeat(point, 2, axis=0), axis=0)
    along = np.insert(graph.along, after, np.repeat(metres, 2))
    piece_line = np.insert(np.arange(len(graph)), line + 1, line)
    line_offsets = graph.offsets + np.searchsorted(after, graph.offsets)
    offsets = np.insert(line_offsets, line + 1, vertex + 2 + 2 * np.arange(len(line)))
    node = len(graph.node_xy) + np.arange(len(line))
    ends = np.stack([np.insert(graph.ends[:, 0], line + 1, node), np.insert(graph.ends[:, 1], line, node)], axis=1)
    start = along[offsets[:-1]]
    return (
        Graph(ends, xy, offsets, along - start[owners(offsets)], np.vstack([graph.node_xy, point])),
        piece_line,
        start,
    )
