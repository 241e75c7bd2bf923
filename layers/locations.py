"""Where a layer lies, as QGIS's providers decode it, and whether two layers are the same."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsDataSourceUri, QgsProviderRegistry, QgsVectorFileWriter, QgsVectorLayer

from . import datasets
from .side_files import list_input_files

DATABASE_SERVERS = ("postgres", "mssql", "oracle", "hana")


@dataclass(frozen=True)
class Place:
    """A file, a layer in a file, a table on a server, or (with neither path nor layer) nowhere."""

    path: Path | None = None
    layer: str = ""  # empty: the whole file

    def overlaps(self, other: Place) -> bool:
        if self.path is None or other.path is None:
            return self == other and bool(self.layer)
        both_exist = self.path.exists() and other.path.exists()
        if not (self.path.samefile(other.path) if both_exist else self.path == other.path):
            return False
        if not (self.layer and other.layer and driver_of(self.path) in datasets.CONTAINERS):
            return True
        return self.layer.lower() == other.layer.lower()


def driver_of(path: Path) -> str:
    """GDAL's name for the format. A database is known by its content, since any suffix is used for one."""
    return datasets.container_driver(path) or str(QgsVectorFileWriter.driverForExtension(path.suffix))


def split_provider(destination: str) -> tuple[str, str]:
    """The provider and the URI in the text of a Processing output: provider:uri, provider://uri, or a path."""
    provider, colon, uri = destination.partition(":")
    provider = "postgres" if provider == "postgis" else provider
    if colon and provider in QgsProviderRegistry.instance().providerList():
        return provider, uri.removeprefix("//")
    return "ogr", destination


def decode(provider: str, uri: str) -> tuple[str, str, str]:
    """The file, the layer's name and its geometry column in a URI. Each may be empty."""
    if provider == "ogr" and uri.startswith("dbname="):  # as Processing writes "Save to GeoPackage"
        provider = "spatialite"
    parts = QgsProviderRegistry.instance().decodeUri(provider, uri)
    return parts.get("path") or "", parts.get("layerName") or "", parts.get("geometryColumn") or ""


def table_place(provider: str, uri: QgsDataSourceUri) -> Place:
    """The host is left out, because one server has many names."""
    if provider not in DATABASE_SERVERS:
        return Place()
    return Place(None, f"{uri.database()}.{uri.schema() or 'public'}.{uri.table()}")


def places_of(layer: QgsVectorLayer) -> list[Place]:
    """All that an input layer is read from."""
    file, name, _ = decode(layer.providerType(), layer.source())
    if not file:
        return [table_place(layer.providerType(), QgsDataSourceUri(layer.source()))]
    path = Path(file).resolve()
    if not name and (path.is_dir() or datasets.container_driver(path)):
        position = QgsProviderRegistry.instance().decodeUri("ogr", layer.source()).get("layerId") or 0
        name = "".join(datasets.layer_names(path)[position : position + 1])
    if path.is_dir() and not datasets.container_driver(path):  # a folder of shapefiles, or the like
        return [Place(member) for member in path.iterdir() if member.stem.lower() == name.lower()]
    if path.suffix.lower() in (".vrt", ".dbf", ".shx"):  # these stand for other files
        return [Place(member) for member in datasets.files_of(path)]
    return [Place(path, name)]


def list_layer_files(layer: QgsVectorLayer) -> list[Path]:
    """Return the main files and the side files of the input `layer`, and of the layers that are joined to it."""
    files = []
    for source in [layer, *(join.joinLayer() for join in layer.vectorJoins() if join.joinLayer() is not None)]:
        paths = {place.path for place in places_of(source) if place.path}
        if (file := Path(decode(source.providerType(), source.source())[0])).is_file():
            paths.add(file.absolute())
        files += [file for path in paths for file in list_input_files(path)]
    return files
