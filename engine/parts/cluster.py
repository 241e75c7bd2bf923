"""The user's dask.distributed cluster: is it fit for our tasks, and what do its failures mean?"""

from __future__ import annotations

import pkgutil
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from operator import methodcaller
from typing import Any

import distributed
from dask import delayed
from distributed.protocol.pickle import dumps, loads
from distributed.versions import VersionMismatchWarning

from ...jobs import Feedback, Refusal
from . import code_version
from .stopping import run_until

SECONDS_TO_CONNECT = 5
SECONDS_BETWEEN_CHECKS = 5
_REMEDY = "Install the same version of Road Selector there as here, and start the worker again."


class Cluster:
    def __init__(self, address: str, feedback: Feedback) -> None:
        self._address, self._feedback, self._had_workers = address, feedback, True
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", VersionMismatchWarning)  # what matters is refused below
                self._client = distributed.Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except Exception as error:  # Dask has no one kind for a bad address, bad certificates and a wrong answer
            raise Refusal(
                f"No Dask scheduler answers at {address} ({error or type(error).__name__}). Give the address that "
                "`dask scheduler` printed, or leave SCHEDULER empty to work on this computer."
            ) from None
        try:
            with self._failures_explained():
                threads = self._threads_of_fit_workers()
        except BaseException:
            self.close()
            raise
        self.most_started = 2 * sum(threads)  # so that each thread's next task is already on its way
        feedback.info(f"The parts run on the cluster at {address}. Workers: {len(threads)}, threads: {sum(threads)}.")

    def start(self, call: Callable[[], Any]) -> distributed.Future:
        # As bytes, which only the worker unpacks: the scheduler then needs nothing of ours.
        packed = dumps(partial(_run_on_worker, code_version.CODE_VERSION, dumps(call)))
        name = uuid.uuid4().hex
        unpacked = delayed(loads)(packed, dask_key_name=f"unpack-{name}")
        task = delayed(methodcaller("__call__"))(unpacked, dask_key_name=f"region-{name}")
        with self._failures_explained(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data would die with their worker
            return self._client.compute(task)

    def outcome(self, task: distributed.Future) -> Any:
        with self._failures_explained():
            while not task.done():
                with suppress(distributed.TimeoutError):
                    task.exception(SECONDS_BETWEEN_CHECKS)  # waits, and fetches no outcome
                if not task.done():
                    self._warn_if_deserted()
            failure = task.exception()
            if failure is None:
                return task.result()
        if isinstance(failure, distributed.KilledWorker):
            raise Refusal(
                "Each worker that took one of the parts stopped, most likely for want of memory. Give the workers "
                "more memory or fewer threads, or give a smaller PART_SIZE."
            )
        if isinstance(failure, ImportError):  # on a worker that joined after the check
            raise Refusal(f"A worker of the cluster lacks a package ({failure}). {_REMEDY}")
        return task.result()  # raises it with the worker's traceback

    def close(self) -> None:
        """The scheduler cancels the tasks of a client that has gone, and so also those of one that was killed."""
        self._client.close()

    def _threads_of_fit_workers(self) -> list[int]:
        versions: Any = self._client.get_versions()
        for name, found in {"The scheduler": versions["scheduler"], **versions["workers"]}.items():
            if (theirs := found["packages"]["distributed"]) != distributed.__version__:
                raise Refusal(
                    f"{name} has Dask {theirs}, and this computer has {distributed.__version__}. Run `pip install "
                    f"distributed=={distributed.__version__}` on the cluster, and start it again."
                )
        if not (threads := self._client.nthreads()):
            raise Refusal(f"The scheduler has no worker. Start one with `dask worker {self._address}`.")
        # By a function of Python's own, since a worker may have none of ours.
        asked = f"{code_version.__name__}:CODE_VERSION"
        for worker, answer in self._client.run(pkgutil.resolve_name, asked, on_error="return").items():
            if isinstance(answer, ImportError) and answer.name == "road_selector":
                raise Refusal(f"The worker {worker} does not have Road Selector. {_REMEDY}")
            if answer != code_version.CODE_VERSION and not isinstance(answer, OSError):  # else it has just gone
                raise _another_version(worker)
        return list(threads.values())

    def _warn_if_deserted(self) -> None:
        has_workers = bool(self._client.nthreads())
        if self._had_workers and not has_workers:
            self._feedback.warn("The cluster has no worker left. The run goes on when one starts; Cancel ends it.")
        self._had_workers = has_workers

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, distributed.client.ClosedClientError) as error:
            raise Refusal(
                f"The connection to the scheduler at {self._address} was lost ({error}). Start it again, and run again."
            ) from None


def _run_on_worker(version: str, packed_call: bytes) -> Any:
    """The call is unpacked last, since another version may not understand it."""
    worker = distributed.get_worker()
    if version != code_version.CODE_VERSION:  # it joined after the check
        raise _another_version(worker.address)
    task = worker.state.tasks[worker.get_current_task()]
    return run_until(lambda: task.state == "cancelled", loads(packed_call))


def _another_version(worker: str) -> Refusal:
    return Refusal(f"The worker {worker} has another version of Road Selector. {_REMEDY}")
