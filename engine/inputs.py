"""Measures a network for a model, in one pass."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..models.encoding import Encoding, RoadInputs
from ..models.graph import RELATIONS, Neighbours
from ..models.model_file import damaged
from ..roads.core import values
from ..roads.core.blocks import spatial_blocks
from ..roads.core.tally import Tally
from ..roads.features.class_strength import field_values, look_up
from ..roads.features.places import place_features
from ..roads.features.road_forms import FORM_GROUP, form_features, has_forms
from ..roads.features.structural import Features, paper_features, structural_features
from ..roads.topology.dual import DualGraph
from ..roads.topology.network import Network
from .preparation import PreparedRoads
from .torch_loader import start_loading_torch

_MOST_CLASS_FLAGS = 64
_STROKE_STEPS = (1, 2, 4, 8)  # between the chains of a stroke that exchange messages
_STRAIGHT_ON, _TURNING = 20, 70  # degrees; a turn between the two is some of each
_CHAINS_IN_A_BLOCK = 2000


def road_inputs(prepared: PreparedRoads, encoding: Encoding, preset: str) -> RoadInputs:
    network = prepared.network
    strength = chain_strength(network, encoding)
    flags = _class_flags(network, encoding)
    if preset == "Paper":  # as numbers, so that the class is standardised like its other inputs
        measured = paper_features(network) | {name: flag.astype(np.float32) for name, flag in flags.items()}
    else:
        measured = structural_features(network, prepared.dual, strength, partial(_work_ahead, prepared)) | flags
        if _reads_forms(prepared, encoding):
            measured |= form_features(network, prepared.map_roads, measured)
        if encoding.reads_places and prepared.places is not None:  # a region may have none
            places = prepared.places if encoding.place_weight_field else prepared.places.all_alike()
            measured |= place_features(network, prepared.dual, strength, places)
    numbers = {
        f"Numeric field/{position}": np.arcsinh(network.chain_mean(network.edge_mean(values.numbers(column))))
        for position, column in enumerate(prepared.roads.numbers)
    }
    if unknown := [name for name in encoding.scaling if name not in measured and name not in numbers]:
        raise damaged(f'it reads the unknown input "{unknown[0]}"')
    blocks = spatial_blocks(network.chains.midpoints, len(network.chains) // _CHAINS_IN_A_BLOCK)
    standing = _numeric_standing(numbers, network)
    neighbours = _neighbours(prepared.dual, len(network.chains))
    strokes = _strokes(network, prepared.dual), network.chains.length
    return RoadInputs(
        measured | numbers, list(numbers), strength, standing, neighbours, *strokes, np.concatenate(blocks)
    )


def _work_ahead(prepared: PreparedRoads) -> None:
    """What later steps need and is mostly Python, while the searches, which are not, keep the other cores busy."""
    start_loading_torch()
    _ = prepared.map_roads


def _reads_forms(prepared: PreparedRoads, encoding: Encoding) -> bool:
    """A saved model reads what it was trained on. A new one reads the roads' forms if the layer has them."""
    if encoding.scaling:
        return any(name.startswith(FORM_GROUP) for name in encoding.scaling)
    return encoding.general or has_forms(prepared.network, prepared.map_roads)


def chain_strength(network: Network, encoding: Encoding) -> np.ndarray:
    """By chain, from 0 to 1."""
    strength, _ = look_up(network.class_names, encoding.class_strength, encoding.default_strength)
    return strength[network.chain_class]


def _class_flags(network: Network, encoding: Encoding) -> Features:
    """A flag for each class value that the model reads. A new model reads the commonest that have labels."""
    if encoding.general or not encoding.class_fields:
        return {}
    names = network.class_names
    holders = {_flag_name(*value): np.zeros(len(names), bool) for name in names for value in field_values(name)}
    for position, name in enumerate(names):  # each flag is by class
        for value in field_values(name):
            holders[_flag_name(*value)][position] = True

    vocabulary = {_flag_name(*value) for name in encoding.class_strength for value in field_values(name)}
    wanted = [name for name in encoding.scaling if name in vocabulary]
    if not wanted:
        has_labels = np.array([name in encoding.class_strength for name in names])
        chain_count = np.bincount(network.chain_class, minlength=len(names)) * has_labels
        count = {name: chain_count[holds].sum() for name, holds in holders.items()}
        wanted = sorted(filter(count.__getitem__, count), key=lambda name: -count[name])[:_MOST_CLASS_FLAGS]
    return {name: holders.get(name, np.zeros(len(names), bool))[network.chain_class] for name in wanted}


def _flag_name(field_position: int, value: str) -> str:
    return f"Class/{field_position}={value}"


def _numeric_standing(numbers: Features, network: Network) -> np.ndarray:
    """By chain, from -0.5 to 0.5: where its values lie among all roads', by length. An empty value has 0."""
    standing = np.zeros(len(network.chains), np.float32)
    for name, value in numbers.items():
        tally = network.settled(name, Tally.of, value.round(9), network.chains.length)
        standing += np.where(np.isnan(value), 0, 0.5 - tally.share_above(value.round(9))) / len(numbers)
    return standing


def _neighbours(dual: DualGraph, chain_count: int) -> Neighbours:
    """The chains that meet, and those some steps apart on one stroke. A pair can be both."""
    meeting, turn = dual.edges()
    along = np.concatenate([dual.by_route.pairs(steps) for steps in _STROKE_STEPS])
    one, other = np.concatenate([meeting, along]).T
    keys, pair = np.unique(np.minimum(one, other) * chain_count + np.maximum(one, other), return_inverse=True)
    meets, follows = pair[: len(meeting)], pair[len(meeting) :]

    touching, weight = np.zeros(len(keys), bool), np.zeros((len(keys), len(RELATIONS)), np.float32)
    straight_on, turning, along_the_stroke = weight.T
    touching[meets] = True
    straight_on[meets] = np.clip((_TURNING - turn) / (_TURNING - _STRAIGHT_ON), 0, 1)
    turning[meets] = 1 - straight_on[meets]
    along_the_stroke[follows] = 1
    return Neighbours(np.stack(np.divmod(keys, chain_count), axis=1).astype(np.int32), touching, weight)


def _strokes(network: Network, dual: DualGraph) -> np.ndarray:
    """By chain and by each of STROKE_KINDS. All the chains of a numbered route are one stroke, even across a gap."""
    is_numbered = (np.array(network.route_names) != "")[network.chain_route]
    route = np.where(is_numbered, network.chain_route, len(network.route_names) + dual.by_route.of_chain)
    return np.stack([route, dual.by_class.of_chain, dual.by_angle.of_chain], axis=1).astype(np.int32)
