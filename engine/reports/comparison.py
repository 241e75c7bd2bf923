"""The report of Compare models: the paper's two tables, for the user's own roads."""

from __future__ import annotations

from dataclasses import dataclass

from .page import number, render
from .plots import OUTCOME_COLOURS, OUTCOME_NAMES, BarChart, Series, bar_chart

_MOST_TRIALS = 100


@dataclass
class ComparisonRow:
    """The five settings are None for "Recommended" and "Class rule". A random trial's name starts with "Trial"."""

    name: str
    convolution: str | None
    depth: str | None
    layers: int | None
    width: int | None
    dropout: float | None
    auc: float | None  # 0 to 1
    accuracy: float | None
    fn: int
    fp: int
    density: float | None  # km for each km²
    pieces: int
    training_s: float
    prediction_s: float
    best: bool = False

    @property
    def is_trial(self) -> bool:
        return self.name.startswith("Trial")


def comparison_report(rows: list[ComparisonRow], facts: dict[str, str]) -> str:
    trials = sorted((row for row in rows if row.is_trial), key=lambda row: (not row.best, -(row.auc or 0)))
    listed = [row for row in rows if not row.is_trial]
    models = listed + trials[:1]
    grid = [row for row in listed if row.convolution and row.depth and row.convolution != "MLP"]
    return render(
        "comparison.html",
        best_rows=[row for row in rows if row.best],
        grid=_auc_grid(grid),
        highest_auc=max((row.auc or 0 for row in grid), default=0),
        models=models,
        errors=_errors(models),
        trials=trials[:_MOST_TRIALS],
        facts=facts,
    )


def _auc_grid(rows: list[ComparisonRow]) -> dict[str | None, dict[str | None, float | None]]:
    """By depth and then by convolution; None for a pair that was not run."""
    auc = {(row.depth, row.convolution): row.auc for row in rows}
    return {depth: {convolution: auc.get((depth, convolution)) for _, convolution in auc} for depth, _ in auc}


def _errors(rows: list[ComparisonRow]) -> BarChart:
    counts = {"FN": [row.fn for row in rows], "FP": [row.fp for row in rows]}
    series = [Series(f"{OUTCOME_NAMES[kind]} ({kind})", OUTCOME_COLOURS[kind], counts[kind]) for kind in counts]
    return bar_chart([row.name for row in rows], series, number)
