"""What each file format needs, so that it gives back the rows and values that were put into it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsFeature, QgsField, QgsProcessingFeedback, QgsVectorFileWriter, QgsWkbTypes

from ..runtime.translation import tr
from . import datasets
from .field_names import rename_clashing_fields
from .fields import BINARY, BOOLEAN, DATES, LISTS, MAP, TEXT, TIME, as_fields, is_number, primitive
from .reading import HELD_FEATURES
from .rows import Rows

_LAYER_OPTIONS = {
    "FlatGeobuf": ["SPATIAL_INDEX=NO"],  # the index reorders the rows, and drops those with no geometry
    "CSV": ["GEOMETRY=AS_WKT", "CREATE_CSVT=YES"],  # the side files hold the field types and the CRS
    "SQLite": ["LAUNDER=NO"],
}
_KEYS = {"GPKG": "fid", "SQLite": "fid", "OpenFileGDB": "OBJECTID"}  # a field of this name becomes the table's key
_GEOMETRY_COLUMNS = {"GPKG": "geom", "SQLite": "geometry", "OpenFileGDB": "SHAPE"}
_WITHOUT_NULL = ("MapInfo File", "PDS4")  # an empty number comes back as 0
_LONGEST_TEXT = {"ESRI Shapefile": 254, "MapInfo File": 254}  # in bytes
_MAX_SHAPEFILE_BYTES = 2**31 - 1
_WITH_JSON = ("GPKG",) if Qgis.QGIS_VERSION_INT >= 33400 else ()  # as far as QGIS's writer goes
_FORMULA = {"CSV": re.compile(r"\s*[=+\-@]."), "ODS": re.compile("of:=")}  # text that a spreadsheet would run


def layer_options(driver: str, rows: Rows, geometry_column: str) -> list[str]:
    """GDAL's layer creation options, where ours differ from QGIS's."""
    options = list(_LAYER_OPTIONS.get(driver, []))
    if driver in _KEYS:
        key_is_free = rows.fid_is_key or rows.fields.lookupField(_KEYS[driver]) < 0
        options.append(f"FID={_KEYS[driver] if key_is_free else _unused('sel_fid', rows)}")
        options.append(f"GEOMETRY_NAME={_unused(geometry_column or _GEOMETRY_COLUMNS[driver], rows)}")
    return options


def with_defaults(driver: str, own_options: list[str]) -> list[str]:
    """QGIS's layer creation options, with ours over them. Its empty ones go: "SRID=" would lose the CRS."""
    defaults = [option for option in QgsVectorFileWriter.defaultLayerOptions(driver) if not option.endswith("=")]
    return list({option.partition("=")[0]: option for option in [*defaults, *own_options]}.values())


def fit(rows: Rows, driver: str, feedback: QgsProcessingFeedback) -> Rows:
    """The rows, with text in place of what the format would refuse or change."""
    rows = rename_clashing_fields(rows, driver, feedback)
    if driver in _KEYS:
        rows = _with_key_first(rows, _KEYS[driver])
    if driver == "FlatGeobuf" and rows.has_multipart:  # it holds one type of geometry only
        rows = replace(rows, geometry_type=QgsWkbTypes.multiType(rows.geometry_type))
    fields = [QgsField(field) for field in rows.fields]
    as_text = [index for index, field in enumerate(fields) if _lacks_type(driver, field)]
    if driver in _WITHOUT_NULL:
        held = list(rows.batches)
        rows = replace(rows, batches=iter(held))
        as_text += [index for index, field in enumerate(fields) if _is_number(field) and _has_null(index, held)]
    changes: dict[int, Callable[[Any], Any]] = dict.fromkeys(as_text, _as_text)
    if as_text:
        text = tr("The format {} cannot hold all the values of these fields, so the output has them as text: {}.")
        feedback.pushInfo(text.format(driver, ", ".join(fields[index].name() for index in as_text)))
    if formula := _FORMULA.get(driver):
        texts = [index for index, field in enumerate(fields) if field.type() == TEXT]
        changes.update(dict.fromkeys(texts, lambda value: _never_a_formula(value, formula)))
        for field in fields:
            field.setName(_never_a_formula(field.name(), formula))
    for index in as_text:
        fields[index] = QgsField(fields[index].name(), TEXT)
    batches = _changed(rows.batches, changes)
    if driver in _LONGEST_TEXT:
        batches = _warning_of_cuts(batches, fields, _LONGEST_TEXT[driver], feedback)
    return replace(rows, fields=as_fields(fields), batches=batches)


def convert_json_arrays(rows: Rows) -> Rows:
    """Return `rows` with text in each JSON field that holds more than maps, since a temporary layer refuses arrays.

    Before QGIS 3.34 it may refuse maps too.
    """
    fields = [QgsField(field) for field in rows.fields]
    if not (indices := [index for index, field in enumerate(fields) if field.type() == MAP]):
        return rows
    held = list(rows.batches)
    changes: dict[int, Callable[[Any], Any]] = {}
    for index in indices:
        values = (feature[index] for batch in held for feature in batch)
        if not _WITH_JSON or any(not isinstance(value, dict) and primitive(value) is not None for value in values):
            fields[index], changes[index] = QgsField(fields[index].name(), TEXT), _as_text
    return replace(rows, fields=as_fields(fields), batches=_changed(held, changes))


