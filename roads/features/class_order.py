"""The order of a layer's classes where there are no labels: as given, by scheme, by their words, or inferred."""

from __future__ import annotations

import itertools
import math
import re
from typing import NamedTuple

import numpy as np

from ...jobs import Refusal
from ...schemes import Scheme
from ...vocabulary import ClassTerm, count_class_levels, get_level, parse_class_value, parse_class_values, split_words
from ..core.values import CLASS_SEPARATOR, canonical
from ..topology.dual import DualGraph
from ..topology.network import Network
from ..topology.recognition import Recognition
from .class_standing import class_lengths, inferred_standing
from .class_strength import field_values

_STRAY_VALUE = 0.005  # of the network's length: an unknown value with less is not worth placing by its standing
_PLAINLY_A_RANKING = 0.9  # the agreement that a sequence of codes must have with the network
_FIRST_IS_USUALLY_TOP = 1.2  # in standing, by which a ranking must look upside down to be read so
_CLEAR_STANDING_GAP, _MIN_ABBREVIATION_AGREEMENT = 4.0, 0.7
_INFERRED_FREEWAY_LEVEL = 0.9  # above all but a class that is named a motorway
_ROMAN_NUMERALS = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
_MIN_TERM_SHARE = 0.5  # of the length, for which two levels of words give the order; three always do


class ClassOrder(NamedTuple):
    rank: np.ndarray  # for each class; the lowest is the most important, and equals share a rank
    source: str  # for the log


def class_order(network: Network, dual: DualGraph, recognition: Recognition, given: list[str]) -> ClassOrder:
    if given:
        return ClassOrder(_given_rank(network, dual, given), "as given")
    if recognition.schemes:
        return _scheme_order(network, dual, recognition)
    if len(network.class_names) == 1:
        return ClassOrder(np.zeros(1), "with one class")
    standing = inferred_standing(network, dual)
    if (rank := _rank_by_words(network.class_names, standing, class_lengths(network))) is not None:
        return ClassOrder(rank, "by the words in the values")
    in_sequence = _standing_in_sequence(network.class_names, standing, class_lengths(network))
    if in_sequence is not None:
        return ClassOrder(_rank_of(in_sequence), "in the codes' own sequence, with its direction inferred")
    return ClassOrder(_rank_of(standing), "inferred from the network")


def strength_by_rank(network: Network, rank: np.ndarray) -> np.ndarray:
    """For each class, the share of the network's length that ranks below it, counting half of its own rank."""
    step = np.unique(-rank, return_inverse=True)[1]
    share = np.bincount(step, class_lengths(network)) / class_lengths(network).sum()
    return np.clip(np.cumsum(share) - share / 2, 0, 1)[step]


def listed_rank(names: list[str], given: list[str]) -> np.ndarray:
    """Each class's place in the user's list; infinite where it is not listed."""
    place = {canonical(value): rank for rank, value in reversed(list(enumerate(given)))}
    return np.array([place.get(canonical(name), rank) for name, rank in zip(names, _ranks_in(place, names))], float)


def _given_rank(network: Network, dual: DualGraph, given: list[str]) -> np.ndarray:
    names, listed = network.class_names, listed_rank(network.class_names, given)
    if not np.isfinite(listed).any():
        raise Refusal(
            f"None of the values in the class order ({', '.join(given[:10])}) is in the class field, which has "
            f"{', '.join(names[:10])}. Choose the class field, and list its values with the most important first."
        )
    has_ties = CLASS_SEPARATOR in names[0] or np.isinf(listed).any()
    return np.minimum(listed, len(given)) * len(names) + (_rank_of(inferred_standing(network, dual)) if has_ties else 0)


