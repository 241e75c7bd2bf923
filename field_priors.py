"""How likely a field is to hold classes or route numbers, by its name and values alone. Both sides import this file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from .vocabulary import (
    ClassTerm,
    TermIndex,
    count_class_levels,
    find_affirmed_terms,
    get_level,
    parse_class_value,
    parse_class_values,
    read_word_file,
    split_words,
)

MAX_CLASS_VALUES = 60
# Each field that is read costs a pass over its values.
_MAX_CLASS_CANDIDATES, _MAX_ROUTE_CANDIDATES = 12, 4
_CLASS_WORDS_PRIOR = 0.6  # from this prior, the values' words outweigh any objection to the field's name
_NAME_PRIORS = {"class": 0.8, "possible class": 0.4}
_ABBREVIATIONS_PRIOR, _AUTHORITY_PRIOR = 0.4, 0.25
_ADMINISTRATIVE_WEIGHT = 0.5  # an owner or a district field serves only where there is nothing better
_MIN_ROUTE_SHAPED_SHARE = 0.8  # of the rows with a value
_ROUTE_NUMBER = re.compile(r"(?P<prefix>[^\W\d_]{1,4}|[a-z .]*(?:route|highway|hwy))?[ .-]?(?P<number>\d{1,5}) ?[a-z]?")
_DECIMAL_OR_DATE = re.compile(r"-?\d*[.,]\d+|\d{4}[-/]\d\d[-/]\d\d.*|\d\d?[-/.]\d\d?[-/.]\d{4}.*|(19|20)\d{6}")
_MEASURED_RANGE = re.compile(r"[<>≤≥].*\d.*|\d+([.,]\d+)? ?- ?\d+([.,]\d+)?")

ValueCounts = Mapping[str, float]  # rows by lower-case value; "" is empty


class ClassPrior(NamedTuple):
    """What a field's name and values say before the network is consulted."""

    probability: float  # 0 where nothing speaks for the field, 1 for plain class words
    weight: float = 1.0  # multiplies the field's whole score


class RouteNumber(NamedTuple):
    prefix: str
    number: int


def matches_name(field_name: str, category: str) -> bool:
    """Return whether `field_name` is one of the names that field-words.json lists under `category`."""
    return bool(_build_index("names", category).find_terms(["".join(split_words(field_name))]))


def matches_value(text: str, category: str) -> bool:
    """Return whether `text` has one of the terms that field-words.json lists under `category`, without a negation."""
    return bool(find_affirmed_terms(_build_index("values", category), text))


def estimate_class_prior(field_name: str, counts: ValueCounts) -> ClassPrior | None:
    """Return the prior that the field `field_name`, with the value `counts`, holds classes; None if it cannot."""
    filled = {text: count for text, count in counts.items() if text and count}
    if not 1 <= len(filled) <= MAX_CLASS_VALUES or is_street_suffix_field(filled):
        return None
    terms = parse_class_values(counts)
    words_prior = _estimate_words_prior(terms, counts)
    name_prior = max((prior for name, prior in _NAME_PRIORS.items() if matches_name(field_name, name)), default=0.0)
    is_excluded = matches_name(field_name, "not a class") or _holds_other_values(filled, name_prior > 0)
    if is_excluded and words_prior < _CLASS_WORDS_PRIOR:
        return None
    # Values such as "State" and "County" are the classes of some publishers, and the owners of others.
    authority_count = count_class_levels(terms.values(), ["authority"])
    holds_authorities = authority_count > max(count_class_levels(terms.values(), ["class", "qualifier"]), 1)
    if matches_name(field_name, "administrative") and name_prior < _NAME_PRIORS["class"]:
        return ClassPrior(words_prior, _ADMINISTRATIVE_WEIGHT) if len(filled) > 2 else None
    if holds_authorities and not name_prior:
        return ClassPrior(max(words_prior, _AUTHORITY_PRIOR), _ADMINISTRATIVE_WEIGHT)
    probability = 1 - (1 - words_prior) * (1 - name_prior)
    # Two bare codes cannot be told from a label or a flag.
    has_enough_values = len(filled) + bool(counts.get("")) >= 2 if probability else len(filled) >= 3
    return ClassPrior(probability) if has_enough_values else None


def is_placeholder(text: str) -> bool:
    """Return whether the lower-case `text` stands for no route, as "0", "-9" and "unknown" do."""
    return bool(re.fullmatch(r"0*|-\d*", text)) or text in read_word_file("field-words.json")["no route"].split(", ")


def parse_route_number(text: str) -> RouteNumber | None:
    """Return the parts of the first route number in the lower-case `text`, or None if it has another form."""
    match = _ROUTE_NUMBER.fullmatch(re.split(r"[;,/|]", text)[0].strip())
    return RouteNumber(match["prefix"] or "", int(match["number"])) if match else None


def may_hold_routes(field_name: str, counts: ValueCounts) -> bool:
    """Return whether the name `field_name` and the value `counts` are compatible with a field of route numbers."""
    is_named = matches_name(field_name, "route")
    if any(matches_name(field_name, category) for category in ("not a class", "not a route", "administrative")):
        return False
    filled = {text: count for text, count in counts.items() if count and not is_placeholder(text)}
    if not filled or _measure_share(filled, parse_route_number) < _MIN_ROUTE_SHAPED_SHARE:
        return False
    is_repeated = sum(filled.values()) > len(filled)  # an id has one row for each value
    return is_named or (len(filled) > 2 and is_repeated and not _holds_other_values(filled, False))


