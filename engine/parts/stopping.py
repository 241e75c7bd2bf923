"""Stops a task in the middle of its work. Dask only drops the tasks that have not begun."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

from .freed_memory import release_freed_memory


class Stopped(BaseException):
    """Raised inside the work, as Ctrl-C would be in a main thread."""


def run_until[Outcome](is_cancelled: Callable[[], bool], call: Callable[[], Outcome]) -> Outcome:
    """The call has a thread of its own, so that a stop which comes too late cannot strike one of Dask's."""
    outcome: Future[Outcome] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Stopped:
            pass
        except BaseException as error:
            outcome.set_exception(error)

    thread = Thread(target=work, daemon=True)
    thread.start()
    while thread.is_alive() and not is_cancelled():
        thread.join(0.2)
    if thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped))
        thread.join()
    release_freed_memory()
    outcome.cancel()  # if it was stopped
    return outcome.result()
