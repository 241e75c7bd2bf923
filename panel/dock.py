"""The dock: a layer to review, the boxes that work on it, and a line that says how things stand."""

from __future__ import annotations

from qgis.core import QgsApplication, QgsMapLayerProxyModel, QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface, QgsDockWidget, QgsMapLayerComboBox, QgsScrollArea
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtWidgets import (
    QAction,
    QFrame,
    QGroupBox,
    QLabel,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..runtime.resources import icon
from ..runtime.translation import tr
from .amount_box import AmountBox
from .map_tool import CorrectionTool
from .session import Session, is_selection
from .walk_box import WalkBox


class ReviewDock(QgsDockWidget):
    """It has a session, and so an engine, only while it is open."""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(tr("Review roads"), iface.mainWindow())
        self.setObjectName("RoadSelectorReview")
        self._iface, self._canvas = iface, iface.mapCanvas()
        self.session: Session | None = None

        self.layers = QgsMapLayerComboBox()
        self.layers.setFilters(QgsMapLayerProxyModel.Filter.LineLayer)
        self.layers.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.layers.setAllowEmptyLayer(True)
        self.layers.setLayer(None)
        self.status = _wrapped_label()
        self.progress = _busy_bar()
        self.retry = QPushButton(QgsApplication.getThemeIcon("/mActionRefresh.svg"), tr("Try again"))
        self.catch_up = QPushButton(QgsApplication.getThemeIcon("/mActionRefresh.svg"), tr("Update the selection"))
        self.amount, self.walk = AmountBox(self._canvas), WalkBox(self._canvas)
        self.tool = CorrectionTool(self._canvas)
        self.correct = QAction(icon("reviewroads"), tr("Keep or drop on the map"), self)
        self.correct.setCheckable(True)
        self.tool.setAction(self.correct)
        self._lay_out()

        self._keys = [button.defaultAction() for button in self.walk.buttons]
        self.addActions(self._keys)
        self.layers.activated.connect(lambda: self.review(self.layers.currentLayer()))
        self.retry.clicked.connect(lambda: self.session and self.session.reload())
        self.catch_up.clicked.connect(lambda: self.session and self.session.apply())
        self.correct.triggered.connect(self._use_tool)
        self.amount.previewed.connect(lambda: self._use_tool(False))
        self.walk.moved.connect(lambda: self._use_tool(True))
        self.tool.activated.connect(self._lend_keys)
        self.tool.deactivated.connect(self._take_back_keys)
        self.closed.connect(lambda: self.review(None))
        self._links = [
            (QgsProject.instance().layersWillBeRemoved, self._layers_going),
            (QgsProject.instance().layersAdded, self._list_layers),
            (self._canvas.destinationCrsChanged, self.walk.redraw_highlight),
        ]
        for signal, slot in self._links:
            signal.connect(slot)
        self._list_layers()
        self._refresh()

    def remove(self) -> None:
        """The corrections stay in the layer's edit buffer."""
        self.review(None)
        for signal, slot in self._links:
            signal.disconnect(slot)
        self.tool.remove()
        self.walk.highlight.remove()
        self._iface.removeDockWidget(self)
        self.deleteLater()

    def review(self, layer: QgsVectorLayer | None) -> None:
        earlier = self.session
        if earlier and earlier.layer is layer:
            return
        if earlier:
            earlier.layer.readOnlyChanged.disconnect(self._refresh)
            earlier.close()
        self.session = self.tool.session = None if layer is None else Session(layer)
        self.amount.set_session(self.session)
        self.walk.set_session(self.session)
        if self.session:
            self.session.changed.connect(self._refresh)
            self.session.layer.readOnlyChanged.connect(self._refresh)
            self._iface.setActiveLayer(layer)  # Undo and Save act on the active layer
        else:
            self._canvas.unsetMapTool(self.tool)
        self._list_layers()
        self._refresh()

    def _lay_out(self) -> None:
        self.correct_button = QToolButton()
        self.correct_button.setDefaultAction(self.correct)
        self.correct_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.correct_button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        hint = _wrapped_label(tr("Click for a stretch, Shift+click for one feature. Right-click unlocks."))
        corrections = QGroupBox(tr("Corrections"))
        _stack(corrections, self.correct_button, hint)

        page, scroller = QWidget(), QgsScrollArea()
        boxes = self.amount, corrections, self.walk
        _stack(page, self.layers, *boxes, self.progress, self.status, self.retry, self.catch_up).addStretch()
        scroller.setWidget(page)
        scroller.setWidgetResizable(True)
        scroller.setVerticalOnly(True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        self.setWidget(scroller)

    def _list_layers(self) -> None:
        layers = QgsProject.instance().mapLayers().values()
        self.layers.setExceptedLayerList([layer for layer in layers if not is_selection(layer)])
        self.layers.setLayer(self.session.layer if self.session else None)

    def _layers_going(self, layer_ids: list[str]) -> None:
        if self.session and self.session.layer.id() in layer_ids:
            self.review(None)

    def _use_tool(self, is_on: bool) -> None:
        if not (is_on and self.session):
            self._canvas.unsetMapTool(self.tool)
            return
        self.amount.end_preview()  # a click must act on what the map shows
        self._iface.setActiveLayer(self.session.layer)
        if self._canvas.mapTool() is not self.tool:
            self._canvas.setMapTool(self.tool)
        self.tool.forget_pointer()
        self._canvas.setFocus()

    def _lend_keys(self) -> None:
        self._canvas.addActions(self._keys)

    def _take_back_keys(self) -> None:
        for action in self._keys:
            self._canvas.removeAction(action)

    def _scroll_to_status(self) -> None:
        bar = self.widget().verticalScrollBar()
        bar.setValue(bar.maximum())

    def _refresh(self) -> None:
        session = self.session
        is_idle = bool(session and not session.is_busy)
        self.status.setText(_status(session))
        self.progress.setVisible(bool(session and session.is_busy))
        self.retry.setVisible(bool(is_idle and session and session.problem))
        self.catch_up.setVisible(
            bool(is_idle and session and session.out_of_step and session.can_write and not session.problem)
        )
        if session and is_idle and (session.problem or session.out_of_step):  # a small screen may hide it
            QTimer.singleShot(0, self._scroll_to_status)
        self.correct.setEnabled(session is not None)
        self.amount.refresh()
        self.walk.refresh()
        self.tool.refresh()


def _status(session: Session | None) -> str:
    if session is None:
        return tr("Choose a Selection that Select roads made.")
    if session.problem:
        return session.problem + (" " + tr("Your locks are in the layer.") if session.layer.isModified() else "")
    if not session.values:
        return tr("Reading and scoring the roads…")
    lines = [tr("{:.1f}% of the length is kept.").format(session.figures["KEPT_PERCENT"])]
    lines += [warning.partition(": row ")[0].rstrip(".") + "." for warning in session.warnings]  # no list of rows
    if session.out_of_step and not session.is_busy:
        text = tr("The layer is out of date: its locks and settings now decide otherwise on {:,} of its roads.")
        lines[0] = text.format(session.out_of_step)
    if not session.can_write:
        lines.append(tr("The layer is read-only. To correct it, save a copy as a GeoPackage, and review that."))
    return "\n".join(lines)


def _wrapped_label(text: str = "") -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def _busy_bar() -> QProgressBar:
    """Thin, and it keeps its place while hidden, so that nothing jumps at each click."""
    bar = QProgressBar()
    bar.setRange(0, 0)
    bar.setTextVisible(False)
    bar.setFixedHeight(4)
    policy = bar.sizePolicy()
    policy.setRetainSizeWhenHidden(True)
    bar.setSizePolicy(policy)
    return bar


def _stack(parent: QWidget, *widgets: QWidget) -> QVBoxLayout:
    layout = QVBoxLayout(parent)
    for widget in widgets:
        layout.addWidget(widget)
    return layout
