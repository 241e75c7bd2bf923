"""The engine's process: `python -I worker.py`. Takes jobs on standard input until that closes."""

from __future__ import annotations

import gc
import importlib.util
import os
import queue
import sys
import threading
import traceback
from pathlib import Path
from typing import Any


def _register_package() -> None:
    """Make the plugin importable as road_selector, whatever its folder is called."""
    spec = importlib.util.spec_from_file_location("road_selector", Path(__file__).parents[1] / "__init__.py")
    if spec is None or spec.loader is None:
        raise ImportError("The plugin's folder is incomplete.")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def keep_compiled_code_local() -> None:
    """numba would use the plugin's folder. On Windows that roams, and if it is unwritable numba tries it for hours."""
    if sys.platform == "win32":
        folder = Path(os.environ["LOCALAPPDATA"], "RoadSelector", "compiled", code_stamp(Path(__file__).parents[1]))
        os.environ.setdefault("NUMBA_CACHE_DIR", str(folder))


def code_stamp(plugin: Path) -> str:
    """Differs after an update. The cache outlives the plugin's folder, and numba can fail on that of older code."""
    return f"{max(int(file.stat().st_mtime) for file in (plugin / 'roads').rglob('*.py')):x}"


def serve() -> None:
    # Private copies of the pipes: a library that prints, or looks at its input, cannot disturb them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    from road_selector import engine, jobs, wire
    from road_selector.engine.torch_loader import start_loading_torch

    class PipeFeedback(jobs.Feedback):
        def progress(self, percent: float) -> None:
            wire.send(replies, "progress", percent)

        def info(self, text: str) -> None:
            wire.send(replies, "info", text)

        def warn(self, text: str) -> None:
            wire.send(replies, "warn", text)

    inbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(wire.receive(requests))
        finally:
            os._exit(0)  # QGIS has gone, so leave even in the middle of a job

    def answer(kind: str, body: Any) -> None:
        try:
            if kind == "preload":
                engine.load(body)
                if body in engine.USE_NETWORKS and inbox.empty():
                    start_loading_torch()
                return
            reply = "result", engine.run(body, PipeFeedback())
        except jobs.Refusal as refusal:
            wire.send(replies, "refusal", str(refusal))
        except MemoryError:
            wire.send(replies, "refusal", "The engine ran out of memory. Use fewer roads or a smaller network.")
        except Exception:
            if kind == "job":  # a failed preload fails again in its job, which reports it
                wire.send(replies, "crash", traceback.format_exc())
        else:
            wire.send(replies, *reply)

    threading.Thread(target=listen, daemon=True).start()
    sys.setswitchinterval(0.0005)  # or a thread waits 5 ms after each array operation while another imports
    gc.set_threshold(300_000)  # or it walks through all of torch again and again while geometries are made
    while True:
        kind, body = inbox.get()
        answer(kind, body)
        del body
        if kind == "job":
            gc.collect()
            gc.freeze()


if __name__ == "__main__":
    if sys.version_info < (3, 12):  # the engine does not import there; the user may have named one for release 1.1
        version = sys.version.split()[0]
        sys.exit(f"UnsupportedPython: The engine needs Python 3.15, and its interpreter {sys.executable} is {version}.")
    _register_package()
    keep_compiled_code_local()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no job uses its threads, which spin for a while as it loads
    serve()
