"""The hidden folder in which files are written, and taking turns at it."""

from __future__ import annotations

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qgis.PyQt.QtCore import QLockFile

from ..runtime.progress import Stage
from ..runtime.translation import tr


def staging_folder(path: Path) -> Path:
    """It does not repeat the file's name: GDAL would take a folder with ".xlsx" in its name for the workbook."""
    return path.with_name(f".road_selector_{zlib.crc32(os.fsencode(path.name.lower())):08x}.part")


@contextmanager
def turn_to_write(path: Path, stage: Stage) -> Iterator[None]:
    """Runs that write to one file take turns, and each clears what a killed one has left."""
    lock = QLockFile(str(staging_folder(path).with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only once its process has gone
    while not lock.tryLock(100):
        if lock.error() != QLockFile.LockError.LockFailedError:
            raise OSError(tr("no file can be made in its folder"))
        stage.stop_if_cancelled()
    try:
        shutil.rmtree(staging_folder(path), ignore_errors=True)
        yield
    finally:
        shutil.rmtree(staging_folder(path), ignore_errors=True)
        lock.unlock()