def renumber_key(rows: Rows, key: str) -> Rows:
    """Return `rows` with the numbers from 1 in the field `key`, if they have that field and need a new key."""
    if not rows.needs_new_key or (index := rows.fields.lookupField(key)) < 0:
        return rows
    numbers = count(1)
    return replace(rows, batches=_changed(rows.batches, {index: lambda _: next(numbers)}))


def warn_of_large_files(files: Iterable[Path], driver: str, feedback: QgsProcessingFeedback) -> None:
    """Warn `feedback` of each of `files` that GDAL wrote whole although it exceeds the limit of the format `driver`."""
    text = tr(
        "{} exceeds the shapefile format's file size limit of 2 GB. It is complete and QGIS reads it, but other "
        "programs may not. Write a GeoPackage for them."
    )
    for file in files:
        if driver == "ESRI Shapefile" and file.stat().st_size > _MAX_SHAPEFILE_BYTES:
            feedback.pushWarning(text.format(file.name))


def _unused(name: str, rows: Rows) -> str:
    return name if rows.fields.lookupField(name) < 0 else _unused(f"{name}_", rows)


def _with_key_first(rows: Rows, key: str) -> Rows:
    """QGIS 3.44's writer puts each value that comes before the table's key into the wrong field."""
    index = rows.fields.lookupField(key)
    if index >= 0 and key != "fid":
        rows = _with_key_checked(rows, index)
    if index <= 0 or not rows.fid_is_key:
        return rows
    order = [index, *range(index), *range(index + 1, len(rows.fields))]

    def reordered(batch: list[QgsFeature]) -> list[QgsFeature]:
        for feature in batch:
            attributes = feature.attributes()
            feature.setAttributes([attributes[position] for position in order])
        return batch

    return replace(rows, fields=as_fields(map(rows.fields.at, order)), batches=map(reordered, rows.batches))


def _with_key_checked(rows: Rows, index: int) -> Rows:
    """Rows come with only "fid" checked. To check another field they are held, if they are few enough."""
    if rows.count > HELD_FEATURES:
        return replace(rows, fid_is_key=False)
    held = list(rows.batches)
    values = (feature[index] for batch in held for feature in batch)
    usable = {value for value in values if isinstance(value, int) and 0 < value < 2**31}
    return replace(rows, batches=iter(held), fid_is_key=len(usable) == rows.count)


def _lacks_type(driver: str, field: QgsField) -> bool:
    types = datasets.capability(driver, "DMD_CREATIONFIELDDATATYPES").split()
    if field.type() == MAP or field.type() in LISTS:
        return driver not in _WITH_JSON and (field.type() == MAP or "StringList" not in types)
    if field.type() == TIME:
        return "Time" not in types or driver == "OpenFileGDB"  # which declares the type, and stores 1969 for each
    if field.type() in DATES:
        return "Date" not in types
    return field.type() == BINARY and "Binary" not in types


def _is_number(field: QgsField) -> bool:
    return bool(field.isNumeric() or field.type() == BOOLEAN)


def _has_null(index: int, batches: list[list[QgsFeature]]) -> bool:
    return any(primitive(feature[index]) is None for batch in batches for feature in batch)


def _as_text(value: Any) -> str | None:
    if hasattr(value, "toHex"):
        return bytes(value.toHex()).decode()
    if (plain := primitive(value)) is None or (isinstance(plain, str) and not isinstance(value, dict)):
        return plain
    return json.dumps(value, ensure_ascii=False, default=primitive)


def _never_a_formula(value: Any, formula: re.Pattern[str]) -> Any:
    """Spreadsheets take a leading apostrophe to mean text."""
    return f"'{value}" if isinstance(value, str) and formula.match(value) and not is_number(value) else value


def _changed(
    batches: Iterable[list[QgsFeature]], changes: dict[int, Callable[[Any], Any]]
) -> Iterator[list[QgsFeature]]:
    """`changes` is by the position of the field. The features are the output's own copies."""
    for batch in batches:
        for index, change in changes.items():
            for feature in batch:
                feature.setAttribute(index, change(feature[index]))
        yield batch


def _warning_of_cuts(
    batches: Iterable[list[QgsFeature]], fields: list[QgsField], longest: int, feedback: QgsProcessingFeedback
) -> Iterator[list[QgsFeature]]:
    text = tr('This format cuts the values of the field "{}" at {} bytes. To keep them whole, write a GeoPackage.')
    unbounded = [
        index for index, field in enumerate(fields) if field.type() == TEXT and not 0 < field.length() <= longest
    ]
    for batch in batches:
        for index in list(unbounded):
            if any(len(str(feature[index]).encode()) > longest for feature in batch):
                feedback.pushWarning(text.format(fields[index].name(), longest))
                unbounded.remove(index)
        yield batch