def _scheme_order(network: Network, dual: DualGraph, recognition: Recognition) -> ClassOrder:
    length, schemes = class_lengths(network), recognition.schemes
    position = [column.name for column in recognition.roads.classes].index(recognition.scheme_field)
    values = [name.split(CLASS_SEPARATOR)[position] for name in network.class_names]
    is_unknown = np.isinf(_ranks_in(schemes[0].ranks, values))
    terms = {i: term for i in np.flatnonzero(is_unknown).tolist() if (term := parse_class_value(values[i]))}
    word_ranks = _interpolate_scheme_ranks(schemes[0], terms)
    to_place = is_unknown & ~np.isin(np.arange(len(values)), list(word_ranks)) & (length > _STRAY_VALUE * length.sum())
    has_ties = len(recognition.roads.classes) > 1
    needs_standing = to_place.any() or has_ties or len(schemes) > 1
    standing = inferred_standing(network, dual) if needs_standing else np.zeros(len(values))

    def rank_in(scheme: Scheme) -> np.ndarray:
        return np.where(is_unknown, scheme.ranks[scheme.minor_road], _ranks_in(scheme.ranks, values))

    scheme = max(schemes, key=lambda scheme: _agreement(-rank_in(scheme), standing, length))
    rank, known = rank_in(scheme), np.flatnonzero(~is_unknown & (length > 0))
    rank[list(word_ranks)] = list(word_ranks.values())
    for unknown in np.flatnonzero(to_place) if len(known) else ():
        most_alike = known[np.abs(standing[known] - standing[unknown]).argmin()]
        rank[unknown] = rank[most_alike]
    if word_ranks:  # they may be fractions
        rank = np.unique(rank, return_inverse=True)[1]
    return ClassOrder(rank * len(values) + (_rank_of(standing) if has_ties else 0), f"that of {scheme.name}")


def _interpolate_scheme_ranks(scheme: Scheme, terms: dict[int, ClassTerm]) -> dict[int, float]:
    """The rank in `scheme` of each class in `terms`, between those of the scheme's own words. Empty if it has codes."""
    rank_of_level: dict[float, int] = {}
    for value, rank in scheme.ranks.items():
        term = parse_class_value(value)
        if term and not term.is_ramp and max(rank_of_level, default=-1) < term.level != get_level("other"):
            rank_of_level[term.level] = rank
    if len(rank_of_level) < 2:
        return {}
    return {
        index: float(np.interp(term.level, list(rank_of_level), list(rank_of_level.values())))
        for index, term in terms.items()
        if term.kind != "generic" and term.level != get_level("other")
    }


def _rank_by_words(names: list[str], standing: np.ndarray, length: np.ndarray) -> np.ndarray | None:
    """Rank the classes by the class field whose words name the most levels; None if no field's words tell enough."""
    fields = list(zip(*(name.split(CLASS_SEPARATOR) for name in names)))
    candidates = []
    for values in fields:
        texts, codes = np.unique(values, return_inverse=True)
        terms = parse_class_values(dict(zip(texts.tolist(), np.bincount(codes, length).tolist())))
        level = np.array([terms[value].level if value in terms else np.nan for value in values])
        level_count = count_class_levels(terms.values(), ["class", "qualifier", "authority", "abbreviation"])
        is_abbreviated = count_class_levels(terms.values(), ["abbreviation"]) > 0
        # Another publisher may use the same letters, and they say nothing of what the other fields add.
        if is_abbreviated and (len(fields) > 1 or _contradicts_levels(level, standing, length)):
            continue
        if level_count > 2 or (level_count == 2 and length[np.isfinite(level)].sum() >= _MIN_TERM_SHARE * length.sum()):
            candidates.append((level_count, values, terms, level))
    if not candidates:
        return None
    _, values, terms, level = max(candidates, key=lambda candidate: candidate[0])
    number = np.array([_find_class_number(value) for value in values])
    is_known = np.isfinite(level)
    level[~is_known] = _estimate_levels(standing, length, level)[~is_known]
    level[(np.array(values) == "") & (level > get_level("primary"))] = get_level("other")
    # A city often files its freeways under a vague term, such as "Provincial" or "Other".
    second, first = np.argsort(standing)[-2:]
    is_vague = is_known[first] and terms[values[first]].kind != "class"
    if is_vague and standing[first] > standing[second] + _CLEAR_STANDING_GAP:
        level[first] = min(level[first], _INFERRED_FREEWAY_LEVEL)
    # Within a level, "type 1" precedes "type 2". The standing orders the rest.
    return np.argsort(np.lexsort((-standing, np.where(is_known, number, np.inf), level)))


def _contradicts_levels(level: np.ndarray, standing: np.ndarray, length: np.ndarray) -> bool:
    """Whether the classes differ clearly in `standing`, and often against their `level`, which is NaN if unknown."""
    known = np.isfinite(level) & (length > 0)
    agreement = _agreement(-level[known], standing[known], length[known])
    return bool(
        known.any() and np.ptp(standing[known]) > _CLEAR_STANDING_GAP and agreement < _MIN_ABBREVIATION_AGREEMENT
    )


