"""The level of a road class by the words in its name, from resources/class-words.json. Both sides import this file."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

_RESOURCES = Path(__file__).parent / "resources"
_BASE_LETTERS = str.maketrans({"ł": "l", "ø": "o", "æ": "ae", "đ": "d", "ð": "d", "ı": "i"})  # noqa: RUF001
_MAX_TEXT_LENGTH = 120  # characters; a longer value is a remark
_QUALIFIER_WEIGHT = 0.1  # so that a qualifier keeps a class term within its level
_MIN_ABBREVIATED_SHARE, _MIN_ABBREVIATED_LEVELS = 0.98, 3  # of the weight of the non-empty values; distinct levels

Meaning = TypeVar("Meaning")


class ClassTerm(NamedTuple):
    """What the words of one field value say."""

    level: float  # see `get_level`; 0 is the most important
    kind: str  # "class", "qualifier", "authority", "generic" or "abbreviation"
    is_ramp: bool = False


class TermIndex(Generic[Meaning]):
    """Finds terms of one or more words in a text."""

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        """Each of `entries` has comma-separated terms, and the meaning that they share."""
        self._by_first_word: dict[str, list[tuple[list[str], Meaning]]] = {}
        for terms, meaning in entries:
            for term in terms.split(","):
                words = re.findall(r"[\w*]+", _fold_text(term))
                self._by_first_word.setdefault(words[0], []).append((words, meaning))

    def find_terms(self, words: Sequence[str]) -> list[tuple[int, Meaning]]:
        """Return the first word index and the meaning of each term in `words`. The longer of two overlaps wins."""
        patterns = [_list_patterns(word) for word in words]
        matches = []
        for index, word_patterns in enumerate(patterns):
            for first_word in sorted(word_patterns & self._by_first_word.keys()):
                for term, meaning in self._by_first_word[first_word]:
                    others = [next((i for i, found in enumerate(patterns) if word in found), -1) for word in term[1:]]
                    if -1 not in others:
                        matches.append((len("".join(term).replace("*", "")), {index, *others}, meaning))
        used: set[int] = set()
        terms = []
        for _, indices, meaning in sorted(matches, key=lambda match: (-len(match[1]), -match[0])):
            if not indices & used:
                used |= indices
                terms.append((min(indices), meaning))
        return terms


@cache
def read_word_file(name: str) -> dict[str, Any]:
    """Return the contents of the JSON file `name` in the resources directory."""
    return dict(json.loads((_RESOURCES / name).read_text("utf-8")))


def split_words(text: str) -> list[str]:
    """Return the words and numbers of `text`, in lower case and without accents."""
    return re.findall(r"[^\W\d_]+|\d+", _fold_text(text[:_MAX_TEXT_LENGTH]))


def get_level(name: str) -> float:
    """Return the level called `name` in class-words.json, such as "motorway" or "local"."""
    return float(read_word_file("class-words.json")["levels"][name])


def find_affirmed_terms(index: TermIndex[Meaning], text: str) -> list[Meaning]:
    """Return the meanings of the terms of `index` in `text`, except those that follow a negation such as "non"."""
    words, negations = split_words(text), read_word_file("class-words.json")["negations"].split(", ")
    return [meaning for first, meaning in index.find_terms(words) if not first or words[first - 1] not in negations]


def parse_class_values(weights: Mapping[str, float]) -> dict[str, ClassTerm]:
    """Return the term of each recognised value of a field. `weights` has each lower-case value's amount."""
    total = sum(weight for text, weight in weights.items() if text)
    for levels in read_word_file("class-words.json")["abbreviations"]:
        level_of = {code: get_level(name) for name, codes in levels.items() for code in codes.split(", ")}
        terms = {text: ClassTerm(level_of[text], "abbreviation") for text in weights if text in level_of}
        is_covered = sum(weights[text] for text in terms) >= _MIN_ABBREVIATED_SHARE * total
        if is_covered and len({term.level for term in terms.values()}) >= _MIN_ABBREVIATED_LEVELS:
            return terms
    return {text: term for text in weights if (term := parse_class_value(text))}


@lru_cache(maxsize=4096)
def parse_class_value(text: str) -> ClassTerm | None:
    """Return what the words in `text` say of a road class, or None. A list takes its most important item."""
    if len(items := re.split(r"[;|]", text)) > 1:
        return min(filter(None, map(parse_class_value, items)), default=None)
    found = find_affirmed_terms(_build_class_index(), text)
    is_ramp = any(term.is_ramp for term in found)
    classes = [term.level for term in found if term.kind == "class" and not term.is_ramp]
    qualifier = min((term for term in found if term.kind in ("qualifier", "authority")), default=None)
    if classes:
        # A "motorway service road" is a service road, but a "local collector" is a collector.
        level = max(classes) if max(classes) >= get_level("service") else min(classes)
        shift = _QUALIFIER_WEIGHT * (qualifier.level - get_level("arterial")) if qualifier else 0
        return ClassTerm(level + shift if level < get_level("service") else level, "class", is_ramp)
    if is_ramp:
        return ClassTerm(get_level("ramp"), "class", True)
    return qualifier or min(found, default=None)


def count_class_levels(terms: Iterable[ClassTerm], kinds: Sequence[str]) -> int:
    """Return the number of distinct levels, from motorway to street, among the `terms` of the given `kinds`.

    Paths, ferries and ramps do not count, since fields for the form of a road have them too.
    """
    levels = {term.level for term in terms if term.kind in kinds and not term.is_ramp} - {get_level("ferry")}
    return sum(level <= get_level("street") for level in levels)


@cache
def _build_class_index() -> TermIndex[ClassTerm]:
    return TermIndex(
        (terms, ClassTerm(get_level(level), kind, level == "ramp"))
        for language in read_word_file("class-words.json")["languages"].values()
        for kind, levels in language.items()
        for level, terms in levels.items()
    )


def _fold_text(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_BASE_LETTERS))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


@lru_cache(maxsize=1024)
def _list_patterns(word: str) -> set[str]:
    """Every pattern that matches `word`, so that a lookup replaces a scan of all terms."""
    patterns = {word}
    for start in range(len(word)):
        patterns |= {word[: start + 1] + "*", "*" + word[start:]}
        patterns |= {f"*{word[start:stop]}*" for stop in range(start + 2, len(word) + 1)}
    return patterns
