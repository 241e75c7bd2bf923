"""References to files that name no directory, since a result that stores one may be published.

A reference is `{RELATIVE,ABSOLUTE}/name`. Both are the file's directory, from the result and from the root, with
each directory name replaced by 16 bits of its hash: enough to pick it among its siblings, but not to identify it.
"""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

_REFERENCE = re.compile(r"\{([^{}]*)\}/([^/\\]*)")


def encode_path(path: str, result_directory: str) -> str:
    """Return the reference to the absolute `path`, for a result in `result_directory` (empty if it is no file)."""
    file = Path(os.path.normpath(path.replace("\\", "/")))  # version 1.1.0 may have stored it on Windows
    is_directory = file.is_dir() and not file.suffix  # such as one of shapefiles, opened as a dataset
    directory, name = (file, "") if is_directory else (file.parent, file.name)
    locators = []
    if result_directory:
        with suppress(ValueError):  # on another drive
            parts = Path(os.path.relpath(directory, result_directory)).parts
            locators.append("/".join(part if part == ".." else _hash_name(part) for part in parts) or ".")
    if len(directory.drive) <= 2:  # the drive of a network path names its server and share
        locators.append(f"{directory.drive}/" + "/".join(map(_hash_name, directory.parts[1:])))
    return f"{{{','.join(locators)}}}/{name}"


def find_paths(reference: str, result_directory: Path | None) -> list[Path]:
    """Return the existing paths that `reference` may denote, the most likely first."""
    if not (match := _REFERENCE.fullmatch(reference)):
        return []
    locators, name = match[1].split(","), match[2]
    if name:
        locators.append(".")  # the file may have been sent along with the result
    directories = [directory for locator in locators for directory in _find_directories(locator, result_directory)]
    return [directory / name for directory in directories if os.path.exists(directory / name)]


def strip_directory(layer_name: str) -> str:
    """Return `layer_name` without its directory, if it is an absolute path or a file URL, as scripts often make it."""
    is_path = re.match(r"(file:|[A-Za-z]:)?[/\\]|\.\.?[/\\]", layer_name) or os.path.isfile(layer_name)
    return re.split(r"[/\\]", layer_name.partition("?")[0])[-1] if is_path else layer_name


def _find_directories(locator: str, result_directory: Path | None) -> list[Path]:
    first, *parts = locator.split("/")
    if parts and (not first or first.endswith(":")):
        directories = {Path(f"{first}/")}
    else:
        directories, parts = {result_directory} if result_directory and locator else set(), [first, *parts]
    for part in parts:
        if part == "..":
            directories = {directory.parent for directory in directories}
        elif part not in ("", "."):
            directories = {child for parent in directories for child in _list_children(parent, part)}
    return sorted(directories)


def _list_children(directory: Path, name_hash: str) -> list[Path]:
    with suppress(OSError):
        return [directory / name for name in os.listdir(directory) if _hash_name(name) == name_hash]
    return []


def _hash_name(name: str) -> str:
    return hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", name).casefold())).hexdigest()[:4]
