"""From scores to ranks: the slow part of a selection, which no lock and no amount changes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..jobs import Feedback, SelectRoads
from ..roads.selection import crowding, cuts, ordering, readings, scale_law
from ..roads.selection.clearance import Segments
from ..roads.selection.constraints import Constraints
from ..roads.selection.levels import Levels
from ..roads.selection.priorities import Priorities, expert_priorities, general_priorities
from ..roads.selection.score_parts import ScoreParts, score_parts
from ..roads.selection.step_scales import bin_ordered_length
from ..roads.selection.town_ordering import TownOrdering, TownsServed
from ..roads.topology import data_edge
from .preparation import PreparedRoads
from .previous import Earlier
from .user_rules import constraints_of
from .warning_keeper import WarningKeeper

CountSquares = Callable[[], scale_law.Squares]
LawFor = Callable[[CountSquares], scale_law.ScaleLaw]


class Scores(NamedTuple):
    """From 0 to 1."""

    score: np.ndarray  # by chain
    backbone: np.ndarray | None = None  # by chain: how far it carries the network
    is_general: bool = False  # else they are one expert's, whose amount they tell too
    class_strength: np.ndarray = np.zeros(1)  # by class
    taught: np.ndarray | None = None  # by row: sel_taught


class CrowdingStep(NamedTuple):
    """What went into the step that fits the roads to a map, and what came out."""

    score: np.ndarray  # by chain, from 0 to 1
    result: crowding.Crowded

    @property
    def priority(self) -> np.ndarray:
        """By chain, from 0 to 1."""
        return self.result.priority


@dataclass
class Ranking:
    prepared: PreparedRoads
    scores: Scores
    priorities: Priorities  # before the towns have their say
    constraints: Constraints  # without the locks
    law: scale_law.ScaleLaw
    order: ordering.Ordering
    score: np.ndarray  # by row: sel_score
    rank: np.ndarray  # by row: sel_rank, before corrections
    scale: np.ndarray  # by row: sel_scale, before corrections
    earlier: Earlier | None
    crowding: CrowdingStep | None  # behind the late priorities; None if those are the scores
    warnings: list[str]  # about the rules and the earlier selection
    towns: TownsServed | None  # where places are served by their size
    binned_length: np.ndarray | None  # metres of its own roads by scale, if it holds all of their areas

    @cached_property
    def score_parts(self) -> ScoreParts:
        return score_parts(self.prepared.network, self.prepared.dual, self.scores.score, self.scores.backbone)

    @cached_property
    def late_score_parts(self) -> ScoreParts:
        """Those of the scores behind the late priorities."""
        score = self.crowding.score if self.crowding else self.scores.score
        return score_parts(self.prepared.network, self.prepared.dual, score, self.scores.backbone)


class Standing(NamedTuple):
    """What the roads are ordered by."""

    score: np.ndarray  # by row: sel_score
    constraints: Constraints
    law: scale_law.ScaleLaw
    priorities: Priorities
    crowding: CrowdingStep | None
    levels: Levels | None  # where the network is a region of the layer


def standing_of(
    job: SelectRoads, prepared: PreparedRoads, scores: Scores, feedback: Feedback, law_for: LawFor | None = None
) -> Standing:
    network = prepared.network
    score = network.row_mean(scores.score[network.edge_chain]).round(9)
    at_edge = data_edge.tips_at_the_edge(network, prepared.dual)
    constraints = constraints_of(job, prepared, score, network.loose_nodes(at_edge), feedback)
    segments = crowding.segments_of(network)
    squares = partial(crowding.squares_of, network, segments)
    drawn_length = float(network.budgeted_length @ prepared.map_roads.is_drawn) or float(network.budgeted_length.sum())

    def compute_layer_law() -> scale_law.ScaleLaw:
        return law_for(squares) if law_for else scale_law_of(job, squares, drawn_length)

    priorities, step, levels = Priorities(scores.score, scores.score, 0.0), None, None
    if job.connect:
        layer_law = compute_layer_law() if job.source_scale or network.whole.own_rows is not None else None
        priorities, step = _priorities(job, prepared, scores, at_edge, segments, layer_law)
    law = step.result.law if step else compute_layer_law()
    if network.whole.own_rows is not None:
        levels = Levels.of(network, prepared.map_roads, priorities, paths_last=job.connect)
    return Standing(score, constraints, law, priorities, step, levels)


def rank_roads(
    job: SelectRoads, prepared: PreparedRoads, scores: Scores, feedback: Feedback, standing: Standing | None = None
) -> Ranking:
    feedback = WarningKeeper(feedback)
    network, roads, sparse_below = prepared.network, prepared.map_roads, ordering.SPARSE_BELOW
    score, constraints, law, priorities, step, levels = standing or standing_of(job, prepared, scores, feedback)
    if levels:  # a region thins in step with the whole layer
        law, priorities = levels.law_here(law, network.whole.magnification), levels.priorities_here(priorities)
        sparse_below = levels.share_here(sparse_below)

    def ordered(priorities: Priorities, constraints: Constraints) -> ordering.Ordering:
        if job.connect:
            return ordering.connected_ordering(network, roads, priorities, constraints, law, sparse_below)
        row_priority = network.row_mean(priorities.early[network.edge_chain]).round(9)
        return ordering.plain_ordering(network, row_priority, constraints)

    towns = None
    if prepared.places:
        towns = _towns_served(TownOrdering(network, roads, prepared.places, ordered), scores, priorities, constraints)
        constraints = replace(constraints, runs_out=constraints.runs_out | towns.is_large_town)
    order = towns.order if towns else ordered(priorities, constraints)
    rank = np.where(constraints.locked, 0, readings.ranks(network, order.turn))
    binned_length = None
    outer_rows = network.whole.outer_rows
    if step and not job.source_scale and (outer_rows is None or not outer_rows.any()):
        binned_length = bin_ordered_length(network, roads, order.turn, step.result.scale)
        law = scale_law.build_law_from_bins(binned_length) if binned_length.any() and not levels else law
    if job.source_scale:
        scale = readings.radical_scales(rank, job.source_scale, job.exponent)
    else:
        scale = np.where(constraints.locked, readings.SMALLEST_SCALE, readings.scales(network, roads, order.turn, law))
    earlier = Earlier.of(job.previous, network, rank, feedback) if job.previous else None
    return Ranking(
        prepared,
        scores,
        priorities,
        constraints,
        law,
        order,
        score,
        rank,
        scale,
        earlier,
        step,
        feedback.warnings,
        towns,
        binned_length,
    )


def _towns_served(towns: TownOrdering, scores: Scores, priorities: Priorities, constraints: Constraints) -> TownsServed:
    if not priorities.expert_share:
        return towns.by(priorities.late, constraints)
    rank = readings.ranks(towns.network, towns.ordered(priorities, constraints).turn)
    experts_rows = (rank <= cuts.expected_percent(towns.network.chains.length, scores.score)) | constraints.locked
    return towns.around(experts_rows, priorities, constraints)


def scale_law_of(job: SelectRoads, squares: CountSquares, drawn_length: float) -> scale_law.ScaleLaw:
    if job.source_scale:
        return scale_law.radical_law(drawn_length, job.source_scale, job.exponent)
    return scale_law.publishers_law(squares(), drawn_length, job.line_width / 1000)


def _priorities(
    job: SelectRoads,
    prepared: PreparedRoads,
    scores: Scores,
    at_edge: np.ndarray,
    segments: Segments,
    layer_law: scale_law.ScaleLaw | None,
) -> tuple[Priorities, CrowdingStep | None]:
    network, dual, roads = prepared.network, prepared.dual, prepared.map_roads
    step = None

    def crowded(score: np.ndarray) -> np.ndarray:
        nonlocal step
        step = CrowdingStep(
            score,
            crowding.crowded_scores(
                network, dual, roads, segments, score, layer_law, not job.source_scale, job.line_width / 1000
            ),
        )
        return step.priority

    score = data_edge.with_edge_roads_restored(network, dual, scores.score, at_edge)
    if scores.is_general:
        priorities = general_priorities(network, dual, score, scores.class_strength[network.chain_class], crowded)
    else:
        priorities = expert_priorities(network, dual, roads, score, scores.backbone, crowded)
    return priorities, step