def select_class_candidates(samples: Mapping[str, ValueCounts]) -> list[str]:
    """Return the names of the likeliest class fields. `samples` has the value counts of some rows, by field name."""
    keys = {}
    for name, counts in samples.items():
        prior = estimate_class_prior(name, counts)
        # A sample can miss the rare classes, which are the important ones.
        if prior is None and len(counts) <= 2 and not matches_name(name, "not a class"):
            is_named = any(matches_name(name, category) for category in _NAME_PRIORS)
            prior = ClassPrior(0.0, 0.0) if is_named or any(map(parse_class_value, counts)) else None
        if prior is not None:
            keys[name] = (-prior.probability, -prior.weight, counts.get("", 0) / max(sum(counts.values()), 1) > 0.5)
    return sorted(keys, key=keys.__getitem__)[:_MAX_CLASS_CANDIDATES]


def select_route_candidates(samples: Mapping[str, ValueCounts]) -> list[str]:
    """Return the names of the likeliest route fields. `samples` has the value counts of some rows, by field name."""
    keys = {}
    for name, counts in samples.items():
        is_named = matches_name(name, "route")
        if may_hold_routes(name, counts) or (is_named and all(map(is_placeholder, counts))):
            filled_share = 1 - _measure_share(counts, is_placeholder)
            keys[name] = (not is_named, filled_share > 0.9, -len(counts))  # most streets have no number
    return sorted(keys, key=keys.__getitem__)[:_MAX_ROUTE_CANDIDATES]


def may_hold_status(field_name: str, counts: ValueCounts) -> bool:
    """Return whether the field `field_name`, with the value `counts`, may say that a road is closed or not built."""
    if get_status_codes(field_name) or matches_name(field_name, "closed"):
        return True
    if len(counts) > MAX_CLASS_VALUES or matches_name(field_name, "status of something else"):
        return False
    return (
        matches_name(field_name, "status") or _measure_share(counts, lambda text: matches_value(text, "in use")) > 0.5
    )


def get_status_codes(field_name: str) -> list[str]:
    """Return the codes by which the field `field_name` of a known publisher marks a road that is not in use."""
    folded = field_name.casefold()
    codes = read_word_file("field-words.json")["status codes"]
    return next((values.split(", ") for name, values in codes.items() if folded in (name, name[:10])), [])


def count_values(values: Sequence[object]) -> ValueCounts:
    """Return how often each of `values` occurs, as lower-case text. A whole number has no decimals."""
    counts: Counter[str] = Counter()
    for text, count in Counter("" if value is None else str(value) for value in values).items():
        text = re.sub(r"^(-?\d+)\.0*$", r"\1", text.strip().casefold())
        counts["" if text in ("nan", "<na>", "nat") else text] += count
    return counts


def _estimate_words_prior(terms: Mapping[str, ClassTerm], counts: ValueCounts) -> float:
    has_motorways = any(term.kind == "class" and term.level < get_level("trunk") for term in terms.values())
    level_count = count_class_levels(terms.values(), ["class", "qualifier", *(["authority"] if has_motorways else [])])
    is_vague = {text: term.kind == "generic" or term.level == get_level("other") for text, term in terms.items()}
    share = sum(counts[text] * (0.5 if is_vague[text] else 1) for text in terms) / sum(counts.values())
    if level_count >= 2 and (share >= 0.3 or level_count >= 3):
        return min(0.5 + 0.1 * level_count, 0.9) + 0.1 * share
    return _ABBREVIATIONS_PRIOR if count_class_levels(terms.values(), ["abbreviation"]) else 0.0


def is_street_suffix_field(texts: Iterable[str]) -> bool:
    """Return whether a field's distinct `texts` end street names. "Freeway" and "Road" are class words too."""
    return sum(len(split_words(text)) == 1 and matches_value(text, "street suffix") for text in texts) >= 3


def _holds_other_values(filled: ValueCounts, is_named: bool) -> bool:
    """Whether the values are surfaces, measurements, dates, statuses or flags. If `is_named`, numbers are codes."""
    if all(re.fullmatch(r"-?\d+", text) for text in filled):
        numbers = [int(text) for text in filled if int(text) > 0]
        are_speeds = len(numbers) > 1 and min(numbers) > 10 and all(n % 5 == 0 and n <= 140 for n in numbers)
        return not is_named and (are_speeds or all(n == 1 or 1800 <= n <= 2100 for n in numbers))

    def is_other_value(text: str) -> bool:
        is_measurement = re.search(r"\d", text) and (matches_value(text, "unit") or _MEASURED_RANGE.fullmatch(text))
        is_date_or_decimal = _DECIMAL_OR_DATE.fullmatch(text)
        return bool(
            is_measurement or is_date_or_decimal or matches_value(text, "surface") or matches_value(text, "in use")
        )

    flags = read_word_file("field-words.json")["values"]["flag"].split(", ")
    other_texts = set(filter(is_other_value, filled))
    is_mostly_other = 2 * len(other_texts) >= len(filled) or _measure_share(filled, other_texts.__contains__) > 0.8
    return is_mostly_other or all(text in flags for text in filled)


def _measure_share(counts: ValueCounts, predicate: Callable[[str], object]) -> float:
    return sum(count for text, count in counts.items() if predicate(text)) / max(sum(counts.values()), 1)


@cache
def _build_index(section: str, category: str) -> TermIndex[bool]:
    return TermIndex([(read_word_file("field-words.json")[section][category], True)])
