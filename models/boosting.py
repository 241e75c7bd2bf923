"""Boosted decision tables, which find the sharp thresholds that a small network is slow to learn.

Each table asks a few questions of the form "is this input above that value?", and has a term for every combination
of answers. This boosting measured faster than scikit-learn's, which the tests hold it to.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ..jobs import FOLDS
from ..roads.core.jit import kernel
from .graph import RoadGraph
from .logits import sigmoid
from .model import Weights

_TABLES, _QUESTIONS = 240, 6
_BINS, _INPUTS_TRIED = 32, 10
_STEP, _DAMPING = 0.1, 1.0
_ROADS_TRIED = 6000  # to choose a table's questions; its terms come from all
_SHARE_TRIED = 0.7  # of the roads, at most
_ROADS_FOR_BINS = 20_000
_ROADS_IN_THE_CACHE = 2048  # all tables are applied to so many roads before the next ones
_SAVED_SHARE = 0.8  # of a saved model's terms is added to its prior: part of the file format


def with_tables(graph: RoadGraph, tables: Weights) -> RoadGraph:
    """With a model's tables added to the prior."""
    return replace(graph, prior=graph.prior + _SAVED_SHARE * apply_tables(tables, graph.x)) if tables else graph


def for_a_model(tables: Weights, share: float) -> Weights:
    """The tables for which `with_tables` adds this share of their correction."""
    return tables | {"term": tables["term"] * np.float32(share / _SAVED_SHARE)}


def apply_tables(tables: Weights, x: np.ndarray) -> np.ndarray:
    """By road, the sum of the tables' terms. `x` is by road and input."""
    threshold, term = (np.array(tables[name], np.float32, order="C") for name in ("threshold", "term"))
    total: np.ndarray = _sum_of_terms(np.ascontiguousarray(x.T, np.float32), tables["input"].copy(), threshold, term)
    return total


