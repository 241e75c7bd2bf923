"""Whatever goes wrong, earlier work is whole, and no process or file is left behind."""

import os
import resource
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from qgis.core import QgsProcessingContext, QgsProcessingException
from qgis_kit import ROOT, SAMPLE, Log, children, command_line, decisions, is_running, layer, run, select, wait_for

from road_selector.layers.destinations import File
from road_selector.runtime import engine_process
from road_selector.runtime.launching import clean_environment


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def kill_engines():
    for engine in children():
        os.kill(engine, signal.SIGKILL)


@pytest.mark.parametrize("fault", ["Cancelled", "stopped before it finished"])
def test_interrupted_training_keeps_the_earlier_model(labelled, tmp_path, fault):
    path = tmp_path / "m.roadmodel"
    path.write_bytes(b"the earlier model")
    log = Log()
    log.at(20, log.cancel if fault == "Cancelled" else kill_engines)
    with pytest.raises(QgsProcessingException, match=fault):
        run("trainselector", log, INPUT=labelled, LABEL_FIELD="keep", PRESET=1, MODEL=path, REPORT=tmp_path / "r.html")
    assert contents(tmp_path) == {path.name: b"the earlier model"}
    assert not children()


@pytest.mark.parametrize("fault", ["Cancelled", "stopped before it finished"])
def test_a_frozen_engine_does_not_block_qgis(roads, fault):
    run("builddualgraph", INPUT=roads)
    os.kill(children()[0], signal.SIGSTOP)  # the job is larger than the pipe, so sending it blocks
    log = Log()
    threading.Timer(1, log.cancel if fault == "Cancelled" else kill_engines).start()
    with pytest.raises(QgsProcessingException, match=fault):
        run("builddualgraph", log, INPUT=SAMPLE / "roads.gpkg")
    assert not children()


def test_the_engine_stays_warm_is_replaced_when_dead_and_leaves_when_idle(roads, monkeypatch):
    run("builddualgraph", INPUT=roads)
    (engine,) = children()
    with pytest.raises(QgsProcessingException):
        run("builddualgraph", INPUT=roads, CLASS_FIELDS=["missing"])
    nodes = run("builddualgraph", INPUT=roads)["NODE_COUNT"]
    assert children() == [engine]

    kill_engines()
    wait_for(
        lambda: (
            Path(f"/proc/{engine}/stat").read_text().split()[2] == "Z" and len(os.listdir(f"/proc/{engine}/task")) == 1
        )
    )
    monkeypatch.setattr(engine_process, "IDLE_SECONDS", 0.1)
    assert run("builddualgraph", INPUT=roads)["NODE_COUNT"] == nodes
    wait_for(lambda: not children())


@pytest.mark.parametrize("name", ["out.gpkg", "out.shp", "out.geojson"])
@pytest.mark.parametrize("fault", ["Cancelled", "Could not write"])
def test_an_interrupted_write_keeps_the_earlier_output(roads, clean, tmp_path, name, fault):
    select(roads, OUTPUT=tmp_path / name)
    before = contents(tmp_path)
    limits, log = resource.getrlimit(resource.RLIMIT_FSIZE), Log()
    no_room = (max(map(len, before.values())) + 100_000, limits[1])  # a limit on file size acts as a full disk
    log.at(91, log.cancel if fault == "Cancelled" else lambda: resource.setrlimit(resource.RLIMIT_FSIZE, no_room))
    try:
        with pytest.raises(QgsProcessingException, match=fault):
            select(SAMPLE / "roads.gpkg", OUTPUT=tmp_path / name, feedback=log)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path).keys() == before.keys()
    assert decisions(tmp_path / name) == clean


def test_disk_space_is_advised_only_when_the_disk_is_full(tmp_path):
    file = File(str(tmp_path / "report.html"), "REPORT")
    with pytest.raises(OSError, match="No space") as full:
        Path("/dev/full").write_bytes(b"a report")
    assert "Free some disk space" in str(file.unwritable(full.value))
    assert "disk" not in str(file.unwritable(PermissionError(13, "Permission denied"))).replace(str(tmp_path), "")


def test_a_killed_qgis_takes_its_engine_along_and_the_next_run_tidies_up(roads, tmp_path):
    path = tmp_path / "split.geojson"
    path.write_text("the earlier output")
    arguments = command_line("roadselector:builddualgraph", INPUT=SAMPLE / "roads.gpkg", OUTPUT=path)
    with subprocess.Popen([ROOT / "tools" / "qgis-process", *arguments], stdout=subprocess.DEVNULL) as qgis:
        (engine,) = wait_for(lambda: children(qgis.pid))
        wait_for(lambda: list(tmp_path.glob(".*.part/*")))
        qgis.kill()
    wait_for(lambda: not is_running(engine))
    assert path.read_text() == "the earlier output"
    run("builddualgraph", INPUT=roads, OUTPUT=path)
    assert contents(tmp_path).keys() == {"split.geojson", "split.qml"}


def test_two_runs_at_once_even_into_one_file(roads, tmp_path, tmp_path_factory):
    together, path = threading.Barrier(2, timeout=60), tmp_path / "nodes.geojson"
    # QGIS's own provider can deadlock when two threads open one GeoPackage at the same instant.
    copies = [shutil.copy(roads, tmp_path_factory.mktemp("input")) for _ in range(2)]

    def build(copy):
        log = Log().at(5, together.wait)
        return run("builddualgraph", log, QgsProcessingContext(), INPUT=copy, NODES=path)["NODE_COUNT"]

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(build, copies)
    assert first == second == layer(path).featureCount()
    assert len(children()) == 1
    assert contents(tmp_path).keys() == {"nodes.geojson", "nodes.qml"}


def test_the_engine_inherits_nothing_of_qgis(monkeypatch):
    traps = ["PYTHONHOME", "PYTHONPATH", "PYTHONEXECUTABLE", "PROJ_LIB", "GDAL_DATA", "PIP_TARGET"]
    for name in [*traps, "PIP_INDEX_URL"]:
        monkeypatch.setenv(name, "x")
    assert not set(traps) & set(clean_environment())
    assert clean_environment()["PIP_INDEX_URL"] == "x"
