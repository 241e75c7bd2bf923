"""Runs jobs in the engine's process, and keeps one idle process warm for the next run. Needs no QGIS."""

from __future__ import annotations

import queue
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from .. import wire
from ..jobs import Feedback, Job, Refusal, Result
from .launching import clean_environment, launch
from .translation import tr

IDLE_SECONDS = 300

_WORKER = Path(__file__).resolve().parents[1] / "engine" / "worker.py"
# How torch, Python's import and numba say that Windows could not load a library. None of it is translated.
_LIBRARY_NOT_LOADED = re.compile(r"\[WinError (126|127|1114)\]|DLL load failed|\.dll' \(or one of its dependencies\)")


class Listener(Feedback):
    """Hears from a running job, and can stop it."""

    def stop_if_cancelled(self) -> None:
        """Raise a Refusal to stop the job."""

    def log_crash(self, trace: str) -> None:
        pass


class Engine:
    """One process. Its pipes are served by threads, so that waiting never blocks Cancel."""

    def __init__(self, python: str, variables: dict[str, str]) -> None:
        self.python = python
        self.busy = False
        self.process = launch([python, "-I", str(_WORKER)], variables)
        self._requests: queue.SimpleQueue[tuple[str, Any] | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._last_words: deque[bytes] = deque(maxlen=40)
        self._error_reader = threading.Thread(target=self._drain_errors, daemon=True)
        self._error_reader.start()
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, daemon=True).start()

    def preload(self, job_type: type[Job]) -> None:
        """Let the engine import what a job needs while QGIS reads the layers."""
        self._requests.put(("preload", job_type.__name__))

    def run(self, job: Job, listener: Listener) -> Result:
        self.busy = True
        self._requests.put(("job", job))
        while True:
            listener.stop_if_cancelled()
            try:
                kind, body = self._replies.get(timeout=0.1)
            except queue.Empty:
                continue
            if kind == "progress":
                listener.progress(body)
            elif kind == "info":
                listener.info(body)
            elif kind == "warn":
                listener.warn(body)
            elif kind == "crash":
                listener.log_crash(body)
                raise self._failure(body)
            elif kind == "gone":
                raise self._failure("")
            else:
                self.busy = False
                if kind == "refusal":
                    raise Refusal(body)
                return cast(Result, body)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._requests.put(None)

    def _failure(self, trace: str) -> Refusal:
        self.close()
        self._error_reader.join(1)
        details = (trace or b"".join(self._last_words).decode(errors="replace")).strip()
        cause = details.rpartition("\n")[2]
        if not_loaded := list(filter(_LIBRARY_NOT_LOADED.search, details.splitlines())):
            cause = not_loaded[0]
            text = tr(
                "Windows could not load one of the engine's libraries ({}). The usual cause is a missing or old "
                "Visual C++ runtime. Install the latest Microsoft Visual C++ Redistributable, x64, from "
                "https://aka.ms/vs/17/release/vc_redist.x64.exe, then try again."
            )
        elif cause.startswith("UnsupportedPython: "):
            cause = cause.partition(": ")[2]
            text = tr(
                "{} Name another one, or clear the variable ROAD_SELECTOR_PYTHON and the setting under Processing > "
                "Providers > Road Selector, then run Set up engine."
            )
        elif cause.startswith(("ModuleNotFoundError", "ImportError")):
            text = tr("The engine's environment is incomplete ({}). Run Set up engine, or install requirements.txt.")
        elif trace:
            text = tr("The engine failed ({}). The details are in Log Messages > Road Selector.")
        else:
            cause = tr("exit code {}").format(self.process.returncode) + (cause and f": {cause}")
            text = tr(
                "The engine stopped before it finished ({}). It may have been killed, or have run out of memory. "
                "Run again; if it stops again, use fewer roads or run Set up engine."
            )
        return Refusal(text.format(cause))

    def _write(self) -> None:
        with suppress(OSError), cast(IO[bytes], self.process.stdin) as pipe:
            while request := self._requests.get():
                wire.send(pipe, *request)
                del request  # a job can be hundreds of megabytes

    def _read(self) -> None:
        with suppress(EOFError, OSError, ValueError), cast(IO[bytes], self.process.stdout) as pipe:
            while True:
                self._replies.put(wire.receive(pipe))
        self._replies.put(("gone", ""))

    def _drain_errors(self) -> None:
        with cast(IO[bytes], self.process.stderr) as pipe:
            for line in pipe:
                self._last_words.append(line)


_idle: list[tuple[Engine, threading.Timer]] = []
_idle_lock = threading.RLock()


def _take_idle() -> Engine | None:
    with _idle_lock:
        if not _idle:
            return None
        engine, timer = _idle.pop()
    timer.cancel()
    return engine


def close_idle_engine() -> None:
    if engine := _take_idle():
        engine.close()


@contextmanager
def borrow_engine(python: str) -> Iterator[Engine]:
    """The warm engine if it is free, else a new one. It is killed if the block leaves it in a job."""
    engine = _take_idle()
    if engine and (engine.python != python or engine.process.poll() is not None):
        engine.close()
        engine = None
    engine = engine or Engine(python, clean_environment())
    try:
        yield engine
    finally:
        with _idle_lock:
            if engine.busy or _idle:
                engine.close()
            else:
                timer = threading.Timer(IDLE_SECONDS, close_idle_engine)
                timer.daemon = True
                timer.start()
                _idle.append((engine, timer))
