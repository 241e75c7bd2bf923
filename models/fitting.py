"""From labels to a model: the networks, the decision tables, and their calibration."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from . import boosting
from .encoding import Encoding
from .graph import RoadGraph
from .logits import log_loss
from .model import Model, with_scaled_output
from .recipes import Recipe
from .training import Member, train

_FEWEST_EPOCHS, _MOST_STEPS = 5, 180  # a network learns little from more steps, if it has seen each road a few times
_TABLES_SHARE = 0.5
_LABELS_FOR_A_FULL_RUN = 1000  # with fewer, a network soon knows them by heart, and must stop early


@dataclass
class Fit:
    model: Model
    members: list[Member]
    logits: np.ndarray  # by node, from the member that did not train on it; NaN where there is none


def with_epochs_for(recipe: Recipe, labelled: int) -> Recipe:
    """An epoch of a large layer is many steps, so fewer will do."""
    batches = max(labelled / recipe.batch_roads, 1)
    epochs = min(recipe.epochs / batches**0.5, _MOST_STEPS / batches)
    return replace(recipe, epochs=max(round(epochs), _FEWEST_EPOCHS))


def fit_model(
    recipe: Recipe,
    encoded: tuple[Encoding, RoadGraph],
    labels: np.ndarray,
    fold: np.ndarray,
    seed: int,
    device: torch.device,
    progress: Callable[[float], None],
    start: Model | None = None,
) -> Fit:
    """`labels` and `fold` are by node: NaN and -1 where there is no label."""
    encoding, graph = encoded
    tables, labelled = start.tables if start else {}, int(np.count_nonzero(fold >= 0))
    if labelled < _LABELS_FOR_A_FULL_RUN:
        recipe = replace(recipe, stops_early=True)
    folds = [fold == number for number in range(recipe.members)]
    first_weights = start.widened(len(encoding.scaling)) if start else None
    members = train(recipe, boosting.with_tables(graph, tables), labels, folds, seed, device, progress, first_weights)
    weights = [member.weights for member in members]
    logits = np.select(folds, [member.logits for member in members], np.nan)

    # Tables and networks learn apart and are then averaged, so that each covers the other's mistakes.
    if recipe.has_tables and not tables:
        tables, correction = boosting.fit_tables(graph, labels, fold, seed)
        tables = boosting.for_a_model(tables, _TABLES_SHARE)
        weights = [with_scaled_output(member, 1 - _TABLES_SHARE) for member in weights]
        logits = (1 - _TABLES_SHARE) * logits + _TABLES_SHARE * (graph.prior + correction)

    validated = ~np.isnan(logits)
    temperature = _calibration(logits[validated], labels[validated])
    facts = {"seed": seed, "epochs": recipe.epochs, "labelled_roads": labelled}
    model = Model(recipe.architecture, encoding, weights, temperature, training=facts, tables=tables)
    return Fit(model, members, logits / temperature)


def _calibration(logits: np.ndarray, labels: np.ndarray) -> float:
    """The temperature that fits validation logits best, within a range that few labels cannot abuse."""
    return min(np.geomspace(0.8, 2, 25).tolist(), key=lambda temperature: log_loss(logits / temperature, labels))
