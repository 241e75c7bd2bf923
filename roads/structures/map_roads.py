"""The roads as a map shows them: a divided road is one road, and a roundabout is a junction."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.aliases import Indices, Mask
from ..topology.dual import DualGraph, Meetings
from ..topology.network import Network
from .divided_roads import divided_roads
from .hints import Hints
from .merging import merged_junctions, needed_to_connect, within_junctions
from .ramps import interchanges, ramps_by_shape
from .small_meshes import SmallMeshes
from .ways import ways

ROAD, CARRIAGEWAY, ROUNDABOUT, RAMP, PATH, NOT_A_ROAD = range(6)  # positions in jobs.ROLES


@dataclass
class MapRoads:
    role: Indices  # by chain. A slip lane is a ramp
    leader: Indices  # by chain: itself, or the leading carriageway's chain beside which most of it lies
    is_in_junction: Mask  # by chain: an arc of a roundabout, a side of an island or a crossing of a median
    junction: Indices  # by node of the chains: the one node that stands for all that a map shows as one junction
    interchange: Indices  # by chain: a number shared by the ramps of one interchange; -1 for other chains
    way: Indices  # by chain, from 0: a stroke of one route, or else class, through roundabouts, with all carriageways

    @cached_property
    def is_drawn(self) -> Mask:
        """By chain: whether it is part of the single line that a small map draws for its road."""
        return (self.leader == np.arange(len(self.leader))) & ~self.is_in_junction & (self.role != RAMP)


def map_roads(network: Network, dual: DualGraph, hints: Hints | None = None) -> MapRoads:
    hints = hints or Hints.of(network)
    chains, is_path = network.chains, network.chain_is_path
    chain = np.arange(len(chains))

    meshes = SmallMeshes(network, hints)
    is_roundabout = meshes.roundabouts()
    is_ramp = hints.is_ramp & ~is_roundabout
    is_island = meshes.islands(is_roundabout, is_ramp)

    is_plain = ~(is_path | is_roundabout | is_ramp)
    meetings = Meetings.of(network, dual.heading, chains.ends, is_plain)
    strokes = meetings.strokes(meetings.class_goes_on, routes_first=True)
    divided = divided_roads(network, hints, strokes, is_plain)
    if not hints.is_ramp.any():
        is_ramp = ramps_by_shape(chains, dual, strokes, divided, is_plain & ~is_island)

    is_compact = is_roundabout | is_island
    leader = np.where(is_compact | is_ramp | is_ramp[divided.leader], chain, divided.leader)
    junction = merged_junctions(chains, strokes, leader, divided.median, is_compact)
    is_in_junction = is_compact | (within_junctions(chains, junction) & (leader == chain))
    is_needed = needed_to_connect(chains, junction, leader != chain, ~is_path & ~is_ramp)
    leader[is_needed] = chain[is_needed]

    role = np.select(
        [is_path, is_roundabout, is_ramp, divided.is_carriageway], [PATH, ROUNDABOUT, RAMP, CARRIAGEWAY], ROAD
    )
    way = ways(network, dual, junction, leader, is_in_junction, is_ramp)
    return MapRoads(role, leader, is_in_junction, junction, interchanges(chains, is_ramp), way)
