"""Starts real QGIS, with Processing and the plugin, in a profile of its own. Run these tests with `make test-qgis`."""

import runpy

import pytest
from processing.core.Processing import Processing
from qgis.core import QgsApplication, QgsProject
from qgis_kit import ROOT, SAMPLE, TEMPORARY, calculated, decisions, memory_layer, run, select

import road_selector

# Around Albany and the Berkshires: a few hundred roads keep every run short.
TOWN = "-74.6,-72.4,41.7,43.2 [EPSG:4326]"


@pytest.fixture(scope="session", autouse=True)
def plugin(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QGIS_CUSTOM_CONFIG_PATH", str(tmp_path_factory.mktemp("profile")))
        application = QgsApplication([], False)
        application.initQgis()
    Processing.initialize()
    loaded = road_selector.classFactory(None)
    loaded.initProcessing()
    yield loaded
    loaded.unload()
    pytest.application = application  # QGIS must outlive the layers that fixtures still hold


@pytest.fixture
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture(scope="session")
def roads(plugin, tmp_path_factory):
    """The path of a part of the sample, with a field "road" that identifies each line."""
    part = run("native:extractbyextent", INPUT=SAMPLE / "roads.gpkg", EXTENT=TOWN, OUTPUT=TEMPORARY)["OUTPUT"]
    path = tmp_path_factory.mktemp("data") / "roads.gpkg"
    return run("native:savefeatures", INPUT=calculated(part, "road", "fid"), OUTPUT=path)["OUTPUT"]


@pytest.fixture(scope="session")
def expert():
    return str(SAMPLE / "expert.gpkg")


@pytest.fixture(scope="session")
def held_out(plugin, tmp_path_factory):
    area = memory_layer("Polygon?crs=EPSG:4326", [("POLYGON((-73.2 41, -72 41, -72 44, -73.2 44, -73.2 41))",)])
    return run("native:savefeatures", INPUT=area, OUTPUT=tmp_path_factory.mktemp("data") / "area.gpkg")["OUTPUT"]


@pytest.fixture(scope="session")
def clean(roads):
    """The selection of the clean layer, by road."""
    return decisions(select(roads))


@pytest.fixture(scope="session")
def labelled(roads):
    return calculated(
        calculated(roads, "keep", "type IN ('Freeway', 'Tollway', 'Primary')"), "kind_of_highway", "type", True
    )


@pytest.fixture(scope="session")
def model(labelled, tmp_path_factory):
    fields = {"CLASS_FIELDS": ["kind_of_highway"], "ROUTE_FIELD": "number", "LABEL_FIELD": "keep"}
    path = tmp_path_factory.mktemp("model") / "vägar 道路.roadmodel"
    return run("trainselector", INPUT=labelled, EPOCHS=10, MODEL=path, **fields)["MODEL"]


@pytest.fixture(scope="session")
def plugin_zip(tmp_path_factory):
    path = tmp_path_factory.mktemp("dist") / "road_selector.zip"
    runpy.run_path(str(ROOT / "tools" / "make_zip.py"))["make_zip"](path)
    return path
