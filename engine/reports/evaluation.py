"""The report of Evaluate against expert layer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...roads.core.graph import Graph
from ...roads.evaluation.metrics import OUTCOMES, natural_breaks, roc_curve
from ..fairness import Fairness
from .maps import LineGroup, NetworkMap, network_map
from .page import class_label, measure, percent, render
from .plots import OURS, OUTCOME_COLOURS, OUTCOME_NAMES, THEIRS, BarChart, Plot, Series, bar_chart, histogram, line_plot

_MOST_CLASSES = 20
_LENGTH_GROUPS = 4
_SCORE_BINS = 20


@dataclass
class EvaluationSummary:
    facts: dict[str, str]
    figures: dict[str, float | None]  # jobs.EVALUATION_FIGURES
    fairness: Fairness
    edges: Graph
    edge_outcome: np.ndarray  # by edge: a place in OUTCOMES; -1 where the edge is not scored
    class_names: list[str]
    # One value for each scored road.
    truth: np.ndarray
    keep: np.ndarray
    score: np.ndarray | None
    length: np.ndarray  # metres
    road_class: np.ndarray  # a place in class_names


def evaluation_report(summary: EvaluationSummary) -> str:
    return render(
        "evaluation.html",
        summary=summary,
        figures=summary.figures,
        agreed=int((summary.truth == summary.keep).sum()),
        outcome_names=OUTCOME_NAMES,
        outcome_colours=OUTCOME_COLOURS,
        outcome_map=_map(summary),
        by_class=_by_class(summary),
        by_length=_by_length(summary),
        score_plots=_scores(summary),
    )


def _map(summary: EvaluationSummary) -> NetworkMap:
    outcome = summary.edge_outcome
    groups = [LineGroup("Not scored", "#efe8d5", outcome < 0, bold=False)]
    for kind in ("TN", "TP", "FN", "FP"):
        lines = outcome == OUTCOMES.index(kind)
        groups.append(LineGroup(f"{OUTCOME_NAMES[kind]} ({kind})", OUTCOME_COLOURS[kind], lines, bold=kind != "TN"))
    return network_map(summary.edges, groups, outcome >= 0)


def _selection_rates(summary: EvaluationSummary, group: np.ndarray, names: list[str]) -> BarChart:
    size = np.bincount(group)
    series = [
        Series(name, colour, np.bincount(group, kept) / size)
        for name, colour, kept in [("Selection", OURS, summary.keep), ("Expert", THEIRS, summary.truth)]
    ]
    return bar_chart([f"{name} ({count:,})" for name, count in zip(names, size)], series, percent)


def _by_class(summary: EvaluationSummary) -> BarChart | None:
    if summary.class_names == [""]:
        return None
    size = np.bincount(summary.road_class)
    largest = np.argsort(-size, kind="stable")[: min(np.count_nonzero(size), _MOST_CLASSES)]
    group = np.full(len(size), len(largest))
    group[largest] = np.arange(len(largest))
    names = [*(class_label(summary.class_names[index]) for index in largest), "All other classes"]
    return _selection_rates(summary, group[summary.road_class], names)


def _by_length(summary: EvaluationSummary) -> BarChart:
    metres = np.round(summary.length, 1)
    tops = natural_breaks(metres, _LENGTH_GROUPS)
    unit, size = ("km", 1000) if tops[0] >= 1000 else ("m", 1)
    names = [f"{measure(low / size)} to {measure(high / size)} {unit}" for low, high in zip([0, *tops], tops)]
    return _selection_rates(summary, np.searchsorted(tops, metres), names)


def _scores(summary: EvaluationSummary) -> list[Plot]:
    if summary.score is None or np.isnan(summary.score).all():
        return []
    score = summary.score
    cuts = np.linspace(min(np.nanmin(score), 0), max(np.nanmax(score), 1), _SCORE_BINS + 1)
    sides = [("The expert drops", THEIRS, ~summary.truth), ("The expert keeps", OURS, summary.truth)]
    counts = [Series(name, colour, np.histogram(score[side], cuts)[0]) for name, colour, side in sides]
    plots = [histogram(cuts, counts, ("Score", "Roads"))]
    curve = roc_curve(summary.truth, score)
    if curve is not None:
        lines = [Series("Chance", THEIRS, [0, 100], [0, 100]), Series("Scores", OURS, 100 * curve[1], 100 * curve[0])]
        plots.append(line_plot(lines, ("Other roads kept (%)", "Expert's roads kept (%)")))
    return plots
