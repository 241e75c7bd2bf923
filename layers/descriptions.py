"""Where each kind of data has its description, which QGIS shows as the abstract in a layer's metadata."""

from __future__ import annotations

import glob
from pathlib import Path
from urllib.parse import quote

from qgis.core import QgsDataSourceUri, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from ..runtime.moving import write_atomically
from ..runtime.translation import tr
from . import datasets, postgis
from .locations import decode, driver_of, places_of
from .run_record import has_record

_BLANK_QMD = b"<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'><qgis><abstract/></qgis>"


class Description:
    """That of data which have no place for one, such as a temporary layer. Writing may raise OSError."""

    folder: Path | None = None

    def read(self) -> str:
        return ""

    def write(self, text: str) -> None:
        pass


class InGeoPackage(Description):
    def __init__(self, path: Path, layer: str) -> None:
        self.path, self.layer, self.folder = path, layer, path.parent

    def read(self) -> str:
        return datasets.description(self.path, self.layer)

    def write(self, text: str) -> None:
        datasets.describe(self.path, self.layer, text)


class TableComment(Description):
    def __init__(self, uri: QgsDataSourceUri) -> None:
        self.uri = uri

    def read(self) -> str:
        query = f"SELECT obj_description(to_regclass({postgis.literal(postgis.table(self.uri))}), 'pg_class')"
        return str(postgis.execute(self.uri, query)[0][0] or "")

    def write(self, text: str) -> None:
        postgis.execute(self.uri, f"COMMENT ON TABLE {postgis.table(self.uri)} IS {postgis.literal(text)}")


class SideFile(Description):
    """QGIS's own roads.qmd, or roads.shp.qmd where that is the user's or would stand for other data too."""

    def __init__(self, path: Path, layer: str) -> None:
        self.path, self.folder = path, path.parent
        self.is_container = driver_of(path) in datasets.CONTAINERS
        of_layer = f".{quote(layer.lower(), safe=' ')}" if self.is_container else ""
        self.usual, self.own = path.with_suffix(".qmd"), path.with_name(f"{path.name}{of_layer}.qmd")

    def read(self) -> str:
        texts = map(_abstract, [self.own] if self.own.exists() or self.is_container else [self.usual])
        return next(filter(has_record, texts), "")

    def write(self, text: str) -> None:
        """Only the abstract changes, and only in a file that has our settings."""
        file = self.usual if self._may_use_usual() else self.own
        if file.exists() and not has_record(_abstract(file)):
            raise OSError(tr("it would overwrite {}, which belongs to other data").format(file.name))
        document = _document(file.read_bytes() if file.exists() else _BLANK_QMD)
        root, abstract = document.documentElement(), document.createElement("abstract")
        abstract.appendChild(document.createTextNode(text))
        root.replaceChild(abstract, root.firstChildElement("abstract"))
        if text or root.childNodes().count() > 1:
            write_atomically(file, document.toString().encode())
        else:
            file.unlink(missing_ok=True)

    def _may_use_usual(self) -> bool:
        if self.is_container or self.own.exists() or (self.usual.exists() and not has_record(_abstract(self.usual))):
            return False
        stem, own_files = self.path.stem, datasets.files_of(self.path)
        namesakes = [other for other in self.path.parent.glob(f"{glob.escape(stem)}.*") if other.stem == stem]
        return not any(datasets.identify(other) for other in namesakes if other not in own_files)


def file_description(path: Path, layer: str) -> Description:
    return InGeoPackage(path, layer) if driver_of(path) == "GPKG" else SideFile(path, layer)


def description_of(layer: QgsVectorLayer) -> Description:
    if layer.providerType() == "postgres":
        return TableComment(QgsDataSourceUri(layer.source()))
    file, name, _ = decode(layer.providerType(), layer.source())
    if not file or not Path(file).exists():
        return Description()
    path = Path(file).resolve()
    return file_description(path, places_of(layer)[0].layer if datasets.container_driver(path) else name)


def _document(content: bytes) -> QDomDocument:
    document = QDomDocument()
    document.setContent(content)
    return document


def _abstract(qmd: Path) -> str:
    if not qmd.is_file():
        return ""
    return str(_document(qmd.read_bytes()).documentElement().firstChildElement("abstract").text())
