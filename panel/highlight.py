"""Marks a stretch on the map, and says what was decided about it."""

from __future__ import annotations

from qgis.core import QgsFeatureRequest, QgsGeometry, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtGui import QColor

from ..runtime.translation import tr
from .loading import loaded
from .session import Session

_WIDTH_PIXELS, _OPACITY = 9, 110  # the road shows through


class Highlight(QgsRubberBand):
    def __init__(self, canvas: QgsMapCanvas, colour: str) -> None:
        super().__init__(canvas, QgsWkbTypes.GeometryType.LineGeometry)
        see_through = QColor(colour)
        see_through.setAlpha(_OPACITY)
        self.setColor(see_through)
        self.setWidth(_WIDTH_PIXELS)

    def mark(self, session: Session, rows: list[int]) -> int:
        """Gives the longest row, which speaks for the stretch."""
        values = loaded(session.values)
        request = QgsFeatureRequest().setFilterFids([values.ids[row] for row in rows]).setNoAttributes()
        lines = {values.row_of[one.id()]: one.geometry() for one in session.layer.getFeatures(request)}
        merged = QgsGeometry.collectGeometry(list(lines.values())).mergeLines()  # overlapping ends would show darker
        self.setToGeometry(merged, session.layer)
        return max(lines, key=lambda row: lines[row].length(), default=rows[0])

    def clear(self) -> None:
        self.reset(QgsWkbTypes.GeometryType.LineGeometry)

    def remove(self) -> None:
        self.scene().removeItem(self)


def verdict(session: Session, row: int) -> str:
    """Plain text: a note may quote the user's data."""
    values = loaded(session.values)
    is_kept, note = values.is_kept(row), values.note(row)
    if values.is_locked(row):
        return tr("Kept: locked by you") if is_kept else tr("Dropped: locked by you")
    return (tr("Kept") if is_kept else tr("Dropped")) + (note and f": {note}")
