"""The bundled model's recipe on each pair, with that pair's whole country left out of its training."""

from __future__ import annotations

import itertools
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from .. import engine
from ..engine.class_strengths import ordered_strengths
from ..engine.ranking import Scores, rank_roads
from ..jobs import Feedback, SelectRoads, Settings, TrainSelector
from ..models import model_file
from ..models.logits import shift_for_mean, shifted
from ..tools.train_general_model import examples, general_model
from .accuracy import trained_selection
from .pairs import COUNTRIES, Pair
from .tables import markdown

_LABELLED_ROADS = (60, 300)
_SEEDS = range(3)
_SCORE_BINS = 10


def accuracy_of_order(pair: Pair, rank: np.ndarray) -> float:
    """Percent, when the rows of lowest rank are kept up to the length that the expert kept."""
    known = np.flatnonzero(~np.isnan(pair.truth))
    order, length = known[np.argsort(rank[known], kind="stable")], pair.prepared.network.row_length
    keep = np.cumsum(length[order]) <= length[known] @ pair.truth[known]
    return float(100 * np.mean(keep == pair.truth[order]))


def _class_then_stroke(pair: Pair) -> tuple[np.ndarray, np.ndarray]:
    """Ranks by row: as they are, and through the ordering that the model has."""
    prepared, network = pair.prepared, pair.prepared.network
    strength = np.array(list(ordered_strengths(prepared, [], Feedback()).values()))
    stroke = np.log(prepared.dual.by_angle.total(network.chains.length) / network.typical_length)
    plain = -1e4 * network.row_mean(strength[network.chain_class][network.edge_chain]).round(6)
    plain -= network.row_mean(stroke[network.edge_chain]) / 100
    scores = Scores(expit(20 * (strength[network.chain_class] - 0.5) + stroke / 10), None, True, strength)
    return plain, rank_roads(SelectRoads(pair.roads), prepared, scores, Feedback()).rank


def _calibration_error(pair: Pair, score: np.ndarray) -> float:
    """In points, by length: how far the share kept is from the score, once the odds suit this expert's amount."""
    known = ~np.isnan(pair.truth + score)
    length, truth = pair.prepared.network.row_length[known], pair.truth[known]
    chance = shifted(score[known], shift_for_mean(score[known], length, pair.kept_percent / 100))
    return float(
        100 * np.abs(np.bincount((chance * _SCORE_BINS).astype(int), (truth - chance) * length)).sum() / length.sum()
    )


def left_out(pair: Pair, model: str) -> list[float]:
    bare = replace(pair.roads, classes=[], route=None, other_fields=[])
    found, without_class = (engine.run(SelectRoads(roads, model)).columns for roads in (pair.roads, bare))
    ranks = [*_class_then_stroke(pair), found["sel_rank"], without_class["sel_rank"]]
    return [*(accuracy_of_order(pair, rank) for rank in ranks), _calibration_error(pair, found["sel_score"])]


def adapted(pair: Pair, model: str) -> list[float]:
    """Accuracy on the test roads, after learning from a few train roads."""
    known = ~np.isnan(pair.truth)

    def taught(count: int, start: str | None, seed: int) -> float:
        rows = np.random.default_rng(seed).choice(np.flatnonzero(known & ~pair.is_test), count, replace=False)
        labels = pair.labels(np.isin(np.arange(len(known)), rows))
        keep = trained_selection(
            TrainSelector(pair.roads, labels, Settings(seed=seed), start_model=start, report=False)
        )
        return float(100 * np.mean((keep == pair.truth)[known & pair.is_test]))

    cases = itertools.product(_LABELLED_ROADS, (None, model))
    return [np.mean([taught(count, start, seed) for seed in _SEEDS]) for count, start in cases]


def _table(heads: list[str], of_pair: dict[str, list[float]]) -> str:
    of_pair = of_pair | {"Mean": np.mean(list(of_pair.values()), axis=0)}
    return markdown(["Pair", *heads], [[name, *(f"{one:.1f}" for one in found)] for name, found in of_pair.items()])


def run(data: Path) -> str:
    pairs = [Pair.read(data, name) for name in COUNTRIES]
    of_pair = {pair.name: examples(pair) for pair in pairs}
    unseen, few = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        for pair in pairs:
            model = Path(folder, COUNTRIES[pair.name])
            if not model.exists():
                others = [one for name in COUNTRIES if COUNTRIES[name] != model.name for one in of_pair[name]]
                model.write_bytes(model_file.to_bytes(general_model(others)))
            unseen[pair.name], few[pair.name] = left_out(pair, str(model)), adapted(pair, str(model))
    heads = ["Class then stroke", "The same, connected", "Model", "Model, no class", "Error of sel_score"]
    few_heads = [f"{count}, {start}" for count in _LABELLED_ROADS for start in ("fresh", "START_MODEL")]
    return _table(heads, unseen) + "\n" + _table(few_heads, few)
