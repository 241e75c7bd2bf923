"""Hands freed memory back to the system."""

from __future__ import annotations

import ctypes
import platform

_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, for that thread alone. After a region's work, that is gigabytes."""
    if _HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
