"""What QGIS leaves to GDAL: looking into a file without keeping it open, and replacing a layer in one transaction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osgeo import gdal

# The formats in which one layer can be replaced while all else in the file stays as it is.
CONTAINERS = ("GPKG", "SQLite", "OpenFileGDB")


def capability(driver: str, key: str) -> str:
    return gdal.GetDriverByName(driver).GetMetadataItem(key) or ""


def identify(path: Path) -> str:
    """The driver that reads an existing file, if one does."""
    with _quietly(), suppress(RuntimeError):
        if path.exists() and (driver := gdal.IdentifyDriver(str(path))):
            return str(driver.ShortName)
    return ""


def container_driver(path: Path) -> str:
    """The driver of an existing container; empty for anything else."""
    if path.is_dir():
        return "OpenFileGDB" if path.suffix.lower() == ".gdb" and any(path.iterdir()) else ""
    with _quietly(), suppress(RuntimeError):
        if path.is_file() and (driver := gdal.IdentifyDriverEx(str(path), allowed_drivers=["GPKG", "SQLite"])):
            return str(driver.ShortName)
    return ""


def layer_names(path: Path) -> list[str]:
    return [layer.GetName() for layer in _layers(path)]


def row_counts(path: Path) -> dict[str, int]:
    """By layer. Empty if the file cannot be read."""
    with suppress(RuntimeError):
        return {layer.GetName(): layer.GetFeatureCount() for layer in _layers(path)}
    return {}


def files_of(path: Path) -> list[Path]:
    dataset = _open(path)
    return [Path(file).resolve() for file in dataset.GetFileList()] if dataset else [path]


def replace_layer(container: Path, name: str, source: Path, layer_options: list[str]) -> None:
    """Copy the one layer of `source` into the container. A failure, or a killed process, leaves it as it was."""
    options = ["-overwrite", "-nln", name, "-preserve_fid", "-ds_transaction", "-gt", "unlimited"]
    for option in layer_options:
        options += ["-lco", option]
    with _quietly():
        try:
            # Opened here, because VectorTranslate would create anew a file that it cannot open.
            target = gdal.OpenEx(str(container), gdal.OF_VECTOR | gdal.OF_UPDATE | gdal.OF_VERBOSE_ERROR)
            if not target or not gdal.VectorTranslate(target, str(source), options=options):
                raise OSError(gdal.GetLastErrorMsg())
        except RuntimeError as error:
            raise OSError(str(error)) from None
        finally:
            target = None  # closes the file


def has_field_values(container: Path, name: str, field: str) -> bool:
    """Return whether `field` is set on any row of the layer `name`. Unlike QGIS, this leaves the file's bytes alone."""
    dataset = _open(container)
    layer = dataset.GetLayerByName(name) if dataset else None
    if layer is None or layer.GetLayerDefn().GetFieldIndex(field) < 0:
        return False
    layer.SetAttributeFilter(f'"{field}" IS NOT NULL')
    return layer.GetNextFeature() is not None


def description(geopackage: Path, name: str) -> str:
    dataset = _open(geopackage)
    layer = dataset.GetLayerByName(name) if dataset else None
    return "" if layer is None else layer.GetMetadataItem("DESCRIPTION") or ""


def describe(geopackage: Path, name: str, text: str) -> None:
    with _quietly(), suppress(RuntimeError):
        dataset = gdal.OpenEx(str(geopackage), gdal.OF_VECTOR | gdal.OF_UPDATE)
        if dataset and (layer := dataset.GetLayerByName(name)) is not None:
            layer.SetMetadataItem("DESCRIPTION", text)
        dataset = layer = None  # closes the file
    if description(geopackage, name) != text:
        raise OSError(gdal.GetLastErrorMsg())


def _layers(path: Path) -> Iterator[gdal.ogr.Layer]:
    if dataset := _open(path):
        with _quietly():
            yield from map(dataset.GetLayer, range(dataset.GetLayerCount()))


def _open(path: Path) -> gdal.Dataset | None:
    with _quietly(), suppress(RuntimeError):
        return gdal.OpenEx(str(path), gdal.OF_VECTOR)
    return None


@contextmanager
def _quietly() -> Iterator[None]:
    """GDAL fails by a RuntimeError or by an empty result, as other plugins have set it. Callers expect both."""
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    try:
        yield
    finally:
        gdal.PopErrorHandler()
