"""How much of the network a selection keeps, and the Undo step that changes it."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from qgis import utils
from qgis.core import QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QT_VERSION, QObject

from ..layers.remembered_run import UNSAVED_SETTINGS, read_run, write_run

if TYPE_CHECKING or QT_VERSION >= 0x060000:
    from qgis.PyQt.QtGui import QUndoCommand
else:
    from qgis.PyQt.QtWidgets import QUndoCommand

_AMOUNT_IN_NAME = re.compile(r"(\d+%|1:\d[\d,]*)(?=\D*$)")


class Amount(NamedTuple):
    """With neither, a model keeps its usual amount."""

    percent: float | None = None
    scale: float | None = None  # the denominator

    @classmethod
    def of(cls, settings: dict[str, Any]) -> Amount:
        return cls(settings.get("KEEP_PERCENT"), settings.get("TARGET_SCALE") or None)

    @property
    def label(self) -> str:
        return f"1:{self.scale:,.0f}" if self.percent is None else f"{self.percent:.0f}%"

    @property
    def condition(self) -> str:
        """The expression for the roads that it keeps."""
        return f'"sel_scale" >= {self.scale}' if self.percent is None else f'"sel_rank" <= {self.percent}'


def remember_amount(layer: QgsVectorLayer, amount: Amount) -> None:
    """As part of the edit command that is open."""
    command = _RememberAmount(layer, amount)
    layer.undoStack().push(command)
    _leave_to_qt(command)


def _leave_to_qt(owned: QObject | QUndoCommand) -> None:
    """Its Python half lives only while Python refers to its owner, so that must be one which outlasts the plugin."""
    sip.transferto(owned, utils.iface)


class _RememberAmount(QUndoCommand):
    """On the layer's Undo stack, so that Undo and Discard take the remembered run and the name back with the data."""

    def __init__(self, layer: QgsVectorLayer, amount: Amount) -> None:
        super().__init__()
        settings = (read_run(layer) or {}) | {"KEEP_PERCENT": amount.percent, "TARGET_SCALE": amount.scale}
        settings["PREVIOUS"] = None  # its decisions would overrule the new amount
        self._layer = layer
        self._before = layer.property(UNSAVED_SETTINGS), layer.name()
        self._after = (
            json.dumps({name: value for name, value in settings.items() if value is not None}),
            _AMOUNT_IN_NAME.sub(amount.label, layer.name()),
        )
        if not layer.findChild(QObject, UNSAVED_SETTINGS):
            _leave_to_qt(_SettingsSaver(layer))

    def redo(self) -> None:
        self._set(self._after, self._before[1])

    def undo(self) -> None:
        self._set(self._before, self._after[1])

    def _set(self, state: tuple[str | None, str], name_until_now: str) -> None:
        settings, name = state
        self._layer.setProperty(UNSAVED_SETTINGS, settings)
        if self._layer.name() == name_until_now:  # else the user has renamed it since
            self._layer.setName(name)


class _SettingsSaver(QObject):
    """Saves the settings when the edits are saved. It belongs to the layer, and so outlives the panel."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        super().__init__(layer)
        self.setObjectName(UNSAVED_SETTINGS)
        layer.afterCommitChanges.connect(self._save)

    def _save(self) -> None:
        layer = self.parent()
        if settings := layer.property(UNSAVED_SETTINGS):
            layer.setProperty(UNSAVED_SETTINGS, None)
            write_run(layer, json.loads(settings))
