"""Finds the lines in a file that QGIS opens as something else: its first layer, typed by its first feature."""

from __future__ import annotations

from qgis.core import Qgis, QgsProviderRegistry, QgsProviderSublayerDetails, QgsVectorLayer, QgsWkbTypes

from ..jobs import Refusal
from ..runtime.translation import tr

LINES = QgsWkbTypes.GeometryType.LineGeometry


def source_of_lines(layer: QgsVectorLayer, label: str) -> str | None:
    """The source of the only lines that `layer` can have been meant as, or None. `label` names its parameter."""
    if layer.providerType() != "ogr" or layer.geometryType() == LINES:
        return None
    ogr = QgsProviderRegistry.instance().providerMetadata("ogr")
    parts = ogr.decodeUri(layer.source())
    if parts.get("geometryType"):  # the user chose the points or the polygons
        return None
    names_a_layer = bool(parts.get("layerName")) or isinstance(parts.get("layerId"), int)
    if layer.dataProvider().storageType() == "OSM":
        # Its ways are all in "lines". "multilinestrings" has routes, such as those of buses, along the same ways.
        return None if names_a_layer else str(ogr.encodeUri({**parts, "layerName": "lines"}))

    flags = Qgis.SublayerQueryFlag.ResolveGeometryType | Qgis.SublayerQueryFlag.CountFeatures
    found = [sub for sub in ogr.querySublayers(layer.source(), Qgis.SublayerQueryFlags(flags)) if _has_lines(sub)]
    if not found:
        return None
    if len(names := list(dict.fromkeys(sub.name() for sub in found))) > 1:
        text = tr("The file under {} has several layers of lines: {}. Name one of them, as in {}")
        raise Refusal(text.format(label, ", ".join(names), f"{parts['path']}|layername={names[0]}"))
    # Of the types of line in one layer, the multipart one can hold the others.
    widest = max(found, key=lambda sub: QgsWkbTypes.isMultiType(sub.wkbType()))
    chosen = {name: value for name, value in ogr.decodeUri(widest.uri()).items() if value}
    return str(ogr.encodeUri({**parts, **chosen}))


def _has_lines(sublayer: QgsProviderSublayerDetails) -> bool:
    return bool(QgsWkbTypes.geometryType(sublayer.wkbType()) == LINES and sublayer.featureCount() != 0)
