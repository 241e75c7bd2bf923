"""The whole layer's connections, put together from its regions, and the step that mends its order across the seams."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...roads.core.aliases import Indices, Mask
from ...roads.selection.footpaths import hung_on_one_part
from ...roads.selection.joining import joined_turns
from ...roads.selection.links import NEVER, Links
from ...roads.topology.network import Network

_LEAST_COST = 0.01  # for a metre of the first road, against 1 for the last
_PATH_COST = 1e6  # paths never join roads


class RegionLinks(NamedTuple):
    """Rows and nodes have the region's numbers."""

    row: Indices  # by link: it is one of the region's own
    ends: Indices  # by link
    seam_row: Indices  # by meeting with a row of another region
    seam_node: Indices


def region_links(network: Network, own: Mask) -> RegionLinks:
    ends, is_own = network.edges.ends[network.use_edge], own[network.use_row]
    is_used = np.bincount(ends[is_own].ravel(), minlength=len(network.edges.node_xy)) > 0
    node = (np.cumsum(is_used) - 1).astype(np.int32)
    use, side = np.nonzero(is_used[ends] & ~is_own[:, None])
    return RegionLinks(
        network.use_row[is_own].astype(np.int32), node[ends[is_own]], network.use_row[use], node[ends[use, side]]
    )


class LayerLinks:
    """Each region has nodes of its own. A row that meets another region's node gets one more link, to it."""

    def __init__(self, row_count: int) -> None:
        self._rows: list[Indices] = []
        self._ends: list[Indices] = []
        self._seams: list[tuple[Indices, Indices]] = []
        self._node_count = 0
        self._node_of_row = np.zeros(row_count, np.int32)

    def add(self, rows: Indices, links: RegionLinks) -> None:
        """`rows` has the layer's number for each of the region's rows."""
        self._rows.append(rows[links.row].astype(np.int32))
        self._ends.append(links.ends + self._node_count)
        self._node_of_row[self._rows[-1]] = self._ends[-1][:, 0]
        self._seams.append((rows[links.seam_row], links.seam_node + self._node_count))
        self._node_count += int(links.ends.max(initial=-1)) + 1

    def joined(self, rank: np.ndarray, length: np.ndarray, is_path: Mask) -> np.ndarray:
        """By row, as all arguments are. A row that is needed to join others takes their rank. NaN never comes."""
        seam_row, seam_node = map(np.concatenate, zip(*self._seams))
        row = np.concatenate([*self._rows, seam_row.astype(np.int32)])
        ends = np.concatenate([*self._ends, np.stack([seam_node, self._node_of_row[seam_row]], axis=1)])
        comes = ~np.isnan(rank[row])
        row, ends, node_count = row[comes].astype(np.int64), ends[comes].astype(np.int64), self._node_count
        metres = (length / np.bincount(row, minlength=len(length)).clip(1))[row]
        if is_path[row].any() and not is_path[row].all():
            ends, node_count = hung_on_one_part(ends, metres, is_path[row], node_count)
        metres *= np.where(is_path[row], _PATH_COST, _LEAST_COST + rank[row] / 100)
        none = np.zeros(0)  # joining reads only the connections
        links = Links(ends, row, none, none, np.zeros(node_count, bool), none, none, none, none)
        joined = joined_turns(links, np.nan_to_num(rank, nan=NEVER, posinf=NEVER), metres)
        return np.where(joined < NEVER, joined, np.nan)
