"""Where a layer's geometry waits for the engine: in memory, or in a temporary file if the layer is large."""

from __future__ import annotations

import errno
import io
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from qgis.core import QgsProcessingUtils

from ..jobs import Refusal, WkbFile
from ..runtime.translation import tr

FOLDER_SETTING = "Settings > Options > Processing > General > Override temporary output folder path"


class Spool:
    def __init__(self, clean_up: ExitStack | None) -> None:
        """`clean_up` removes the file, once the engine is done with it. With None, all stays in memory."""
        self._clean_up = clean_up
        self._memory = io.BytesIO()
        self._file: io.FileIO | None = None

    def add(self, rows: list[bytes], is_large: bool) -> None:
        try:
            if is_large and self._clean_up and not self._file:
                folder = self._clean_up.enter_context(TemporaryDirectory(dir=QgsProcessingUtils.tempFolder()))
                self._file = self._clean_up.enter_context(io.FileIO(Path(folder, "roads.wkb"), "w"))
                rows, self._memory = [self._memory.getvalue(), *rows], io.BytesIO()
            left = memoryview(b"".join(rows))
            while left:  # with no buffer, a full disk shows here, and not as the file is closed
                left = left[(self._file or self._memory).write(left) :]
        except OSError as error:
            text = tr("Could not write to {}: {}. Free some space, or choose another folder under {}.")
            if error.errno == errno.EFBIG:
                text = tr("Could not write to {}: {}. Raise the file size limit (ulimit -f), or change {}.")
            raise Refusal(text.format(QgsProcessingUtils.tempFolder(), error.strerror, FOLDER_SETTING)) from None

    def finished(self) -> bytes | WkbFile:
        if not self._file:
            return self._memory.getvalue()
        self._file.close()
        return WkbFile(str(self._file.name))
