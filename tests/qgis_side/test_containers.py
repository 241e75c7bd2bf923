"""The same roads give the same selection, whatever holds them."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from qgis.core import (
    QgsFeature,
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProviderRegistry,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate
from qgis_kit import SAMPLE, TEMPORARY, Log, calculated, decisions, geometries, layer, memory_layer, run, select, values

from road_selector.layers import reading
from road_selector.layers.fields import find_name


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".fgb"])
def test_file_formats(roads, clean, tmp_path, suffix):
    folder = tmp_path / "väg 道路"
    folder.mkdir()
    copy = run("native:savefeatures", INPUT=roads, OUTPUT=folder / f"rue d'été{suffix}")["OUTPUT"]
    output = select(copy, OUTPUT=folder / f"sortie d'été{suffix}")
    assert decisions(output) == clean
    assert output.renderer().type() == "RuleRenderer"
    assert select(output).fields().names() == output.fields().names()


def test_csv_with_wkt(roads, clean, tmp_path):
    run("native:savefeatures", INPUT=roads, OUTPUT=tmp_path / "r.csv", LAYER_OPTIONS="GEOMETRY=AS_WKT")
    text = QgsVectorLayer(f"{(tmp_path / 'r.csv').as_uri()}?wktField=WKT&crs=EPSG:4326", "r", "delimitedtext")
    assert decisions(select(text)) == clean


@pytest.mark.parametrize("in_memory", [True, False])
def test_unsaved_edits(roads, clean, tmp_path, in_memory):
    edited = layer(roads).materialize(QgsFeatureRequest()) if in_memory else layer(shutil.copy(roads, tmp_path))
    edited.startEditing()
    for feature in list(edited.getFeatures())[:20]:
        edited.deleteFeature(feature.id())
        redrawn = QgsFeature(feature)
        redrawn["fid"] = None if in_memory else "Autogenerate"
        edited.addFeature(redrawn)
    assert decisions(select(edited, OUTPUT=tmp_path / "out.gpkg")) == clean
    edited.rollBack()


def test_a_filtered_layer_and_selected_features(clean, project):
    whole = project.addMapLayer(calculated(SAMPLE / "roads.gpkg", "road", "fid"))
    wanted = f"road IN ({', '.join(map(str, clean))})"
    whole.selectByExpression(wanted)
    assert decisions(select(QgsProcessingFeatureSourceDefinition(whole.id(), True))) == clean
    whole.setSubsetString(wanted)
    assert decisions(select(whole)) == clean


def test_a_layer_too_large_to_hold_is_read_again(roads, clean, tmp_path, monkeypatch):
    def split():
        output = run("builddualgraph", INPUT=roads, OUTPUT=TEMPORARY)["OUTPUT"]
        return values(output, "road"), geometries(output)

    held = split()
    monkeypatch.setattr(reading, "HELD_FEATURES", 100)
    indexed = layer(shutil.copy(roads, tmp_path))
    indexed.dataProvider().createAttributeIndex(indexed.fields().lookupField("type"))  # changes the order of a scan
    output = select(indexed, NEVER_KEEP="road < 0")
    assert (decisions(output), geometries(output), split()) == (clean, geometries(roads), held)

    log = Log().at(20, lambda: indexed.dataProvider().deleteFeatures([5]))
    with pytest.raises(QgsProcessingException, match="changed during the run"):
        select(indexed, feedback=log)


@pytest.fixture
def postgis():
    """A new server that listens only on a socket in its own folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not list(Path("/usr/share/postgresql").glob("*/extension/postgis.control")):
        pytest.skip("Debian's PostGIS is not installed")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())

        def call(program, *arguments):
            subprocess.run([programs / program, *arguments], check=True, user=user, cwd=folder, env={})

        call("initdb", "--no-sync", "-A", "trust", "-U", "tester", "-E", "UTF8", "data")
        call("pg_ctl", "-D", "data", "-l", "log", "-o", f"-F -h '' -k {folder}", "-w", "start")
        try:
            call("psql", "-h", folder, "-U", "tester", "-c", "CREATE EXTENSION postgis", "postgres")
            yield f"dbname='postgres' host={folder} user='tester'"
        finally:
            call("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")


