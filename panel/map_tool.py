"""The map tool: point at a road to see its stretch and its note, and click to keep or drop it."""

from __future__ import annotations

from qgis.core import QgsFeatureRequest, QgsGeometry, QgsRectangle
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool
from qgis.PyQt.QtCore import QEvent, QObject, QPoint, Qt, QTimer
from qgis.PyQt.QtGui import QPalette
from qgis.PyQt.QtWidgets import QFrame, QLabel, QToolTip

from .highlight import Highlight, verdict
from .session import Session

_COLOUR = "#00b8d9"
_HOVER_MS = 30  # the layer is searched at most this often
_KEPT_ADVANTAGE = 0.3  # of the search radius: a kept road is drawn wider, and is more likely the one that is meant
_NOTE_OFFSET = QPoint(16, 18)  # pixels from the pointer


class CorrectionTool(QgsMapTool):
    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(canvas)
        self.session: Session | None = None
        self.highlight = Highlight(canvas, _COLOUR)
        self.note = _note_label(canvas)
        self._pointer: QPoint | None = None
        self._one_feature = False
        self._hover = QTimer(self)
        self._hover.setSingleShot(True)
        self._hover.timeout.connect(self.refresh)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        canvas.viewport().installEventFilter(self)

    def remove(self) -> None:
        self.canvas().unsetMapTool(self)
        self.canvas().viewport().removeEventFilter(self)
        self._hover.stop()
        self.highlight.remove()
        self.note.deleteLater()
        self.deleteLater()

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        self._follow(event)
        if not self._hover.isActive():
            self._hover.start(_HOVER_MS)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        self._follow(event)
        session, row = self.session, self._row_under_pointer()
        if row is None or not session or not session.values:
            return
        if event.button() == Qt.MouseButton.RightButton:
            session.set_lock(self._rows(session, row), None)
        elif event.button() == Qt.MouseButton.LeftButton:
            session.set_lock(self._rows(session, row), int(not session.values.is_kept(row)))

    def deactivate(self) -> None:
        self.forget_pointer()
        super().deactivate()

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.forget_pointer()
        return False

    def forget_pointer(self) -> None:
        self._pointer = None
        self.refresh()

    def refresh(self) -> None:
        session, row = self.session, self._row_under_pointer()
        if row is None or not session:
            self.highlight.clear()
            self.note.hide()
            return
        self.highlight.mark(session, self._rows(session, row))
        self.note.setText(verdict(session, row))
        self.note.adjustSize()
        corner, room = self._pointer + _NOTE_OFFSET, self.canvas().size() - self.note.size()
        self.note.move(max(0, min(corner.x(), room.width())), min(corner.y(), room.height()))
        self.note.show()

    def _follow(self, event: QgsMapMouseEvent) -> None:
        self._pointer = QPoint(event.pos())
        self._one_feature = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)

    def _rows(self, session: Session, row: int) -> list[int]:
        return [row] if self._one_feature else session.stretch_around(row)

    def _row_under_pointer(self) -> int | None:
        if self._pointer is None or not self.session or not (values := self.session.values):
            return None
        layer, radius = self.session.layer, self.searchRadiusMU(self.canvas())
        point = self.toMapCoordinates(self._pointer)
        box = QgsRectangle(point.x() - radius, point.y() - radius, point.x() + radius, point.y() + radius)
        request = QgsFeatureRequest().setFilterRect(box).setNoAttributes()
        settings = self.canvas().mapSettings()
        request.setDestinationCrs(settings.destinationCrs(), settings.transformContext())

        target, found = QgsGeometry.fromPointXY(point), []
        for feature in layer.getFeatures(request):
            distance = feature.geometry().distance(target) / radius
            if 0 <= distance <= 1 and (row := values.row_of.get(feature.id())) is not None:
                found.append((distance - _KEPT_ADVANTAGE * values.is_kept(row), row))
        return min(found)[1] if found else None


def _note_label(canvas: QgsMapCanvas) -> QLabel:
    """It looks like a tooltip, but follows the pointer and never reads its text as HTML."""
    label = QLabel(canvas)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    label.setPalette(QToolTip.palette())
    label.setBackgroundRole(QPalette.ColorRole.ToolTipBase)
    label.setForegroundRole(QPalette.ColorRole.ToolTipText)
    label.setAutoFillBackground(True)
    label.setFrameShape(QFrame.Shape.StyledPanel)
    label.setMargin(3)
    label.hide()
    return label
