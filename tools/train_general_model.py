"""Train the bundled model: `python tools/train_general_model.py DATA [OUTPUT]`, in the engine's Python."""

from __future__ import annotations

import functools
import operator
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize

from road_selector.benchmarks.pairs import COUNTRIES, Pair
from road_selector.engine.class_strengths import ordered_strengths
from road_selector.engine.inputs import road_inputs
from road_selector.engine.labels import edge_labels
from road_selector.engine.preparation import PreparedRoads
from road_selector.engine.taught_roads import learned_area
from road_selector.jobs import Feedback
from road_selector.models import model_file
from road_selector.models.encoding import Encoding, road_graph
from road_selector.models.graph import RoadGraph
from road_selector.models.learned_area import LearnedArea
from road_selector.models.logits import log_loss
from road_selector.models.model import Model
from road_selector.models.prediction import predict_logits
from road_selector.models.recipes import RECIPES
from road_selector.models.training import train
from road_selector.roads.core.blocks import spatial_blocks, spatial_folds
from road_selector.roads.features import class_strength
from road_selector.roads.features.class_order import strength_by_rank

# Short and strongly damped: more training fits these experts better, and others worse.
RECIPE = replace(RECIPES["Recommended"], members=3, epochs=3, learning_rate=0.01, batch_roads=2000)
RECIPE = replace(RECIPE, architecture=replace(RECIPE.architecture, dropout=0.3))
ROUNDS = 3
ROADS_FROM_A_PAIR, ROADS_IN_A_BLOCK = 8000, 400  # so that no one expert outvotes the others
CLASS_WEIGHT, TEMPERATURE = 12.0, 1.5
UNREAD_INPUTS = ("Route/digits",)  # route numbers mean different things in different countries
CPU = torch.device("cpu")


@dataclass
class Example:
    graph: RoadGraph
    labels: np.ndarray  # by chain
    fold: np.ndarray
    input_names: list[str]
    area: LearnedArea


def examples(pair: Pair) -> list[Example]:
    """A pair as users may bring it: with its class order known or inferred, with no class, or with labels."""
    bare = PreparedRoads.of(replace(pair.roads, classes=[], route=None, other_fields=[]), Feedback())
    ways = ("known", "inferred", "keep rates") if pair.roads.classes else ("keep rates",)
    return [_example(pair, bare, "inferred"), *(_example(pair, pair.prepared, way) for way in ways)]


def _example(pair: Pair, prepared: PreparedRoads, classes: str) -> Example:
    network = prepared.network
    labels = network.chain_mean(edge_labels(network, pair.labels(~pair.is_test), Feedback(), prepared.map_roads)[0])
    rates = class_strength.look_up(network.class_names, *class_strength.keep_rates(network, labels)).strength
    strengths = {
        "known": dict(zip(network.class_names, strength_by_rank(network, -rates))),
        "inferred": ordered_strengths(prepared, [], Feedback()),
        "keep rates": dict(zip(network.class_names, rates)),
    }[classes]
    encoding = Encoding(class_strength=strengths, general=True)
    inputs = road_inputs(prepared, encoding, "Recommended")
    encoding.scaling = {name: scale for name, scale in inputs.scaling().items() if name not in UNREAD_INPUTS}
    graph, area = road_graph(inputs, encoding, "Recommended"), learned_area(network, labels)

    known = np.flatnonzero(labels >= 0)
    blocks = spatial_blocks(network.chains.midpoints[known], len(known) // ROADS_IN_A_BLOCK)
    for i in np.random.default_rng(len(classes)).permutation(len(blocks))[ROADS_FROM_A_PAIR // ROADS_IN_A_BLOCK :]:
        labels[known[blocks[i]]] = np.nan
    fold = spatial_folds(network.chains.midpoints, labels, 0)
    near, position = graph.around(np.flatnonzero(labels >= 0), RECIPE.architecture.layers, False)
    near_labels, near_fold = np.full(len(near), np.nan), np.full(len(near), -1)
    near_labels[position], near_fold[position] = labels[labels >= 0], fold[labels >= 0]
    return Example(near, near_labels, near_fold, list(encoding.scaling), area)


def _experts_prior(example: Example, structure: np.ndarray | float) -> np.ndarray:
    """How much an expert keeps, and how far they trust class, is theirs alone, so the network need not explain it.

    `structure` is what the network adds to each chain's logit so far.
    """
    known, prior = example.labels >= 0, example.graph.prior

    def loss(line: np.ndarray) -> float:
        return log_loss((line[0] + line[1] * prior + structure)[known], example.labels[known])

    offset, slope = minimize(loss, [0.0, 1.0], bounds=[(-20, 20), (0, 6)]).x
    return np.asarray(offset + slope * prior, np.float32)


def _joined(graphs: list[RoadGraph]) -> RoadGraph:
    first_node = np.cumsum([0, *map(len, graphs)])
    first_stroke = np.cumsum([0, *(graph.stroke.max() + 1 for graph in graphs)])
    moved = [
        replace(graph, pairs=graph.pairs + node, order=graph.order + node, stroke=graph.stroke + stroke)
        for graph, node, stroke in zip(graphs, first_node, first_stroke)
    ]
    return RoadGraph(
        *(np.concatenate([getattr(one, name) for one in moved]) for name in RoadGraph.__dataclass_fields__)
    )


def general_model(found: list[Example]) -> Model:
    labels, fold = np.concatenate([one.labels for one in found]), np.concatenate([one.fold for one in found])
    encoding = Encoding(scaling={name: [0.0, 1.0] for name in found[0].input_names}, general=True)
    model = Model(RECIPE.architecture, encoding, [])

    def structure(example: Example) -> np.ndarray | float:
        return predict_logits(model, example.graph, CPU).mean(axis=0) - example.graph.prior if model.members else 0.0

    for seed in range(ROUNDS):
        whole = _joined([replace(one.graph, prior=_experts_prior(one, structure(one))) for one in found])
        members = train(
            RECIPE, whole, labels, [fold == i for i in range(RECIPE.members)], seed, CPU, start=model.members
        )
        model.members = [member.weights for member in members]

    encoding.class_weight, model.temperature = CLASS_WEIGHT, TEMPERATURE
    model.training = {"seed": 0, "epochs": ROUNDS * RECIPE.epochs, "labelled_roads": int(np.count_nonzero(fold >= 0))}
    model.learned_area = functools.reduce(operator.or_, (one.area for one in found))
    return model


if __name__ == "__main__":
    model = general_model([example for name in COUNTRIES for example in examples(Pair.read(Path(sys.argv[1]), name))])
    Path(sys.argv[2] if len(sys.argv) > 2 else model_file.BUNDLED).write_bytes(model_file.to_bytes(model))
