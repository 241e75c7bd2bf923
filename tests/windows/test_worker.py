"""The engine on Windows, started by the plugin's own launcher. Run these tests with `make test-windows`."""

import os
import shutil
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pyogrio.raw
import pytest

from road_selector.jobs import (
    BuildDualGraph,
    CheckEngine,
    Column,
    Refusal,
    Roads,
    SelectRoads,
    Settings,
    Shapes,
    TrainSelector,
)
from road_selector.runtime import engine_process
from road_selector.runtime.engine_process import Engine, Listener
from road_selector.runtime.launching import environment_without

SAMPLE = Path(__file__).parents[2] / "resources" / "sample"
QGIS = Path(r"C:\Program Files\QGIS 3.44")


def start_engine(python=sys.executable):
    return Engine(str(python), environment_without(QGIS))


def processes_of(engine):
    """A venv's python.exe only starts the real one."""
    launcher = psutil.Process(engine.process.pid)
    assert launcher.children()
    return [launcher, *launcher.children()]


@pytest.fixture(scope="module")
def engine():
    with closing(start_engine()) as engine:
        yield engine


@pytest.fixture(scope="module")
def roads():
    about, _, lines, (classes,) = pyogrio.raw.read(SAMPLE / "roads.gpkg", columns=["type"], max_features=1000)
    return Roads(Shapes.of(lines.tolist(), about["crs"]), [Column.of("type", classes.tolist())])


@pytest.fixture(scope="module")
def is_main(roads):
    return np.isin(roads.classes[0].tolist(), ["Freeway", "Tollway", "Primary"])


def test_the_check_of_set_up_engine_passes(engine):
    assert "CPU" in engine.run(CheckEngine(), Listener()).figures["DEVICE_FOUND"]


def test_a_trained_model_selects_what_it_was_taught(engine, roads, is_main, tmp_path):
    training = TrainSelector(roads, Column.of("keep", is_main.tolist()), Settings(epochs=20))
    model = tmp_path / "vägar 道路.roadmodel"
    model.write_bytes(engine.run(training, Listener()).model)
    selection = engine.run(SelectRoads(roads, str(model), keep_percent=40), Listener()).columns
    assert 0 < selection["sel_keep"].sum() < len(is_main)
    assert np.nanmean(selection["sel_score"][is_main]) > np.nanmean(selection["sel_score"][~is_main]) + 0.3
    model.unlink()  # which Windows refuses if the warm engine still holds it


def test_cancel_ends_the_worker_behind_the_launcher(roads, is_main):
    class CancelInTraining(Listener):
        def progress(self, percent):
            if percent > 15:  # the first epoch is done
                self.processes = processes_of(engine)
                raise Refusal("Cancelled")

    listener = CancelInTraining()
    training = TrainSelector(roads, Column.of("keep", is_main.tolist()), Settings(epochs=10_000))
    with closing(start_engine()) as engine, pytest.raises(Refusal, match="Cancelled"):
        engine.run(training, listener)
    _, alive = psutil.wait_procs(listener.processes, timeout=30)
    assert not alive


def test_the_worker_leaves_when_its_pipe_closes(roads):
    with closing(start_engine()) as engine:
        engine.run(BuildDualGraph(roads), Listener())
        processes = processes_of(engine)
        engine.process.stdin.close()
        _, alive = psutil.wait_procs(processes, timeout=30)
        assert not alive


def test_a_plugin_in_an_unwritable_folder_runs(roads, monkeypatch):
    """As when an administrator installs it for every user."""
    monkeypatch.setattr(engine_process, "_WORKER", Path(os.environ["UNWRITABLE_FOLDER"], "engine", "worker.py"))
    with closing(start_engine()) as engine:
        assert engine.run(BuildDualGraph(roads), Listener()).figures["NODE_COUNT"] > 0


def test_the_folders_of_qgis_leave_the_path_however_they_are_spelt(monkeypatch):
    folders = [rf"{QGIS}\bin", "c:/program files/qgis 3.44/apps/Qt5/bin", r"C:\windows\system32"]
    monkeypatch.setenv("Path", os.pathsep.join(folders))
    assert environment_without(QGIS)["PATH"] == r"C:\windows\system32"


@pytest.fixture(scope="module")
def python_without_runtime(tmp_path_factory):
    """Python with our packages but no MSVCP140.dll, as on a Windows that never had the Redistributable."""
    folder = tmp_path_factory.mktemp("bare") / "python"
    left_out = shutil.ignore_patterns("msvcp140*", "*.pdb")
    # Wine 8 has no CopyFile2, and shows "lib" beside "Lib".
    shutil.copytree(sys.base_prefix, folder, ignore=left_out, copy_function=shutil.copyfile, dirs_exist_ok=True)
    (folder / "Lib" / "site-packages" / "engine.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "python.exe"


@pytest.mark.parametrize("needs", ["torch", "numba"])
def test_a_missing_runtime_names_the_redistributable(python_without_runtime, roads, needs):
    job = CheckEngine() if needs == "torch" else BuildDualGraph(roads)
    with closing(start_engine(python_without_runtime)) as engine, pytest.raises(Refusal) as refusal:
        engine.run(job, Listener())
    assert "Microsoft Visual C++ Redistributable, x64" in str(refusal.value)
    assert "DLL load failed" in str(refusal.value)
