"""From a network to its roads' scores, with a model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..jobs import BUNDLED_KEEP_PERCENT, Feedback, SelectRoads
from ..models.encoding import Encoding, RoadInputs, Scaling, road_graph
from ..models.logits import shift_for_mean, shifted, sigmoid
from ..models.model import Model
from ..roads.features import class_strength
from ..roads.features.class_order import listed_rank
from ..roads.features.structural import BACKBONE_FEATURES
from ..roads.topology.network import Network
from .class_strengths import encoding_for
from .given_places import places_of
from .inputs import road_inputs
from .preparation import PreparedRoads
from .ranking import Scores
from .taught_roads import taught_rows

_PATH_KEPT_AS_A_ROAD = 0.25  # the share of a class of paths that an expert must have kept


def scored(job: SelectRoads, prepared: PreparedRoads, model: Model, feedback: Feedback) -> tuple[PreparedRoads, Scores]:
    """The roads come back too, with their places, and with the paths that this model takes for roads."""
    network = prepared.network
    if job.places is not None and (job.place_weight or model.encoding.reads_places):
        prepared.places = places_of(job.places, job.place_weight, network, feedback)
    scores = _scores(job, prepared, model, feedback)
    is_road_class = _counts_as_road(job, network, model.encoding)
    if (network.chain_is_path & is_road_class[network.chain_class]).any():
        network.chain_is_path &= ~is_road_class[network.chain_class]
        prepared = replace(prepared)  # without the structures that were found while those were paths
    return prepared, scores


def _scores(job: SelectRoads, prepared: PreparedRoads, model: Model, feedback: Feedback) -> Scores:
    encoding, preset = encoding_for(prepared, model.encoding, job.class_order, feedback), model.architecture.preset
    network, inputs = prepared.network, road_inputs(prepared, encoding, preset)
    graph = road_graph(inputs, encoding, preset, _scaling(network, inputs) if encoding.general else None)
    feedback.progress(50)

    from ..models import devices, prediction

    device = devices.choose_device(job.device, feedback)
    feedback.info(f"Scoring the roads on {devices.describe(device)}.")
    score = prediction.predict(model, graph, device, lambda share: feedback.progress(50 + 30 * share))
    if encoding.general:
        for_its_amount = partial(shift_for_mean, mean=BUNDLED_KEEP_PERCENT / 100)
        score = shifted(score, network.settled("odds", for_its_amount, score, network.budgeted_length))
    columns = [i for i, name in enumerate(encoding.scaling) if name in BACKBONE_FEATURES]
    backbone = sigmoid(graph.x[:, columns].mean(axis=1)) if columns else None
    strength, _ = class_strength.look_up(network.class_names, encoding.class_strength, encoding.default_strength)
    return Scores(score, backbone, encoding.general, strength, taught_rows(network, model.learned_area))


def _scaling(network: Network, inputs: RoadInputs) -> Scaling:
    def of_columns(*columns: np.ndarray) -> Scaling:
        return replace(inputs, values=dict(zip(inputs.values, columns))).scaling()

    return network.settled("scaling", of_columns, *inputs.values.values())


def _counts_as_road(job: SelectRoads, network: Network, encoding: Encoding) -> np.ndarray:
    """For each class, whether the user's order or the model's expert gives it a place among the roads."""
    names = network.class_names
    if not encoding.general:
        return class_strength.look_up(names, encoding.class_strength, 0)[0] >= _PATH_KEPT_AS_A_ROAD
    rank = listed_rank(names, job.class_order)
    road_classes = network.settled("road classes", np.unique, np.where(network.chain_is_path, -1, network.chain_class))
    return rank < rank[road_classes[road_classes >= 0]].max(initial=0)
