"""PLACES and PLACE_WEIGHT in the algorithms."""

import pytest
from qgis.core import QgsProcessingException
from qgis_kit import Log, decisions, memory_layer, run, select
from test_remembering import again

from road_selector.layers.remembered_run import read_run

TOWNS = [("POINT(-73.25 42.45)", 90_000), ("POINT(-74.2 42.9)", 50_000), ("POINT(-73.6 42.8)", None)]


def towns(field="people"):
    return memory_layer(f"Point?crs=EPSG:4326&field={field}:integer", TOWNS)


def test_sizes_are_remembered_while_the_places_have_their_field(roads, project):
    places, others = project.addMapLayer(towns()), project.addMapLayer(towns("other"))
    first = select(roads, KEEP_PERCENT=10, PLACES=places, PLACE_WEIGHT="people")
    assert read_run(first)["PLACE_WEIGHT"] == "people"
    assert decisions(again(first)) == decisions(first) != decisions(select(roads, KEEP_PERCENT=10))
    unsized = select(roads, KEEP_PERCENT=10, PLACES=places)
    assert decisions(again(first, PLACES=others)) == decisions(unsized) != decisions(first)


def test_a_model_trained_with_places_asks_for_them_and_finds_its_field(roads, tmp_path):
    labelled, log = select(roads, KEEP_PERCENT=30), Log()
    settings = {"LABEL_FIELD": "sel_keep", "EPOCHS": 2, "MODEL": tmp_path / "towns.roadmodel"}
    model = run("trainselector", INPUT=labelled, PLACES=towns(), PLACE_WEIGHT="people", **settings)["MODEL"]
    with pytest.raises(QgsProcessingException, match="trained with places"):
        select(roads, MODEL=model)
    with pytest.raises(QgsProcessingException, match=r'no field "people".*PLACE_WEIGHT'):
        select(roads, MODEL=model, PLACES=towns("other"))
    select(roads, MODEL=model, PLACES=towns(), feedback=log)
    assert any('highest "people"' in line for line in log.lines)
