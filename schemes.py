"""The class schemes of well-known publishers, from the tables in resources/schemes. Both sides import this file."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .field_priors import count_values, may_hold_status, select_class_candidates, select_route_candidates

SAMPLED_ROWS = 1000  # at most so many rows, spread over the layer, decide which fields are read
CAR_ACCESS_TAGS = ["access", "vehicle", "motor_vehicle", "motorcar"]  # of OpenStreetMap; the most general first
OTHER_ACCESS_TAGS = ["foot", "bicycle", "horse", "bus", "psv", "taxi", "hgv", "motorcycle"]
_RESOURCES = Path(__file__).parent / "resources"
_SHAPEFILE_NAME = 10  # letters
_POSSIBLE_SCHEME_SHARE, _CERTAIN_SCHEME_SHARE = 0.1, 0.7  # of the sampled rows, whose values a scheme knows


@dataclass
class Mark:
    """Another field's word on what a line is. Later marks win."""

    field: str
    values: list[str]
    kind: str  # "not a road", "path" or "ferry"; among a scheme's forms, "ramp", "roundabout" or "one-way"


@dataclass
class Scheme:
    """Names and values are in lower case."""

    name: str
    source: str
    class_fields: list[str]
    order: list[list[str]]  # the classes of road, most important first; those in one list are equals
    minor_road: str  # the class that a stray value ranks with
    paths: list[str] = field(default_factory=list)
    not_roads: list[str] = field(default_factory=list)  # may hold a *
    marks: list[Mark] = field(default_factory=list)
    forms: list[Mark] = field(default_factory=list)  # a mark with no field reads the class field
    route_fields: list[str] = field(default_factory=list)
    level_fields: list[str] = field(default_factory=list)
    tags_field: str = ""  # holds further fields as "key"=>"value"
    needs_field: str = ""  # bare numbers are this scheme's only under its own field name, and beside this field

    @cached_property
    def ranks(self) -> dict[str, int]:
        """0 is the most important. Paths come last."""
        return {value: rank for rank, values in enumerate([*self.order, self.paths]) for value in values}

    def is_no_road(self, value: str) -> bool:
        return any(fnmatchcase(value, pattern) for pattern in self.not_roads)

    def knows(self, value: str) -> bool:
        return value in self.ranks or self.is_no_road(value)

    @property
    def companion_fields(self) -> list[str]:
        """Those that are read beside the class field."""
        marked = [mark.field for mark in [*self.marks, *self.forms] if mark.field]
        return [*self.route_fields, *self.level_fields, *marked, *filter(None, [self.tags_field, self.needs_field])]


@cache
def known_schemes() -> list[Scheme]:
    files = sorted((_RESOURCES / "schemes").glob("*.json"), key=lambda file: file.stem)
    tables = [json.loads(file.read_text("utf-8")) for file in files]
    for table in tables:
        for key in ("marks", "forms"):
            table[key] = [Mark(**mark) for mark in table.get(key, [])]
    return [Scheme(**table) for table in tables]


def is_named(field_name: str, names: Iterable[str]) -> bool:
    """Allowing for letter case and a shapefile's ten letters."""
    folded = field_name.strip().casefold()
    return any(fnmatchcase(folded, name) or folded == name[:_SHAPEFILE_NAME] for name in names)


@cache
def get_attribute_patterns() -> dict[str, Any]:
    """Return the table in resources/attribute-fields.json."""
    return dict(json.loads((_RESOURCES / "attribute-fields.json").read_text("utf-8")))


def find_attribute_fields(field_names: Iterable[str], attribute: str) -> list[str]:
    """Return those of `field_names` that may hold `attribute`, such as "name" or "bridge", the likeliest first."""

    def fold_name(name: str) -> str:
        return unicodedata.normalize("NFC", re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name.casefold())))

    folded = {name: fold_name(name) for name in field_names}
    patterns = get_attribute_patterns()[attribute]
    return [name for pattern in patterns for name in folded if re.fullmatch(pattern, folded[name])]


def worth_reading(samples: dict[str, list[object]], with_names: bool = False, find_class: bool = True) -> list[str]:
    """Of a layer's fields, each given with some of its values, those that may tell class, route, level or closure.

    `with_names` adds the street name fields, which only generalization reads. Without `find_class`, the fields that
    could only serve as the class field of an unknown scheme are left out.
    """
    attributes = ["route", "level", "bridge", "tunnel", "structure", *(["name"] if with_names else [])]
    wanted = {name for attribute in attributes for name in find_attribute_fields(samples, attribute)}
    wanted |= {name for name in samples if is_named(name, [scheme.tags_field for scheme in known_schemes()])}
    if any(is_named(name, CAR_ACCESS_TAGS) for name in samples):
        wanted |= {name for name in samples if is_named(name, [*CAR_ACCESS_TAGS, *OTHER_ACCESS_TAGS])}
    counts = {name: count_values(values) for name, values in samples.items() if not name.casefold().startswith("sel_")}
    for scheme in known_schemes():
        found = {name for name in counts if is_named(name, scheme.class_fields)}
        known_rows = {name: sum(counts[name].get(value, 0) for value in scheme.ranks) for name in counts}
        if not scheme.needs_field:
            find_class &= not any(known_rows[name] > _CERTAIN_SCHEME_SHARE * len(samples[name]) for name in found)
            found |= {name for name in counts if known_rows[name] > _POSSIBLE_SCHEME_SHARE * len(samples[name])}
        if found:
            wanted |= found | {name for name in counts if is_named(name, scheme.companion_fields)}
    wanted |= {*select_route_candidates(counts), *(select_class_candidates(counts) if find_class else [])}
    return [name for name in samples if name in wanted or (name in counts and may_hold_status(name, counts[name]))]
