"""Every method in four spatial folds over all roads of every pair, each through the same connected ordering."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import f1_score

from .. import engine
from ..engine.inputs import chain_strength
from ..engine.labelled_roads import LabelledRoads
from ..engine.ranking import Scores, rank_roads
from ..engine.selecting import select_ranked
from ..jobs import Feedback, SelectRoads, TrainSelector
from ..roads.evaluation.metrics import pieces_and_dead_ends
from ..roads.selection.constraints import kept_edges
from .pairs import COUNTRIES, FOLDS, Pair
from .tables import markdown

_TREES = {"max_iter": 300, "learning_rate": 0.04, "min_samples_leaf": 40, "max_features": 0.3, "early_stopping": False}
_FORMATS = {
    "Accuracy %": ".1f",
    "Least fold": ".1f",
    "Greatest fold": ".1f",
    "F1 by length %": ".1f",
    "Length / reference": ".3f",
    "Pieces": ".0f",
    "Dead ends": ".0f",
}
HEADS = ["Pair", "Method", *_FORMATS]


def training_job(pair: Pair, fold: int, with_places: bool = False) -> TrainSelector:
    job = TrainSelector(pair.roads, pair.labels(pair.fold != fold), report=False)
    return replace(job, places=pair.places[0], place_weight=pair.places[1]) if with_places and pair.places else job


def trained_selection(job: TrainSelector) -> np.ndarray:
    """By row: Train selector, then Select roads with no amount given."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.roadmodel")
        model.write_bytes(engine.run(job).model)
        selecting = SelectRoads(job.roads, str(model), places=job.places, place_weight=job.place_weight)
        return np.asarray(engine.run(selecting).columns["sel_keep"]) == 1


def baseline_selections(job: TrainSelector) -> tuple[np.ndarray, np.ndarray]:
    """Those of the trees, which read Recommended's inputs, and of the class rule."""
    labelled = LabelledRoads.of(job, Feedback())
    (encoding, graph), known = labelled.encoded("Recommended", Feedback()), labelled.fold >= 0
    trees = HistGradientBoostingClassifier(**_TREES, random_state=0).fit(graph.x[known], labelled.labels[known] >= 0.5)
    prepared, selecting = replace(labelled.prepared, places=None), SelectRoads(job.roads)

    def connected(score: np.ndarray) -> np.ndarray:
        ranking = rank_roads(selecting, prepared, Scores(score), Feedback())
        return np.asarray(select_ranked(selecting, ranking, Feedback()).columns["sel_keep"]) == 1

    return connected(trees.predict_proba(graph.x)[:, 1]), connected(chain_strength(prepared.network, encoding))


def figures(pair: Pair, by_fold: list[np.ndarray]) -> list[float]:
    """Accuracy and F1 take each road from the run that did not learn from it. The others are of whole selections."""
    network, known, truth = pair.prepared.network, ~np.isnan(pair.truth), pair.truth == 1
    unseen, length = np.choose(pair.fold, by_fold), network.row_length * known
    in_folds = [100 * np.mean((unseen == truth)[known & (pair.fold == fold)]) for fold in range(FOLDS)]
    return [
        100 * np.mean((unseen == truth)[known]),
        min(in_folds),
        max(in_folds),
        100 * f1_score(truth, unseen, sample_weight=length),
        np.mean([length @ keep for keep in by_fold]) / (length @ truth),
        *np.mean([pieces_and_dead_ends(network.edges, kept_edges(network, keep)) for keep in by_fold], axis=0),
    ]


def row(pair: str, method: str, found: list[float]) -> list[str]:
    return [pair, method, *map(format, found, _FORMATS.values())]


def run(data: Path) -> str:
    rows, of_method = [], {}
    for name in COUNTRIES:
        pair = Pair.read(data, name)
        for with_places in [False, True][: 1 + bool(pair.places)]:
            jobs = [training_job(pair, fold, with_places) for fold in range(FOLDS)]
            trees, class_rule = zip(*map(baseline_selections, jobs))
            selections = {"Recommended": list(map(trained_selection, jobs)), "Boosted trees": trees}
            for method, by_fold in (selections if with_places else selections | {"Class rule": class_rule}).items():
                found = figures(pair, list(by_fold))
                rows.append(row(name, method + ", places" * with_places, found))
                if not with_places:
                    of_method.setdefault(method, []).append(found)
        rows.append([name, "The reference", *[""] * 5, *row("", "", figures(pair, [pair.truth == 1] * FOLDS))[-2:]])
    rows += [[*row("Mean", method, np.mean(found, axis=0)[:5]), "", ""] for method, found in of_method.items()]
    return markdown(HEADS, rows)
