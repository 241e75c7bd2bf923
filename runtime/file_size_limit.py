"""Reports a write that exceeds the process's file size limit (ulimit -f), which Windows does not have."""

from __future__ import annotations

import errno
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .translation import tr

if sys.platform != "win32":
    import resource


@contextmanager
def detect_file_size_limit() -> Iterator[None]:
    """Raise OSError with EFBIG if a write by this thread, inside the block, exceeded the limit.

    GDAL's drivers report such a write as a general I/O error, or not at all. The kernel's signal is reliable.
    """
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    try:
        yield
    finally:
        if is_exceeded := signal.SIGXFSZ in signal.sigpending():
            signal.sigwait([signal.SIGXFSZ])
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
        if is_exceeded:
            raise _build_error(resource.getrlimit(resource.RLIMIT_FSIZE)[0])


def check_file_size(path: Path) -> None:
    """Raise OSError with EFBIG if `path` already exceeds the limit, so that an update could not be rolled back."""
    if sys.platform != "win32":
        limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        if limit != resource.RLIM_INFINITY and path.stat().st_size > limit:
            raise _build_error(limit)


def _build_error(limit: int) -> OSError:
    text = tr("the file is too large for this process's file size limit of {:,} bytes (ulimit -f)")
    return OSError(errno.EFBIG, text.format(limit))
