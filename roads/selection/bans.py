"""What bans cut off from the rest of the network."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import components, least_in_group
from ..topology.network import Network
from .constraints import Constraints, kept_edges


class InPlay(NamedTuple):
    allowed: np.ndarray  # by row: neither banned nor cut off
    apart: np.ndarray  # a locked row in each piece that is cut off, and stays for its locks


def rows_in_play(network: Network, ends: np.ndarray, score: np.ndarray, constraints: Constraints) -> InPlay:
    """`ends` (two nodes) and `score` are by edge. No path saves a road that is cut off."""
    is_path = network.row_is_path()
    if not (is_path.any() and constraints.banned.any()):
        return _not_cut_off(network, ends, score, constraints)
    on_road = kept_edges(network, ~is_path)
    road_ends = np.where(on_road[:, None], ends, ends[:, :1])  # each path as a loop, which joins nothing
    roads = _not_cut_off(network, road_ends, score, replace(constraints, banned=constraints.banned | is_path))
    holding = replace(
        constraints, locked=constraints.locked | roads.allowed, banned=constraints.banned | ~(roads.allowed | is_path)
    )
    return InPlay(_not_cut_off(network, ends, score, holding).allowed, roads.apart)


def _not_cut_off(network: Network, ends: np.ndarray, score: np.ndarray, constraints: Constraints) -> InPlay:
    """Where bans break a connected part into pieces, only those with locked roads stay, or else the best one."""
    allowed, apart = (network.row_length > 0) & ~constraints.banned, np.zeros(0, np.int64)
    node_count, use_row = len(network.edges.node_xy), network.use_row
    while constraints.banned.any() and allowed.any():  # again, because a dropped multipart row may have held others
        # 1. The pieces, and the part that each was cut from.
        is_open = kept_edges(network, allowed)
        node_piece = components(node_count, *ends[is_open].T)
        edge_piece = node_piece[ends[:, 0]]
        use_piece = edge_piece[network.use_edge]
        piece_part = np.empty(node_piece.max() + 1, np.int64)
        piece_part[node_piece] = components(node_count, *ends.T)

        # 2. Each part's main piece: one with a lock if there is any, and of those the best.
        worth = np.bincount(edge_piece, is_open * network.edges.length * (score + 1e-6), len(piece_part))
        use_is_locked = constraints.locked[use_row] & allowed[use_row]
        has_lock = np.bincount(use_piece, use_is_locked, len(piece_part)) > 0
        is_main = np.zeros(len(piece_part), bool)
        is_main[least_in_group(piece_part, ~has_lock, -worth)] = True

        # 3. The other pieces stay apart if they have a lock, and are lost if not.
        locked_apart = np.flatnonzero(use_is_locked & ~is_main[use_piece])
        apart = use_row[locked_apart[least_in_group(use_piece[locked_apart], locked_apart)]]
        lost = use_row[allowed[use_row] & ~(is_main | has_lock)[use_piece]]
        if not len(lost):
            break
        allowed[lost] = False
    return InPlay(allowed, apart)
