"""Moves finished files into place, and finds out beforehand whether it can. Needs no QGIS."""

from __future__ import annotations

import os
from pathlib import Path

from .translation import tr


def probe_folder(folder: Path) -> None:
    """Fail unless files can be made there. On Windows, os.access cannot tell, and tempfile tries for hours."""
    probe = folder / f".{os.urandom(8).hex()}"
    probe.touch(exist_ok=False)
    probe.unlink()


def probe_file(file: Path) -> None:
    """Fail if the file cannot be replaced. Windows renames no file that is open, not even to its own name."""
    if not os.access(file, os.W_OK):
        raise OSError(tr("{} is read-only").format(file.name))
    try:
        file.rename(file)
    except PermissionError:
        raise OSError(tr("{} is in use (remove its layer from QGIS, or close it)").format(file.name)) from None


def move_in(files: list[Path], folder: Path, outdated: list[Path]) -> None:
    """Move the files to the folder, and remove the outdated ones from it: all of that, or nothing."""
    for file in filter(Path.is_file, files):
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    *side_files, main = files
    aside = main.parent / ".earlier"
    aside.mkdir()
    earlier = [file for file in [*outdated, *(folder / file.name for file in side_files)] if file.exists()]
    moves = [(file, aside / file.name) for file in earlier] + [(file, folder / file.name) for file in files]
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            target.replace(source)
        raise


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file at `path` with `content`. If the write fails, the file is unchanged."""
    path = path.resolve()
    if path.exists():
        probe_file(path)
    temporary = path.with_name(f".{os.urandom(8).hex()}")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
