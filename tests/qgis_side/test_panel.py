"""Review roads, in a real QGIS window with real mouse and key events. The steps are in *_walk.py."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from qgis_kit import ROOT, is_running, run, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("xvfb-run"), reason="Xvfb is not installed")


def test_a_review(roads, tmp_path):
    run_in_window("panel_walk.py", roads, tmp_path)


def test_a_temporary_selection_in_a_projected_crs_can_be_reviewed_and_generalized(roads, tmp_path):
    projected = run("native:reprojectlayer", INPUT=roads, TARGET_CRS="EPSG:32618", OUTPUT=tmp_path / "utm.gpkg")
    run_in_window("crs_walk.py", projected["OUTPUT"], tmp_path)


def run_in_window(script_name, roads, tmp_path):
    pictures = ROOT / ".build" / "screenshots"
    pictures.mkdir(parents=True, exist_ok=True)
    plugins = tmp_path / "profiles" / "profiles" / "default" / "python" / "plugins"
    plugins.mkdir(parents=True)
    (plugins / "road_selector").symlink_to(ROOT)
    variables = os.environ | {
        "QT_QPA_PLATFORM": "xcb",
        "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path / "profiles"),
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]]),
        "WALK_ROADS": roads,
        "WALK_FOLDER": str(tmp_path),
        "WALK_PICTURES": str(pictures),
    }
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x1000x24"]
    script = Path(__file__).with_name(script_name)
    qgis = ["timeout", "200", os.environ["QGIS_DESKTOP"], "--nologo", "--noversioncheck", "--code", script]
    done = subprocess.run([*screen, *qgis], env=variables, capture_output=True, text=True)
    assert done.returncode == 0 and (tmp_path / "engine.pid").exists(), done.stdout + done.stderr
    wait_for(lambda: not is_running((tmp_path / "engine.pid").read_text()))
