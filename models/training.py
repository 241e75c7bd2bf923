"""Fitting networks to labels, each watched on a fold that it does not train on."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch.optim.adamw import adamw

from ..jobs import Refusal
from .devices import batches, compute_batch_limit, in_smaller_batches, side_by_side
from .graph import RoadGraph
from .logits import log_loss
from .model import Weights
from .network import GraphNetwork
from .prediction import member_logits
from .recipes import Recipe
from .sparse import Batch

_CHECKS = 30  # validations in a full run
_PATIENCE = 12  # validations without a better loss


@dataclass
class Member:
    weights: Weights
    logits: np.ndarray  # by node, at the epoch that was kept
    best_epoch: int
    curve: dict[str, list[float]] = field(default_factory=dict)


def train(
    recipe: Recipe,
    graph: RoadGraph,
    labels: np.ndarray,
    folds: list[np.ndarray],
    seed: int,
    device: torch.device,
    progress: Callable[[float], None] = lambda share: None,
    start: list[Weights] | None = None,
) -> list[Member]:
    """One member for each fold, a mask of the nodes that validate it. `labels` is by node; NaN is context only.

    The members begin with the weights in `start`. Any beyond those begin afresh.
    """
    architecture, inputs = recipe.architecture, graph.x.shape[1]

    def work(most: int) -> list[Member]:
        # The fusion block pools every road; without it, only the labelled roads' surroundings matter.
        wanted = ~np.isnan(labels) | (architecture.preset == "Paper")
        parts = list(batches(graph, wanted, most, architecture, device, exact=False))
        fittings = []
        for i, fold in enumerate(folds):
            torch.manual_seed(seed * len(folds) + i)
            network = (
                GraphNetwork.restored(architecture, inputs, start[i])
                if start and i < len(start)
                else GraphNetwork(architecture, inputs)
            )
            fittings.append(_Fitting(network.to(device), recipe, parts, labels, fold))
        batches_that_fit = room // min(most, len(graph))
        with side_by_side(min(len(folds), batches_that_fit), device) as for_each:
            for epoch in range(1, recipe.epochs + 1):
                for_each(partial(_Fitting.advance, epoch=epoch), [one for one in fittings if not one.has_stalled])
                progress(epoch / recipe.epochs)
            return for_each(_Fitting.member, fittings)

    room = compute_batch_limit(architecture, inputs, device, True, min(recipe.batch_roads, len(graph)))
    return in_smaller_batches(work, min(recipe.batch_roads, room), device)


class _Fitting:
    """AdamW with a short warm-up and cosine decay. If the recipe says so, it stops early and keeps the best epoch."""

    def __init__(
        self,
        network: GraphNetwork,
        recipe: Recipe,
        parts: list[tuple[np.ndarray, Batch]],
        labels: np.ndarray,
        fold: np.ndarray,
    ) -> None:
        self.network, self.recipe, self.parts, self.labels, self.fold = network, recipe, parts, labels, fold
        self.validating = [(core, batch) for core, batch in parts if fold[core].any() or network.fusion_hidden]
        self.examples = []
        for core, batch in parts:
            taught = np.flatnonzero(~np.isnan(labels[core]) & ~fold[core])
            if len(taught):
                target = torch.as_tensor(labels[core][taught], dtype=torch.float32, device=batch.device)
                self.examples.append((batch, torch.as_tensor(taught, device=batch.device), target))
        self.taught = sum(len(target) for _, _, target in self.examples)
        # torch.optim's classes load the compiler, which takes longer than training a small network.
        self.parameters: list[torch.Tensor] = list(network.parameters())
        self.moments = [[torch.zeros_like(parameter) for parameter in self.parameters] for _ in range(2)]
        self.steps = [torch.zeros((), device=parameter.device) for parameter in self.parameters]
        # Random numbers of its own, so that networks that train side by side give the same model every time.
        self.shuffler = torch.Generator().set_state(torch.get_rng_state())
        network.generator = self.shuffler if parts[0][1].device.type == "cpu" else None  # on a card they take turns
        self.curve: dict[str, list[float]] = {"epoch": [], "training_loss": [], "validation_loss": []}
        self.best_weights: Weights = {}
        self.best_epoch, self.least_loss, self.has_stalled = 0, math.inf, False

    def advance(self, epoch: int) -> None:
        """Train for one epoch, and validate if that is due."""
        training_loss, every = self.epoch(epoch), -(-self.recipe.epochs // _CHECKS)
        if epoch % every and epoch < self.recipe.epochs:
            return
        loss = self.validation_loss()
        for values, value in zip(self.curve.values(), (epoch, training_loss, loss)):
            values.append(value)
        if loss < self.least_loss or (math.isfinite(loss) and not self.recipe.stops_early):
            self.best_weights, self.best_epoch, self.least_loss = self.network.weights(), epoch, loss
        if not self.best_weights:
            raise Refusal("Training broke down with these settings. Give fewer layers, or use a preset as it is.")
        self.has_stalled = epoch - self.best_epoch >= max(_PATIENCE * every, 20)

    def validation_loss(self) -> float:
        logits = member_logits([self.network], self.validating, len(self.labels))[0]
        return log_loss(logits[self.fold], self.labels[self.fold])

    def member(self) -> Member:
        """As it was at the epoch that is kept."""
        self.network.load_state_dict({name: torch.tensor(array) for name, array in self.best_weights.items()})
        logits = member_logits([self.network], self.parts, len(self.labels))[0]
        return Member(self.best_weights, logits, self.best_epoch, self.curve)

    def epoch(self, epoch: int) -> float:
        """One step on each batch. Gives the mean loss."""
        self.network.train()
        total, recipe = 0.0, self.recipe
        for done, example in enumerate(torch.randperm(len(self.examples), generator=self.shuffler).tolist()):
            batch, taught, target = self.examples[example]
            logit = self.network.fuse(*self.network(batch))[taught]
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logit, target, reduction="sum")
            share = loss * len(self.examples) / self.taught
            gradients = [
                one.contiguous() for one in torch.autograd.grad(share, self.parameters, materialize_grads=True)
            ]
            step = (epoch - 1) * len(self.examples) + done
            rate = min((step + 1) / 5, 1) * math.cos(step / (recipe.epochs * len(self.examples)) * math.pi / 2) ** 2
            with torch.no_grad():
                adamw(
                    self.parameters, gradients, self.moments[0], self.moments[1], [], self.steps,
                    fused=True, amsgrad=False, beta1=0.9, beta2=0.99, lr=recipe.learning_rate * rate,
                    weight_decay=recipe.weight_decay, eps=1e-8, maximize=False,
                )  # fmt: skip
            total += loss.item()
        return total / self.taught
