"""Puts the orderings of a layer's regions on one footing.

One region may be all town and the next all mountains, so their percentages cannot be compared. Their priorities can.
A road's level is the priority at which the ordering has arrived when it comes in: the higher, the sooner.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.aliases import Metres
from ..core.arrays import starts_of_runs
from ..core.tally import Tally
from ..structures.map_roads import MapRoads
from ..topology.network import Network
from .links import ALWAYS, NEVER
from .priorities import Priorities
from .scale_law import ScaleLaw

_BELOW_THE_HANDOVER, _FOR_PATHS = 1.0, -2.0  # added to a priority, which is from 0 to 1
_MEDIANS, _MOST_IN_A_MEDIAN = 1000, 64  # rows
_TIE = 1e-7  # the levels of equal priorities are spread over this, so that regions take turns
_LAW_ROWS = 60


@dataclass
class Levels:
    of_chain: np.ndarray
    length: Metres  # by chain
    drawn_length: Metres  # by chain; 0 where a map does not show it as a road
    whole: Tally  # of the layer's length, by level
    whole_drawn: Tally

    @classmethod
    def of(cls, network: Network, roads: MapRoads, priorities: Priorities, paths_last: bool) -> Levels:
        length, level = network.chains.length, priorities.early.astype(float)
        drawn_length = length * roads.is_drawn
        if priorities.expert_share:
            early = network.settled("early priorities", Tally.of, level, drawn_length * ~network.chain_is_path)
            is_experts = level >= early.value_at(priorities.expert_share)
            level = np.where(is_experts, priorities.late + _BELOW_THE_HANDOVER + _TIE, level)
        level = (level + _FOR_PATHS * (network.chain_is_path & paths_last)).round(9)
        whole = network.settled("levels", Tally.of, level, length)
        return cls(level, length, drawn_length, whole, network.settled("drawn levels", Tally.of, level, drawn_length))

    def share_here(self, share: float) -> float:
        """Of this region's length, when the whole layer is down to that share of its own."""
        return float(np.average(self.of_chain >= self.whole.value_at(share), weights=self.length))

    def percent_at(self, level: np.ndarray) -> np.ndarray:
        """An estimate of the rank in the whole layer."""
        return np.where(level == np.inf, 0, 100 * self.whole.share_above(level))

    def percent_for(self, drawn_length: float) -> float:
        """Of the whole layer's length, when so much of its sample is drawn."""
        return float(
            100 * self.whole.share_above(self.whole_drawn.value_at(drawn_length / max(self.whole_drawn.total, 1)))
        )

    def priorities_here(self, priorities: Priorities) -> Priorities:
        """With the expert's share of this region in place of the layer's."""
        if not priorities.expert_share:
            return priorities
        on_the_map = self.drawn_length * (self.of_chain >= 0)
        share = on_the_map @ (self.of_chain > _BELOW_THE_HANDOVER) / max(on_the_map.sum(), 1e-9)
        return priorities._replace(expert_share=max(float(share), 1e-9))

    def law_here(self, law: ScaleLaw, magnification: float) -> ScaleLaw:
        """How much of this region the whole layer's map holds at each scale."""
        here, share = Tally.of(self.of_chain, self.drawn_length), np.geomspace(1, 1e-3, _LAW_ROWS)
        scale = law.scale_at(magnification * self.whole_drawn.above(here.value_at(share)))
        return ScaleLaw(scale, share * max(here.total, 1.0))

    def of_rows(self, network: Network, turn: np.ndarray) -> np.ndarray:
        """By row, as `turn` is, and in the same order. Infinite for the rows that always or never come.

        Links come before their priority and fragments after it, so the median of the rows around each turn speaks.
        """
        level = np.where(turn == ALWAYS, np.inf, -np.inf)
        own_level = network.row_mean(self.of_chain[network.edge_chain])
        rows = np.flatnonzero((turn > ALWAYS) & (turn < NEVER))
        if not len(rows):
            return level
        rows = rows[np.argsort(turn[rows], kind="stable")]
        size = int(np.clip(len(rows) // _MEDIANS, 1, _MOST_IN_A_MEDIAN))
        medians = np.median(own_level[rows[: len(rows) // size * size]].reshape(-1, size), axis=1).round(9)
        falling = np.interp(np.arange(len(rows)), (np.arange(len(medians)) + 0.5) * size - 0.5, -np.sort(-medians))

        first_of_tie = np.flatnonzero(starts_of_runs(falling))
        tie = np.cumsum(starts_of_runs(falling)) - 1
        falling -= _TIE * (np.arange(len(rows)) - first_of_tie[tie]) / np.bincount(tie)[tie]
        begins_a_step = starts_of_runs(turn[rows])
        level[rows] = np.minimum.accumulate(falling)[begins_a_step][np.cumsum(begins_a_step) - 1]
        return level
