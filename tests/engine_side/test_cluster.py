"""The regions' tasks on a real Dask scheduler with two workers, which these tests start on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import distributed
import geopandas
import numpy as np
import pytest

import road_selector
from road_selector.benchmarks.loopback_cluster import LoopbackCluster, wait_until
from road_selector.engine.parts import cluster as our_cluster
from road_selector.engine.parts.workers import Workers
from road_selector.jobs import Feedback, Refusal, Shapes, WkbFile

ROOT = Path(__file__).parents[2]
# Workers cannot import this file, so their work is text for `exec`, or functions that Dask sends whole.
ENDLESS_WORK = """
import pathlib, time
pathlib.Path(folder, f"began-{number}").touch()
try:
    while True:
        time.sleep(0.01)
finally:
    pathlib.Path(folder, f"stopped-{number}").touch()
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with LoopbackCluster(sys.executable, tmp_path_factory.mktemp("cluster"), os.environ) as started:
        yield started


@pytest.fixture
def cluster(running):
    while sum(worker.poll() is None for worker in running.processes[1:]) < 2:
        running.add_worker()
    return running


def outcomes(address, function, calls):
    with Workers(address, 1000, Feedback()) as workers:
        return list(workers.map(function, calls))


def test_a_cluster_that_has_no_worker_or_loses_its_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(our_cluster, "SECONDS_TO_CONNECT", 3)
    monkeypatch.setattr(our_cluster, "SECONDS_BETWEEN_CHECKS", 0.1)
    warnings = []

    class KillsTheScheduler(Feedback):
        def warn(self, text):
            warnings.append(text)
            failing.processes[0].kill()

    with LoopbackCluster(sys.executable, tmp_path, os.environ) as failing:
        with pytest.raises(Refusal, match="no worker"):
            outcomes(failing.address, abs, [(1,)])
        failing.add_worker()
        with pytest.raises(Refusal, match="was lost"), Workers(failing.address, 1000, KillsTheScheduler()) as workers:
            list(workers.map(os._exit, [(1,)]))
    assert len(warnings) == 1 and "no worker left" in warnings[0]


def test_an_unreachable_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr(our_cluster, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        for given in address, "tcp://127.0.0.1:no port":
            with pytest.raises(Refusal, match=f"No Dask scheduler answers at {given}"):
                outcomes(given, abs, [(1,)])


def test_the_selection_is_the_same_as_on_this_computer(cluster):
    roads = geopandas.read_file(ROOT / "resources/sample/roads.gpkg", rows=1500)
    here = road_selector.select_roads(roads, keep_percent=30, part_size=500)
    there = road_selector.select_roads(roads, keep_percent=30, part_size=500, scheduler=cluster.address)
    with distributed.Client(cluster.address, set_as_default=False) as client:
        assert all(client.run(lambda: "road_selector.engine.preparation" in sys.modules).values())
    assert there.drop(columns="sel_score").equals(here.drop(columns="sel_score"))
    assert np.allclose(there["sel_score"], here["sel_score"], atol=1e-5, equal_nan=True)
    assert there.attrs["run"]["arguments"] == {"keep_percent": 30}


def test_a_refusal_in_a_task_reaches_the_caller(cluster):
    def refuse():
        raise Refusal("No roads.")

    with pytest.raises(Refusal, match=r"^No roads\.$"):
        outcomes(cluster.address, refuse, [()])


def test_geometry_in_a_file_travels_as_its_bytes(cluster, tmp_path):
    (file := tmp_path / "roads.wkb").write_bytes(b"abcde")
    shapes = Shapes(WkbFile(str(file)), np.array([0, 2, 5]), "")
    assert outcomes(cluster.address, lambda sent: sent.wkb, [(shapes,)]) == [b"abcde"]


def test_an_interruption_stops_the_tasks(cluster, tmp_path):
    def calls():
        yield from ((ENDLESS_WORK, {"folder": tmp_path, "number": number}) for number in range(3))
        wait_until(lambda: len(list(tmp_path.glob("began-*"))) == 2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        outcomes(cluster.address, exec, calls())
    wait_until(lambda: len(list(tmp_path.glob("stopped-*"))) == 2)
    assert outcomes(cluster.address, abs, [(-1,), (-2,)]) == [1, 2]
    assert len(list(tmp_path.glob("began-*"))) == 2


def test_killing_the_engine_stops_the_tasks(cluster, tmp_path):
    script = f"""
from road_selector.engine.parts.workers import Feedback, Workers
with Workers({cluster.address!r}, 1000, Feedback()) as workers:
    list(workers.map(exec, [({ENDLESS_WORK!r}, dict(folder={str(tmp_path)!r}, number=0))]))
"""
    with subprocess.Popen([sys.executable, "-c", script]) as engine:
        try:
            wait_until((tmp_path / "began-0").exists)
        finally:
            engine.kill()
    wait_until((tmp_path / "stopped-0").exists)
    assert outcomes(cluster.address, abs, [(-1,)]) == [1]


def test_a_killed_worker_loses_nothing(cluster, tmp_path):
    def square(number):
        if number == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        time.sleep(0.02)
        return number**2

    assert outcomes(cluster.address, square, [(number,) for number in range(10)]) == [n**2 for n in range(10)]
    assert sum(worker.poll() is None for worker in cluster.processes[1:]) == 1


def test_a_worker_with_another_version_or_none_is_refused(running, tmp_path):
    package = tmp_path / "other"
    shutil.copytree(ROOT / "engine", package / "engine", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "jobs.py", package)
    (package / "__init__.py").write_text("raise ModuleNotFoundError(name='road_selector')")
    worker = running.add_worker(package)
    try:
        with pytest.raises(Refusal, match=r"The worker tcp://127.0.0.1:\d+ does not have Road Selector"):
            outcomes(running.address, abs, [(1,)])
        shutil.copy(ROOT / "__init__.py", package)
        with pytest.raises(Refusal, match=r"The worker tcp://127.0.0.1:\d+ has another version of Road Selector"):
            outcomes(running.address, abs, [(1,)])
    finally:
        worker.kill()
        worker.wait()


def test_a_frame_cannot_name_a_scheduler():
    roads = geopandas.read_file(ROOT / "resources/sample/roads.gpkg", rows=100).assign(sel_keep=1)
    arguments = {"keep_percent": 100, "scheduler": "tcp://127.0.0.1:no port", "part_size": 1}
    roads.attrs["run"] = {"rows": 100, "arguments": arguments, "also_given": []}
    assert road_selector.select_roads(roads).attrs["run"]["arguments"] == {"keep_percent": 100}