def fit_tables(graph: RoadGraph, labels: np.ndarray, fold: np.ndarray, seed: int) -> tuple[Weights, np.ndarray]:
    """The mean of one set of tables for each fold, and each road's correction from tables that never saw its label.

    `labels` and `fold` are by road. A road with no label has the fold -1, and the correction NaN.
    """
    known = np.flatnonzero(fold >= 0)
    x = graph.x.T[:, known]  # by input and road
    cuts = np.quantile(
        x[:, :: len(known) // _ROADS_FOR_BINS + 1], np.arange(1, _BINS) / _BINS, axis=1, method="lower"
    ).T
    bins = np.stack([np.searchsorted(edges, values).astype(np.uint8) for edges, values in zip(cuts, x)])
    unseen = np.full(len(graph), np.nan)

    def without_fold(number: int) -> Weights:
        taught, generator = fold[known] != number, np.random.default_rng([seed, number])
        inputs, steps, terms = _boost(bins[:, taught], labels[known][taught], graph.prior[known][taught], generator)
        tables = {"input": inputs, "threshold": cuts[inputs, steps], "term": terms}
        unseen[known[~taught]] = apply_tables(tables, x[:, ~taught].T)
        return tables

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sets = list(pool.map(without_fold, range(FOLDS)))
    tables = {name: np.concatenate([one[name] for one in sets]) for name in sets[0]}
    tables["term"] /= FOLDS
    return tables, unseen


def of_first_fold(tables: Weights) -> Weights:
    """The set that did not learn from the first fold."""
    return {name: array[: len(array) // FOLDS] * (FOLDS if name == "term" else 1) for name, array in tables.items()}


def are_sound(tables: Weights, inputs: int) -> bool:
    if set(tables) != {"input", "threshold", "term"} or tables["input"].ndim != 2 or tables["input"].dtype != np.int64:
        return False
    count, questions = tables["input"].shape
    fits = tables["threshold"].shape == (count, questions) and tables["term"].shape == (count, 2**questions)
    return fits and questions <= 8 and bool(((tables["input"] >= 0) & (tables["input"] < inputs)).all())


def _boost(
    bins: np.ndarray, labels: np.ndarray, prior: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Newton steps on the log loss. Gives each table's inputs, their last bins below the threshold, and its terms."""
    inputs, steps = np.zeros((2, _TABLES, _QUESTIONS), np.int64)
    terms, bins = np.zeros((_TABLES, 2**_QUESTIONS), np.float32), np.ascontiguousarray(bins)
    logit, labels = prior.astype(np.float32), labels.astype(np.float32)
    tried_count = min(round(_SHARE_TRIED * len(labels)), _ROADS_TRIED)
    for table in range(_TABLES):
        score = sigmoid(logit)
        error, weight = labels - score, score * (1 - score)
        tried = np.sort(generator.choice(len(labels), tried_count, replace=False, shuffle=False))
        candidates = generator.random((_QUESTIONS, len(bins))).argsort()[:, :_INPUTS_TRIED].copy()
        _choose_questions(bins, tried, error[tried], weight[tried], candidates, inputs[table], steps[table])
        _take_step(bins, inputs[table], steps[table], error, weight, terms[table], logit)
    return inputs, steps, terms


@kernel
def _choose_questions(
    bins: np.ndarray,
    tried: np.ndarray,
    error: np.ndarray,
    weight: np.ndarray,
    candidates: np.ndarray,
    inputs: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Fill in `inputs` and `steps`, by question: each is the candidate that best splits all cells made so far."""
    cell = np.zeros(len(tried), np.int64)
    for question in range(len(inputs)):
        best = -1.0
        for candidate in candidates[question]:
            sums, gain = np.zeros((1 << question, _BINS, 2)), np.zeros(_BINS - 1)
            for i, road in enumerate(tried):
                sums[cell[i], bins[candidate, road], 0] += error[i]
                sums[cell[i], bins[candidate, road], 1] += weight[i]
            for by_bin in sums:
                errors_below, weights_below, errors, weights = 0.0, 0.0, by_bin[:, 0].sum(), by_bin[:, 1].sum()
                for step in range(_BINS - 1):
                    errors_below, weights_below = errors_below + by_bin[step, 0], weights_below + by_bin[step, 1]
                    gain[step] += errors_below**2 / (weights_below + _DAMPING)
                    gain[step] += (errors - errors_below) ** 2 / (weights - weights_below + _DAMPING)
            for step in range(_BINS - 1):
                if gain[step] > best:
                    best, inputs[question], steps[question] = gain[step], candidate, step
        for i, road in enumerate(tried):
            cell[i] = 2 * cell[i] + (bins[inputs[question], road] > steps[question])


@kernel
def _take_step(
    bins: np.ndarray,
    inputs: np.ndarray,
    steps: np.ndarray,
    error: np.ndarray,
    weight: np.ndarray,
    terms: np.ndarray,
    logit: np.ndarray,
) -> None:
    """Fill in one table's `terms`, and add them to each road's `logit`."""
    cell, errors, weights = np.zeros(len(logit), np.uint8), np.zeros(len(terms)), np.zeros(len(terms))
    for question in range(len(inputs)):
        values, step = bins[inputs[question]], np.uint8(steps[question])
        for road in range(len(cell)):
            cell[road] = 2 * cell[road] + (values[road] > step)
    for road in range(len(cell)):
        errors[cell[road]] += error[road]
        weights[cell[road]] += weight[road]
    for i in range(len(terms)):
        terms[i] = _STEP * errors[i] / (weights[i] + _DAMPING)
    for road in range(len(cell)):
        logit[road] += terms[cell[road]]


@kernel
def _sum_of_terms(columns: np.ndarray, inputs: np.ndarray, thresholds: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """`columns` is by input and road, and the others by table."""
    total = np.zeros(columns.shape[1], np.float32)
    for first in range(0, len(total), _ROADS_IN_THE_CACHE):
        sums = total[first : first + _ROADS_IN_THE_CACHE]
        for table in range(len(inputs)):
            cell = np.zeros(len(sums), np.uint32)
            for question in range(inputs.shape[1]):
                values, threshold = columns[inputs[table, question], first:], thresholds[table, question]
                for road in range(len(sums)):
                    cell[road] = 2 * cell[road] + (values[road] > threshold)
            for road in range(len(sums)):
                sums[road] += terms[table, cell[road]]
    return total
