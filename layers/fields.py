"""Fields: finding one by a loosely written name, and its values to and from the engine's types."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from qgis.core import Qgis, QgsFeature, QgsField, QgsFields
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QTime, QVariant

from ..jobs import INTEGER_FIELDS, Column, Values

if TYPE_CHECKING or Qgis.QGIS_VERSION_INT >= 33800:
    _TYPES = QMetaType.Type
    TEXT = QMetaType.Type.QString
else:
    _TYPES = QVariant
    TEXT = QVariant.String
WHOLE, REAL = (_TYPES.Int, _TYPES.LongLong), _TYPES.Double
LISTS = (QMetaType.Type.QStringList, QMetaType.Type.QVariantList)
MAP, BINARY, BOOLEAN = QMetaType.Type.QVariantMap, QMetaType.Type.QByteArray, QMetaType.Type.Bool
DATES, TIME = (QMetaType.Type.QDate, QMetaType.Type.QDateTime), QMetaType.Type.QTime
_SHAPEFILE_NAME_BYTES = 10


def find_name(wanted: str, names: Sequence[str]) -> str | None:
    """The one name that is `wanted`, allowing for letter case, stray spaces and a shapefile's ten letters."""

    def fold(name: str) -> str:
        return unicodedata.normalize("NFC", name).strip().casefold()

    def cuts(name: str) -> tuple[str, str]:
        return name[:_SHAPEFILE_NAME_BYTES], name.encode()[:_SHAPEFILE_NAME_BYTES].decode(errors="ignore")

    if wanted in names:
        return wanted
    found = [name for name in names if fold(name) == fold(wanted)] or [
        name for name in names if fold(name) in cuts(fold(wanted)) or fold(wanted) in cuts(fold(name))
    ]
    return found[0] if len(found) == 1 else None


def primitive(value: Any) -> Any:
    """An attribute value as something that JSON can carry and a dictionary can have as a key."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, QVariant) and value.isNull():
        return None
    if isinstance(value, (list, tuple)):
        return tuple(map(primitive, value))
    if isinstance(value, dict):
        return json.dumps(value, default=primitive, ensure_ascii=False)
    if isinstance(value, (QDate, QDateTime, QTime)):
        return value.toString(Qt.DateFormat.ISODate) or None
    return str(value)


def is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def new_field(name: str, values: Values) -> QgsField:
    if isinstance(values, Column):
        present = [value for value in values.values if value is not None]
        if all(isinstance(value, str) for value in present):
            return QgsField(name, TEXT)
        return QgsField(name, _TYPES.Int if all(isinstance(value, int) for value in present) else _TYPES.Double)
    whole = values.dtype.kind != "f" or name in INTEGER_FIELDS or name == "sel_lock"
    return QgsField(name, _TYPES.Int if whole else _TYPES.Double)


def attributes_of(field: QgsField, values: Values, rows: np.ndarray) -> list[Any]:
    """Some rows of a result's column, as attributes of that field."""
    if isinstance(values, Column):
        return [values.values[code] for code in values.codes[rows].tolist()]
    part = values[rows]
    known = np.isfinite(part)
    attributes = np.full(len(part), None)
    attributes[known] = part[known].astype(int if field.type() in WHOLE else float)
    return list(attributes)


def set_attributes(features: list[QgsFeature], placed: list[tuple[int, QgsField, Values]], rows: np.ndarray) -> None:
    """Put some rows of each (position, field, column) into the features."""
    for index, field, values in placed:
        for feature, value in zip(features, attributes_of(field, values, rows)):
            feature.setAttribute(index, value)


def as_fields(each: Iterable[QgsField]) -> QgsFields:
    fields = QgsFields()
    for field in each:
        fields.append(field)
    return fields
