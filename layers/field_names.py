"""Renames the fields whose names a format cannot tell apart."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from qgis.core import QgsField, QgsProcessingFeedback

from ..runtime.translation import tr
from .fields import as_fields
from .rows import Rows


class _NameRules(NamedTuple):
    max_bytes: int | None = None
    invalid_characters: str = ""  # a regular expression for those that become underscores
    is_case_sensitive: bool = False


# By GDAL's name for the format. Any other ignores case.
_RULES = {
    **dict.fromkeys(("GeoJSON", "GeoJSONSeq", "FlatGeobuf", "XLSX", "ODS"), _NameRules(is_case_sensitive=True)),
    "ESRI Shapefile": _NameRules(10, ":"),
    "MapInfo File": _NameRules(31, r"[^\w#]"),
    "OpenFileGDB": _NameRules(64, r"\W"),
    **dict.fromkeys(("GML", "KML", "LIBKML"), _NameRules(None, r"[^\w.-]")),
    "PostgreSQL": _NameRules(63, is_case_sensitive=True),
}


def rename_clashing_fields(rows: Rows, driver: str, feedback: QgsProcessingFeedback) -> Rows:
    """Return `rows` with a numeric suffix on each field whose name would equal another's in the format `driver`.

    A name that the format stores unchanged has priority, as the sel_ fields do. `feedback` is warned of each rename.
    """
    rules, fields = _RULES.get(driver, _NameRules()), [QgsField(field) for field in rows.fields]
    keys: set[str] = set()
    clashing = []
    for field in sorted(fields, key=lambda field: _get_key(field.name(), rules) != field.name()):
        if (key := _get_key(field.name(), rules)) in keys:
            clashing.append(field)
        keys.add(key)
    text = tr('The format {} cannot tell the field "{}" from another, so the output has it as "{}".')
    for field in clashing:
        names = (_build_stored_name(field.name(), rules, f"_{number}") for number in count(1))
        name = next(name for name in names if _get_key(name, rules) not in keys)
        keys.add(_get_key(name, rules))
        feedback.pushWarning(text.format(driver, field.name(), name))
        field.setName(name)
    return replace(rows, fields=as_fields(fields))


def _build_stored_name(name: str, rules: _NameRules, suffix: str = "") -> str:
    if rules.invalid_characters:
        name = re.sub(rules.invalid_characters, "_", name)
    if rules.max_bytes:
        name = name.encode()[: rules.max_bytes - len(suffix)].decode(errors="ignore")
    return name + suffix


def _get_key(name: str, rules: _NameRules) -> str:
    """Return a string that is equal for names that clash. GDAL and SQLite ignore the case of ASCII letters only."""
    stored_name = _build_stored_name(name, rules)
    return stored_name if rules.is_case_sensitive else stored_name.encode().lower().decode()
