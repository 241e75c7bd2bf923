"""Read each row's name, route, level, and bridge and tunnel flags from whichever fields hold them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...field_priors import is_placeholder
from ...jobs import Column
from ...schemes import find_attribute_fields, get_attribute_patterns, is_named, known_schemes
from ..core.aliases import Indices, Mask
from ..core.values import canonical
from . import overture

_TAG = re.compile(r'"((?:[^"\\]|\\.)*)"=>"((?:[^"\\]|\\.)*)"')
_TAG_KEYS = ["name", "ref", "layer", "bridge", "tunnel"]
_FALSE = {"", "0", "f", "n", "no", "none", "null", "nein", "nee", "nei", "nej", "non", "nie", "ei", "unknown", "n/a"}
_TRUE = {"1", "t", "y", "yes", "ja", "oui", "si"}
_MAX_LEVEL = 9
_MIN_ROW_COUNT = 20  # below which the frequency of a value says nothing
_MAX_DISTINCT_ROUTE_SHARE = 0.8  # of the rows that have a value
_ROUTE_NUMBER = re.compile(r"\b\d+[A-Z]?\b")  # matches "I- 95", but not "5th St"
# The share of a row's length that a value must cover to hold for the whole row.
_MAJORITY, _NEARLY_ALL = 0.5, 0.9


@dataclass
class RowAttributes:
    """Columns indexed by row. A column is None if the layer has no such field, and an empty value is None."""

    name: Column | None = None
    route: Column | None = None
    level: Column | None = None  # integers, as the input gives them
    bridge: Column | None = None  # the type of bridge, such as "yes" or "viaduct"
    tunnel: Column | None = None
    ranges: dict[str, Column] = field(default_factory=dict)  # `overture.Ranges` of those that vary within a row

    def get_columns(self) -> dict[str, Column]:
        """Return the columns that the layer has, by attribute name."""
        return {key: column for key, column in vars(self).items() if isinstance(column, Column)}

    def map_columns(self, transform: Callable[[Column], Column]) -> RowAttributes:
        """Return a copy with `transform` applied to each column, such as to take some rows."""
        columns = {key: transform(column) for key, column in self.get_columns().items()}
        return RowAttributes(**columns, ranges={key: transform(column) for key, column in self.ranges.items()})

    def compute_drawing_levels(self, row_count: int) -> Indices:
        """Return the level of each of `row_count` rows: at least 1 on a bridge, and at most -1 in a tunnel."""
        level = np.zeros(row_count, np.int64)
        if self.level:
            level = np.array([value or 0 for value in self.level.values], np.int64)[self.level.codes]
        is_bridge, is_tunnel = (_is_set(column, row_count) for column in (self.bridge, self.tunnel))
        return np.select([is_bridge & ~is_tunnel, is_tunnel & ~is_bridge], [level.clip(1), level.clip(None, -1)], level)

    def complete_levels(self, level: Column | None) -> Column | None:
        """Return `level`, or else this level, with 1 for a bridge and -1 for a tunnel that it leaves on the ground."""
        level = level or self.level
        if (source := level or self.bridge or self.tunnel) is None:
            return None
        values = [*(level.values if level else [None]), 1, -1]
        codes = level.codes if level else np.zeros_like(source.codes)
        is_ground = np.array([canonical(value) in _FALSE for value in values])[codes]
        flags = [is_ground & _is_set(column, len(codes)) for column in (self.bridge, self.tunnel)]
        return Column(source.name, values, np.select(flags, [len(values) - 2, len(values) - 1], codes))


def read_row_attributes(fields: list[Column], route: Column | None, level: Column | None) -> RowAttributes:
    """Find the attributes among `fields`. `route` and `level` are fields that are already known to hold those."""
    fields = [*fields, *unpack_tags(fields, _TAG_KEYS)]
    attributes = RowAttributes()

    def store_nested(key: str, column: Column, get_value: Callable[[list[overture.Rule]], Any], share: float) -> None:
        ranges = overture.parse_ranges(column, get_value)
        if any(value for cell in ranges.values for _, value in cell):
            setattr(attributes, key, overture.get_dominant_values(ranges, share))
            if any(len(cell) > 1 for cell in ranges.values):
                attributes.ranges[key] = ranges

    if name := _find_field(fields, "name", _holds_names):
        if overture.is_nested(name):
            store_nested("name", name, overture.get_name, _MAJORITY)
        else:
            attributes.name = _map_values(name, _format_label)
    if route := route or _find_field(fields, "route", _holds_routes):
        if overture.is_nested(route):
            store_nested("route", route, overture.get_route, _MAJORITY)
        else:  # TIGER's route field is its name field
            is_name = name is not None and route.name == name.name
            attributes.route = _map_values(route, _format_route_name if is_name else _format_route)
    if level := level or _find_field(fields, "level", _holds_levels):
        if overture.is_nested(level):
            store_nested("level", level, overture.get_level, _NEARLY_ALL)
        else:
            attributes.level = _map_values(level, _parse_level)

    for key in "bridge", "tunnel":
        if flag := _find_field(fields, key, _holds_flags):
            setattr(attributes, key, _clear_default_value(_map_values(flag, _parse_flag)))
            continue
        pattern = re.compile(get_attribute_patterns()[f"{key}_values"])
        for column in _list_fields(fields, "structure"):
            if overture.is_nested(column):
                store_nested(key, column, _create_flag_reader(f"is_{key}"), _NEARLY_ALL)
            elif any((matched := _keep_matching_values(column, pattern)).values):
                setattr(attributes, key, _clear_default_value(matched))
    return attributes


def find_unbuilt_rows(fields: list[Column], row_count: int) -> Mask:
    """Return for each of `row_count` rows whether `fields` flag most of it as under construction or abandoned."""
    column = _find_field(fields, "structure", overture.is_nested)
    ranges = column and overture.parse_ranges(column, _create_flag_reader("is_under_construction", "is_abandoned"))
    return _is_set(ranges and overture.get_dominant_values(ranges, _MAJORITY), row_count)


def unpack_tags(fields: list[Column], keys: Iterable[str]) -> list[Column]:
    """Return a column for each of `keys` that occurs among the OpenStreetMap tags that GDAL packs into one field."""
    names = [scheme.tags_field for scheme in known_schemes() if scheme.tags_field]
    if (packed := next((column for column in fields if is_named(column.name, names)), None)) is None:
        return []
    tags = [dict(_TAG.findall(str(text or ""))) for text in packed.values]
    unpacked = [Column.of(key, (found.get(key) for found in tags)) for key in dict.fromkeys(keys)]
    return [
        Column(one.name, [text and re.sub(r"\\(.)", r"\1", text) for text in one.values], one.codes[packed.codes])
        for one in unpacked
        if any(one.values)
    ]


def _list_fields(fields: list[Column], attribute: str) -> list[Column]:
    names = find_attribute_fields([column.name for column in fields], attribute)
    return [column for name in dict.fromkeys(names) for column in fields if column.name == name]


def _find_field(fields: list[Column], attribute: str, is_plausible: Callable[[Column], bool]) -> Column | None:
    return next(filter(is_plausible, _list_fields(fields, attribute)), None)


def _holds_names(column: Column) -> bool:
    return any(isinstance(value, (str, list, tuple)) and any(map(str.isalpha, str(value))) for value in column.values)


def _holds_routes(column: Column) -> bool:
    """Route numbers repeat, and ids do not."""
    if overture.is_nested(column):
        return True
    labels = _map_values(column, _format_label)
    distinct, row_count = set(filter(None, labels.values)), _is_set(labels, len(column.codes)).sum()
    if row_count < _MIN_ROW_COUNT and not all(map(str.isdigit, distinct)):
        return True
    return bool(0 < len(distinct) <= _MAX_DISTINCT_ROUTE_SHARE * row_count)


def _holds_levels(column: Column) -> bool:
    """Most roads are on the ground, which tells a level from a class number or a layer's name."""
    if column.name == "sel_level" or overture.is_nested(column):
        return True
    levels = _map_values(column, _parse_level)
    return bool(0 < _is_set(levels, len(column.codes)).mean() <= _MAJORITY)


