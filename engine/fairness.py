"""Keeps a model's own training roads out of its score, or says that they are in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..roads.core.aliases import Mask

_FEWEST_ROADS = 20  # for a score to mean anything
# Of another publisher's layer of the same ground, 0.1 to 0.4% of the roads fall outside the learned area.
_MOST_AT_THE_RIM = 0.02


def unseen_are_enough(unseen: Mask, scorable: Mask, piece_sizes: Callable[[Mask], np.ndarray]) -> bool:
    """Whether the roads that the model did not learn from are more than scraps at the rim. Both masks are by row.

    `piece_sizes` counts the given rows in each piece that they form.
    """
    count = np.count_nonzero(unseen)
    if count < _FEWEST_ROADS:
        return False
    if count > _MOST_AT_THE_RIM * np.count_nonzero(scorable):
        return True
    # A small test area in a large layer is no rim: its roads hang together.
    piece_size = piece_sizes(unseen)
    return bool(piece_size[piece_size >= _FEWEST_ROADS].sum() > count / 2)


@dataclass
class Fairness:
    """What the log and the report say about the scored roads."""

    training_roads: int | None  # how many of them the model learned from; None if that is unknown
    text: str

    @classmethod
    def of(cls, taught: np.ndarray, in_area: bool) -> Fairness:
        """`taught` is 1, 0 or NaN (unknown) for each scored road."""
        count, total = int(np.count_nonzero(taught == 1)), len(taught)
        if count:
            return cls(count, _warning(count, total, in_area))
        if not np.isnan(taught).any():
            return cls(0, f"The model did not learn from any of the {total:,} roads that are scored.")
        if in_area:
            return cls(None, "These figures are fair only if the area was kept out of training, as a test area.")
        return cls(
            None,
            "If a model was trained on any of these roads, the figures flatter it. "
            "Give Train selector a test area, and evaluate inside that same area.",
        )


def _warning(count: int, total: int, in_area: bool) -> str:
    if count == total:
        finding = f"These are the model's training roads: it learned from all {total:,}, so the figures flatter it."
    elif in_area:
        finding = f"{count:,} of the {total:,} scored roads are the model's training roads, which flatters the figures."
    else:
        finding = (
            f"These are the model's training roads: it learned from {count:,} of the {total:,}, so the figures flatter "
            "it. The rest are too few or too scattered to be scored alone."
        )
    if in_area:
        return f"{finding} For a fair score, give an area that training did not see, or leave the area out."
    return f"{finding} For a fair score, train with a test area, or evaluate on another region."