def _estimate_levels(standing: np.ndarray, length: np.ndarray, level: np.ndarray) -> np.ndarray:
    """For each class, the level that its standing has among those of the classes whose `level` is not NaN."""
    is_reference = np.isfinite(level) & (level != get_level("other"))
    known_standing, known_level = np.sort(standing[is_reference]), np.sort(level[is_reference])[::-1]
    estimate = np.interp(standing, known_standing, known_level, right=max(known_level[-1] - 1, _INFERRED_FREEWAY_LEVEL))
    is_rare = (length <= _STRAY_VALUE * length.sum()) & (standing <= known_standing[-1])
    return np.where(is_rare, np.maximum(estimate, get_level("local")), estimate)


def _find_class_number(value: str) -> float:
    """The numerals in `value` as one number that sorts "II type 1" before "II type 2"; infinite without any."""
    words = split_words(value)
    numbers = [int(word) if word.isdecimal() else _ROMAN_NUMERALS.get(word, 0) for word in words]
    return sum(number / 100**index for index, number in enumerate(filter(None, numbers))) or math.inf


def _standing_in_sequence(names: list[str], standing: np.ndarray, length: np.ndarray) -> np.ndarray | None:
    """The standings dealt out again along codes such as 1, 2, 3; None unless those are plainly a ranking."""
    numbers = _code_numbers(names)
    # 0 may be the top of the ranking, or mean unknown.
    for run in _longest_run(numbers), _longest_run({i: n for i, n in numbers.items() if n != 0}):
        if len(run) < 2:
            continue
        place, own, weight = np.arange(len(run)), standing[run], np.sqrt(length[run]) + 1e-9
        slope = np.polyfit(place, own, 1, w=np.sqrt(weight))[0] * (len(run) - 1)
        run = run[::-1] if slope > _FIRST_IS_USUALLY_TOP else run
        leads = standing[run].argmax() <= 1
        if len(run) == 2 or (leads and _agreement(-place, standing[run], length[run]) >= _PLAINLY_A_RANKING):
            dealt = standing.copy()
            dealt[run] = np.sort(own)[::-1]
            return dealt
    return None


def _code_numbers(names: list[str]) -> dict[int, int]:
    """The number in each class whose name is one number or letter within the words that most of them share."""
    found = [re.fullmatch(r"(\D*)(\d+)(\D*)", name) or re.fullmatch(r"(|.* )([a-z])()", name) for name in names]
    frames = [(match[1], match[3], match[2].isdigit()) if match else None for match in found]
    usual = max(filter(None, frames), key=frames.count, default=None)
    codes = {i: match[2] for i, match in enumerate(found) if match and frames[i] == usual}
    return {i: int(code) if code.isdigit() else ord(code) for i, code in codes.items()}


def _longest_run(numbers: dict[int, int]) -> np.ndarray:
    """The classes whose numbers count on evenly, in order. That leaves out a 9 or a 999 for "other"."""
    classes = np.array(sorted(numbers, key=numbers.__getitem__), int)
    ordered = [numbers[i] for i in classes]
    unit = 10 if math.gcd(*ordered, 10) == 10 else 1
    breaks = [i + 1 for i, (one, other) in enumerate(itertools.pairwise(ordered)) if other - one > 2 * unit]
    return max(np.split(classes, breaks), key=len)


def _agreement(importance: np.ndarray, standing: np.ndarray, length: np.ndarray) -> float:
    """The share of pairs of classes that both put in the same order. Long classes and clear gaps count for more."""
    gap = standing[:, None] - standing
    weight = np.abs(gap) * np.sqrt(np.sqrt(length[:, None] * length))
    return float(weight[gap * (importance[:, None] - importance) > 0].sum() / max(weight.sum(), 1e-9))


def _rank_of(standing: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-standing, kind="stable"))


def _ranks_in(ranks: dict[str, int], names: list[str]) -> np.ndarray:
    """By the first field that has a listed value; a list takes its highest item."""
    found = [
        min(((i, ranks[value]) for i, value in field_values(name) if value in ranks), default=(0, np.inf))
        for name in names
    ]
    return np.array([rank for _, rank in found], float)
