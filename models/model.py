"""What a trained model holds. No torch, so that a model can be looked at quickly."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .architecture import Architecture
from .encoding import Encoding
from .learned_area import LearnedArea

Weights = dict[str, np.ndarray]  # by the name of the weight


@dataclass
class Model:
    """A new field needs a default, since released files lack it."""

    architecture: Architecture
    encoding: Encoding
    members: list[Weights]
    temperature: float = 1.0  # divides the mean logit, to calibrate the scores
    validation: dict[str, float | None] = field(default_factory=dict)
    training: dict[str, int] = field(default_factory=dict)
    tables: Weights = field(default_factory=dict)  # the decision tables: see boosting.py
    learned_area: LearnedArea = field(default_factory=LearnedArea)  # empty in a file of format 1

    def widened(self, inputs: int) -> list[Weights]:
        """The members' weights, with no weight yet for the inputs that follow the model's own."""
        extra = inputs - len(self.encoding.scaling)
        return [
            {
                name: np.pad(array, [(0, 0), (0, extra)]) if name == "encoder.weight" else array
                for name, array in member.items()
            }
            for member in self.members
        ]


def with_scaled_output(member: Weights, factor: float) -> Weights:
    """A Recommended network that adds so many times as much to the prior."""
    return {
        name: array * np.float32(factor) if name.startswith("predict_") else array for name, array in member.items()
    }
