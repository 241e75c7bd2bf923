"""One ordering of a layer's rows, of which every selection is a cut."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..core.arrays import components, group_mean, least_in_group
from ..structures.map_roads import ROUNDABOUT, MapRoads
from ..topology.network import Network
from .bans import rows_in_play
from .constraints import Constraints
from .footpaths import roads_then_paths
from .links import ALWAYS, NEVER, Links
from .map_order import MapView
from .priorities import Priorities
from .scale_law import ScaleLaw
from .sections import Sections, road_grain
from .thinning import Limits

# In typical chain lengths.
_DEAD_END_COST, _SHORTEST_STUB, _SHORTEST_SPLIT_STEP = 0.1, 1.0, 10
_LONGEST_STEP = 0.015  # of the network's length, so that a cut lands within a point of its aim
SPARSE_BELOW = 0.35  # of the network's length


@dataclass
class Ordering:
    turn: np.ndarray  # by row: the lower, the sooner it comes in; NEVER if it does not
    # Rows that bans cut off from their part of the network, and that are dropped for it.
    stranded: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    # A row in each piece that bans cut off, but that is kept for its locked roads.
    apart: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))


def plain_ordering(network: Network, score: np.ndarray, constraints: Constraints) -> Ordering:
    """By each row's score alone."""
    usable = (network.row_length > 0) & ~constraints.banned
    turn = np.where(constraints.locked, ALWAYS, -score)
    return Ordering(np.where(usable, turn, NEVER))


def connected_ordering(
    network: Network,
    roads: MapRoads,
    priorities: Priorities,
    constraints: Constraints,
    law: ScaleLaw,
    sparse_below: float = SPARSE_BELOW,
) -> Ordering:
    """Each cut has at most one piece in each connected part of the network, unless bans forbid it, and no stubs."""
    edge_score, edge_late_score = priorities.early[network.edge_chain], priorities.late[network.edge_chain]

    # 1. The rows that bans leave in play.
    node = with_exits_joined(network, constraints.exits)
    allowed, apart = rows_in_play(network, node[network.edges.ends], edge_score, constraints)
    stranded = np.flatnonzero(~allowed & ~constraints.banned & (network.row_length > 0))
    if not allowed.any():
        return Ordering(np.full(network.row_count, NEVER), stranded, apart)

    # 2. The units that are kept or dropped whole, and their links.
    sections = Sections.of(network, allowed, constraints.locked, constraints.exits)
    ring = np.where(roads.role == ROUNDABOUT, roads.junction[network.chains.ends[:, 0]], -1)
    row_unit, is_ring = sections.units(ring[network.edge_chain[sections.edge]])
    count = len(sections.length)
    link_unit, link_section = np.divmod(np.unique(row_unit[sections.use_row] * count + sections.use_section), count)
    link_edge, link_length = sections.edge[link_section], sections.length[link_section]
    links = Links(
        ends=node[sections.ends[link_section]],
        unit=link_unit,
        length=link_length,
        chain=network.edge_chain[link_edge],
        is_exit=constraints.exits | constraints.runs_out,
        score=group_mean(link_unit, edge_score[link_edge], link_length).round(9),
        late_score=group_mean(link_unit, edge_late_score[link_edge], link_length).round(9),
        locked=np.bincount(row_unit[allowed], constraints.locked[allowed]) > 0,
        is_ring=is_ring,
    )

    # 3. Each unit's turn.
    is_path = np.bincount(row_unit[allowed], network.row_is_path()[allowed]) > 0
    junction = components(len(node), node[network.chain_node], node[network.chain_node[roads.junction]])
    view = MapView(
        roads, least_in_group(junction, junction)[junction], law, priorities.expert_share, network.budgeted_share
    )
    unit_turn = roads_then_paths(links, is_path, _limits(network, constraints, sparse_below), view)

    # 4. A row comes in when all of its sections are in, which is early if it lies on other rows.
    section_turn, row_turn = np.full(count, NEVER), np.where(allowed, ALWAYS, NEVER)
    np.minimum.at(section_turn, link_section, unit_turn[link_unit])
    np.maximum.at(row_turn, sections.use_row, section_turn[sections.use_section])
    return Ordering(row_turn, stranded, apart)


def _limits(network: Network, constraints: Constraints, sparse_below: float) -> Limits:
    grain, total = road_grain(network), float(network.budgeted_length.sum())
    return Limits(
        dead_end_cost=_DEAD_END_COST * grain,
        shortest_stub=max(_SHORTEST_STUB * grain, constraints.shortest_dead_end),
        shortest_dead_end=float(constraints.shortest_dead_end),
        longest_step=max(_LONGEST_STEP * total, _SHORTEST_SPLIT_STEP * grain),
        handover=0.0,
        sparse_below=sparse_below * total,
    )


def with_exits_joined(network: Network, exits: np.ndarray) -> np.ndarray:
    """Each node's number, with each part's exits as one node: roads that leave the sheet are connected beyond it."""
    ends, node = network.edges.ends, np.arange(len(exits))
    if exits.any():
        part = components(len(node), ends[:, 0], ends[:, 1])
        first_exit = np.full(part.max() + 1, len(node))
        np.minimum.at(first_exit, part[exits], node[exits])
        node[exits] = first_exit[part[exits]]
    return node
