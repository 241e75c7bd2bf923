"""The strength of a layer's classes for a model, and what the log says of them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..jobs import Feedback, Refusal
from ..models.encoding import Encoding
from ..roads.features.class_order import class_order, listed_rank, strength_by_rank
from ..roads.features.class_standing import class_lengths
from ..roads.features.class_strength import look_up
from .preparation import PreparedRoads

_MOST_UNSEEN = 0.5  # of the length
_RANKS_IN_THE_LOG, _CLASSES_IN_A_MESSAGE = 60, 8


def encoding_for(prepared: PreparedRoads, encoding: Encoding, order: list[str], feedback: Feedback) -> Encoding:
    """A finished model's encoding, with a strength for this layer's classes."""
    if encoding.general:
        return replace(encoding, class_strength=ordered_strengths(prepared, order, feedback))
    _check_unseen_classes(prepared, encoding, feedback)
    return encoding


def ordered_strengths(prepared: PreparedRoads, order: list[str], feedback: Feedback) -> dict[str, float]:
    """Class strengths with no labels to go by."""
    names = prepared.network.class_names
    rank, source = class_order(prepared.network, prepared.dual, prepared.recognition, order)
    if unused := [value for value in order if np.isinf(listed_rank(names, [value])).all()]:
        feedback.warn(f"The class order lists values that no road has: {', '.join(unused)}.")
    if prepared.roads.classes:
        present = class_lengths(prepared.network) > 0
        steps = [
            " = ".join(names[i] or "(empty)" for i in np.flatnonzero(present & (rank == step)))
            for step in np.unique(rank[present])[:_RANKS_IN_THE_LOG]
        ]
        feedback.info(f"Class order, {source}: {' > '.join(steps)}")
    else:
        feedback.info("With no class field, roads are judged by the network's structure alone.")
    return dict(zip(names, strength_by_rank(prepared.network, rank).tolist()))


def _check_unseen_classes(prepared: PreparedRoads, encoding: Encoding, feedback: Feedback) -> None:
    network = prepared.network
    is_known = look_up(network.class_names, encoding.class_strength, encoding.default_strength)[1]
    share = np.average(~is_known, weights=class_lengths(network))
    is_new = ~is_known & (class_lengths(network) > 0)
    unseen = ", ".join([name or "(empty)" for name in np.array(network.class_names)[is_new][:_CLASSES_IN_A_MESSAGE]])
    known = ", ".join(name or "(empty)" for name in list(encoding.class_strength)[:_CLASSES_IN_A_MESSAGE])
    if share > _MOST_UNSEEN:
        raise Refusal(
            f"{share:.0%} of the roads have classes that the model has never seen ({unseen}). It knows "
            f"{known}. Choose the matching class "
            "fields, train a model on these classes, or leave the model empty to use the bundled one."
        )
    if share:
        feedback.warn(f"{share:.1%} of the roads have classes that the model has never seen: {unseen}.")
