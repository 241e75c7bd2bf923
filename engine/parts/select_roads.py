"""Select roads in parts: each region orders its own roads, and their orders are merged into one and then cut."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...jobs import Feedback, Refusal, Result, SelectRoads
from ...models.model import Model
from ...roads.core.aliases import Mask
from ...roads.core.arrays import unit
from ...roads.selection import cuts, readings
from ...roads.selection.scale_law import ScaleLaw, build_law_from_bins
from ..legend import legend_figures
from ..ranking import scale_law_of
from ..warning_keeper import WarningKeeper
from .gathered import Gathered
from .generalize_roads import generalized_tables
from .layer_in_parts import LayerInParts
from .region_jobs import RegionJobs
from .region_selection import Task, score_region, select_in_region
from .region_tables import joined_tables, whole_review
from .regions import Region
from .squares import coarse_squares, joined_squares
from .workers import Workers

_JUST_AFTER = 1e-6  # in rank


def select_in_parts(job: SelectRoads, model: Model, part_size: int, feedback: Feedback) -> Result:
    _refuse_what_needs_one_network(job)
    feedback = WarningKeeper(feedback)
    with Workers(job.roads.scheduler, part_size, feedback) as workers:
        layer = LayerInParts(job.roads, part_size, workers, feedback, model.encoding)
        jobs, coarse = RegionJobs(job, layer, feedback), coarse_squares(layer)

        def task(region: Region) -> tuple[Task]:
            return (Task(jobs.of(region), model, coarse),)

        layer.settle(score_region, task)
        found = Gathered(layer, feedback)
        for region, selection in layer.map(select_in_region, task, (20, 85)):
            found.add(region, selection)

        typical_length = layer.quantities["typical length"]
        binned_lengths = [binned for binned in found.binned_lengths if binned is not None]
        if len(binned_lengths) == len(found.binned_lengths) and np.any(binned_lengths):
            law = build_law_from_bins(np.sum(binned_lengths, axis=0))
        else:  # an area spans several regions, or the scores are not fitted to a map
            squares = joined_squares(typical_length, found.fine_squares, coarse)
            law = scale_law_of(job, lambda: squares, float(found.drawn_length.sum(dtype=float)) or found.total)
        result = _result(job, layer, found, law, feedback)
        result.figures["SOURCE_SCALE_USED"] = job.source_scale or cuts.likely_scale(typical_length)
        result.figures |= legend_figures(layer.recognition, layer.row_class, found.length, found.class_strength)
        if job.review:
            result.tables["REVIEW"] = whole_review(found.tables["REVIEW"])
        if job.report:
            from .selection_report import build_partitioned_report

            review = result.tables["REVIEW"] if job.review else whole_review(found.tables["REVIEW"])
            result.report = build_partitioned_report(job, layer, found.length, result, review, feedback.warnings)
        if job.previous:
            result.tables["CHANGES"] = joined_tables(found.tables["CHANGES"])
        if job.generalized:
            keep = np.asarray(result.columns["sel_keep"]) == 1
            drawn = generalized_tables(layer, keep, result.figures["TARGET_SCALE_USED"], job.line_width)
            result.tables |= {"GENERALIZED": drawn["OUTPUT"], "LINKS": drawn["LINKS"]}
    return result


def _refuse_what_needs_one_network(job: SelectRoads) -> None:
    cause = "This layer is worked on in parts, because it is large or spans much of the globe"
    if job.hold:
        raise Refusal(f"{cause}, and the panel needs it whole. Save one area as a layer, and review that.")


def _result(job: SelectRoads, layer: LayerInParts, found: Gathered, law: ScaleLaw, feedback: Feedback) -> Result:
    rank, is_link = _merged_ranks(job, found)
    if job.source_scale:
        scale = readings.radical_scales(rank, job.source_scale, job.exponent)
    else:
        scale = readings.publishers_scales(readings.length_so_far(rank, found.drawn_length), law)
    own_keep, cut = _cut(job, found, rank, scale, feedback)

    keep = own_keep
    if not (np.isnan(found.lock).all() and np.isnan(found.wish).all()):
        new_rank, is_new_link = _corrected(job, found, rank, cut)
        scale, rank = readings.scales_after_corrections(rank, scale, new_rank, cut), new_rank
        keep, is_link = rank <= cut, is_link | is_new_link

    columns = found.columns_for(keep, is_link, rank, scale)
    if job.min_zoom:
        columns["sel_zoom"] = cuts.min_zoom(unit(layer.tiles.centre.mean(axis=0)), scale)
    drawn_length = float(found.drawn_length.sum(dtype=float, where=own_keep))
    figures: dict[str, Any] = {"KEPT_COUNT": int(keep.sum()), "KEPT_PERCENT": found.percent_of(keep)}
    figures["TARGET_SCALE_USED"] = job.target_scale or law.round_scale_at(drawn_length)
    feedback.info(f"Kept {keep.sum():,} of {len(keep):,} features, {figures['KEPT_PERCENT']:.1f}% of the length.")
    return Result(figures, columns)


def _merged_ranks(job: SelectRoads, found: Gathered) -> tuple[np.ndarray, Mask]:
    """By row: its rank in the whole layer, and whether it came sooner to join roads across a seam."""

    def ranks(turn: np.ndarray) -> np.ndarray:
        return readings.length_so_far(turn, found.length) * (100 / found.total)

    rank = ranks(np.where(found.level > -np.inf, -found.level, np.nan))
    if not job.connect:
        return rank.round(6), np.zeros(len(rank), bool)
    joined = found.links.joined(rank, found.length, found.is_path)
    return ranks(joined).round(6), joined < rank


def _cut(
    job: SelectRoads, found: Gathered, rank: np.ndarray, scale: np.ndarray, feedback: Feedback
) -> tuple[Mask, float]:
    """By row, whether the amount asked for keeps it; and the rank up to which it does."""
    score = np.nan_to_num(np.asarray(found.columns["sel_score"]))
    if (percent := cuts.percent_asked(job)) is not None:
        if abs(found.percent_of(rank <= percent) - percent) > 1:
            feedback.warn(
                f"The aim of {percent:.1f}% is missed, because the rules, or roads kept whole, allow no nearer."
            )
        return rank <= percent, percent
    if job.target_scale:
        keep = scale >= job.target_scale
    else:
        keep = rank <= (cuts.expected_percent(found.length, score) if job.connect else found.percent_of(score >= 0.5))
    return keep, float(rank.max(where=keep, initial=0))


def _corrected(job: SelectRoads, found: Gathered, rank: np.ndarray, cut: float) -> tuple[np.ndarray, Mask]:
    """The ranks with the locks and the earlier selection, and the rows that came sooner to join those."""
    cases = [found.lock == 1, found.lock == 0, found.wish == 1, found.wish == 0]
    rank = np.select(cases, [0, np.nan, np.fmin(rank, cut), np.maximum(rank, cut + _JUST_AFTER)], rank)
    joined = found.links.joined(rank, found.length, found.is_path) if job.connect else rank
    return joined, joined < rank
