"""How what was measured on the roads becomes the numbers that a network reads."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .graph import Neighbours, RoadGraph
from .logits import logit_of

Scaling = dict[str, list[float]]  # by input, in the network's order: its mean and its standard deviation

_LARGEST_INPUT = {"Recommended": 1.5, "Paper": 20.0}  # standard deviations from the mean, which no input passes
_LEAST_DEVIATION, _LEAST_NUMERIC_DEVIATION = 0.1, 1e-9  # a user's numbers may have any unit; our own are logarithms
_SUREST_CLASS = 0.01  # no class's strength is nearer than this to 0 or 1
_NUMERIC_WEIGHT = 0.5  # of a general model's weight for class


@dataclass
class Encoding:
    """A new field needs a default, since released files lack it."""

    class_fields: list[str] = field(default_factory=list)
    route_field: str | None = None
    numeric_fields: list[str] = field(default_factory=list)
    class_strength: dict[str, float] = field(default_factory=dict)  # the vocabulary
    default_strength: float = 0.5
    scaling: Scaling = field(default_factory=dict)
    class_weight: float = 0.0  # added to the logit for each unit of strength, beyond what training saw
    general: bool = False  # takes class strengths and scaling from each layer that it is given
    reads_places: bool = False
    place_weight_field: str | None = None  # None where it learned from places that were all alike
    reads_class_words: bool = False  # it learned on a network whose paths and ramps were also found by class words


@dataclass
class RoadInputs:
    """All that a model needs to know of a network. Every array is by chain."""

    values: dict[str, np.ndarray]  # by the name that model files know an input by
    numeric_names: list[str]  # of the values that come from the user's numeric fields
    strength: np.ndarray  # of the chain's class, from 0 to 1
    numeric_standing: np.ndarray  # from -0.5 to 0.5: how high the chain's numeric fields are among all roads'
    neighbours: Neighbours
    stroke: np.ndarray  # by chain and by each of STROKE_KINDS
    length: np.ndarray  # metres
    order: np.ndarray  # the chains, with those that are near on the map together

    def scaling(self) -> Scaling:
        """That which suits these roads. Flags are left as they are."""
        scaling = {}
        for name, column in self.values.items():
            known = column[~np.isnan(column)].astype(float)
            least = _LEAST_NUMERIC_DEVIATION if name in self.numeric_names else _LEAST_DEVIATION
            is_scaled = column.dtype != bool and len(known)
            scaling[name] = [float(known.mean()), max(float(known.std()), least)] if is_scaled else [0.0, 1.0]
        return scaling


def road_graph(inputs: RoadInputs, encoding: Encoding, preset: str, scaling: Scaling | None = None) -> RoadGraph:
    """Empties `inputs.values` as it goes, so that a large network's features are not held twice.

    `scaling` takes the place of the model's: a general one has none of its own.
    """
    scaling = scaling or encoding.scaling
    x, limit = np.empty((len(encoding.scaling), len(inputs.strength)), np.float32), _LARGEST_INPUT[preset]
    for row, name in zip(x, encoding.scaling):
        mean, deviation = scaling[name]
        row[:] = np.nan_to_num(limit * np.tanh((inputs.values.pop(name) - mean) / (deviation * limit)))
    inputs.values.clear()

    strength = np.clip(inputs.strength, _SUREST_CLASS, 1 - _SUREST_CLASS)
    prior = (logit_of(strength) + encoding.class_weight * (strength - 0.5)).astype(np.float32)
    prior += _NUMERIC_WEIGHT * encoding.class_weight * inputs.numeric_standing
    return RoadGraph(x.T, prior, *inputs.neighbours, inputs.stroke, inputs.length.astype(np.float32), inputs.order)
