"""Where outputs go. One rule holds for all: only the layer that was named is replaced, and only by a whole one."""

from __future__ import annotations

import errno
import filecmp
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsDataSourceUri,
    QgsVectorFileWriter,
)
from qgis.PyQt import sip

from ..jobs import Refusal
from ..runtime.file_size_limit import check_file_size
from ..runtime.moving import move_in, probe_file, probe_folder
from ..runtime.translation import tr
from . import datasets, formats, postgis
from .descriptions import SideFile, TableComment
from .locations import Place, decode, driver_of, split_provider, table_place
from .rows import Rows
from .run_record import RunRecord, with_record
from .side_files import find_conflict, list_all_files, list_data_files
from .staging import staging_folder

# Indexes and cached schemas of an earlier layer, which would be taken for the new one's.
_OUTDATED = {"ESRI Shapefile": (".qix", ".sbn", ".sbx", ".qpj"), "MapInfo File": (".ind",), "GML": (".gfs",)}
_FULL_DISK_BYTES = 2**16  # a file system stops short of its last few blocks
_FILE_SIZE_ERROR = re.compile("File too large|maximum file size")  # as GDAL words a file system's or a format's limit


class Destination:
    """A place that QGIS fills directly, such as a temporary layer."""

    def __init__(self, text: str, place: Place) -> None:
        self.final = text  # what the algorithm gives as its result
        self.place = place
        self.record: RunRecord | None = None  # the run that the layer is to remember

    def check(self) -> None:
        """Fail if the place cannot be written. This runs before any long work, and again before any commit."""

    def commit(self) -> None:
        """Put what was written in its place."""

    def find_overwritten_file(self, files: list[Path]) -> Path | None:
        """Return a file that this output would write although it is among `files`, which belong to other data."""
        return None

    def list_files(self) -> list[Path]:
        """Return the files that belong to this output, whether or not it writes them."""
        return []

    def unwritable(self, error: object) -> Refusal:
        path = self.place.path
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        is_full = "No space left" in cause or "disk is full" in cause
        with suppress(OSError):
            is_full |= path is not None and shutil.disk_usage(path.parent).free < _FULL_DISK_BYTES
        remedy = tr("Free some disk space, or choose another place for the output.")
        if getattr(error, "errno", None) == errno.EFBIG or _FILE_SIZE_ERROR.search(cause):
            remedy = tr("Raise the file size limit, or choose a disk and a format for large files, such as GeoPackage.")
        elif not is_full:
            remedy = tr("Correct that, or choose another place or format for the output.")
        return Refusal(tr("Could not write {}: {}. {}").format(path or self.place.layer or self.final, cause, remedy))


class File(Destination):
    """A file with its side files. They are written in a hidden folder next to it, then moved in."""

    def __init__(self, text: str, parameter: str, layer: str = "") -> None:
        self.path = Path(text).resolve()
        super().__init__(text, Place(self.path, layer))
        self.staged = staging_folder(self.path) / parameter / self.path.name

    def check(self) -> None:
        probe_folder(self.path.parent)
        if self.path.is_dir():
            raise OSError(tr("it is a folder"))
        if self.path.exists():
            probe_file(self.path)

    def commit(self) -> None:
        move_in([self.staged], self.path.parent, [])

    def find_overwritten_file(self, files: list[Path]) -> Path | None:
        return find_conflict([self.path], files)

    def list_files(self) -> list[Path]:
        return [self.path]


