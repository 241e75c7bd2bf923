"""Steps that run at the same time. Kernels and operations on large arrays release the GIL, so they use other cores.

Work that is handed to a thread must not settle a quantity of the whole layer: only a region's own thread may.
"""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor

_MOST_THREADS = 4  # each holds arrays of its own


def thread_pool() -> ThreadPoolExecutor:
    """Use it as a context manager, which waits for the work."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
