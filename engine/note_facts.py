"""What the notes ask about a selection."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..jobs import SelectRoads
from ..roads.core.aliases import Mask
from ..roads.core.arrays import group_mean
from ..roads.selection.constraints import kept_edges
from ..roads.selection.cuts import REASONS
from ..roads.selection.ordering import with_exits_joined
from ..roads.selection.score_parts import log_odds
from ..roads.selection.surroundings import Contacts, contacts

if TYPE_CHECKING:
    from .selecting import Selection


class Facts:
    """Arrays are by row, unless their names say otherwise."""

    def __init__(self, job: SelectRoads, selection: Selection, why: np.ndarray) -> None:
        ranking = selection.ranking
        self.job, self.selection, self.ranking, self.keep = job, selection, ranking, selection.keep
        self.network, self.roads = ranking.prepared.network, ranking.prepared.map_roads
        self.is_link, self.is_fragment = why == REASONS.index("link"), why == REASONS.index("fragment")
        self.is_for_place = why == REASONS.index("place")
        self.chain_priority = selection.priority
        self.crowding = ranking.crowding if self.chain_priority is ranking.priorities.late else None
        self.parts = ranking.late_score_parts if self.crowding else ranking.score_parts
        self.edge_kept = kept_edges(self.network, self.keep)
        self.chain_kept = self.network.chain_mean(self.edge_kept.astype(float)) > 0.5
        self.chain_is_road = self.roads.is_drawn & ~self.network.chain_is_path
        self.edge_ends = with_exits_joined(self.network, selection.constraints.exits)[self.network.edges.ends]

    def most_edges(self, edge_holds: Mask) -> Mask:
        """Whether something holds along most of each row."""
        return self.network.row_mean(edge_holds.astype(float)) > 0.5 + 1e-9

    def most_chains(self, chain_holds: Mask) -> Mask:
        return self.most_edges(chain_holds[self.network.edge_chain])

    def contacts_of(self, rows: Mask) -> Contacts:
        """By edge: how these rows meet the other kept roads."""
        edges = kept_edges(self.network, rows)
        return contacts(self.edge_ends, self.network.edges.length, edges, self.edge_kept & ~edges)

    def bar(self, values: np.ndarray) -> float:
        """The value that a road would need, if this amount were chosen by these values alone."""
        rows = self._competing[np.argsort(-values[self._competing], kind="stable")]
        length = self.network.row_length[rows]
        last = np.searchsorted(np.cumsum(length) - length / 2, length[self.selection.own_keep[rows]].sum())
        return float(values[rows[max(last - 1, 0) : last + 1]].mean()) if len(rows) else 0.0

    @cached_property
    def _competing(self) -> np.ndarray:
        rules = self.ranking.constraints
        is_free = (self.network.row_length > 0) & ~rules.locked & ~rules.banned & ~self.is_for_place
        return np.flatnonzero(is_free & self.most_chains(self.chain_is_road) if self.job.connect else is_free)

    @cached_property
    def chain_way_score(self) -> np.ndarray:
        """In log odds: the score of its whole way where crowding goes by that, and else its own."""
        if not self.crowding:
            return log_odds(self.ranking.scores.score).round(6)
        way = self.roads.way
        return log_odds(group_mean(way, self.crowding.score, self.network.chains.length)[way]).round(6)

    @cached_property
    def way_bar(self) -> float:
        return self.bar(self.network.row_mean(self.chain_way_score[self.network.edge_chain]).round(6))

    @cached_property
    def scale(self) -> float:
        """The denominator that the ordering had in mind at this amount."""
        if self.job.target_scale and self.job.keep_percent is None:
            return self.job.target_scale
        return self.ranking.law.round_scale_at(self.ranking.prepared.compute_budgeted_length(self.selection.own_keep))

    @property
    def line_metres(self) -> float:
        """A line's width on the ground."""
        return self.scale * self.job.line_width / 1000