class LayerFile(File):
    """A layer in a file. It is staged alone, and copied in if the file is a container that already exists."""

    def __init__(self, provider: str, uri: str, parameter: str) -> None:
        file, layer, self._geometry_column = decode(provider, uri)
        self.driver = "SQLite" if provider == "spatialite" else driver_of(Path(file))
        if not self.driver:
            file, self.driver = f"{file}.gpkg", "GPKG"
        super().__init__(file, parameter, layer)
        self.file, self.name = file, layer or self.path.stem
        # QGIS's writer has names of its own for two variants of a format.
        self._variant = "SpatiaLite" if provider == "spatialite" else self.driver
        if self.path.suffix.lower() == ".mif":
            self._variant = "MapInfo MIF"
        self._layer_options: list[str] = []
        self.own_files = {self.path.name}
        if layer and self.driver in datasets.CONTAINERS:
            self.final = f"{file}|layername={layer}"

    def check(self) -> None:
        if self.driver in datasets.CONTAINERS and datasets.container_driver(self.path):
            probe_folder(self.path.parent)
            if not os.access(self.path, os.W_OK):
                raise OSError(tr("{} is read-only").format(self.path.name))
            check_file_size(self.path)
            return
        super().check()
        if self.staged.exists():
            self._refuse_other_layers()
            for file in self._side_files():
                self._check_side_file(self.path.with_name(file.name))

    def find_overwritten_file(self, files: list[Path]) -> Path | None:
        journal = self.path.with_name(f"{self.path.name}-journal")  # listed only if `self.path` is a main file
        if self.driver in datasets.CONTAINERS and find_conflict([journal], files) and find_conflict([self.path], files):
            return None  # layers can share a container, and `Place.overlaps` compares those
        return find_conflict(list_data_files(self.path), files)

    def list_files(self) -> list[Path]:
        return list_all_files(self.path)

    def open(
        self, rows: Rows, crs: QgsCoordinateReferenceSystem, encoding: str, transforms: QgsCoordinateTransformContext
    ) -> QgsVectorFileWriter:
        """The staged layer, empty."""
        self._layer_options = formats.layer_options(self.driver, rows, self._geometry_column)
        if self.record and self.driver == "GPKG":
            self._layer_options.append(f"DESCRIPTION={self.record.text()}")
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.layerName, options.fileEncoding = self._variant, self.name, encoding
        options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(self._variant)
        options.layerOptions = formats.with_defaults(self._variant, self._layer_options)
        writer = QgsVectorFileWriter.create(str(self.staged), rows.fields, rows.geometry_type, crs, transforms, options)
        if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
            cause = writer.errorMessage()
            sip.delete(writer)
            raise OSError(cause)
        return writer

    def verify(self, row_count: int) -> None:
        """Read the staged layer back. Its last buffer is written as it closes, where QGIS reports no failure."""
        if not self.staged.exists():  # the writer may add the format's usual suffix, or put ours in lower case
            for file in list(self.staged.parent.iterdir()):
                if file.name.lower().startswith(self.staged.name.lower()):
                    file.rename(self.staged)
        is_readable = datasets.capability(self.driver, "DCAP_OPEN")
        if is_readable and sum(datasets.row_counts(self.staged).values()) < row_count:
            raise OSError(tr("some rows did not arrive (if some have no geometry, write a GeoPackage)"))

    def commit(self) -> None:
        self.own_files |= {file.name for file in self.staged.parent.iterdir()}
        if self.driver not in datasets.CONTAINERS:
            suffixes = _OUTDATED.get(self.driver, ()) if self.path.exists() else ()
            if self.path.with_suffix(".idm").exists():  # then the .ind file is a shapefile's attribute index
                suffixes = tuple(suffix for suffix in suffixes if suffix != ".ind")
            move_in([*self._side_files(), self.staged], self.path.parent, list(map(self.path.with_suffix, suffixes)))
            return
        (self.name,) = datasets.layer_names(self.staged)  # as the format spells it
        others = []
        if datasets.container_driver(self.path):
            names = datasets.layer_names(self.path)
            self.name = next((name for name in names if name.lower() == self.name.lower()), self.name)
            others = [name for name in names if name not in (self.name, "layer_styles")]
            datasets.replace_layer(self.path, self.name, self.staged, self._layer_options)
        else:
            journals = [self.path.with_name(self.path.name + end) for end in ("-wal", "-shm", "-journal")]
            move_in([self.staged], self.path.parent, journals)  # those of a deleted database would spoil this one
        if others or self.place.layer:
            self.final = f"{self.file}|layername={self.name}"

    def save_record(self) -> None:
        """After `commit`. An earlier run's settings go, even if this one leaves none."""
        if self.driver != "GPKG":
            side_file = SideFile(self.path, self.name)
            if (earlier := side_file.read()) or self.record:
                side_file.write(with_record(earlier, self.record))

    def _side_files(self) -> list[Path]:
        """The staged ones, less those that are in place already."""
        staged = [file for file in self.staged.parent.iterdir() if file != self.staged]
        return [file for file in staged if not _say_the_same(file, self.path.with_name(file.name))]

    def _check_side_file(self, file: Path) -> None:
        if not file.exists():
            return
        readers = (".shp", ".SHP", ".csv", ".CSV") if file.suffix == ".prj" else ()  # both look for their CRS there
        others = [other for other in map(self.path.with_suffix, readers) if other.exists()]
        is_shared = any(not (self.path.exists() and other.samefile(self.path)) for other in others)
        if is_shared or not self.path.exists():
            raise OSError(tr("it would overwrite {}, which belongs to other data").format(file.name))
        probe_file(file)

    def _refuse_other_layers(self) -> None:
        """GDAL would rewrite a workbook or a KML file without its formulas and styles, so it is never added to."""
        if self.path.exists() and datasets.capability(self.driver, "DCAP_MULTIPLE_VECTOR_LAYERS"):
            ours = datasets.row_counts(self.staged)
            counts = datasets.row_counts(self.path)
            if others := [name for name in counts if counts[name] and not ours.get(name)]:
                raise OSError(tr("its other layers or sheets would be lost ({})").format(", ".join(others)))


class PostgisTable(Destination):
    """It is written under a name of its own, which one transaction then changes for the earlier table's."""

    def __init__(self, uri: QgsDataSourceUri) -> None:
        super().__init__(f"postgres://{uri.uri(False)}", table_place("postgres", uri))
        self.uri = uri
        self.staged = QgsDataSourceUri(uri)
        self.staged.setTable(f"road_selector_unfinished_{os.urandom(8).hex()}")

    def commit(self) -> None:
        if self.record:
            TableComment(self.staged).write(self.record.text())
        rename = f"ALTER TABLE {postgis.table(self.staged)} RENAME TO {postgis.quoted(self.uri.table())}"
        postgis.execute(self.uri, f"DROP TABLE IF EXISTS {postgis.table(self.uri)}; {rename}")

    def discard(self) -> None:
        with suppress(OSError):
            postgis.execute(self.uri, f"DROP TABLE IF EXISTS {postgis.table(self.staged)}")


def layer_destination(text: str, parameter: str) -> Destination:
    """Understand the text of a Processing output."""
    provider, uri = split_provider(text)
    if provider == "postgres":
        return PostgisTable(QgsDataSourceUri(uri))
    if text == "TEMPORARY_OUTPUT" or provider not in ("ogr", "spatialite"):
        return Destination(text, table_place(provider, QgsDataSourceUri(uri)))
    return LayerFile(provider, uri, parameter)


def _say_the_same(new: Path, old: Path) -> bool:
    if not (new.is_file() and old.is_file()):
        return False
    if new.suffix == ".prj":  # each format words a CRS in its own way
        first, second = (QgsCoordinateReferenceSystem.fromWkt(file.read_text("latin-1")) for file in (new, old))
        return bool(first.isValid() and first.toProj() == second.toProj())
    return filecmp.cmp(new, old, shallow=False)