def _holds_flags(column: Column) -> bool:
    return any(map(_parse_flag, column.values))


def _format_label(value: Any) -> str | None:
    if isinstance(value, str) and re.fullmatch(r"\[['\"].*['\"]\]", value):  # OSMnx saves a list as its Python text
        value = [item for _, item in re.findall(r"(['\"])(.*?)\1(?=, |\]$)", value)]
    if isinstance(value, (list, tuple)):
        return ";".join(sorted(set(filter(None, map(_format_label, value))))) or None
    if isinstance(value, (int, float)):  # numeric fields use 0 or a negative number for no value
        return canonical(value) if value > 0 else None
    text = " ".join(str(value or "").split())
    return None if text.casefold() in ("", "nan", "null", "<null>", "none", "[]") else text


def _format_route(value: Any) -> str | None:
    return None if is_placeholder(canonical(value)) else _format_label(value)


def _format_route_name(value: Any) -> str | None:
    return label if (label := _format_label(value)) and _ROUTE_NUMBER.search(label) else None


def _parse_level(value: Any) -> int | None:
    text = canonical(value)
    return int(text) if re.fullmatch(r"-?\d{1,2}", text) and abs(int(text)) <= _MAX_LEVEL else None


def _parse_flag(value: Any) -> str | None:
    return None if (text := canonical(value)) in _FALSE or text.startswith("-9") else text


def _create_flag_reader(*flags: str) -> Callable[[list[overture.Rule]], str | None]:
    return lambda rules: "yes" if overture.get_flags(rules).intersection(flags) else None


def _keep_matching_values(column: Column, pattern: re.Pattern[str]) -> Column:
    texts = _map_values(column, canonical)
    return _map_values(texts, lambda text: text if pattern.search(f"{column.name.casefold()}={text}") else None)


def _clear_default_value(flags: Column) -> Column:
    """A value that most rows have, such as the code 2 or "no bridge", is the publisher's word for false."""
    row_counts = np.bincount(flags.codes)
    default = flags.values[row_counts.argmax()]
    if len(flags.codes) < _MIN_ROW_COUNT or row_counts.max() <= _MAJORITY * len(flags.codes) or default in _TRUE:
        return flags
    return _map_values(flags, lambda value: None if value == default else value)


def _map_values(column: Column, transform: Callable[[Any], Any]) -> Column:
    return Column(column.name, list(map(transform, column.values)), column.codes)


def _is_set(column: Column | None, row_count: int) -> Mask:
    return np.array(list(map(bool, column.values)), bool)[column.codes] if column else np.zeros(row_count, bool)
