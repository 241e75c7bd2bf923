"""Each refusal names its cause, shows no traceback, and writes nothing."""

import shutil
from pathlib import Path

import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsFeatureRequest, QgsProcessingException
from qgis_kit import calculated, command_line, layer, memory_layer, qgis_process, run

from road_selector.layers import reading


@pytest.fixture
def refused(tmp_path):
    folder = tmp_path / "outputs"
    folder.mkdir()

    def check(cause, algorithm="selectroads", **parameters):
        output = {"MODEL": folder / "m.roadmodel"} if algorithm == "trainselector" else {"OUTPUT": folder / "out.gpkg"}
        with pytest.raises(QgsProcessingException, match=cause) as refusal:
            run(algorithm, **{**output, **parameters})
        assert "Traceback" not in str(refusal.value)
        assert not list(folder.iterdir())

    return check


def test_unusable_layers(refused, roads, held_out):
    wrong = layer(roads).materialize(QgsFeatureRequest())
    wrong.setCrs(QgsCoordinateReferenceSystem())
    refused("CRS|coordinate", INPUT=wrong)
    refused("CRS|coordinate", INPUT=memory_layer("LineString?crs=EPSG:4326", [("LINESTRING(5e5 6e6, 6e5 6e6)",)]))
    refused("no (usable )?(roads|line)", INPUT=memory_layer("LineString?crs=EPSG:4326", []))
    refused("needs a layer of lines", INPUT=held_out)
    refused("needs a layer of polygons", INPUT=roads, BOUNDARY=roads)


def test_too_many_roads(refused, roads, monkeypatch):
    monkeypatch.setattr(reading, "MAX_ROADS", 100)
    refused("limit of 100 features", INPUT=roads)


def test_missing_fields(refused, roads, model):
    refused('no field "highway".*type', INPUT=roads, CLASS_FIELDS=["highway"])
    refused('no field "kind_of_highway".*CLASS_FIELDS', INPUT=roads, MODEL=model)
    refused('no field "sel_keep".*Select roads', "evaluate", INPUT=roads, LABEL_FIELD="road")


def test_bad_rules(refused, roads):
    refused("ALWAYS_KEEP.*cannot be used", INPUT=roads, ALWAYS_KEEP="type = ")
    refused("NEVER_KEEP.*highway", INPUT=roads, NEVER_KEEP="highway = 'path'")
    named = calculated(roads, "name", "'Road ' || road", text=True)
    road = named.getFeature(3)["road"]
    refused(rf"feature 3 \(name = Road {road}\)\.", INPUT=named, ALWAYS_KEEP="$id <= 3", NEVER_KEEP="$id >= 3")


def test_bad_labels(refused, roads, expert):
    elsewhere = memory_layer("LineString?crs=EPSG:4326", [("LINESTRING(10 60, 11 60)",)])
    refused("exactly one", "trainselector", INPUT=roads)
    refused("exactly one", "trainselector", INPUT=roads, EXPERT=expert, LABEL_FIELD="road")
    refused("overlap", "trainselector", INPUT=roads, EXPERT=elsewhere)
    refused('"type"', "trainselector", INPUT=roads, LABEL_FIELD="type")
    refused("(?i)label", "trainselector", INPUT=calculated(roads, "keep", "1"), LABEL_FIELD="keep")


def test_bad_model_files(refused, labelled, model, tmp_path):
    path = tmp_path / "bad.roadmodel"
    refused("bad.roadmodel", INPUT=labelled, MODEL=path)
    path.write_bytes(Path(model).read_bytes()[:-100])
    refused("cut short", INPUT=labelled, MODEL=path)


def test_an_output_may_not_be_an_input(refused, roads, labelled, model, tmp_path):
    copy = Path(shutil.copy(roads, tmp_path))
    (tmp_path / "link.gpkg").symlink_to(copy)
    for output in (copy, tmp_path / "link.gpkg", f"ogr:dbname='{copy}' table=\"roads\" (geom)"):
        refused("would overwrite.*INPUT", INPUT=copy, OUTPUT=output)
    refused("would overwrite.*OUTPUT", INPUT=copy, OUTPUT=tmp_path / "a.shp", SELECTED=tmp_path / "a.shp")
    refused("would overwrite", "trainselector", INPUT=labelled, LABEL_FIELD="keep", START_MODEL=model, MODEL=model)
    assert layer(copy).fields().names() == layer(roads).fields().names()


@pytest.mark.parametrize("folder", ["/proc", "missing"])
def test_an_unwritable_folder_is_refused_before_the_labels_are_read(refused, roads, tmp_path, folder):
    refused("Could not write", "trainselector", INPUT=roads, MODEL=tmp_path / folder / "m.roadmodel")


@pytest.mark.parametrize(("python", "cause"), [("", "Run Road Selector > Set up engine"), ("/no/python", "/no/python")])
def test_no_engine(refused, roads, monkeypatch, python, cause):
    monkeypatch.setenv("ROAD_SELECTOR_PYTHON", python)
    refused(cause, INPUT=roads)


def test_a_refusal_headless(roads, tmp_path):
    done = qgis_process(
        command_line("roadselector:selectroads", INPUT=roads, CLASS_FIELDS="x", OUTPUT=tmp_path / "o.shp")
    )
    assert done.returncode != 0
    assert 'no field "x"' in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert not list(tmp_path.iterdir())
