"""What the layer holds in the sel_ fields, by row, so that only the values that differ are written."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from qgis.core import QgsFeatureRequest, QgsFields, QgsVectorLayerFeatureSource

from ..jobs import Column, Values
from ..layers.fields import attributes_of, is_number, primitive


class Change(NamedTuple):
    row: int
    name: str  # of the field
    value: Any


class LayerValues:
    def __init__(self, source: QgsVectorLayerFeatureSource, fields: QgsFields, ids: np.ndarray) -> None:
        """`ids` has the feature id of each row."""
        self.fields = fields
        self.ids: list[int] = ids.tolist()
        self.row_of = {feature_id: row for row, feature_id in enumerate(self.ids)}
        self.name_at = {index: name.lower() for index, name in enumerate(fields.names()) if _is_ours(name)}
        self.index_of = {name: index for index, name in self.name_at.items()}
        self.columns = {name: np.full(len(ids), None) for name in self.index_of}

        request = QgsFeatureRequest().setFlags(QgsFeatureRequest.Flag.NoGeometry)
        for feature in source.getFeatures(request.setSubsetOfAttributes(list(self.name_at))):
            if (row := self.row_of.get(feature.id())) is not None:
                attributes = feature.attributes()
                for index, name in self.name_at.items():
                    self.columns[name][row] = primitive(attributes[index])

    def note_edit(self, feature_id: int, index: int, value: Any) -> str | None:
        """Follow an edit of the layer. Gives the field's name if it is one of these."""
        if (name := self.name_at.get(index)) and (row := self.row_of.get(feature_id)) is not None:
            self.columns[name][row] = primitive(value)
        return name

    def locks(self) -> Column:
        return Column.of("sel_lock", self.columns["sel_lock"])

    def is_kept(self, row: int) -> bool:
        return _is_same(self.columns["sel_keep"][row], 1)

    def is_locked(self, row: int) -> bool:
        return self.columns["sel_lock"][row] not in (None, "")

    def note(self, row: int) -> str:
        return str(self.columns["sel_note"][row] or "") if "sel_note" in self.columns else ""

    def changes_to(self, name: str, rows: Iterable[int], value: Any) -> list[Change]:
        return [Change(row, name, value) for row in rows if not _is_same(self.columns[name][row], value)]

    def differences(self, columns: dict[str, Values]) -> list[Change]:
        """What would make the layer hold the engine's columns. The locks are the user's, and stay."""
        changes = []
        for name in (columns.keys() & self.columns.keys()) - {"sel_lock"}:
            held, wanted = self.columns[name], np.full(len(self.ids), None)
            wanted[:] = attributes_of(self.fields.at(self.index_of[name]), columns[name], np.arange(len(self.ids)))
            unequal = np.flatnonzero(held != wanted).tolist()
            changes += [Change(row, name, wanted[row]) for row in unequal if not _is_same(held[row], wanted[row])]
        return changes


def _is_ours(field: str) -> bool:
    return field.lower().startswith("sel_")


def _is_same(held: Any, wanted: Any) -> bool:
    """Some formats round numbers, store them as text, or have an empty text for NULL."""
    if held in (None, "") or wanted in (None, ""):
        return held in (None, "") and wanted in (None, "")
    if isinstance(wanted, str) or not is_number(str(held)):
        return bool(held == wanted)
    return math.isclose(float(held), wanted, abs_tol=1e-8)
