"""From ranks to a selection: the cut, the corrections, and the result."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from ..jobs import ROLES, Column, Feedback, Result, SelectRoads, Table, Values
from ..roads.core.aliases import Mask
from ..roads.selection import cuts, readings
from ..roads.selection.constraints import Constraints
from ..roads.selection.corrections import Wishes, corrected
from .notes import notes
from .preparation import PreparedRoads
from .previous import Earlier, changes_table, fit_to_amount
from .ranking import Ranking, Scores, rank_roads
from .review import review_tables
from .user_rules import cause_of_miss, lock_flags, report_breaks, with_locks
from .warning_keeper import WarningKeeper

_EARLY_FOR_TOWNS = 1.5  # a route may come in before its time, by up to this factor in the amount of road


@dataclass
class Selection:
    """Every array is by row."""

    ranking: Ranking
    constraints: Constraints  # with the locks
    lock: np.ndarray  # 1, 0 or NaN
    own_keep: Mask  # before locks and an earlier selection had their say
    keep: Mask
    rank: np.ndarray
    scale: np.ndarray
    is_refitted: Mask  # the amount reversed its previous decision

    @cached_property
    def kept_percent(self) -> float:
        return cuts.percent_of_length(self.ranking.prepared.network, self.keep)

    @property
    def priority(self) -> np.ndarray:
        """By chain, from 0 to 1: what the ordering went by at this amount."""
        scores, priorities = self.ranking.scores, self.ranking.priorities
        is_late = scores.is_general or self.kept_percent < 100 * priorities.expert_share
        return priorities.late if is_late else scores.score

    @property
    def serves_towns(self) -> Mask:
        """Whether it is kept, and lies on a route between towns that are due at this amount."""
        prepared, towns = self.ranking.prepared, self.ranking.towns
        if not towns:
            return np.zeros(len(self.keep), bool)
        due = towns.late_due if self.priority is self.ranking.priorities.late else towns.early_due
        is_due = due <= _EARLY_FOR_TOWNS * prepared.drawn_length(self.own_keep)
        return self.keep & self.own_keep & (prepared.network.row_mean(1.0 * is_due[prepared.network.edge_chain]) > 0)


def select(job: SelectRoads, prepared: PreparedRoads, scores: Scores, feedback: Feedback) -> Result:
    """The selection that the job asks for, given each chain's score."""
    return select_ranked(job, rank_roads(job, prepared, scores, feedback), feedback)


def select_ranked(job: SelectRoads, ranking: Ranking, feedback: Feedback) -> Result:
    feedback = WarningKeeper(feedback)
    selection = selection_of(job, ranking, feedback)
    keep, prepared = selection.keep, ranking.prepared
    feedback.info(f"Kept {keep.sum():,} of {len(keep):,} features, {selection.kept_percent:.1f}% of the length.")

    result = Result(_figures(job, selection), columns_of(job, selection))
    if ranking.earlier:
        result.tables["CHANGES"] = changes_of(job, selection)
    if job.review:
        result.tables |= review_tables(selection, result.columns, with_layer=not job.hold)
    if job.generalized:
        from .generalize_roads import generalized_tables

        drawn = generalized_tables(prepared, keep, result.figures["TARGET_SCALE_USED"], job.line_width, feedback)
        result.tables |= {"GENERALIZED": drawn["OUTPUT"], "LINKS": drawn["LINKS"]}
    if job.report:
        from .reports.selection import selection_report

        result.report = selection_report(job, selection, result, feedback.warnings)
    return result


def selection_of(job: SelectRoads, ranking: Ranking, feedback: Feedback) -> Selection:
    return _corrected(job, ranking, *_cut(job, ranking, feedback), feedback)


def changes_of(job: SelectRoads, selection: Selection) -> Table:
    network, earlier = selection.ranking.prepared.network, cast(Earlier, selection.ranking.earlier)
    is_ruled = selection.constraints.locked | selection.constraints.banned
    return changes_table(
        network, job.roads.shapes, earlier, selection.keep, selection.own_keep, is_ruled, selection.is_refitted
    )


