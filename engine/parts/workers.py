"""Where the regions' work runs: as Dask tasks, on this computer's cores or on the user's cluster."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any

from ...jobs import Feedback
from . import sizing
from .stopping import run_until

if TYPE_CHECKING:
    from .cluster import Cluster


class Workers:
    """Use it as a context manager. Leaving it, for whatever cause, stops the tasks that remain."""

    def __init__(self, scheduler: str | None, rows_in_a_task: int, feedback: Feedback) -> None:
        self.scheduler, self.rows_in_a_task, self.feedback = scheduler, rows_in_a_task, feedback

    def __enter__(self) -> Workers:
        self._place: Cluster | ThisComputer
        if self.scheduler:
            from .cluster import Cluster

            self._place = Cluster(self.scheduler, self.feedback)
        else:
            self._place = ThisComputer(self.rows_in_a_task)
        return self

    def __exit__(self, *_: object) -> None:
        self._place.close()

    def map[Outcome](self, function: Callable[..., Outcome], calls: Iterable[tuple[Any, ...]]) -> Iterator[Outcome]:
        """The function's outcome for each tuple of arguments, in order. Only a few calls are made ready at a time."""
        started: deque[Any] = deque()
        for arguments in calls:
            started.append(self._place.start(partial(function, *arguments)))
            del arguments
            while len(started) >= self._place.most_started:
                yield self._place.outcome(started.popleft())
        while started:
            yield self._place.outcome(started.popleft())


class ThisComputer:
    """Threads, since numpy and our kernels release the GIL. Even in one process, dask.distributed would open ports."""

    def __init__(self, rows_in_a_task: int) -> None:
        from dask.system import CPU_COUNT

        threads = min(CPU_COUNT, sizing.parts_that_fit(rows_in_a_task))
        self.most_started = 2 * threads  # so that one slow task keeps no thread idle
        self._pool, self._closed = ThreadPoolExecutor(threads), Event()

    def start[Outcome](self, call: Callable[[], Outcome]) -> Future[Outcome]:
        from dask import delayed

        task = delayed(partial(run_until, self._closed.is_set, call), name="region", traverse=False)()
        return self._pool.submit(task.compute, scheduler="synchronous")

    def outcome[Outcome](self, task: Future[Outcome]) -> Outcome:
        while wait([task], timeout=0.2).not_done:  # on Windows, Ctrl-C cannot end a wait that has no limit
            pass
        return task.result()

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)
