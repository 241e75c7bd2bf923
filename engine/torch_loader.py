"""Importing torch takes about a second, which can pass while the engine waits for its job or for kernels."""

from __future__ import annotations

import contextlib
import importlib
import threading


def start_loading_torch() -> None:
    def load() -> None:
        with contextlib.suppress(ImportError):  # the job's own import reports it
            importlib.import_module("torch")

    threading.Thread(target=load).start()
