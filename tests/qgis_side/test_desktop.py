"""A new user's first hour, in a real QGIS window with a clean profile. The steps are in desktop_walk.py."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from qgis_kit import ROOT, is_running, wait_for


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="Xvfb is not installed")
def test_a_new_user(plugin_zip, roads, tmp_path):
    pictures = ROOT / ".build" / "screenshots"
    pictures.mkdir(parents=True, exist_ok=True)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("ROAD_SELECTOR")}
    # The plugin must come from the zip, not from the checkout.
    folders = [one for one in os.environ["PYTHONPATH"].split(os.pathsep) if not Path(one, "road_selector").exists()]
    variables.update(
        QT_QPA_PLATFORM="xcb",
        QGIS_CUSTOM_CONFIG_PATH=str(tmp_path / "Zoë's profiles"),
        PYTHONPATH=os.pathsep.join([str(Path(__file__).parent), *folders]),
        WALK_ZIP=str(plugin_zip),
        WALK_ROADS=roads,
        WALK_FOLDER=str(tmp_path),
        WALK_PICTURES=str(pictures),
    )
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x1000x24"]
    script = Path(__file__).with_name("desktop_walk.py")
    qgis = ["timeout", "600", os.environ["QGIS_DESKTOP"], "--nologo", "--noversioncheck", "--code", script]
    done = subprocess.run([*screen, *qgis], env=variables, capture_output=True, text=True)
    try:
        assert (tmp_path / "engine.pid").exists(), done.stdout + done.stderr
        wait_for(lambda: not is_running((tmp_path / "engine.pid").read_text()))
    finally:
        shutil.rmtree(variables["QGIS_CUSTOM_CONFIG_PATH"], ignore_errors=True)  # the engine is over a gigabyte
