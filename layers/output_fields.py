"""Our fields beside those of the input layer."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import numpy as np
from qgis.core import QgsFeature, QgsField

from ..jobs import Column, Values
from ..runtime.translation import tr
from .fields import TEXT, as_fields, is_number, new_field, set_attributes
from .reading import Layer


def stale_fields(texts: list[str], numbers: list[str], columns: dict[str, Values]) -> list[QgsField]:
    """Of the named fields, those that this run's columns do not refresh."""
    empty: dict[str, Values] = {**dict.fromkeys(texts, Column.of("", [])), **dict.fromkeys(numbers, np.empty(0))}
    return [new_field(name, values) for name, values in empty.items() if name not in columns]


class OutputFields:
    """An earlier run's fields are refreshed, or removed if they are `stale`. The user's own all stay."""

    def __init__(self, layer: Layer, columns: dict[str, Values], stale: Sequence[QgsField] = ()) -> None:
        self.layer = layer
        fields = [QgsField(field) for field in layer.fields]
        self._removed = sorted((i for field in stale if self._is_ours(i := self._index(field), field)), reverse=True)
        self._placed: list[tuple[int, QgsField, Values]] = []
        for name, values in columns.items():
            ours = new_field(name, values)
            index = self._index(ours)
            if self._is_ours(index, ours):
                fields[index] = ours
            else:
                if index >= 0:
                    self._rename(fields[index], fields)
                index = len(fields)
                fields.append(ours)
            self._placed.append((index, ours, values))
        self._width = len(fields)
        self.fields = as_fields(field for index, field in enumerate(fields) if index not in self._removed)
        self._fid = layer.fields.lookupField("fid")
        self._unsaved, self.fid_is_key = layer.has_unsaved_fid, layer.fid_is_key

    def extend(self, features: list[QgsFeature], rows: np.ndarray) -> list[QgsFeature]:
        """Copies of the features, with those rows of our columns."""
        copies = list(map(QgsFeature, features))
        for feature in copies:
            feature.resizeAttributes(self._width)
            if self._unsaved and not isinstance(feature[self._fid], int):
                feature.setAttribute(self._fid, None)  # an unsaved feature has the text "Autogenerate" here
        set_attributes(copies, self._placed, rows)
        for index in self._removed:
            for feature in copies:
                feature.deleteAttribute(index)
        return copies

    def _index(self, field: QgsField) -> int:
        names = self.layer.fields.names()
        if field.name() not in names:
            names = [name.lower() for name in names]
        return names.index(field.name()) if field.name() in names else -1

    def _is_ours(self, index: int, ours: QgsField) -> bool:
        """By type. Numbers that have been through a CSV file come back as text, and an empty field as anything."""
        if index < 0:
            return False
        theirs = self.layer.fields.at(index)
        if theirs.isNumeric() if ours.isNumeric() else theirs.type() == TEXT:
            return True
        values = [value for value in self.layer.column(theirs.name()).values if value not in (None, "")]
        return all(ours.isNumeric() and theirs.type() == TEXT and is_number(value) for value in values)

    def _rename(self, field: QgsField, fields: list[QgsField]) -> None:
        taken = [other.name().lower() for other in fields]
        names = (f"usr{number or '_'}{field.name()[4:]}" for number in count())
        name = next(name for name in names if name.lower() not in taken)
        text = tr('The field "{}" holds other data than Road Selector writes there, so the output has it as "{}".')
        self.layer.stage.feedback.pushWarning(text.format(field.name(), name))
        field.setName(name)
