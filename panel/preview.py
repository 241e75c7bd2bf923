"""Draws a layer at another amount. Only the canvas knows of it, so no layer or saved project can keep it."""

from __future__ import annotations

from qgis.core import QgsMapLayerStyle, QgsReadWriteContext, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtXml import QDomDocument

from ..layers.road_map import previewing
from .amount import Amount


def show_preview(canvas: QgsMapCanvas, layer: QgsVectorLayer, amount: Amount) -> None:
    style, document = QgsMapLayerStyle(), QDomDocument()
    style.readFromLayer(layer)
    document.setContent(style.xmlData())
    root, renderer = document.documentElement(), previewing(layer.renderer(), amount.condition, layer.fields())
    root.replaceChild(renderer.save(document, QgsReadWriteContext()), root.firstChildElement("renderer-v2"))
    canvas.setLayerStyleOverrides(canvas.layerStyleOverrides() | {layer.id(): document.toString()})
    canvas.refresh()


def end_preview(canvas: QgsMapCanvas, layer: QgsVectorLayer) -> None:
    overrides = canvas.layerStyleOverrides()
    if overrides.pop(layer.id(), None):
        canvas.setLayerStyleOverrides(overrides)
        canvas.refresh()
