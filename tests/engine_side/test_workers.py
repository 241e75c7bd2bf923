"""The regions' tasks on this computer's cores."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from road_selector.engine.parts.workers import Workers
from road_selector.jobs import Feedback, Refusal


def test_outcomes_come_in_order_and_few_calls_are_made_ready():
    made = []

    def calls():
        for number in range(1000):
            made.append(number)
            yield (number,)

    def slow_if_even(number):
        time.sleep(0.02 * (number % 2 == 0))
        return number

    with Workers(None, 1000, Feedback()) as workers:
        outcomes = workers.map(slow_if_even, calls())
        assert [next(outcomes) for _ in range(6)] == list(range(6))
        assert len(made) <= 6 + 2 * psutil.cpu_count()


def test_a_refusal_in_a_task_reaches_the_caller():
    def refuse():
        raise Refusal("No roads.")

    with pytest.raises(Refusal, match=r"^No roads\.$"), Workers(None, 1000, Feedback()) as workers:
        list(workers.map(refuse, [()]))


def test_an_interruption_stops_the_tasks_that_are_running():
    began, finished = threading.Event(), []

    def long_work():
        began.set()
        for _ in range(3000):
            time.sleep(0.01)
        finished.append(True)

    def calls():
        yield ()
        began.wait()
        raise KeyboardInterrupt

    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt), Workers(None, 1000, Feedback()) as workers:
        list(workers.map(long_work, calls()))
    assert not finished and set(threading.enumerate()) <= threads


def test_a_small_layer_imports_no_dask_and_parts_open_no_port():
    script = f"""
import os, sys, geopandas, psutil, road_selector
from road_selector.engine.parts.workers import Workers
roads = geopandas.read_file({str(Path(__file__).parents[2] / "resources/sample/roads.gpkg")!r}, rows=300)
road_selector.generalize_roads(road_selector.select_roads(roads))
print("dask" in sys.modules)
with Workers(None, 1000, None) as workers:
    (sockets,) = workers.map(psutil.net_connections, [()])
print([one for one in sockets if one.pid == os.getpid()], "dask" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["False", "[]", "True"]
