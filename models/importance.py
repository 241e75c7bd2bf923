"""Which inputs a model leans on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from .boosting import of_first_fold
from .devices import surroundings
from .graph import RoadGraph
from .logits import log_loss
from .model import Model
from .prediction import predict_logits

_MOST_ROADS = 4000


def importance(
    model: Model, graph: RoadGraph, labels: np.ndarray, fold: np.ndarray, groups: list[str], device: torch.device
) -> dict[str, float]:
    """The rise in the first member's validation loss when each group of inputs is shuffled among the roads."""
    validating = graph.order[fold[graph.order] == 0][:_MOST_ROADS]
    part, core = surroundings(graph, validating, model.architecture, exact=False)
    first = replace(model, members=model.members[:1], tables=of_first_fold(model.tables))
    other = np.random.default_rng(0).permutation(len(part))

    def loss(shuffled: str | None) -> float:
        x = np.where(np.array([group == shuffled for group in groups]), part.x[other], part.x)
        changed = replace(part, x=x, prior=part.prior[other] if shuffled == "Class" else part.prior)
        return log_loss(predict_logits(first, changed, device)[0, core], labels[validating])

    unshuffled = loss(None)
    return {group: loss(group) - unshuffled for group in dict.fromkeys(groups)}
