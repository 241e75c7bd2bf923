"""Finds the class and route fields that no known scheme names, by their values and the network's structure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from .. import field_priors
from ..jobs import Column, Refusal, Roads, Shapes
from ..models.encoding import Encoding
from ..roads.core.aliases import Indices, Mask
from ..roads.core.arrays import z_order
from ..roads.core.projection import parse
from ..roads.core.values import canonical, count_texts
from ..roads.features.field_evidence import NetworkSample, RouteEvidence
from ..roads.topology.network import build_network
from ..roads.topology.recognition import Recognition, recognise
from .parts.survey import taken_shapes

_MAX_SAMPLE_ROWS, _WINDOW_COUNT = 40_000, 8  # a larger layer is sampled in so many windows
_BATCH_ROWS = 100_000
_PROBED_VALUES = 250  # of a field with more; if they are no route numbers, its other values are not read

# A class field's score is the network's evidence, raised by its prior. Random and district fields have no evidence,
# and the class fields of real layers 0.05 to 0.5.
_MIN_CLASS_SCORE = 0.03
_CHANCE_STROKES = 4  # this over the number of strokes is the evidence that a field can have by chance
_PRIOR_GAIN = 2.0
_PRIOR_SCORES = (0.06, 0.36)  # what a prior of 1 adds to the score, in a large and in a tiny network
_SMALL_NETWORK_STROKES = 50  # halfway between those

_MIN_BARE_ROUTE_COUNT = 8  # fewer numbers without a prefix are class codes


@dataclass
class _Candidate:
    """A field, with one code for each distinct canonical text."""

    column: Column
    texts: list[str]
    value_codes: Indices  # for each of the column's values, into `texts`
    counts: dict[str, float]  # rows by text

    @classmethod
    def from_column(cls, column: Column) -> _Candidate:
        texts = Column.of(column.name, map(canonical, column.values))
        return cls(column, list(texts.values), texts.codes, count_texts(column))

    @cached_property
    def class_prior(self) -> field_priors.ClassPrior | None:
        return field_priors.estimate_class_prior(self.column.name, self.counts)

    def compute_row_codes(self) -> Indices:
        return np.asarray(self.value_codes[self.column.codes])


def recognise_fields(given: Roads, encoding: Encoding | None = None) -> Recognition:
    """Recognise the layer `given` by the known schemes, and look for its missing class and route fields by value.

    With a trained model's `encoding`, no field is looked for that the model does not read.
    """
    trained = encoding if encoding and not encoding.general else None
    reads_class_words = trained is None or trained.reads_class_words
    recognition = recognise(given, reads_class_words)
    if not given.detect_class:
        return recognition
    find_class = not recognition.roads.classes and (trained is None or bool(trained.class_fields))
    find_route = not recognition.roads.route and (trained is None or bool(trained.route_field))
    class_field, route = _detect_fields(recognition.roads, recognition.is_road, find_class, find_route)
    if not (class_field or route):
        return recognition
    classes = [class_field] if class_field else given.classes
    return recognise(replace(given, classes=classes, route=route or given.route), reads_class_words)


def _detect_fields(
    roads: Roads, is_road: Mask, find_class: bool, find_route: bool
) -> tuple[Column | None, Column | None]:
    """The class field and the route field among `roads.other_fields`. `is_road` marks the rows of the network."""
    taken = {column.name for column in [*roads.classes, *filter(None, [roads.route])]}
    columns = [one for one in roads.other_fields if one.name not in taken and _is_candidate(one)]
    candidates = list(map(_Candidate.from_column, columns))
    classes = [one for one in candidates if find_class and one.class_prior is not None]
    routes = [one for one in candidates if find_route and _may_be_route(one)]
    if not (classes or routes) or (sample := _sample_network(roads, is_road)) is None:
        return None, None

    route = _choose_route_field(routes, sample)
    class_field = _choose_class_field([one for one in classes if one is not route], sample)
    return class_field.column if class_field else None, route.column if route else None


def _is_candidate(column: Column) -> bool:
    if column.name.casefold().startswith(("sel_", "usr_")):
        return False
    probed = [field_priors.parse_route_number(canonical(value)) is not None for value in column.values[:_PROBED_VALUES]]
    return len(column.values) <= _PROBED_VALUES or 2 * sum(probed) > len(probed)


def _choose_class_field(candidates: list[_Candidate], sample: NetworkSample) -> _Candidate | None:
    best, best_score, stroke_count = None, 0.0, sample.stroke_count
    prior_score = np.interp(_SMALL_NETWORK_STROKES / (_SMALL_NETWORK_STROKES + stroke_count), [0, 1], _PRIOR_SCORES)
    for candidate in candidates:
        probability, weight = candidate.class_prior or (0.0, 0.0)
        evidence = sample.measure_class_evidence(candidate.compute_row_codes()) - _CHANCE_STROKES / stroke_count
        # A field that only main roads have, such as a kind of motorway, leaves the others unordered.
        filled_share = 1 - candidate.counts.get("", 0) / len(candidate.column.codes)
        score = max(evidence, 0) * np.sqrt(filled_share) * (1 + _PRIOR_GAIN * probability) + probability * prior_score
        if score >= _MIN_CLASS_SCORE and round(score * weight, 6) > best_score:
            best, best_score = candidate, round(score * weight, 6)
    return best


def _may_be_route(candidate: _Candidate) -> bool:
    name = candidate.column.name
    looks_like_class = candidate.class_prior is not None and candidate.class_prior.probability > 0
    return (field_priors.matches_name(name, "route") or not looks_like_class) and field_priors.may_hold_routes(
        name, candidate.counts
    )


def _choose_route_field(candidates: list[_Candidate], sample: NetworkSample) -> _Candidate | None:
    best, best_key = None, (False, -1.0)
    for candidate in candidates:
        parsed = [
            None if field_priors.is_placeholder(text) else field_priors.parse_route_number(text)
            for text in candidate.texts
        ]
        numbers = np.array([route.number if route else np.nan for route in parsed])
        evidence = sample.measure_route_evidence(candidate.compute_row_codes(), numbers)
        is_named = field_priors.matches_name(candidate.column.name, "route")
        if evidence is None:  # the windows missed every route
            is_route, score = is_named, 0.0
        else:
            is_route = _is_route_field(evidence, list(filter(None, parsed)), is_named)
            score = evidence.coverage * evidence.continuity * evidence.connectedness
        if is_route and (is_named, score) > best_key:
            best, best_key = candidate, (is_named, score)
    return best


def _is_route_field(evidence: RouteEvidence, routes: list[field_priors.RouteNumber], is_named: bool) -> bool:
    """Each route is one connected line. So is a street's id, but it neither marks main roads nor is small on them."""
    if is_named:
        return evidence.continuity >= 0.3 and evidence.branching <= 0.7 * evidence.continuity
    if evidence.continuity < 0.55 or evidence.branching > 0.4 or evidence.connectedness < 0.4:
        return False
    marks_main_roads = evidence.coverage < 0.5 and evidence.importance_gain > 0.7
    if sum(bool(route.prefix) for route in routes) > len(routes) / 2:
        return marks_main_roads or len({route.prefix for route in routes}) > 1
    # Traffic counts mark main roads too, but grow with importance.
    is_numbered_by_rank = evidence.number_correlation < (0.1 if marks_main_roads else -0.4)
    return len(routes) >= _MIN_BARE_ROUTE_COUNT and is_numbered_by_rank


