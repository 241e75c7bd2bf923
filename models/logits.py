"""Probabilities and their log odds."""

from __future__ import annotations

import numpy as np

_SUREST = 1e-12
_NEWTON_STEPS = 50


def sigmoid(logit: np.ndarray) -> np.ndarray:
    """By tanh, which cannot overflow."""
    return 0.5 + 0.5 * np.tanh(logit / 2)


def logit_of(probability: np.ndarray) -> np.ndarray:
    return np.log(probability / (1 - probability))


def log_loss(logit: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(np.logaddexp(0, logit) - labels * logit))


def shifted(probability: np.ndarray, shift: float) -> np.ndarray:
    """With so much added to the log odds."""
    return sigmoid(logit_of(probability.clip(_SUREST, 1 - _SUREST)) + shift)


def shift_for_mean(probability: np.ndarray, weight: np.ndarray, mean: float) -> float:
    """What to add to all log odds, for this weighted mean."""
    shift = 0.0
    for _ in range(_NEWTON_STEPS):
        moved = shifted(probability, shift)
        step = np.average(mean - moved, weights=weight) / np.average(moved * (1 - moved), weights=weight)
        shift += float(np.clip(step, -1, 1))
        if abs(step) < 1e-7:
            break
    return shift
