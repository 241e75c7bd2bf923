"""Gives an output its style: on the layer when it loads, and saved with its file."""

from __future__ import annotations

import glob
import os
import zlib
from pathlib import Path
from typing import ClassVar

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProviderRegistry,
    QgsVectorLayer,
)
from qgis.PyQt.QtXml import QDomDocument

from ..runtime.file_size_limit import detect_file_size_limit
from ..runtime.moving import write_atomically
from ..runtime.progress import Stage
from ..runtime.translation import tr
from . import datasets
from .destinations import Destination, LayerFile
from .remembered_run import show_record
from .run_record import RunRecord
from .staging import turn_to_write
from .symbology import Style

STYLE_NAME = "Road Selector"


class _StyleOnLoad(QgsProcessingLayerPostProcessorInterface):
    waiting: ClassVar[list[_StyleOnLoad]] = []  # one that Python no longer refers to is silently never called

    def __init__(self, style: Style, record: RunRecord | None) -> None:
        super().__init__()
        self.style, self.record = style, record
        self.waiting.append(self)

    def postProcessLayer(self, layer: QgsVectorLayer, *_: object) -> None:
        layer.setRenderer(self.style(layer.fields()))
        if self.record:  # Processing reads no .qmd file
            show_record(layer, self.record)
        layer.triggerRepaint()


def apply_style(
    destination: Destination,
    style: Style,
    context: QgsProcessingContext,
    feedback: QgsProcessingFeedback,
) -> None:
    if context.willLoadLayerOnCompletion(destination.final):
        context.layerToLoadOnCompletionDetails(destination.final).setPostProcessor(
            _StyleOnLoad(style, destination.record)
        )
    if not isinstance(destination, LayerFile):
        if layer := context.temporaryLayerStore().mapLayer(destination.final):
            layer.setRenderer(style(layer.fields()))
        return
    try:
        with turn_to_write(destination.path, Stage(QgsProcessingFeedback())), detect_file_size_limit():
            _save_style(destination, style, feedback)
    except OSError as error:
        text = tr("The style could not be saved with {}: {}.")
        feedback.pushWarning(text.format(destination.path, error.strerror or error))


def _save_style(file: LayerFile, style: Style, feedback: QgsProcessingFeedback) -> None:
    is_database = file.driver in ("GPKG", "SQLite")
    is_default = is_database and _clear_our_style(file)
    layer = _open(f"{file.path}|layername={file.name}" if is_database else file.final)
    if not layer.isValid() or not layer.isSpatial():
        return
    layer.setRenderer(style(layer.fields()))
    document = QDomDocument()
    layer.exportNamedStyle(document)
    qml, beside = document.toString(), file.path.with_suffix(".qml")
    if is_database:
        registry = QgsProviderRegistry.instance()
        if not registry.saveStyle("ogr", layer.source(), qml, "", STYLE_NAME, "", "", is_default, ""):
            raise OSError(tr("the table layer_styles could not be written"))
    elif _may_write(beside, file):
        write_atomically(beside, _signed(qml.encode(), file))
    else:
        text = tr("The style was not saved as {}, because that would change a style of yours or of another layer.")
        feedback.pushInfo(text.format(beside.name))


def _clear_our_style(file: LayerFile) -> bool:
    """Remove an earlier run's style, and tell whether the layer is left with no default.

    Before it replaces a style QGIS 3.22 asks in a dialog, even when there is no screen.
    """
    table = _open(f"{file.path}|layername=layer_styles")
    if not table.isValid():
        return True
    styles = [row for row in table.getFeatures() if row["f_table_name"] == file.name]
    table.dataProvider().deleteFeatures([row.id() for row in styles if row["styleName"] == STYLE_NAME])
    return not any(row["useAsDefault"] for row in styles if row["styleName"] != STYLE_NAME)


def _may_write(qml: Path, file: LayerFile) -> bool:
    """QGIS gives roads.qml to every layer of every file that is called roads."""
    if qml.exists():
        content = qml.read_bytes()
        return content == _signed(content.rpartition(b"<!--")[0], file)
    if file.driver in datasets.CONTAINERS and len(datasets.layer_names(file.path)) > 1:
        return False
    namesakes = [other for other in qml.parent.glob(f"{glob.escape(qml.stem)}.*") if other.stem == qml.stem]
    return not any(datasets.identify(other) for other in namesakes if other.name not in file.own_files)


def _signed(qml: bytes, file: LayerFile) -> bytes:
    """With a last line by which a later run knows that the style is ours, is for this file, and was not edited."""
    return qml + f"<!-- {STYLE_NAME} {zlib.crc32(qml + os.fsencode(file.path.suffix)):08x} -->\n".encode()


def _open(source: str) -> QgsVectorLayer:
    return QgsVectorLayer(source, "", "ogr", QgsVectorLayer.LayerOptions(False))
