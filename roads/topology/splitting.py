"""Layers whose features cannot be ranked whole, and their rows split at the junctions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ...jobs import Shapes
from ..core.aliases import Indices, Offsets
from ..core.arrays import components, offsets_of, owners, spans
from .linework import read_linework
from .network import Network

# A feature is too long when its share of the length, times the chains that it covers, passes this.
_TOO_LONG = 3
_FAR_APART = 10  # typical chains between the separate pieces of one feature
_UNWIELDY_SHARE = 0.1  # of the network's length


@dataclass
class Parts:
    """The rows of a split layer: each stretch of a feature between junctions, in the order of the features."""

    parent: Indices  # for each part, its input row
    use: Indices  # for each part, its use in the network; -1 for a line that is no road, or a row with no line
    vertices: np.ndarray  # for each vertex, x and y as the layer has them, then z and m if those were read
    offsets: Offsets  # of each part in `vertices`
    fractions: np.ndarray  # for each part, where it starts and ends along its input row, from 0 to 1

    def shapes(self, whole: Shapes) -> Shapes:
        """In two dimensions."""
        lines = np.full(len(self.parent), None, object)
        shapely.linestrings(self.vertices[:, :2], indices=owners(self.offsets), out=lines)
        return Shapes.of([wkb or b"" for wkb in shapely.to_wkb(lines)], whole.crs, whole.name)


def compute_use_fractions(network: Network) -> np.ndarray:
    """Return for each use of `network` the fractions of its row's length at which it starts and ends."""
    distance, row = network.junctions.lines.travelled[network.use_vertices], network.use_row
    low, high = np.full(network.row_count, np.inf), np.zeros(network.row_count)
    np.minimum.at(low, row, distance[:, 0])
    np.maximum.at(high, row, distance[:, 1])
    return np.asarray((distance - low[row, None]) / np.maximum(high - low, 1e-9)[row, None])


def unwieldy_share(network: Network) -> float:
    """The share of the length that lies in features too long or too scattered to be kept or dropped whole."""
    row, edge, rows = network.use_row, network.use_edge, network.row_count
    share = network.row_length / network.row_length.sum()
    chain_share = network.edges.length / network.chains.length[network.edge_chain]
    too_long = share * np.bincount(row, chain_share[edge], rows) > _TOO_LONG
    return float(share[too_long | _is_scattered(network)].sum())


def needs_splitting(network: Network) -> bool:
    return unwieldy_share(network) > _UNWIELDY_SHARE


def _is_scattered(network: Network) -> np.ndarray:
    """For each row, whether it falls into pieces that lie far apart."""
    lines, rows = network.junctions.lines, network.row_count
    multipart = (np.bincount(lines.row, minlength=rows) > 1)[network.use_row]
    if not multipart.any():
        return np.zeros(rows, bool)
    row, ends = network.use_row[multipart], network.edges.ends[network.use_edge[multipart]]
    # Pieces count as one where they reach into the same or neighbouring cells of a coarse grid.
    xy = network.edges.node_xy[ends.ravel()] / (_FAR_APART * network.typical_length)
    tip, links = np.arange(len(xy)), []
    for shift in (0, 0), (0.5, 0), (0, 0.5), (0.5, 0.5):
        cell = np.floor(xy + shift).astype(np.int64)
        order = np.lexsort((cell[:, 0], cell[:, 1], row[tip // 2]))
        alike = (np.diff(cell[order], axis=0) == 0).all(axis=1) & (np.diff(row[order // 2]) == 0)
        links.append(np.stack([order[:-1][alike], order[1:][alike]]) // 2)
    piece = components(len(row), *np.concatenate(links, axis=1))
    return np.bincount(row[np.unique(piece, return_index=True)[1]], minlength=rows) > 1


def parts_of(network: Network, shapes: Shapes) -> Parts:
    """A line that is no road stays whole, and a row with no usable line gives one part with no vertex."""
    source = network.junctions.lines.source
    vertex, offsets = spans(*network.use_vertices.T)
    parent, vertices, counts = [network.use_row], [source[vertex]], [np.diff(offsets)]
    if not network.row_is_road.all():
        others = read_linework(shapes, network.projection, source.shape[1] > 2, ~network.row_is_road)[0]
        parent, vertices = [*parent, others.row], [*vertices, others.source]
        counts.append(np.diff(others.offsets))
    lineless = np.setdiff1d(np.arange(network.row_count), np.concatenate(parent))
    part_parent, count = np.concatenate([*parent, lineless]), np.concatenate([*counts, np.zeros_like(lineless)])
    order = np.argsort(part_parent, kind="stable")
    by_parent = np.argsort(part_parent[owners(offsets_of(count))], kind="stable")
    use = np.where(order < len(network.use_row), order, -1)
    fractions = np.vstack([compute_use_fractions(network), [0, 1]])[use]
    return Parts(part_parent[order], use, np.concatenate(vertices)[by_parent], offsets_of(count[order]), fractions)