def test_postgis_in_and_out(roads, clean, postgis):
    def table(name):
        return f'{postgis} key=\'fid\' table="public"."{name}" (geom)'

    def opened(name):
        return QgsVectorLayer(table(name), name, "postgres")

    def select_into(name, **more):
        run("selectroads", INPUT=opened("roads"), CLASS_FIELDS=["type"], OUTPUT=f"postgis:{table(name)}", **more)

    run("native:fixgeometries", INPUT=roads, OUTPUT=f"postgis:{table('roads')}")
    select_into("thin", KEEP_PERCENT=10)
    select_into("thin", KEEP_PERCENT=40)
    assert decisions(opened("thin")) == clean

    log = Log()
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        select_into("thin", KEEP_PERCENT=10, feedback=log.at(95, log.cancel))
    with pytest.raises(QgsProcessingException, match="would overwrite"):
        select_into("roads")
    assert decisions(opened("thin")) == clean
    connection = QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(postgis, {})
    assert not connection.executeSql("SELECT 1 FROM pg_tables WHERE tablename LIKE '%unfinished%'")

    connection.executeSql("CREATE TABLE thin_unfinished (note text); CREATE VIEW on_thin AS SELECT * FROM thin")
    with pytest.raises(QgsProcessingException, match=r"Could not write.*on_thin"):
        select_into("thin", KEEP_PERCENT=10)
    assert decisions(opened("thin")) == clean
    left = connection.executeSql("SELECT tablename::text FROM pg_tables WHERE tablename LIKE '%unfinished%'")
    assert left == [["thin_unfinished"]]


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:2260", "PROJ:+proj=laea +lat_0=42 +lon_0=-73 +datum=WGS84"])
def test_other_coordinate_systems(roads, clean, crs):
    moved = run("native:reprojectlayer", INPUT=roads, TARGET_CRS=crs, OUTPUT=TEMPORARY)["OUTPUT"]
    output = select(moved)
    assert output.crs() == moved.crs()
    assert sum(clean[road] == keep for road, keep in decisions(output).items()) >= 0.99 * len(clean)


def test_z_and_m_pass_through(roads, clean, tmp_path):
    raised = run("native:setzvalue", INPUT=roads, Z_VALUE=7, OUTPUT=TEMPORARY)["OUTPUT"]
    measured = run("native:setmvalue", INPUT=raised, M_VALUE=3, OUTPUT=TEMPORARY)["OUTPUT"]
    output = select(measured, OUTPUT=tmp_path / "zm.gpkg")
    assert decisions(output) == clean
    assert geometries(output) == geometries(measured)


@pytest.mark.parametrize("output", [TEMPORARY, "out.gpkg"])
def test_curves_and_unusable_lines_keep_their_rows(tmp_path, output):
    lines = ["COMPOUNDCURVE(CIRCULARSTRING(0 0, 500 500, 1000 0))", "COMPOUNDCURVE((1000 0, 2000 0))"]
    unusable = ["", "COMPOUNDCURVE EMPTY", "COMPOUNDCURVE((5 5, 5 5))"]
    drawn = memory_layer("CompoundCurve?crs=EPSG:3857", [(wkt,) for wkt in lines + unusable])
    result = select(
        drawn, CLASS_FIELDS=[], KEEP_PERCENT=100, OUTPUT=output if output == TEMPORARY else tmp_path / output
    )
    assert [why == "unusable" for why in values(result, "sel_why")] == [False, False, True, True, True]
    assert geometries(result)[:2] == geometries(drawn)[:2]


@pytest.mark.parametrize(("kind", "value"), [("stringlist", ["primary", "trunk"]), ("date", QDate(2020, 1, 2))])
def test_lists_and_dates_can_be_classes(kind, value):
    rows = [("LINESTRING(0 0, 900 0)", value), ("LINESTRING(900 0, 900 900)", None)]
    drawn = memory_layer(f"LineString?crs=EPSG:3857&field=type:{kind}", rows)
    output = select(drawn, KEEP_PERCENT=100)
    assert values(output, "type") == [value, None]
    assert values(output, "sel_keep") == [1, 1]


def test_a_model_finds_its_fields_in_a_shapefile(labelled, model, tmp_path):
    shapefile = run("native:savefeatures", INPUT=labelled, OUTPUT=tmp_path / "cut.shp")["OUTPUT"]
    assert "kind_of_hi" in layer(shapefile).fields().names()
    expected = decisions(select(labelled, MODEL=model, CLASS_FIELDS=[]))
    assert decisions(select(shapefile, MODEL=model, CLASS_FIELDS=[])) == expected
    assert decisions(select(shapefile, MODEL=model, CLASS_FIELDS=[" KIND_OF_HIGHWAY "])) == expected


@pytest.mark.parametrize(
    ("wanted", "names", "found"),
    [
        ("type", ["TYPE", "type"], "type"),
        ("Type ", ["TYPE"], "TYPE"),
        ("vegkategor", ["vegkategori"], "vegkategori"),
        ("målemetode_x", ["målemetod"], "målemetod"),
        ("road_class", ["road_class_a", "road_class_b"], None),
        ("road_class_a", ["road_class_b"], None),
        ("type", ["type_of_road"], None),
    ],
)
def test_field_names(wanted, names, found):
    assert find_name(wanted, names) == found
