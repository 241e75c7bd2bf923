"""The files that belong to a dataset besides its main file, such as a shapefile's .dbf."""

from __future__ import annotations

import os
from pathlib import Path

from . import datasets

_SHAPEFILE = (".shp", ".shx", ".dbf", ".cpg", ".qix", ".sbn", ".sbx", ".qpj", ".idm", ".ain", ".aih", ".shp.xml")
# By the suffix of the file that is opened, the suffixes that replace it.
_DATA_SUFFIXES = {
    **dict.fromkeys((".shp", ".shx", ".dbf"), _SHAPEFILE),
    ".tab": (".dat", ".map", ".id"),
    **dict.fromkeys((".mif", ".mid"), (".mif", ".mid")),
    **dict.fromkeys((".csv", ".tsv", ".psv"), (".csvt",)),
    ".gml": (".xsd", ".gfs"),
}
# Datasets of one name can share these. A writer checks them itself, and replaces only its own.
_SHARED_SUFFIXES = (".prj", ".ind", ".qml", ".qmd")
_APPENDED_SUFFIXES = ("-wal", "-shm", "-journal", ".aux.xml", ".qmd")


def list_data_files(path: Path) -> list[Path]:
    """Return `path` and the side files that only its dataset may use, whether or not they exist."""
    files = _replace_suffix(path, _DATA_SUFFIXES.get(path.suffix.lower(), ()))
    return [path, *files, *(path.with_name(path.name + suffix) for suffix in _APPENDED_SUFFIXES)]


def list_all_files(path: Path) -> list[Path]:
    """Return the data files of the dataset at `path`, and those of its CRS, style and metadata."""
    return [*list_data_files(path), *_replace_suffix(path, _SHARED_SUFFIXES)]


def list_input_files(path: Path) -> list[Path]:
    """Return all files of the existing dataset at `path`, with those of the datasets that it refers to."""
    main_files = {path, path.resolve()}  # GDAL looks for side files beside a symbolic link, too
    if path.suffix.lower() in (".vrt", ".tab"):
        main_files.update(datasets.files_of(path))
    return [file for main_file in main_files for file in list_all_files(main_file)]


def find_conflict(files: list[Path], other_files: list[Path]) -> Path | None:
    """Return the first of `files` that is one of `other_files`, or lies in a directory among them."""
    others = set(map(_normalize_path, other_files))
    for file in files:
        path = _normalize_path(file)
        if others.intersection([path, *path.parents]):
            return file
        # Unlike Path.exists, this accepts a name that a suffix has made too long for the file system.
        if os.path.exists(file) and any(map(file.samefile, filter(os.path.exists, other_files))):
            return file
    return None


def _replace_suffix(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """GDAL reads a suffix in either case."""
    return [path.with_name(path.stem + spelling) for suffix in suffixes for spelling in (suffix, suffix.upper())]


def _normalize_path(path: Path) -> Path:
    resolved = path.resolve()
    return resolved.with_name(resolved.stem + resolved.suffix.lower())
