"""The strength of each road class, from 0 to 1, as labels show it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..core.aliases import Mask
from ..core.values import CLASS_SEPARATOR
from ..topology.network import Network

_PSEUDO_ROADS = 3  # a rare class leans this much on what is known of its separate values


class KeepRates(NamedTuple):
    """The share of labelled chains that was kept."""

    of_class: dict[str, float]  # for each class that has labels
    overall: float


class Strengths(NamedTuple):
    strength: np.ndarray  # for each class, from 0 to 1
    is_known: Mask  # for each class, whether each of its fields has a value that was known


def keep_rates(network: Network, labels: np.ndarray) -> KeepRates:
    """The class baseline. `labels` has the share kept of each chain, or NaN."""
    count, kept = _label_counts(network, labels)
    overall = float(kept.sum() / count.sum())
    expected = []  # for each field, the keep rate of each class's value in it
    for values in zip(*(name.split(CLASS_SEPARATOR) for name in network.class_names)):
        value = np.unique(values, return_inverse=True)[1]
        expected.append(((np.bincount(value, kept) + overall) / (np.bincount(value, count) + 1))[value])
    rate = (kept + _PSEUDO_ROADS * np.mean(expected, axis=0)) / (count + _PSEUDO_ROADS)
    return KeepRates({name: float(rate[i]) for i, name in enumerate(network.class_names) if count[i]}, overall)


def moved_by_labels(network: Network, strengths: dict[str, float], labels: np.ndarray) -> dict[str, float]:
    """Every class's strength, moved toward its keep rate as far as its labels warrant."""
    count, kept = _label_counts(network, labels)
    start = np.array([strengths[name] for name in network.class_names])
    return dict(zip(network.class_names, ((kept + _PSEUDO_ROADS * start) / (count + _PSEUDO_ROADS)).tolist()))


def _label_counts(network: Network, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each class, its labelled and its kept chains."""
    known, size = ~np.isnan(labels), len(network.class_names)
    return np.bincount(network.chain_class, known, size), np.bincount(network.chain_class[known], labels[known], size)


def look_up(names: list[str], known: dict[str, float], default: float) -> Strengths:
    """Each class's strength, and whether anything was known of it. A new class borrows from its separate values."""
    of_value: dict[tuple[int, str], list[float]] = {}
    for name, strength in known.items():
        for value in field_values(name):
            of_value.setdefault(value, []).append(strength)
    mean_of_value = {value: float(np.mean(strengths)) for value, strengths in of_value.items()}
    borrowed = [[mean_of_value[value] for value in field_values(name) if value in mean_of_value] for name in names]
    strengths = [known.get(name, np.mean(found) if found else default) for name, found in zip(names, borrowed)]
    known_fields = [{field for field, value in field_values(name) if (field, value) in of_value} for name in names]
    is_known = [len(fields) == len(name.split(CLASS_SEPARATOR)) for name, fields in zip(names, known_fields)]
    return Strengths(np.array(strengths), np.array(is_known))


def field_values(name: str) -> list[tuple[int, str]]:
    """(field position, value) for each value in a class; a list gives each of its items."""
    return [(i, item) for i, value in enumerate(name.split(CLASS_SEPARATOR)) for item in value.split(";")]
