"""The slider for the percentage or the scale."""

from __future__ import annotations

import math

from qgis.core import QgsApplication
from qgis.gui import QgsDoubleSpinBox, QgsMapCanvas
from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QGridLayout, QGroupBox, QPushButton, QSlider

from ..runtime.translation import tr
from .amount import Amount
from .preview import end_preview, show_preview
from .session import Session

_STEPS = 200  # of the slider, which keeps more to the right
_SCALE_REACH = 20  # the slider ends at so many times the scale at which every road shows, or the present one
_REDRAW_MS = 60


class AmountBox(QGroupBox):
    previewed = pyqtSignal()

    def __init__(self, canvas: QgsMapCanvas) -> None:
        super().__init__(tr("Amount"))
        self._canvas = canvas
        self._session: Session | None = None
        self._previewed: Amount | None = None
        self._applied = Amount()
        self._scales = (1.0, 10.0)  # the denominators at the slider's right and left ends

        self.measure = QComboBox()
        self.measure.addItems([tr("Percentage"), tr("Scale")])
        self.number = QgsDoubleSpinBox()
        self.number.setShowClearButton(False)
        self.number.setKeyboardTracking(False)
        self.number.setGroupSeparatorShown(True)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.slider.setToolTip(tr("Fewer roads to the left, more to the right. The layer changes only with Apply."))
        self.reset = QPushButton(QgsApplication.getThemeIcon("/mActionUndo.svg"), tr("Reset"))
        self.apply = QPushButton(QgsApplication.getThemeIcon("/mIconSuccess.svg"), tr("Apply"))
        grid = QGridLayout(self)
        grid.addWidget(self.measure, 0, 0)
        grid.addWidget(self.number, 0, 1)
        grid.addWidget(self.slider, 1, 0, 1, 2)
        grid.addWidget(self.reset, 2, 0)
        grid.addWidget(self.apply, 2, 1)

        self._redraw = QTimer(self)
        self._redraw.setSingleShot(True)
        self._redraw.timeout.connect(self._draw_preview)
        self.measure.activated.connect(self.end_preview)
        self.slider.valueChanged.connect(lambda step: self._preview(self._value_at(step)))
        self.number.valueChanged.connect(self._preview)
        self.reset.clicked.connect(self.end_preview)
        self.apply.clicked.connect(self._apply)

    @property
    def is_previewing(self) -> bool:
        return self._previewed is not None

    def set_session(self, session: Session | None) -> None:
        self.end_preview()
        self._session, self._applied = session, Amount()
        self.refresh()

    def refresh(self) -> None:
        session = self._session
        self.setEnabled(bool(session and session.values))
        if session and (applied := session.amount) != self._applied:
            self._applied = applied
            self.measure.setCurrentIndex(int(applied.percent is None and applied.scale is not None))
            self.end_preview()
        elif not (session and session.values and self.is_previewing):
            self.end_preview()
        self._enable_buttons()

    def end_preview(self) -> None:
        """Show the amount that the layer has."""
        self._previewed = None
        if self._session:
            end_preview(self._canvas, self._session.layer)
        if self._session and (figures := self._session.figures):
            scale = self._applied.scale or figures["TARGET_SCALE_USED"]
            densest = min(scale, figures["SOURCE_SCALE_USED"])
            self._scales = densest / 2, max(_SCALE_REACH * densest, 4 * scale)
            percent = figures["KEPT_PERCENT"] if self._applied.percent is None else self._applied.percent
            self._show(scale if self._by_scale else percent)
        self._enable_buttons()

    @property
    def _by_scale(self) -> bool:
        return bool(self.measure.currentIndex() == 1)

    def _value_at(self, step: int) -> float:
        if not self._by_scale:
            return 100 * step / _STEPS
        right, left = self._scales
        return float(f"{left * (right / left) ** (step / _STEPS):.2g}")

    def _step_of(self, value: float) -> int:
        right, left = self._scales
        return round(_STEPS * (math.log(value / left) / math.log(right / left) if self._by_scale else value / 100))

    def _show(self, value: float) -> None:
        for widget in self.number, self.slider:
            widget.blockSignals(True)
        self.number.setPrefix("1:" if self._by_scale else "")
        self.number.setSuffix("" if self._by_scale else "%")
        self.number.setDecimals(0 if self._by_scale else 1)
        self.number.setRange(*((1, 1e9) if self._by_scale else (0, 100)))
        self.number.setSingleStep(10 ** math.floor(math.log10(value) - 1) if self._by_scale else 1)
        self.number.setValue(value)
        if self._value_at(self.slider.value()) != value:  # several steps may round to one scale
            self.slider.setValue(self._step_of(value))
        for widget in self.number, self.slider:
            widget.blockSignals(False)

    def _preview(self, value: float) -> None:
        self._previewed = Amount(scale=value) if self._by_scale else Amount(percent=value)
        self._show(value)
        self._enable_buttons()
        self.previewed.emit()
        if not self._redraw.isActive():
            self._redraw.start(_REDRAW_MS)

    def _draw_preview(self) -> None:
        if not (self._session and self._previewed):
            return
        if self._canvas.isDrawing():  # a new drawing would cancel it, and a drag would then show nothing
            self._redraw.start(_REDRAW_MS)
        else:
            show_preview(self._canvas, self._session.layer, self._previewed)

    def _apply(self) -> None:
        if self._session and self._previewed != self._applied:
            self._session.apply(self._previewed)
        else:
            self.end_preview()

    def _enable_buttons(self) -> None:
        self.reset.setEnabled(self.is_previewing)
        self.apply.setEnabled(bool(self.is_previewing and self._session and self._session.can_write))
