"""An ordering in which the routes between towns move up, each to the amount of road at which it is due."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.aliases import Mask, Metres
from ..structures.map_roads import MapRoads
from ..topology.network import Network
from ..topology.places import Places
from .constraints import Constraints, kept_edges
from .links import ALWAYS, NEVER
from .ordering import Ordering
from .priorities import Priorities
from .town_routes import town_routes

_HEADROOM = 0.95  # the best road's own priority, so that the routes between the largest towns can pass it


class TownsServed(NamedTuple):
    order: Ordering
    # By chain: the drawn length from which the towns need it, or infinity; under the early and the late priorities.
    early_due: Metres
    late_due: Metres
    is_large_town: Mask  # by node of the edges: a road that ends here is no stub
    experts_rows: Mask | None = None  # the cut that is the expert's own choice


@dataclass
class TownOrdering:
    network: Network
    roads: MapRoads
    places: Places
    ordered: Callable[[Priorities, Constraints], Ordering]

    def by(self, priority: np.ndarray, constraints: Constraints, expert_share: float = 0.0) -> TownsServed:
        """`priority` is by chain, from 0 to 1."""
        network, is_allowed = self.network, kept_edges(self.network, ~constraints.banned)
        places = self.places if is_allowed.all() else self.places.on(network, is_allowed)
        is_open = np.bincount(network.edge_chain, ~is_allowed) == 0
        if (is_open & ~network.chain_is_path).any():
            is_open &= ~network.chain_is_path

        # A table of the priorities, falling, and of the drawn length that comes before each.
        levels, level = np.unique(-_HEADROOM * priority, return_inverse=True)
        length = np.bincount(level, network.chains.length * (self.roads.is_drawn & is_open) + 1e-6)
        amounts = np.cumsum(length) - length / 2
        routes = town_routes(network, self.roads, places, amounts[level], is_open)
        earned = np.interp(routes.turn, np.append(0, amounts), np.append(1, -levels), right=0)
        raised = np.maximum(_HEADROOM * priority, earned)

        is_large_town = np.zeros(len(network.edges.node_xy), bool)
        is_large_town[network.chain_node[routes.large_towns]] = True
        constraints = replace(constraints, runs_out=constraints.runs_out | is_large_town)
        order = self.ordered(Priorities(raised, raised, expert_share), constraints)
        return TownsServed(order, routes.due, routes.due, is_large_town)

    def around(self, experts_rows: Mask, priorities: Priorities, constraints: Constraints) -> TownsServed:
        """The expert's choice stands, as one cut of the ordering. The towns order the rows within it, and the rest."""
        within = self.by(priorities.late, replace(constraints, banned=~experts_rows))
        beyond = self.by(priorities.early, replace(constraints, locked=experts_rows), priorities.expert_share)

        # Steps are numbered afresh: up to 0 within, and from 1 beyond.
        step_within, step_beyond = (np.unique(part.order.turn, return_inverse=True)[1] for part in (within, beyond))
        turn = np.where(experts_rows, step_within - step_within.max(), 1.0 + step_beyond)
        turn[within.order.turn == ALWAYS] = ALWAYS
        turn[beyond.order.turn == NEVER] = NEVER
        is_experts = np.bincount(self.network.edge_chain, kept_edges(self.network, experts_rows)) > 0
        return TownsServed(
            replace(beyond.order, turn=turn),
            np.where(is_experts, np.inf, beyond.early_due),
            within.late_due,
            within.is_large_town | beyond.is_large_town,
            experts_rows,
        )
