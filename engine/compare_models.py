"""Compare models: the paper's tables for the user's own roads, all on the same spatial folds."""

from __future__ import annotations

import itertools
import math
import time
from dataclasses import dataclass, field, replace

import numpy as np

from ..jobs import FOLDS, MOST_TRIALS, Column, CompareModels, Feedback, Refusal, Result, Settings, Table, Values
from ..models import devices, model_file
from ..models.encoding import Encoding
from ..models.graph import RoadGraph
from ..models.model import Model
from ..models.prediction import predict_logits
from ..models.recipes import recipe_for
from ..roads.evaluation import density, metrics
from .labelled_roads import LabelledRoads
from .reports.comparison import ComparisonRow, comparison_report

_SEARCH = {"layers": range(2, 17), "width": (32, 64, 128, 256), "dropout": (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)}
_SETTINGS = ("convolution", "depth", "layers", "width", "dropout")
_TABLE_FIELDS = {
    "model": "name", "conv": "convolution", "depth": "depth", "layers": "layers", "width": "width",
    "dropout": "dropout", "auc": "auc", "accuracy": "accuracy", "fn": "fn", "fp": "fp", "density": "density",
    "pieces": "pieces", "train_s": "training_s", "predict_s": "prediction_s", "best": "best",
}  # fmt: skip


def run(job: CompareModels, feedback: Feedback) -> Result:
    if not (1 <= job.folds <= FOLDS and 0 <= job.trials <= MOST_TRIALS):
        raise Refusal(f"Give from 1 to {FOLDS} folds, and at most {MOST_TRIALS:,} trials.")
    if job.training.start_model:
        raise Refusal("Models are compared from a fresh start. Leave the start model empty.")
    base = job.training.settings
    grid = {
        f"{depth}-{kind}": replace(base, convolution=kind, depth=depth)
        for depth, kind in itertools.product(job.depths, job.convolutions)
        if kind != "MLP"
    }
    if job.trials and not grid:
        raise Refusal("The random search needs a convolution and a depth. Choose at least one of each.")
    baseline = replace(base, convolution="MLP", depth="Plain", layers=base.layers or 2)
    for settings in grid.values():
        recipe_for(settings)

    contest = _Contest(job, LabelledRoads.of(job.training, feedback), feedback, len(grid) + job.trials + 2)
    for name, settings in grid.items():
        contest.enter(name, settings)
    if job.trials:
        leader = grid[max(contest.rows, key=_merit).name]
        heads, generator = recipe_for(leader).architecture.heads, np.random.default_rng(contest.labelled.seed)
        for trial in range(1, job.trials + 1):
            drawn = {name: generator.choice(values).item() for name, values in _SEARCH.items()}
            contest.enter(f"Trial {trial}", replace(leader, **drawn | {"width": -(-drawn["width"] // heads) * heads}))
    contest.enter("MLP", baseline)
    contest.enter("Recommended", Settings(seed=base.seed))
    contest.enter_class_baseline()

    best, model = contest.best  # type: ignore[misc]
    best.best = True
    facts = {
        "Preset of the compared networks": base.preset,
        "Validation folds": f"{job.folds} of {FOLDS}",
        "Seed": str(contest.labelled.seed),
        "The expert's density, km per km²": f"{contest.density(contest.labelled.labels >= 0.5) or math.nan:.4g}",
        "Trained on": devices.describe(contest.device),
    }
    report = comparison_report(contest.rows, facts) if job.training.report else ""
    return Result({"BEST": best.name}, {}, {"TABLE": _table(contest.rows)}, report, model_file.to_bytes(model))


def _merit(row: ComparisonRow) -> tuple[float, float]:
    return row.auc or 0, row.accuracy or 0


@dataclass
class _Contest:
    job: CompareModels
    labelled: LabelledRoads
    feedback: Feedback
    entries: int
    rows: list[ComparisonRow] = field(default_factory=list)
    best: tuple[ComparisonRow, Model] | None = None
    encoded: dict[str, tuple[Encoding, RoadGraph]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.device = devices.choose_device(self.job.training.device, self.feedback)
        self.feedback.info(f"Training on {devices.describe(self.device)}.")
        self.is_labelled = ~np.isnan(self.labelled.labels)
        network = self.labelled.prepared.network
        page = network.projection.page_of(network.chains.midpoints)
        on_each_page = [self.is_labelled & (page == number) for number in np.unique(page[self.is_labelled])]
        self.km2 = sum(density.hull_km2(network.projection, network.chains, chains) for chains in on_each_page)

    def enter(self, name: str, settings: Settings) -> None:
        if settings.preset not in self.encoded:
            self.encoded[settings.preset] = self.labelled.encoded(settings.preset, self.feedback)
        encoded, is_default = self.encoded[settings.preset], name == "Recommended"

        def progress(share: float) -> None:
            self.feedback.progress(100 * (len(self.rows) + share) / self.entries)

        started = time.perf_counter()
        fit = self.labelled.fit(settings, encoded, self.device, progress, None if is_default else self.job.folds)
        trained = time.perf_counter()
        everywhere = predict_logits(fit.model, encoded[1], self.device).mean(axis=0)
        row = self._row(name, fit.logits, everywhere, trained - started, time.perf_counter() - trained)
        for setting in () if is_default else _SETTINGS:
            setattr(row, setting, getattr(fit.model.architecture, setting))
        if self.best is None or _merit(row) > _merit(self.best[0]):
            self.best = row, fit.model

    def enter_class_baseline(self) -> None:
        started = time.perf_counter()
        logits = self.labelled.class_baseline(FOLDS)
        self._row("Class rule", logits, logits, time.perf_counter() - started, 0.0)

    def density(self, kept: np.ndarray) -> float | None:
        return metrics.ratio(
            self.labelled.prepared.network.chains.length[kept & self.is_labelled].sum() / 1000, self.km2
        )

    def _row(
        self, name: str, held_out: np.ndarray, everywhere: np.ndarray, training_s: float, prediction_s: float
    ) -> ComparisonRow:
        """Agreement is on the validation folds; density and pieces are of all labelled roads, before connecting."""
        found = self.labelled.agreement(np.where(self.labelled.fold < self.job.folds, held_out, np.nan))
        pieces = metrics.pieces_and_dead_ends(self.labelled.prepared.network.chains, everywhere >= 0, self.is_labelled)[
            0
        ]
        row = ComparisonRow(
            name, None, None, None, None, None, found.auc, found.accuracy, int(found.fn), int(found.fp),
            self.density(everywhere >= 0), pieces, training_s, prediction_s,
        )  # fmt: skip
        self.rows.append(row)
        self.feedback.info(f"{name}: AUC {found.auc or math.nan:.1%}, accuracy {found.accuracy or 0:.1%}.")
        return row


def _table(rows: list[ComparisonRow]) -> Table:
    columns: dict[str, Values] = {}
    for name, attribute in _TABLE_FIELDS.items():
        values = [getattr(row, attribute) for row in rows]
        if name in ("model", "conv", "depth"):
            columns[name] = Column.of(name, values)
        else:
            columns[name] = np.array(values, np.int32 if all(isinstance(value, int) for value in values) else float)
    return Table(columns)
