"""The ways to open the dock: a toolbar button, the Vector menu, and a selection's own menu."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import QgsMapLayer, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QAction

from ..runtime.resources import icon
from ..runtime.translation import tr
from .dock import ReviewDock
from .session import is_selection

_MENU = "Road Selector"


class Launcher:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self.dock: ReviewDock | None = None
        self.action = QAction(icon("reviewroads"), tr("Review roads"), iface.mainWindow())
        self.action.setObjectName("RoadSelectorReviewAction")
        self.action.triggered.connect(self.open)
        iface.addToolBarIcon(self.action)
        iface.addPluginToVectorMenu(_MENU, self.action)
        iface.addCustomActionForLayerType(self.action, "", QgsMapLayer.LayerType.VectorLayer, False)
        QgsProject.instance().layersAdded.connect(self._add_to_menus_of)
        self._add_to_menus_of(QgsProject.instance().mapLayers().values())

    def remove(self) -> None:
        QgsProject.instance().layersAdded.disconnect(self._add_to_menus_of)
        self._iface.removeCustomActionForLayerType(self.action)
        self._iface.removePluginVectorMenu(_MENU, self.action)
        self._iface.removeToolBarIcon(self.action)
        self.action.deleteLater()
        if self.dock:
            self.dock.remove()

    def open(self) -> None:
        """On the active layer if that is a selection, else on the topmost one."""
        if self.dock is None:
            self.dock = ReviewDock(self._iface)
            self._iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock, [], True)
        self.dock.setUserVisible(True)
        reviewed = self.dock.session and self.dock.session.layer
        layers = [self._iface.activeLayer(), reviewed, *QgsProject.instance().layerTreeRoot().layerOrder()]
        self.dock.review(next(filter(is_selection, layers), None))

    def _add_to_menus_of(self, layers: Iterable[QgsMapLayer]) -> None:
        for layer in filter(is_selection, layers):
            self._iface.addCustomActionForLayer(self.action, layer)
