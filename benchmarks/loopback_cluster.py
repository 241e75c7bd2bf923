"""A Dask scheduler and workers as processes on 127.0.0.1, started as a user would. The tests use it too."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

_ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_PACKAGE = Path(__file__).parents[1]


def wait_until(is_so: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


class LoopbackCluster:
    """Use it as a context manager. The scheduler is given nothing of ours."""

    def __init__(self, python: str, folder: Path, variables: Mapping[str, str]) -> None:
        self._python, self._folder, self._variables = python, folder, variables
        self.processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> LoopbackCluster:
        file = self._folder / "scheduler.json"
        try:
            self._start(["scheduler", "--port", "0", "--scheduler-file", str(file)], "", "Scheduler at")
            wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        except BaseException:
            self.__exit__()
            raise
        self.address: str = json.loads(file.read_text())["address"]
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes:
            process.kill()
            process.wait()

    def add_worker(self, package: Path = _PACKAGE) -> subprocess.Popen[bytes]:
        """One with one thread, which has that folder as road_selector."""
        home = self._folder / f"worker-{len(self.processes)}"
        home.mkdir()
        (home / "road_selector").symlink_to(package)
        options = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", str(home)]
        return self._start(["worker", self.address, *options], str(home), "Registered to")

    def _start(self, arguments: list[str], path: str, when_ready: str) -> subprocess.Popen[bytes]:
        log = self._folder / f"{len(self.processes)}.log"
        variables = {**self._variables, "PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
        with log.open("wb") as errors:
            command = [self._python, "-m", "dask", *arguments, *_ON_LOOPBACK]
            process = subprocess.Popen(command, stderr=errors, env=variables, cwd=self._folder)
        self.processes.append(process)
        wait_until(lambda: when_ready in log.read_text() or process.poll() is not None)
        if process.poll() is not None:
            raise RuntimeError(log.read_text())
        return process
