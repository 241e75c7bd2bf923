"""A page of maps side by side, for the demo and the manual's pictures."""

from __future__ import annotations

import warnings

from qgis.core import (
    QgsLayoutExporter,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutMeasurement,
    QgsLayoutSize,
    QgsLegendRenderer,
    QgsLegendStyle,
    QgsPrintLayout,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF
from qgis.PyQt.QtGui import QColor, QFont, QImage

warnings.filterwarnings("ignore", category=DeprecationWarning, module=__name__)  # 3.22 has no newer way to set a font

MARGIN, TITLE, FOOT = 2, 7, 11  # mm


class MapPage:
    def __init__(self, name: str, columns: int, map_width: float, map_height: float) -> None:
        """Sizes are in mm. The page joins the layouts of the current project."""
        self.map_width, self.map_height = map_width, map_height
        self.layout = QgsPrintLayout(QgsProject.instance())
        self.layout.initializeDefaults()
        self.layout.setName(name)
        self.layout.pageCollection().page(0).setPageSize(QgsLayoutSize(self._left(columns), TITLE + map_height + FOOT))
        QgsProject.instance().layoutManager().addLayout(self.layout)

    def add_map(
        self, column: int, title: str, layer: QgsVectorLayer, extent: QgsRectangle, scale: float | None = None
    ) -> None:
        """It shows the extent or, given a scale, what fits around its centre."""
        panel = QgsLayoutItemMap(self.layout)
        panel.attemptSetSceneRect(QRectF(self._left(column), TITLE, self.map_width, self.map_height))
        panel.setLayers([layer])
        panel.zoomToExtent(extent)
        if scale:
            panel.setScale(scale)
        panel.setFrameEnabled(True)
        panel.setFrameStrokeColor(QColor("#b9b9b9"))
        panel.setFrameStrokeWidth(QgsLayoutMeasurement(0.15))
        self.layout.addLayoutItem(panel)
        self._add_label(column, title, MARGIN, 9)

    def add_legend(self, column: int, layer: QgsVectorLayer, legend_columns: int) -> None:
        legend = QgsLayoutItemLegend(self.layout)
        legend.setAutoUpdateModel(False)
        legend.model().rootGroup().clear()
        QgsLegendRenderer.setNodeLegendStyle(legend.model().rootGroup().addLayer(layer), QgsLegendStyle.Style.Hidden)
        legend.setStyleFont(QgsLegendStyle.Style.SymbolLabel, QFont("Sans", 7))
        legend.rstyle(QgsLegendStyle.Style.Symbol).setMargin(QgsLegendStyle.Side.Top, 0.5)
        legend.setSymbolHeight(2)
        legend.setBoxSpace(0)
        legend.setColumnCount(legend_columns)
        legend.setSplitLayer(True)
        legend.setBackgroundEnabled(False)
        legend.attemptSetSceneRect(QRectF(self._left(column), TITLE + self.map_height + 1, self.map_width, FOOT))
        self.layout.addLayoutItem(legend)

    def add_credit(self, column: int, text: str) -> None:
        self._add_label(column, text, TITLE + self.map_height + 1, 7)

    def picture(self, dpi: int) -> QImage:
        return QgsLayoutExporter(self.layout).renderPageToImage(0, dpi=dpi)

    def _left(self, column: int) -> float:
        return MARGIN + column * (self.map_width + MARGIN)

    def _add_label(self, column: int, text: str, top: float, points: int) -> None:
        label = QgsLayoutItemLabel(self.layout)
        label.setText(text)
        label.setFont(QFont("Sans", points))
        label.attemptSetSceneRect(QRectF(self._left(column), top, self.map_width, TITLE - MARGIN))
        self.layout.addLayoutItem(label)
