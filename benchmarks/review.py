"""What checking the first stretches among the test roads removes, and what learning from them adds."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import engine
from ..engine.preparation import PreparedRoads
from ..jobs import Column, CorrectSelection, Feedback, Result, SelectRoads, TrainSelector
from ..roads.core.arrays import group_mean
from ..roads.core.values import flags
from .layers import PAIRS, read_column, read_roads
from .tables import markdown

REVIEWED = 100  # stretches
HEADS = [
    "Pair",
    "Model",
    "Wrong km",
    "Length checked %",
    "Settled by",
    "Removed by the locks %",
    "With reconnecting %",
    "With Learn %",
]


class Reviewer:
    """Knows the reference, and looks only at the test roads."""

    def __init__(self, data: Path, pair: str, folder: Path) -> None:
        path = data / pair / "roads.gpkg"
        self.pair, self.folder, self.roads = pair, folder, read_roads(path, *PAIRS[pair])
        self.train_keep = read_column(path, "train_keep")
        self.truth = flags(read_column(path, "ref_keep")) == 1
        self.length = PreparedRoads.of(self.roads, Feedback()).network.row_length
        self.test = (np.array(read_column(path, "split").tolist()) == "test") & (self.length > 0)

    def jobs(self) -> dict[str, SelectRoads]:
        """The bundled model is asked for the share that the expert kept of the train roads."""
        percent = 100 * np.average(self.truth[~self.test], weights=self.length[~self.test])
        return {
            "Trained": SelectRoads(self.roads, self.train("trained", self.train_keep)),
            "Bundled": SelectRoads(self.roads, keep_percent=float(percent)),
        }

    def train(self, name: str, labels: Column, start: str | None = None) -> str:
        path = self.folder / f"{name}.roadmodel"
        path.write_bytes(engine.run(TrainSelector(self.roads, labels, start_model=start, report=False)).model)
        return str(path)

    def wrong_km(self, keep: np.ndarray) -> float:
        return float(self.length[self.test & (keep != self.truth)].sum() / 1000)

    def rows(self, name: str, job: SelectRoads) -> list[list[str]]:
        first = engine.run(replace(job, review=True, hold=True))
        order = np.nan_to_num(np.asarray(first.tables["STRETCHES"].columns["sel_order"])).astype(int)
        checked = self.test & np.isin(order, np.unique(order[self.test])[:REVIEWED])
        by_majority = group_mean(order, self.truth.astype(float), self.length * self.test)[order] >= 0.5
        wrong, checked_share = self.wrong_km(_kept(first)), self.length[checked].sum() / self.length[self.test].sum()

        rows = []
        for settled_by, answer in ("Feature", self.truth), ("Stretch", by_majority):
            lock = Column("sel_lock", [0, 1, None], np.where(checked, answer, 2))
            corrected = engine.run(CorrectSelection(lock))
            model = self.train("learned", lock, job.model or "bundled")
            learned = engine.run(SelectRoads(self.roads, model, lock=lock, keep_percent=first.figures["KEPT_PERCENT"]))
            selections = np.where(checked, answer, _kept(first)), _kept(corrected), _kept(learned)
            removed = [f"{100 - 100 * self.wrong_km(keep) / wrong:.1f}" for keep in selections]
            rows.append([self.pair, name, f"{wrong:,.0f}", f"{100 * checked_share:.0f}", settled_by, *removed])
        return rows


def _kept(result: Result) -> np.ndarray:
    return np.asarray(result.columns["sel_keep"]) == 1


def run(data: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        reviewers = (Reviewer(data, pair, Path(folder)) for pair in ("norway", "us-northeast"))
        rows = [row for one in reviewers for name, job in one.jobs().items() for row in one.rows(name, job)]
    return markdown(HEADS, rows)
