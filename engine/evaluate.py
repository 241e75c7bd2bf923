"""Evaluate against expert layer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..jobs import Column, Evaluate, Feedback, Refusal, Result
from ..roads.core.aliases import Mask
from ..roads.core.projection import layer_name
from ..roads.core.values import flags, numbers
from ..roads.evaluation.metrics import OUTCOMES, Agreement, agreement, ratio
from .comparison import Comparison, Measures, NetworkComparison, RowFacts
from .fairness import Fairness, unseen_are_enough
from .labels import edge_labels
from .reports.evaluation import EvaluationSummary, evaluation_report
from .reports.page import measure
from .whole_or_parts import whole_or_part_size


def run(job: Evaluate, feedback: Feedback) -> Result:
    keep, score = flags(job.keep), numbers(job.score) if job.score else None
    taught = flags(job.taught) if job.taught else np.full(len(keep), np.nan)
    comparison = _compared(job, keep, taught == 1, feedback)
    job, rows = replace(job, roads=comparison.roads), comparison.rows
    feedback.progress(75)

    scored, left_out = _scored_rows(job, rows)
    set_aside = scored & (taught == 1)
    if job.area is None and set_aside.any() and unseen_are_enough(scored & ~set_aside, scored, comparison.piece_sizes):
        scored &= ~set_aside
        left_out["Not scored, the model's training roads"] = f"{set_aside.sum():,}"
    for reason, count in left_out.items():
        feedback.info(f"{reason}: {count}.")
    fairness = Fairness.of(taught[scored], in_area=job.area is not None)
    if fairness.training_roads is not None:
        (feedback.warn if fairness.training_roads else feedback.info)(fairness.text)
    measures = comparison.measures(scored)
    truth, keep, score = rows.truth[scored] == 1, keep[scored] == 1, None if score is None else score[scored]
    figures = {
        **_agreement_figures(agreement(truth, keep, score), agreement(truth, keep, score, measures.row_km[scored])),
        **_network_figures(measures),
        "TRAINING_ROADS": fairness.training_roads,
    }
    if truth.all() or not truth.any():
        feedback.warn(f"The expert {'keeps' if truth.all() else 'drops'} every scored road, so there is no AUC.")
    if score is not None and np.isnan(score).any():
        feedback.warn(f"AUC leaves out the roads that have no score: {np.isnan(score).sum():,}.")

    result = Result(figures, {"sel_result": Column("sel_result", [*OUTCOMES, None], rows.outcomes(scored))})
    if job.report:
        feedback.progress(85)
        summary = EvaluationSummary(
            facts={
                **_sources(job, comparison.tolerance, measures),
                "Roads scored": f"{scored.sum():,}",
                **left_out,
            },
            figures=figures,
            fairness=fairness,
            edges=measures.edges,
            edge_outcome=measures.edge_outcome,
            class_names=comparison.class_names,
            truth=truth,
            keep=keep,
            score=score,
            length=rows.length[scored],
            road_class=comparison.row_class[scored],
        )
        result.report = evaluation_report(summary)
    feedback.progress(100)
    return result


def _compared(job: Evaluate, keep: np.ndarray, is_taught: Mask, feedback: Feedback) -> Comparison:
    prepared = whole_or_part_size(job.roads, feedback)
    if isinstance(prepared, int):
        from .parts.evaluate import ComparisonInParts

        return ComparisonInParts(job, keep, is_taught, prepared, feedback)
    network = prepared.network
    area = network.projection.area(job.area) if job.area is not None else None
    feedback.progress(30)
    if isinstance(job.labels, Column):
        return NetworkComparison.with_field(prepared, keep, is_taught, area, flags(job.labels))
    edge_truth, tolerance = edge_labels(network, job.labels, feedback, prepared.map_roads)
    return NetworkComparison.with_matched(prepared, keep, is_taught, area, edge_truth, tolerance)


def _scored_rows(job: Evaluate, rows: RowFacts) -> tuple[Mask, dict[str, str]]:
    """The rows to score, and how many are left out for each reason."""
    scored, left_out = np.ones(len(rows.length), bool), {}

    def require(wanted: Mask, reason: str, refusal: str) -> None:
        if (scored & ~wanted).any():
            left_out[f"Not scored, {reason}"] = f"{(scored & ~wanted).sum():,}"
        scored[~wanted] = False
        if not scored.any():
            raise Refusal(refusal)

    require(rows.is_road, "not roads", "The layer has no roads. Choose a road layer.")
    require(rows.length > 0, "with no usable line", "No road has a usable line. Choose a line layer.")
    if job.area is not None:
        require(
            rows.is_inside,
            "outside the area",
            f"{layer_name(job.area)}, given as the area to evaluate, holds none of the roads. "
            "Check its CRS, or leave it out.",
        )
    require(
        ~np.isnan(rows.truth),
        "with no label from the expert",
        "None of the roads to evaluate has a label. Choose an expert layer or a label field that covers them.",
    )
    require(
        ~np.isnan(rows.keep),
        "with an empty keep field",
        f'The field "{job.keep.name}" is empty on every road to evaluate. '
        "Choose the field that holds 1 for kept and 0 for dropped.",
    )
    return scored, left_out


def _agreement_figures(by_count: Agreement, by_length: Agreement) -> dict[str, float | None]:
    return {
        **by_count.rates,
        **by_count.counts,
        **{f"{name}_LENGTH": rate for name, rate in by_length.rates.items()},
        **{f"{name}_KM": km for name, km in by_length.counts.items()},
    }


def _network_figures(measures: Measures) -> dict[str, float | None]:
    figures: dict[str, float | None] = {}
    for who, (km, pieces, dead_ends) in zip(("", "EXPERT_"), measures.selections):
        found = {"KEPT_KM": km, "DENSITY": ratio(km, measures.km2), "PIECES": pieces, "DEAD_ENDS": dead_ends}
        figures.update({who + name: value for name, value in found.items()})
    return figures


def _sources(job: Evaluate, tolerance: float | None, measures: Measures) -> dict[str, str]:
    hull = "convex hull of the scored roads"
    hull += ", less the ground of the training roads" if measures.skips_training else ""
    facts = {
        "Roads": job.roads.shapes.name,
        "Keep field": job.keep.name,
        "Score field": job.score.name if job.score else "",
        "Class fields": ", ".join(column.name for column in job.roads.classes),
        "Label field": job.labels.name if isinstance(job.labels, Column) else "",
        "Expert layer": "" if isinstance(job.labels, Column) else job.labels.shapes.name,
        "Matching tolerance": f"{tolerance:,g} m" if tolerance else "",
        "Area": "" if job.area is None else job.area.name,
        "Area for density": f"{measure(measures.km2)} km²" + (f" ({hull})" if job.area is None else ""),
        "Map": f"a sample of {len(measures.edges):,} lines, since the layer is large" if measures.is_a_sample else "",
    }
    return {name: text for name, text in facts.items() if text}
