"""The report of Train selector."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...roads.core.graph import Graph
from .maps import LineGroup, NetworkMap, network_map
from .page import class_label, number, percent, render
from .plots import FULL_WIDTH, OURS, THEIRS, BarChart, Plot, Series, bar_chart, line_plot

_FOLD_COLOURS = ["#1f8a7d", "#e0762b", "#7b5cc4", "#2f7fd0", "#c9457c", "#8a9a1f", "#8c5a3c", "#d1a800"]
_MOST_BARS = 24
_MOST_CURVES = 20


@dataclass
class TrainingSummary:
    facts: dict[str, str]  # settings and counts
    curves: list[dict[str, list[float]]]  # for each network: "epoch", "training_loss" and "validation_loss"
    best_epochs: list[int]
    chains: Graph
    fold: np.ndarray  # for each chain; -1 where it is unlabelled or withheld
    validated_folds: list[int]  # the other folds only trained
    importance: dict[str, float]  # the rise in validation loss when a group of features is shuffled
    model: dict[str, float | None]  # ACCURACY and AUC, 0 to 1
    class_rule: dict[str, float | None]
    class_rates: dict[str, float]  # the share of each class that the expert kept


def training_report(summary: TrainingSummary) -> str:
    return render(
        "training.html",
        summary=summary,
        baseline=summary.class_rule,
        class_chart=_class_rates(summary.class_rates),
        curves=_curves(summary),
        blocks=_blocks(summary),
        importance=_importance(summary.importance),
    )


def _class_rates(class_rates: dict[str, float]) -> BarChart | None:
    """Of many classes, an even sample from the most kept to the least."""
    if len(class_rates) <= 1:
        return None
    rates = sorted(class_rates.items(), key=lambda item: -item[1])
    shown = [rates[i] for i in np.linspace(0, len(rates) - 1, min(len(rates), _MOST_BARS)).round().astype(int)]
    kept = Series("Share of the class that the expert kept", THEIRS, [rate for _, rate in shown])
    return bar_chart([class_label(name) for name, _ in shown], [kept], percent)


def _curves(summary: TrainingSummary) -> Plot | None:
    curves, lines = summary.curves[:_MOST_CURVES], []
    for curve in curves:
        lines.append(Series("Training roads", THEIRS, curve["training_loss"], curve["epoch"]))
    for curve, best in zip(curves, summary.best_epochs):
        dot = curve["epoch"].index(best) if best in curve["epoch"] else None
        lines.append(Series("Validation roads", OURS, curve["validation_loss"], curve["epoch"], dot))
    return line_plot(lines, ("Epoch", "Loss"), FULL_WIDTH) if lines else None


def _blocks(summary: TrainingSummary) -> NetworkMap:
    fold, validated = summary.fold, sorted(set(summary.validated_folds))
    groups = [
        LineGroup("Unlabelled or withheld", "#dcdcdc", fold < 0, bold=False),
        LineGroup("Training only", "#80868d", (fold >= 0) & ~np.isin(fold, validated), bold=False),
    ]
    for place, one in reversed(list(enumerate(validated))):
        name = f"Validation fold {place + 1}" if len(validated) > 1 else "Validation"
        groups.append(LineGroup(name, _FOLD_COLOURS[place % len(_FOLD_COLOURS)], fold == one, bold=False))
    return network_map(summary.chains, groups)


def _importance(importance: dict[str, float]) -> BarChart | None:
    if not importance:
        return None
    names = sorted(importance, key=lambda name: -importance[name])[:_MOST_BARS]
    return bar_chart(names, [Series("", OURS, [importance[name] for name in names])], lambda rise: number(rise, 3))