def _cut(job: SelectRoads, ranking: Ranking, feedback: Feedback) -> tuple[Mask, float]:
    """By row, whether the amount asked for keeps it; and the rank up to which it does."""
    network, rank, constraints = ranking.prepared.network, ranking.rank, ranking.constraints
    if (percent := cuts.percent_asked(job)) is not None:
        keep = rank <= percent
        kept_percent = cuts.percent_of_length(network, keep)
        if abs(kept_percent - percent) > 1:
            cause = cause_of_miss(rank, keep, constraints, kept_percent > percent)
            feedback.warn(f"The aim of {percent:.1f}% is missed, because {cause}.")
        return keep, percent
    if job.target_scale:
        keep = ranking.scale >= job.target_scale
    elif ranking.towns and ranking.towns.experts_rows is not None:
        keep = ranking.towns.experts_rows.copy()
    elif job.connect:
        keep = rank <= cuts.expected_percent(network.chains.length, ranking.scores.score)
    else:
        keep = (ranking.score >= 0.5) & ~constraints.banned
    keep |= constraints.locked
    return keep, float(rank[keep].max(initial=0))


def _corrected(job: SelectRoads, ranking: Ranking, own_keep: Mask, cut: float, feedback: Feedback) -> Selection:
    """With the locks, and with what an earlier selection decided."""
    network, earlier = ranking.prepared.network, ranking.earlier
    lock, nothing = (
        lock_flags(job, network.row_count, network.whole.own_rows is None),
        np.zeros(network.row_count, bool),
    )
    wishes, is_refitted = Wishes(own_keep, nothing, nothing, nothing), nothing
    if earlier:
        lock, seams = np.where(np.isnan(lock), earlier.lock, lock), earlier.seams
        wished = np.where(earlier.row >= 0, earlier.decision == 1, own_keep & ~seams.stays_dropped)
        shunned = seams.stays_dropped | ((earlier.decision == 0) & (not earlier.is_an_edition))
        if earlier.covers_layer and job.previous and not job.previous.sets_amount:
            is_by_scale = cuts.percent_asked(job) is None
            fitted = fit_to_amount(network, wished, own_keep, ranking.rank, np.isnan(lock), is_by_scale)
            if fitted is not None:
                feedback.info("The previous selection has another amount, so it is changed to the one that was given.")
                wished, is_refitted = fitted, fitted != wished
        leads_nowhere = (seams.stays_dropped & own_keep) | (is_refitted & own_keep)
        wishes = Wishes(wished, seams.goes_on, leads_nowhere, shunned)
    if not earlier and np.isnan(lock).all():
        report_breaks(network, ranking.order, feedback)
        return Selection(ranking, ranking.constraints, lock, own_keep, own_keep, ranking.rank, ranking.scale, nothing)

    constraints = with_locks(network, ranking.constraints, lock)
    if job.connect:
        found = corrected(network, ranking.rank, cut, wishes, constraints)
        report_breaks(network, found, feedback)
        rank = found.rank
    else:
        rank = np.where(wishes.keep | wishes.held, np.fmin(ranking.rank, cut), np.maximum(ranking.rank, cut + 1e-6))
        rank = np.select([constraints.locked, constraints.banned], [0, np.nan], rank)
    scale = readings.scales_after_corrections(ranking.rank, ranking.scale, rank, cut)
    return Selection(ranking, constraints, lock, own_keep, rank <= cut, rank, scale, is_refitted)


def columns_of(job: SelectRoads, selection: Selection) -> dict[str, Values]:
    ranking, network = selection.ranking, selection.ranking.prepared.network
    priority = network.row_mean(selection.priority[network.edge_chain]).round(9)
    why = cuts.reasons(network, priority, selection.keep, selection.constraints, selection.serves_towns)
    role = cuts.roles(network, ranking.prepared.map_roads)
    columns: dict[str, Values] = {
        "sel_keep": selection.keep.astype(np.int32),
        "sel_score": ranking.score,
        "sel_rank": selection.rank,
        "sel_why": Column("sel_why", cuts.REASONS, why),
        "sel_scale": selection.scale,
        "sel_role": Column("sel_role", [*ROLES, None], np.where(role < 0, len(ROLES), role)),
        "sel_note": notes(job, selection, why),
    }
    if ranking.scores.taught is not None:
        columns["sel_taught"] = ranking.scores.taught
    if job.min_zoom:
        columns["sel_zoom"] = cuts.min_zoom(network.projection.axes[2], selection.scale)
    if ranking.earlier:
        columns["sel_lock"] = selection.lock
    return columns


def _figures(job: SelectRoads, selection: Selection) -> dict[str, float]:
    ranking, network = selection.ranking, selection.ranking.prepared.network
    drawn_length = ranking.prepared.compute_budgeted_length(selection.own_keep)
    return {
        "KEPT_COUNT": int(selection.keep.sum()),
        "KEPT_PERCENT": selection.kept_percent,
        "SOURCE_SCALE_USED": job.source_scale or cuts.likely_scale(network.typical_length),
        "TARGET_SCALE_USED": job.target_scale or ranking.law.round_scale_at(drawn_length),
    }
