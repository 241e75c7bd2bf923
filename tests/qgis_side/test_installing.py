"""Installing the plugin and its engine. A whole Set up engine runs in test_desktop.py."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from qgis.core import QgsApplication, QgsProcessingException, QgsSettings
from qgis.PyQt.QtCore import QLocale, QLockFile
from qgis_kit import ROOT, Log, children, command_line, decisions, qgis_process, results_of, run

from road_selector.runtime import translation
from road_selector.runtime.environment import engine_home, engine_python, installed_record


def test_the_zip_follows_the_repositorys_rules(plugin_zip, tmp_path):
    with zipfile.ZipFile(plugin_zip) as archive:
        entries = archive.infolist()
        archive.extractall(tmp_path)
    names = {entry.filename.removeprefix("road_selector/") for entry in entries}
    assert plugin_zip.stat().st_size < 25e6
    assert [folder.name for folder in tmp_path.iterdir()] == ["road_selector"]
    assert {"metadata.txt", "__init__.py", "LICENSE", "requirements.txt", "resources/general.roadmodel"} <= names
    assert not [name for name in names if "__pycache__" in name or Path(name).name.startswith(".")]
    assert not [entry for entry in entries if entry.external_attr >> 16 & 0o111]
    bandit = subprocess.run(
        [engine_python(), "-I", "-m", "bandit", "-q", "-r", tmp_path], capture_output=True, text=True
    )
    assert bandit.returncode == 0, bandit.stdout


@pytest.mark.skipif(not shutil.which("pylupdate5") or not shutil.which("lrelease"), reason="needs Qt's Linguist tools")
def test_a_translation_reaches_the_toolbox(tmp_path, monkeypatch):
    catalogue = tmp_path / "i18n" / f"road_selector_{QLocale(QgsApplication.locale()).name()}.ts"
    catalogue.parent.mkdir()
    subprocess.run(
        [sys.executable, "-m", "PyQt5.pylupdate_main", ROOT / "algorithms" / "select_roads.py", "-ts", catalogue],
        check=True,
    )
    messages = ElementTree.parse(catalogue)
    messages.find(".//message[source='Select roads']/translation").text = "Straßen auswählen"
    messages.write(catalogue, "utf-8")
    subprocess.run(["lrelease", catalogue], check=True)
    monkeypatch.setattr("road_selector.runtime.resources.RESOURCES", tmp_path)
    translator = translation.install_translator()
    name = QgsApplication.processingRegistry().algorithmById("roadselector:selectroads").displayName()
    QgsApplication.removeTranslator(translator)
    assert name == "Straßen auswählen"


def test_a_clone_works_as_a_plugin(roads, clean, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    plugins = tmp_path / "profiles" / "default" / "python" / "plugins"
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), plugins / "road-selector"], check=True)
    installed = {"program": os.environ["QGIS_PROCESS"], "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)}
    assert qgis_process(["plugins", "enable", "road-selector"], **installed).returncode == 0
    job = {"INPUT": roads, "CLASS_FIELDS": "type", "KEEP_PERCENT": 40, "OUTPUT": tmp_path / "out.gpkg"}
    assert (
        decisions(results_of(qgis_process(command_line("roadselector:selectroads", **job), **installed))["OUTPUT"])
        == clean
    )


def test_an_interpreter_named_in_the_settings_is_only_checked(monkeypatch):
    python, setting = engine_python(), "Processing/Configuration/ROAD_SELECTOR_PYTHON"
    monkeypatch.delenv("ROAD_SELECTOR_PYTHON")
    QgsSettings().setValue(setting, python)
    try:
        results = run("setupengine")
    finally:
        QgsSettings().remove(setting)
    assert results["PYTHON"] == python
    assert "torch" in results["INSTALLED"].lower()
    assert not installed_record().exists()


def test_a_cancelled_set_up_keeps_the_earlier_engine_and_nothing_else(monkeypatch):
    monkeypatch.delenv("ROAD_SELECTOR_PYTHON")
    earlier = engine_home() / "engine-earlier" / "venv" / "bin" / "python"
    earlier.parent.mkdir(parents=True)
    (engine_home() / "engine-half-made").mkdir()
    (engine_home() / "e0").mkdir()  # the user's own
    installed_record().write_text(str(earlier))
    log = Log()
    try:
        with pytest.raises(QgsProcessingException, match="Cancelled"):
            run("setupengine", log.at(10, log.cancel))
        assert {file.name for file in engine_home().iterdir()} == {"engine-earlier", "python.txt", "e0"}
        assert installed_record().read_text() == str(earlier)
        assert not children(containing="")
    finally:
        installed_record().unlink()


def test_a_second_set_up_at_once_is_refused(monkeypatch):
    monkeypatch.delenv("ROAD_SELECTOR_PYTHON")
    engine_home().mkdir(exist_ok=True)
    first = QLockFile(str(engine_home() / "set-up.lock"))
    assert first.tryLock(0)
    with pytest.raises(QgsProcessingException, match="already running"):
        run("setupengine")
    first.unlock()
