"""The quantities that are taken from a whole layer, such as its typical length, when a network is only a region."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .aliases import Mask


class WholeLayer:
    """For a network that is the whole layer, and so settles everything itself."""

    own_rows: Mask | None = None  # of a region; its other rows are only surroundings
    outer_rows: Mask | None = None  # of a region: those next to the roads that it leaves out
    class_names: list[str] | None = None  # of the whole layer, so that all regions number them alike
    magnification = 1.0  # the layer's length, over that of the roads from which the quantities are settled

    def settled[Quantity](self, name: str, summary: Callable[..., Quantity], *arrays: np.ndarray) -> Quantity:
        """The `summary` of these arrays, as the whole layer has them. A run may use each name for one quantity."""
        return summary(*arrays)


@dataclass
class PartOfLayer(WholeLayer):
    """For a region. It takes the quantities that were settled for all regions, once."""

    own_rows: Mask
    outer_rows: Mask
    class_names: list[str]
    magnification: float = 1.0
    quantities: dict[str, Any] = field(default_factory=dict)

    def settled[Quantity](self, name: str, summary: Callable[..., Quantity], *arrays: np.ndarray) -> Quantity:
        found: Quantity = self.quantities[name] if name in self.quantities else summary(*arrays)
        return found
