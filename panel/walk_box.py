"""Walks the review list: Next and Previous zoom to each stretch, and a key settles it."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsApplication, QgsRectangle
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import QAction, QGridLayout, QGroupBox, QLabel, QSizePolicy, QToolButton

from ..runtime.translation import tr
from .highlight import Highlight, verdict
from .session import Session
from .stretches import Stretches

_COLOUR = "#d100d1"
_MARGIN = 1.6  # the view is so many times as large as the stretch
_NEAREST_ZOOM = 4  # and at most so many times as detailed as the target scale, to show the roads around


class WalkBox(QGroupBox):
    moved = pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(tr("Most doubtful first"))
        self._canvas = canvas
        self._session: Session | None = None
        self._stretches: Stretches | None = None
        self.place = 0  # in the list, from 1; 0 is before the first
        self._main_row = 0
        self.highlight = Highlight(canvas, _COLOUR)
        self.label = QLabel()
        self.label.setTextFormat(Qt.TextFormat.PlainText)
        self.label.setWordWrap(True)
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.label.setMinimumHeight(3 * self.fontMetrics().lineSpacing())

        self._grid = QGridLayout(self)
        self.previous = self._button(tr("Previous"), "P", "/mActionArrowLeft.svg", lambda: self._go(-1))
        self.next = self._button(tr("Next"), "N", "/mActionArrowRight.svg", lambda: self._go(1))
        self.keep = self._button(tr("Keep"), "K", "/symbologyAdd.svg", lambda: self._settle(1))
        self.drop = self._button(tr("Drop"), "D", "/symbologyRemove.svg", lambda: self._settle(0))
        self.agree = self._button(tr("Agree"), "A", "/mIconSuccess.svg", self._agree)
        self.unlock = self._button(tr("Unlock"), "U", "/unlocked.svg", self._unlock)
        self.buttons = [self.previous, self.next, self.keep, self.drop, self.agree, self.unlock]
        for position, button in enumerate(self.buttons):
            self._grid.addWidget(button, *divmod(position, 2))
        self._grid.addWidget(self.label, 3, 0, 1, 2)

    def set_session(self, session: Session | None) -> None:
        self._session, self._stretches = session, None
        self.refresh()

    def refresh(self) -> None:
        session = self._session
        stretches = session.stretches if session else None
        if stretches is not self._stretches:
            self._stretches, self.place = stretches, 0
        count = stretches.count if stretches else 0
        self.previous.defaultAction().setEnabled(self.place > 1)
        self.next.defaultAction().setEnabled(self.place < count)
        for button in self.keep, self.drop, self.agree, self.unlock:
            button.defaultAction().setEnabled(bool(self.place and session and session.can_write))
        if session and self.place:
            heading = tr("Stretch {:,} of {:,}").format(self.place, count)
            self.label.setText(f"{heading}\n{verdict(session, self._main_row)}")
        else:
            self.label.setText(tr("Next goes to the first of {:,} stretches.").format(count) if count else "")
            self.highlight.clear()

    def redraw_highlight(self) -> None:
        if self._session and self.place:
            self._main_row = self.highlight.mark(self._session, self.rows)

    @property
    def rows(self) -> list[int]:
        return self._stretches.at(self.place) if self._stretches and self.place else []

    def _button(self, text: str, key: str, icon: str, work: Callable[[], None]) -> QToolButton:
        action = QAction(QgsApplication.getThemeIcon(icon), f"{text} ({key})", self)
        action.setShortcut(QKeySequence(key))
        action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        action.setAutoRepeat(False)
        action.triggered.connect(lambda: work())
        button = QToolButton()
        button.setDefaultAction(action)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        return button

    def _go(self, by: int) -> None:
        if self._session and self._stretches and 1 <= self.place + by <= self._stretches.count:
            self.place += by
            self.redraw_highlight()
            self._zoom(self._session.figures["TARGET_SCALE_USED"] / _NEAREST_ZOOM)
            self.refresh()
            self.moved.emit()

    def _zoom(self, nearest_scale: float) -> None:
        box, view = self.highlight.asGeometry().boundingBox(), QgsRectangle(self._canvas.extent())
        to_fit = _MARGIN * max(box.width() / view.width(), box.height() / view.height())
        view.scale(max(to_fit, nearest_scale / self._canvas.scale()), box.center())
        self._canvas.setExtent(view)
        self._canvas.refresh()

    def _settle(self, lock: int) -> None:
        if self._session:
            self._session.set_lock(self.rows, lock)
            self._go(1)

    def _agree(self) -> None:
        if self._session and self._session.values:
            self._settle(int(self._session.values.is_kept(self._main_row)))

    def _unlock(self) -> None:
        if self._session:
            self._session.set_lock(self.rows, None)
