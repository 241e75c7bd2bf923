"""A layer too large to hold: its geometry waits in a file, it is read few times, and its needs are checked first."""

import shutil
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException, QgsProcessingUtils
from qgis_kit import Log, decisions, run, select

from road_selector import jobs
from road_selector.benchmarks.loopback_cluster import LoopbackCluster
from road_selector.layers import reading
from road_selector.layers.remembered_run import read_run, write_run
from road_selector.runtime.environment import engine_python
from road_selector.runtime.launching import clean_environment


def spooled():
    return list(Path(QgsProcessingUtils.tempFolder()).glob("*/roads.wkb"))


@pytest.fixture
def large(monkeypatch):
    """Any layer counts as large. Gives the passes over a layer that follow the first."""
    passes, read_again = [], reading.Layer._read_again
    monkeypatch.setattr(reading, "HELD_FEATURES", 10)
    monkeypatch.setattr(jobs, "SMALL_LAYER", 10)
    monkeypatch.setattr(reading.Layer, "_read_again", lambda *given: passes.append(1) or read_again(*given))
    return passes


def test_the_geometry_waits_in_a_file_and_the_result_is_the_same(roads, clean, large):
    during = []
    output = select(roads, feedback=Log().at(20, lambda: during.extend(spooled())))
    assert decisions(output) == clean
    assert len(during) == 1 and not during[0].parent.exists()
    assert len(large) == 1  # to write the output


def test_cancel_removes_the_file(roads, large):
    log, during = Log(), []
    log.at(5, lambda: (during.extend(spooled()), log.cancel()))
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        select(roads, feedback=log)
    assert during and not spooled()


def test_too_little_disk_is_refused_before_reading(roads, large, tmp_path, monkeypatch):
    usage, log = shutil.disk_usage(tmp_path)._replace(free=1000), Log()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(QgsProcessingException, match=r"need about 0.0 GB on the disk of .* Free some space"):
        select(roads, OUTPUT=tmp_path / "out.gpkg", feedback=log)
    assert not any(log.steps)


@pytest.mark.parametrize(
    ("algorithm", "cause"),
    [
        ("selectroads", r"400,000,000 features need about \d{3}\.\d GB of memory"),
        ("builddualgraph", "at most 5,000,000"),
    ],
)
def test_too_little_memory_is_refused_before_reading(roads, algorithm, cause, monkeypatch):
    monkeypatch.setattr(reading.Layer, "stated_count", lambda _: 400_000_000)
    log = Log()
    with pytest.raises(QgsProcessingException, match=cause):
        run(algorithm, log, INPUT=roads, OUTPUT="TEMPORARY_OUTPUT")
    assert not any(log.steps)


def test_a_cluster_gives_the_same_selection_and_is_not_remembered(roads, large, tmp_path):
    log = Log()
    with LoopbackCluster(engine_python(), tmp_path, clean_environment()) as cluster:
        cluster.add_worker()
        there = select(roads, PART_SIZE=150, SCHEDULER=cluster.address, feedback=log)
    assert f"The parts run on the cluster at {cluster.address}. Workers: 1, threads: 1." in log.lines
    assert decisions(there) == decisions(select(roads, PART_SIZE=150))
    assert read_run(there) == {"CLASS_FIELDS": ["type"], "KEEP_PERCENT": 40}


def test_a_layer_cannot_name_a_scheduler(roads):
    result = select(roads)
    write_run(result, {"KEEP_PERCENT": 25, "SCHEDULER": "tcp://127.0.0.1:no port", "PART_SIZE": 1})
    assert run("selectroads", INPUT=result, OUTPUT="TEMPORARY_OUTPUT")["KEPT_PERCENT"] == pytest.approx(25, abs=2)
    assert run("generalizeroads", INPUT=result, OUTPUT="TEMPORARY_OUTPUT")["LINE_COUNT"]
