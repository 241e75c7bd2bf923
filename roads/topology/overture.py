"""Parse Overture's nested fields: lists of rules, each of which holds for a range of its segment."""

from __future__ import annotations

import json
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ...jobs import Column

type Rule = dict[str, Any]
type Ranges = tuple[tuple[float, Any], ...]  # consecutive (end fraction, value) pairs; the last fraction is 1


def is_nested(column: Column) -> bool:
    """Return whether the first non-empty value of `column` is a map or a list of maps."""
    first = next((value for value in column.values if value and value != "[]"), None)
    return bool(_parse_rules(first))


def parse_ranges(column: Column, get_value: Callable[[list[Rule]], Any]) -> Column:
    """Return a column of `Ranges`. `get_value` maps the rules of `column` that hold on one range to its value."""

    def parse_cell(cell: Any) -> Ranges:
        rules = [(*_get_bounds(rule), rule) for rule in _parse_rules(cell)]
        fractions = sorted({0.0, 1.0, *(fraction for rule in rules for fraction in rule[:2])})
        ranges: list[tuple[float, Any]] = []
        for start, stop in pairwise(fractions):
            value = get_value([rule for low, high, rule in rules if low <= start and stop <= high])
            if ranges and ranges[-1][1] == value:
                ranges.pop()
            ranges.append((stop, value))
        return tuple(ranges)

    parsed = Column.of(column.name, map(parse_cell, column.values))
    return Column(column.name, parsed.values, parsed.codes[column.codes])


def get_dominant_values(ranges: Column, min_share: float) -> Column:
    """Return for each row of `ranges` the value that covers at least `min_share` of its length, or else None."""

    def get_dominant(cell: Ranges) -> Any:
        shares: dict[Any, float] = {}
        for (start, _), (stop, value) in pairwise([(0.0, None), *cell]):
            shares[value] = shares.get(value, 0) + stop - start
        return next((value for value, share in shares.items() if share >= min_share), None)

    return Column(ranges.name, list(map(get_dominant, ranges.values)), ranges.codes)


def clip_rules(column: Column, fractions: np.ndarray) -> Column:
    """Return `column` for parts of its rows. `fractions` has the start and the end of each part along its row."""

    def clip_cell(cell: list[Rule], start: float, stop: float) -> str:
        rules = []
        for rule in cell:
            low, high = (round((bound - start) / max(stop - start, 1e-12), 6) for bound in _get_bounds(rule))
            if low < 1 and high > 0:
                rules.append(rule | {"rules": None, "between": rule.get("between") and [max(low, 0), min(high, 1)]})
        return json.dumps(rules)

    if not is_nested(column) or not any("between" in str(cell) for cell in column.values):
        return column
    parsed = Column(column.name, list(map(_parse_rules, column.values)), column.codes)
    return Column.of(column.name, map(clip_cell, parsed.tolist(), *fractions.T.tolist()))


def get_name(rules: list[Rule]) -> str | None:
    """Return the name that `rules` of the field `names` give: a common name for a range, else the primary name."""
    local = [rule for rule in rules if rule.get("between") and rule.get("variant", "common") == "common"]
    names = [*(rule.get("value") for rule in local if not rule.get("language")), *(one.get("primary") for one in rules)]
    return next((name for name in names if name and isinstance(name, str)), None)


def get_route(rules: list[Rule]) -> str | None:
    """Return the route numbers that `rules` of the field `routes` give, separated by semicolons."""
    return ";".join(sorted({str(rule["ref"]) for rule in rules if rule.get("ref")})) or None


def get_level(rules: list[Rule]) -> int | None:
    """Return the level that `rules` of the field `level_rules` give."""
    return next((int(rule["value"]) for rule in rules if isinstance(rule.get("value"), (int, float))), None)


def get_flags(rules: list[Rule]) -> set[str]:
    """Return the flags that `rules` of the field `road_flags` set."""
    return {str(flag) for rule in rules if isinstance(flags := rule.get("values"), list) for flag in flags}


def _parse_rules(cell: Any) -> list[Rule]:
    """A cell is JSON text or a sequence of such texts. Any other value has no rules."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        try:
            cell = json.loads(cell)
        except ValueError:  # such as text that a shapefile truncated
            return []
    if isinstance(cell, (list, tuple)):
        return [rule for item in cell for rule in _parse_rules(item)]
    return [cell, *_parse_rules(cell.get("rules"))] if isinstance(cell, dict) else []


def _get_bounds(rule: Rule) -> tuple[float, float]:
    match rule.get("between"):
        case [int() | float() as start, int() | float() as stop] if 0 <= start < stop:
            return min(start, 1.0), min(stop, 1.0)
    return 0.0, 1.0