def _sample_network(roads: Roads, is_road: Mask) -> NetworkSample | None:
    """None if no window has a usable line."""
    windows = []
    for rows in _choose_windows(roads.shapes, is_road):
        window = Roads(taken_shapes(roads.shapes, rows), snap=roads.snap, join_crossings=roads.join_crossings)
        try:
            windows.append(NetworkSample.from_network(build_network(window), rows))
        except Refusal:  # the run itself reports unusable geometry, for the whole layer
            continue
    return NetworkSample.concatenate(windows) if windows else None


def _choose_windows(shapes: Shapes, is_road: Mask) -> Iterator[Indices]:
    """The rising row numbers of each window. They depend on neither the order of the rows nor the size of a part."""
    if len(shapes) <= _MAX_SAMPLE_ROWS:
        yield from filter(len, [np.flatnonzero(is_road)])
        return
    corners = np.empty((len(shapes), 2), np.float32)  # by row, in the layer's CRS
    for first in range(0, len(shapes), _BATCH_ROWS):
        corners[first : first + _BATCH_ROWS] = shapely.bounds(parse(shapes, first, first + _BATCH_ROWS))[:, :2]
    rows = np.flatnonzero(is_road & np.isfinite(corners).all(axis=1))
    if len(rows) <= _MAX_SAMPLE_ROWS:
        yield from filter(len, [rows])
        return
    corners, row_count = corners[rows], _MAX_SAMPLE_ROWS // _WINDOW_COUNT
    quantiles = (2 * np.arange(_WINDOW_COUNT) + 1) * len(rows) // (2 * _WINDOW_COUNT)
    for x, y in corners[np.argpartition(z_order(corners.astype(float)), quantiles)[quantiles]]:
        distance = np.maximum(np.abs(corners[:, 0] - x), np.abs(corners[:, 1] - y))
        yield np.sort(rows[np.argpartition(distance, row_count)[:row_count]])
