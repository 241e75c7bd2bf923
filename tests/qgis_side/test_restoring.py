"""A stored run is restored as it was, names no directory, and yields to what the user gives."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from grid_town import write_places, write_town
from qgis.core import QgsProcessingModelAlgorithm, QgsVectorLayer
from qgis_kit import ROOT, TEMPORARY, Log, decisions, layer, run, values

from road_selector.layers.remembered_run import read_run, write_run


@pytest.fixture
def town(tmp_path):
    return write_town(tmp_path / "town.geojson")


@pytest.fixture
def released(tmp_path):
    """A selection of the town, with its model and its places, that version 1.1.0 wrote in another directory."""
    zipfile.ZipFile(ROOT / "tests" / "fixtures" / "selection-1.1.0.zip").extractall(tmp_path / "released")
    return tmp_path / "released"


def select(source, **parameters):
    return run("selectroads", INPUT=source, **{"OUTPUT": TEMPORARY, **parameters})["OUTPUT"]


def get_ruled_roads(source):
    return {road for road, note in zip(values(source, "road"), values(source, "sel_note")) if "by a rule" in note}


def has_line(log, text):
    return any(text in line for line in log.lines)


def test_a_given_default_wins(town):
    stored = {"LINE_WIDTH": 1.5, "CONNECT": False, "MIN_ZOOM": True, "JOIN_CROSSINGS": True, "EXPONENT": 2, "SPLIT": 1}
    defaults = {
        "LINE_WIDTH": 0.5,
        "CONNECT": "true",
        "MIN_ZOOM": False,
        "JOIN_CROSSINGS": 0,
        "EXPONENT": 0.5,
        "SPLIT": 0,
    }
    first = select(town, TARGET_SCALE=100_000, **stored)
    second = select(first, **defaults)
    assert read_run(second) == {"TARGET_SCALE": 100_000}
    assert decisions(second) == decisions(select(town, TARGET_SCALE=100_000)) != decisions(first)
    log = Log()
    run("generalizeroads", INPUT=first, LINE_WIDTH=0.5, feedback=log)
    assert not any("Taken" in line and "LINE_WIDTH" in line for line in log.lines)


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="Xvfb is not installed")
def test_the_dialogs_send_only_what_the_user_sets():
    script = Path(__file__).with_name("unset_dialogs.py")
    command = ["xvfb-run", "--auto-servernum", "timeout", "120", ROOT / "tools" / "qgis-python", script]
    done = subprocess.run(command, env={**os.environ, "QT_QPA_PLATFORM": "xcb"}, capture_output=True, text=True)
    assert "All dialogs passed" in done.stdout, done.stdout + done.stderr


def test_a_model_that_the_modeler_of_version_1_1_saved_still_restores(town):
    first, model = select(town, KEEP_PERCENT=25, CONNECT=False, LINE_WIDTH=1.5), QgsProcessingModelAlgorithm()
    assert model.fromFile(str(ROOT / "tests" / "fixtures" / "rerun-1.1.0.model3"))
    results = run(model, roads=first)["CHILD_RESULTS"]
    assert results["select"]["KEPT_COUNT"] == sum(decisions(first).values())
    assert results["select"]["KEPT_COUNT"] != sum(decisions(select(first, CONNECT=True)).values())


def test_a_replaced_or_missing_previous_selection_changes_nothing(town, tmp_path):
    previous = select(town, KEEP_PERCENT=40, OUTPUT=tmp_path / "a.gpkg", NEVER_KEEP="highway = 'tertiary'")
    result, log = select(town, KEEP_PERCENT=40, PREVIOUS=previous, OUTPUT=tmp_path / "b.gpkg"), Log()
    assert decisions(select(result, feedback=log)) == decisions(result)
    assert not has_line(log, "has changed")
    assert decisions(select(town, KEEP_PERCENT=40, OUTPUT=previous)) != decisions(result)
    rerun = select(result, feedback=log)
    assert has_line(log, "previous selection has changed")
    assert decisions(rerun) == decisions(select(rerun)) == decisions(result)
    os.remove(previous)
    assert decisions(select(result)) == decisions(result)


def test_changed_places_are_reported(town, tmp_path):
    places, log = write_places(tmp_path / "places.geojson"), Log()
    result = select(town, KEEP_PERCENT=15, PLACES=places)
    write_places(places, count=2)
    select(result, feedback=log)
    assert has_line(log, "(PLACES) has changed")


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_a_rule_on_feature_ids_matches_the_same_roads_again(town, tmp_path, suffix):
    source = town  # GeoJSON and shapefiles number their features from 0, and a temporary layer from 1
    if suffix == "shp":
        source = run("native:fixgeometries", INPUT=town, OUTPUT=TEMPORARY)["OUTPUT"]
    rules = {"ALWAYS_KEEP": "$id in (2, 4, 6)", "NEVER_KEEP": "$id = 20"}
    first = select(source, KEEP_PERCENT=30, **rules, OUTPUT=tmp_path / f"a.{suffix}")
    second = select(first)
    assert len(get_ruled_roads(first)) == 4
    assert get_ruled_roads(second) == get_ruled_roads(select(second)) == get_ruled_roads(first)
    assert decisions(second) == decisions(first)


def test_given_places_do_not_take_the_stored_weight(town, tmp_path):
    places, log = write_places(tmp_path / "places.geojson"), Log()
    first = select(town, KEEP_PERCENT=15, PLACES=places, PLACE_WEIGHT="population")
    unweighted = select(town, KEEP_PERCENT=15, PLACES=places)
    assert decisions(select(first, PLACES=places, feedback=log)) == decisions(unweighted) != decisions(first)
    assert has_line(log, 'PLACE_WEIGHT = "population" is not used')


def test_a_run_of_version_1_1_is_restored(town, released):
    stored, model = released / "results" / "selection.gpkg", released / "data" / "towns.roadmodel"
    settings = {"KEEP_PERCENT": 30, "LINE_WIDTH": 0.8, "ALWAYS_KEEP": "$id in (2,4)", "MIN_ZOOM": True}
    settings |= {"MODEL": str(model), "PLACES": str(released / "data" / "places.geojson")}
    assert read_run(layer(stored)) == settings
    rerun = select(stored)
    assert decisions(rerun) == decisions(select(town, **settings))
    assert get_ruled_roads(rerun) == {2, 4}

    # The model chose PLACE_WEIGHT, and one that reads no places must not lock them all.
    settings["MODEL"] = shutil.copy(ROOT / "resources" / "general.roadmodel", released / "other.roadmodel")
    expected = decisions(select(town, **settings, PLACE_WEIGHT="population"))
    assert expected != decisions(select(town, **settings))
    assert decisions(select(stored, MODEL=settings["MODEL"])) == expected
    model.unlink()
    assert decisions(select(rerun, MODEL=settings["MODEL"])) == expected

    write_run(layer(stored), read_run(layer(stored)))
    assert "/survey" not in layer(stored).metadata().abstract()


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_no_output_names_a_directory_and_the_files_are_still_found(released, tmp_path, suffix):
    root = tmp_path / "secret_client"
    inputs, outputs = root / "secret_inputs", root / "secret_outputs"
    town, places = write_town(inputs / "town.geojson"), write_places(inputs / "places.geojson")
    model = shutil.copy(released / "data" / "towns.roadmodel", inputs)
    outputs.mkdir()
    previous = select(town, KEEP_PERCENT=30, OUTPUT=inputs / "previous.gpkg")
    files = {"MODEL": model, "PLACES": str(places), "PREVIOUS": previous}
    sinks = {name: outputs / f"{name}.{suffix}" for name in ("OUTPUT", "SELECTED", "GENERALIZED", "REVIEW", "CHANGES")}
    named_by_path = QgsVectorLayer(str(town), str(town))
    result = select(named_by_path, KEEP_PERCENT=30, **files, **sinks, REPORT=outputs / "report.html")
    select(town, NEVER_KEEP=f"length('{places}') = 0", OUTPUT=outputs / f"ruled.{suffix}")
    assert [file.name for file in outputs.iterdir() if b"secret_" in file.read_bytes()] == []
    assert read_run(layer(outputs / f"ruled.{suffix}")) == {"NEVER_KEEP": f"length('{places}') = 0"}

    expected, name = decisions(result), Path(result).name
    alone = shutil.copytree(outputs, tmp_path / "other" / "depth" / "alone")
    assert read_run(layer(alone / name)) == {"KEEP_PERCENT": 30, **files}
    moved = root.rename(tmp_path / "renamed")
    assert read_run(layer(moved / outputs.name / name))["PLACES"] == str(moved / inputs.name / places.name)
    assert decisions(select(moved / outputs.name / name)) == expected
