"""Writes to a layer through its edit buffer, and tells of the edits that others make."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qgis.core import NULL, QgsVectorLayer
from qgis.PyQt.QtCore import QObject, pyqtSignal, pyqtSlot

from .amount import Amount, remember_amount
from .layer_values import Change, LayerValues


class LayerEdits(QObject):
    network_changed = pyqtSignal()  # features, their shapes, or fields that a model may read
    locks_typed = pyqtSignal()  # as in the attribute table
    history_moved = pyqtSignal()  # by any other edit, or by Undo, Redo, Save or Discard

    def __init__(self, layer: QgsVectorLayer) -> None:
        super().__init__()
        self.layer = layer
        self.values: LayerValues | None = None  # None until the layer has been read
        self._is_writing = False
        self._links = [
            (layer.attributeValueChanged, self._value_changed),
            (layer.undoStack().indexChanged, self._history_moved),
            (layer.committedFeaturesAdded, self._features_saved),
            (layer.committedFeaturesRemoved, self._features_saved),
            *(
                (signal, self._network_changed)
                for signal in (layer.featureAdded, layer.featureDeleted, layer.geometryChanged, layer.crsChanged)
            ),
            (layer.subsetStringChanged, self._network_changed),
            (layer.dataSourceChanged, self._network_changed),
            (layer.dataChanged, self._network_changed),
            (layer.updatedFields, self._fields_updated),
        ]
        for signal, slot in self._links:
            signal.connect(slot)

    def close(self) -> None:
        for signal, slot in self._links:
            signal.disconnect(slot)

    @property
    def can_write(self) -> bool:
        return bool(self.layer.isEditable() or self.layer.supportsEditing())

    def write(self, text: str, changes: list[Change], amount: Amount | None = None) -> bool:
        """As one Undo step. Tells whether the layer took it; if not, it is as it was."""
        layer, values = self.layer, self.values
        with self._writing():
            if values is None or not (layer.isEditable() or layer.startEditing()):
                return False
            layer.beginEditCommand(text)
            for row, name, value in changes:
                old = values.columns[name][row]
                if not layer.changeAttributeValue(values.ids[row], values.index_of[name], _or_null(value), old):
                    layer.destroyEditCommand()
                    return False
            if amount:
                remember_amount(layer, amount)
            layer.endEditCommand()
        layer.triggerRepaint()
        return True

    def take_back(self, steps: int) -> None:
        """Undo the last steps of ours, in order to write them again with what follows from them."""
        with self._writing():
            self.layer.undoStack().setIndex(self.layer.undoStack().index() - steps)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._is_writing = True
        try:
            yield
        finally:
            self._is_writing = False

    def _value_changed(self, feature_id: int, index: int, value: Any) -> None:
        name = self.values and self.values.note_edit(feature_id, index, value)
        if self._is_writing:
            return
        if not name:
            self.network_changed.emit()
        elif name == "sel_lock" and self.layer.isEditCommandActive():  # which it is not in Undo and Redo
            self.locks_typed.emit()

    @pyqtSlot()
    def _history_moved(self) -> None:
        if not self._is_writing:
            self.history_moved.emit()

    @pyqtSlot()
    def _network_changed(self) -> None:
        if not self._is_writing:
            self.network_changed.emit()

    def _features_saved(self, _layer_id: str, features: Any) -> None:
        if features:  # saving may give features other ids
            self.network_changed.emit()

    @pyqtSlot()
    def _fields_updated(self) -> None:
        """QGIS also says this whenever editing starts or stops."""
        if self.values and self.values.fields.names() != self.layer.fields().names():
            self.network_changed.emit()


def _or_null(value: Any) -> Any:
    return NULL if value is None else value
