"""Corrections to a finished selection. They change what they force, and leave every other road's rank as it is."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Indices, Mask
from ..core.arrays import components, grouped, least_in_group
from ..core.graph import Adjacency
from ..core.paths import nearest_source
from ..topology.network import Network
from .bans import rows_in_play
from .constraints import Constraints
from .footpaths import hung_on_one_part
from .joining import joined_turns
from .links import NEVER, Links
from .ordering import with_exits_joined

_KEPT_COST = 1e-4  # for a metre of a road that is kept anyway, against about 1 for any other
_PATH_COST = 100
_SHUNNED_COST = 50


class Wishes(NamedTuple):
    """By row. These give way where the network would break."""

    keep: Mask  # the selection to start from
    held: Mask  # kept roads that are linked in rather than dropped, as locked ones are
    leads_nowhere: Mask  # dropped roads that take along the dead end which they leave
    shunned: Mask  # dropped roads that serve as a link only where no other is at hand


class Corrected(NamedTuple):
    rank: np.ndarray  # by row; at most the cut for exactly the kept ones, and NaN for never
    stranded: Indices  # as in Ordering
    apart: Indices


def corrected(network: Network, rank: np.ndarray, cut: float, wishes: Wishes, constraints: Constraints) -> Corrected:
    """`rank` is by row, and `cut` is the rank up to which it keeps. Every cut of the result is connected too."""
    node = with_exits_joined(network, constraints.exits)
    edge_score = network.edge_mean(1 - np.nan_to_num(rank, nan=100) / 101)
    allowed, apart = rows_in_play(network, node[network.edges.ends], edge_score, constraints)
    stranded = np.flatnonzero(~allowed & ~constraints.banned & (network.row_length > 0))
    if not allowed.any():
        return Corrected(np.where(constraints.locked, 0, np.nan), stranded, apart)

    # 1. The rows in play, each a unit of its own.
    is_path = network.row_is_path()[allowed]
    links = _row_links(network, node, allowed, is_path)
    locked, own_rank = constraints.locked[allowed], np.nan_to_num(rank[allowed], nan=NEVER)
    held = locked | wishes.held[allowed]

    # 2. What should be kept.
    keep = wishes.keep[allowed] | held
    was_dropped = ~wishes.keep & wishes.leads_nowhere
    loosened = node[network.edges.ends[network.use_edge[was_dropped[network.use_row]]]]
    keep = _without_dead_ends(links, keep, held, np.unique(loosened))
    reluctance = np.select([is_path, (wishes.shunned & ~wishes.keep)[allowed]], [_PATH_COST, _SHUNNED_COST], 1)
    keep = _without_costly_fragments(links, keep, held, reluctance)

    # 3. Ranks that say so, with whatever would be adrift linked in: by kept roads if that can be done.
    turn = np.where(keep, np.minimum(own_rank, cut), np.maximum(own_rank, cut + 1e-6))
    turn[locked] = 0
    cost = np.where(keep, _KEPT_COST, 1) * (0.05 + np.minimum(own_rank, 100) / 100) * reluctance
    for wanted in [~is_path, np.ones(len(keep), bool), ~is_path] if is_path.any() else [~is_path]:
        some = links.of_units(wanted)
        turn[wanted] = joined_turns(some, turn[wanted], some.length * cost[wanted][some.unit])
    new_rank = np.where(constraints.locked, 0, np.nan)
    new_rank[allowed] = np.where(turn < NEVER, turn, np.nan)
    return Corrected(new_rank, stranded, apart)


def _row_links(network: Network, node: Indices, allowed: Mask, is_path: Mask) -> Links:
    """`is_path` is for each allowed row. Paths join no two parts of the road network."""
    uses = allowed[network.use_row]
    edge, unit = network.use_edge[uses], (np.cumsum(allowed) - 1)[network.use_row[uses]]
    ends, length, node_count = node[network.edges.ends[edge]], network.edges.length[edge], len(node)
    if is_path.any():
        ends, node_count = hung_on_one_part(ends, length, is_path[unit], node_count)
    nothing, no_score = np.zeros(len(is_path), bool), np.zeros(len(is_path))
    return Links(
        ends, unit, length, network.edge_chain[edge], np.zeros(node_count, bool), no_score, no_score, nothing, nothing
    )


def _without_dead_ends(links: Links, keep: Mask, held: Mask, loosened: Indices) -> Mask:
    """By unit. From each of these nodes, drop what now dangles there, back to the last junction."""
    if not len(loosened):
        return keep
    keep, graph = keep.copy(), Adjacency.of(links.ends, len(links.is_exit))
    offsets, unit_links = grouped(links.unit, len(keep))

    def kept_at(node: int) -> list[int]:
        units = links.unit[graph.line[graph.offsets[node] : graph.offsets[node + 1]]]
        return list(units[keep[units]])

    for node in loosened.tolist():
        while len(units := kept_at(node)) == 1 and not held[units[0]]:
            keep[units[0]] = False
            own_nodes = np.unique(links.ends[unit_links[offsets[units[0]] : offsets[units[0] + 1]]])
            joints = [one for one in own_nodes.tolist() if kept_at(one)]
            if len(joints) != 1:
                keep[units[0]] = len(joints) > 1  # it holds other roads together
                break
            node = joints[0]
    return keep


def _without_costly_fragments(links: Links, keep: Mask, held: Mask, reluctance: np.ndarray) -> Mask:
    """By unit. A piece that has come adrift is dropped if it is shorter than the link that it would need."""
    is_kept, part = keep[links.unit], links.parts()
    piece = components(len(part), *links.ends[is_kept].T)
    link_piece = piece[links.ends[is_kept, 0]]
    length = np.bincount(link_piece, links.length[is_kept], len(part))
    pieces = np.flatnonzero(length)
    piece_part = np.empty(len(part), np.int64)
    piece_part[piece] = part
    main = pieces[least_in_group(piece_part[pieces], -length[pieces])]
    if len(main) == len(pieces):
        return keep
    cost = links.length * ~is_kept * reluctance[links.unit]
    distance = nearest_source(Adjacency.of(links.ends, len(part)), cost, np.flatnonzero(np.isin(piece, main))).distance
    link_needed = np.zeros(len(part))
    link_needed[piece] = distance
    is_costly = (length < link_needed) & (np.bincount(link_piece, held[links.unit[is_kept]], len(part)) == 0)
    return keep & (np.bincount(links.unit[is_kept], ~is_costly[link_piece], len(keep)) > 0)
