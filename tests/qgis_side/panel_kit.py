"""A user's hands and eyes in a real QGIS window, for the panel."""

import os
import time
from pathlib import Path

import numpy as np
from qgis.core import Qgis, QgsPointXY
from qgis.PyQt.QtCore import QEvent, QPoint, QPointF, Qt
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication
from qgis.utils import iface, plugins

CANVAS = iface.mapCanvas()
LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        QTest.qWait(5)


def dock():
    return plugins["road_selector"].panel.dock


def settle():
    wait_until(lambda: not dock().session.is_busy)


def drawn():
    QTest.qWait(150)
    wait_until(lambda: not CANVAS.isDrawing())
    return CANVAS.grab().toImage()


def pixels_between(*images):
    first, second = (np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint32) for image in images)
    return np.count_nonzero(first != second)


def photograph(name):
    drawn()
    version = Qgis.QGIS_VERSION.rpartition(".")[0]
    iface.mainWindow().grab().save(str(Path(os.environ["WALK_PICTURES"], f"{name}-{version}.png")))


def press(button):
    wait_until(lambda: button.isVisible() and button.isEnabled(), seconds=5)
    QTest.mouseClick(button, LEFT)


def type_key(letter):
    QTest.keyClick(QApplication.focusWidget(), letter)


def open_from_toolbar(layer):
    iface.setActiveLayer(layer)
    press(iface.pluginToolBar().widgetForAction(plugins["road_selector"].panel.action))
    settle()


def move_mouse(widget, position, buttons=Qt.MouseButton.NoButton):
    """QTest's own only moves the pointer, which needs a window manager to become an event."""
    QApplication.sendEvent(
        widget, QMouseEvent(QEvent.Type.MouseMove, QPointF(position), Qt.MouseButton.NoButton, buttons, PLAIN)
    )


def pixel_of(layer, feature_id):
    """Of the middle of a road, after a zoom to it."""
    CANVAS.zoomToFeatureIds(layer, [feature_id])
    line = layer.getFeature(feature_id).geometry()
    middle = CANVAS.mapSettings().layerToMapCoordinates(layer, line.interpolate(line.length() / 2).asPoint())
    pixel = CANVAS.getCoordinateTransform().transform(QgsPointXY(middle))
    return QPoint(round(pixel.x()), round(pixel.y()))


def click_road(layer, feature_id, button=LEFT, key=PLAIN):
    QTest.mouseClick(CANVAS.viewport(), button, key, pixel_of(layer, feature_id))


def drag_slider(to_share):
    """The button stays down."""
    slider = dock().amount.slider

    def handle_at(share):
        return QPoint(round(8 + share * (slider.width() - 16)), slider.height() // 2)

    QTest.mousePress(slider, LEFT, PLAIN, handle_at(slider.value() / slider.maximum()))
    move_mouse(slider, handle_at(to_share), LEFT)
    return lambda: QTest.mouseRelease(slider, LEFT, PLAIN, handle_at(to_share))
