"""Nothing of the user's changes but the layer that was named: no other layer, table, side file or style."""

import resource
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)
from qgis_kit import SAMPLE, Log, decisions, geometries, is_styled_as_a_selection, layer, run, select, values

from road_selector.layers.datasets import layer_names, row_counts

CONTAINERS = sorted({"gpkg", "sqlite", "gdb"} & {*QgsVectorFileWriter.supportedFormatExtensions()})


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def holding(roads, path, *names, options=()):
    """A file of the user's, with a copy of the roads under each name."""
    driver = QgsVectorFileWriter.driverForExtension(path.suffix)
    for name in names:
        how = ["-update"] if path.exists() else ["-f", driver, *options]
        assert gdal.VectorTranslate(str(path), str(roads), options=[*how, "-nln", name, "roads"])
    return path


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()


def tables(path):
    return set(layer_names(path)) - {"layer_styles"}


@pytest.mark.parametrize("suffix", [*CONTAINERS, "spatialite"])
def test_a_container_keeps_its_other_layers(roads, clean, tmp_path, suffix):
    options = ["-dsco", "SPATIALITE=YES", "-dsco", "INIT_WITH_EPSG=NO"] if suffix == "spatialite" else []
    path = tmp_path / f"m.{suffix.replace('spatialite', 'sqlite')}"
    theirs = row_counts(holding(roads, path, "rivers", "thin_unfinished", options=options))
    select(roads, KEEP_PERCENT=10, OUTPUT=f"{path}|layername=thin")
    for output in (f"ogr://{path}|layername=thin", f"ogr:dbname='{path}' table=\"thin\" (geom)", path):
        assert decisions(select(roads, OUTPUT=output)) == clean
    assert tables(path) == {"rivers", "thin_unfinished", "thin", "m"}
    assert theirs.items() <= row_counts(path).items()
    assert decisions(select(f"{path}|layername=thin", OUTPUT=f"{path}|layername=again")) == clean
    assert [file.name for file in tmp_path.iterdir() if not file.name.startswith(path.name)] == []


def test_the_spatialite_provider_as_an_output(roads, clean, tmp_path):
    for name in ("first", "second"):
        output = select(roads, OUTPUT=f"spatialite:dbname='{tmp_path / 'm.db'}' table=\"{name}\" (shape)")
        assert decisions(output) == clean and is_styled_as_a_selection(output)
    indexed = "SELECT f_table_name, f_geometry_column FROM geometry_columns WHERE spatial_index_enabled"
    assert query(tmp_path / "m.db", indexed) == [("first", "shape"), ("second", "shape")]


def test_a_geopackage_that_holds_only_a_project_keeps_it(roads, clean, tmp_path):
    path = tmp_path / "work.gpkg"
    gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown)
    assert QgsProject().write(f"geopackage:{path}?projectName=mine")
    assert decisions(select(roads, OUTPUT=path)) == clean
    assert query(path, "SELECT name FROM qgis_projects") == [("mine",)]


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "kml"])
def test_a_file_that_cannot_be_added_to_is_refused_whole(roads, tmp_path, suffix):
    before = contents(holding(roads, tmp_path / f"book.{suffix}", "budget").parent)
    with pytest.raises(QgsProcessingException, match=r"would be lost \(budget\)"):
        select(roads, OUTPUT=tmp_path / f"book.{suffix}", SELECTED=tmp_path / "kept.gpkg")
    assert contents(tmp_path) == before


def test_odd_layer_names(roads, clean, tmp_path):
    path = holding(roads, tmp_path / "Roads.gpkg", "roads")
    assert decisions(select(roads, OUTPUT=path)) == clean
    first, second = "x" * 50 + "1", "x" * 50 + "2"
    select(roads, OUTPUT=f"{path}|layername={first}", SELECTED=f"{path}|layername={second}")
    assert decisions(select(roads, OUTPUT=f"{path}|layername=1/50 000")) == clean
    assert tables(path) == {"roads", first, second, "1/50 000"}
    assert set(values(f"{path}|layername={second}", "sel_keep")) == {1}


def test_two_outputs_into_one_new_geopackage(roads, tmp_path):
    path = tmp_path / "new.gpkg"
    select(roads, OUTPUT=f"{path}|layername=all", SELECTED=f"{path}|layername=kept")
    assert tables(path) == {"all", "kept"}


def test_a_full_container_keeps_the_earlier_layer(roads, clean, tmp_path):
    """The new layer fits in a file of its own, so it is the replacement itself that fails."""
    path = Path(shutil.copy(SAMPLE / "roads.gpkg", tmp_path / "all.gpkg"))
    select(roads, OUTPUT=f"{path}|layername=thin")
    query(path, "CREATE TABLE ballast AS SELECT zeroblob(20000000)")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size, limits[1]))
    try:
        with pytest.raises(QgsProcessingException, match="Could not write"):
            select(SAMPLE / "roads.gpkg", OUTPUT=f"{path}|layername=thin")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert decisions(f"{path}|layername=thin") == clean
    assert query(path, "PRAGMA integrity_check") == [("ok",)]


def test_two_runs_into_one_geopackage_both_get_an_index(roads, tmp_path, tmp_path_factory):
    together, path = threading.Barrier(2, timeout=60), tmp_path / "both.gpkg"
    copies = {name: shutil.copy(roads, tmp_path_factory.mktemp("input")) for name in "ab"}

    def build(name):
        log, output = Log().at(5, together.wait), f"{path}|layername={name}"
        run("builddualgraph", log, QgsProcessingContext(), INPUT=copies[name], NODES=output)

    with ThreadPoolExecutor() as pool:
        list(pool.map(build, copies))
    for name in copies:
        assert query(path, f"SELECT count(*) FROM rtree_{name}_geom") == [(row_counts(path)[name],)]


def test_the_input_is_known_under_every_name(roads, tmp_path):
    shapefile, database = holding(roads, tmp_path / "w.shp", "w"), holding(roads, tmp_path / "m.sqlite", "w")
    package = holding(roads, tmp_path / "p.gpkg", "first", "w")
    source = f'<OGRVRTLayer name="w"><SrcDataSource>{shapefile}</SrcDataSource></OGRVRTLayer>'
    (tmp_path / "v.vrt").write_text(f"<OGRVRTDataSource>{source}</OGRVRTDataSource>")
    before = contents(tmp_path)
    for source, output in [
        (f"{tmp_path}|layername=w", shapefile),
        (tmp_path / "w.dbf", shapefile),
        (tmp_path / "v.vrt", shapefile),
        (shapefile, f"{shapefile}|layername=other"),
        (database, f"ogr:dbname='{database}' table=\"w\" (geom)"),
        (database, f"spatialite://dbname='{database}' table=\"W\" (geom)"),
        (f"ogr://{package}|layername=w", f"{package}|layername=w"),
        (f"{package}|layerid=1", f"ogr://{package}|layername=w"),
    ]:
        with pytest.raises(QgsProcessingException, match=r"would overwrite.*INPUT"):
            select(source, OUTPUT=output)
    assert (tmp_path / "w.dbf").read_bytes() == before["w.dbf"]
    assert (tables(database), tables(package)) == ({"w"}, {"first", "w"})


def test_no_style_is_put_on_another_file_of_the_same_name(roads, tmp_path):
    shapefile, log = holding(roads, tmp_path / "v.shp", "v"), Log()
    before = contents(tmp_path)
    for suffix in ("geojson", "csv"):
        select(shapefile, OUTPUT=tmp_path / f"v.{suffix}", feedback=log)
    assert before.items() <= contents(tmp_path).items()
    assert not (tmp_path / "v.qml").exists()
    assert any("v.qml" in line for line in log.lines)


def test_our_own_style_is_refreshed_until_the_user_saves_theirs(roads, tmp_path):
    path, qml = tmp_path / "v.shp", tmp_path / "v.qml"
    run("selectroads", INPUT=roads, SELECTED=path, OUTPUT="TEMPORARY_OUTPUT")
    assert is_styled_as_a_selection(select(roads, OUTPUT=path))
    ours = qml.read_bytes()
    select(path, OUTPUT=tmp_path / "v.geojson", THIN_WITH_ZOOM=True)
    assert qml.read_bytes() == ours
    layer(path).saveNamedStyle(str(qml))
    theirs = qml.read_bytes()
    select(roads, OUTPUT=path, THIN_WITH_ZOOM=True)
    assert qml.read_bytes() == theirs


def test_a_users_default_style_in_a_geopackage_stays_the_default(roads, tmp_path):
    path = tmp_path / "out.gpkg"
    source = select(roads, OUTPUT=f"{path}|layername=thin").source()
    assert QgsProviderRegistry.instance().saveStyle("ogr", source, "<qgis/>", "", "Mine", "", "", True, "")
    run("selectroads", INPUT=roads, OUTPUT=source)
    styles = query(path, "SELECT styleName, useAsDefault FROM layer_styles ORDER BY 1")
    assert styles == [("Mine", 1), ("Road Selector", 0)]


def test_a_side_file_of_other_data_is_not_overwritten(roads, tmp_path):
    (tmp_path / "v.dbf").write_bytes(b"a table of its own")
    with pytest.raises(QgsProcessingException, match=r"v.dbf, which belongs to other data"):
        select(roads, OUTPUT=tmp_path / "v.shp")
    assert contents(tmp_path) == {"v.dbf": b"a table of its own"}


@pytest.mark.parametrize("held", ["v.shp", "v.dbf", "v.qix"])
@pytest.mark.parametrize("calls", [["rename", "replace"], ["replace"]], ids=["all along", "at the last moment"])
def test_a_shapefile_that_is_held_open_stays_whole(roads, tmp_path, monkeypatch, held, calls):
    """Windows refuses to rename or replace an open file. Linux does not, so the refusal is played here."""
    earlier = select(roads, KEEP_PERCENT=10, OUTPUT=tmp_path / "v.shp")
    assert earlier.dataProvider().createSpatialIndex()
    before = contents(tmp_path)

    def refusing(move):
        def as_on_windows(source, target):
            if tmp_path / held in (source, target):
                raise PermissionError(13, "The file is in use")
            return move(source, target)

        return as_on_windows

    for call in calls:
        monkeypatch.setattr(Path, call, refusing(getattr(Path, call)))
    with pytest.raises(QgsProcessingException, match="in use") as refusal:
        select(roads, OUTPUT=tmp_path / "v.shp")
    assert "disk" not in str(refusal.value)
    assert contents(tmp_path) == before


@pytest.fixture(params=["raised", "returned"])
def gdal_errors(request):
    """Other plugins choose how GDAL's failures reach Python."""
    raised = gdal.GetUseExceptions()
    (gdal.UseExceptions if request.param == "raised" else gdal.DontUseExceptions)()
    yield
    (gdal.UseExceptions if raised else gdal.DontUseExceptions)()


def test_a_damaged_geopackage_is_left_for_repair(roads, tmp_path, gdal_errors):
    damaged = Path(roads).read_bytes()[:2000]
    (tmp_path / "d.gpkg").write_bytes(damaged)
    with pytest.raises(QgsProcessingException, match=r"^Could not write"):
        select(roads, OUTPUT=tmp_path / "d.gpkg")
    assert contents(tmp_path) == {"d.gpkg": damaged}


def test_a_raster_of_the_same_name_stays(roads, tmp_path, gdal_errors):
    path = tmp_path / "relief.gpkg"
    gdal.GetDriverByName("GPKG").Create(str(path), 8, 8).SetGeoTransform([0, 1, 0, 0, 0, -1])
    with pytest.raises(QgsProcessingException, match=r"^Could not write"):
        select(roads, OUTPUT=path)
    select(roads, OUTPUT=f"{path}|layername=thin")
    assert query(path, "SELECT data_type FROM gpkg_contents WHERE table_name = 'relief'") == [("tiles",)]


@pytest.mark.parametrize("suffix", CONTAINERS)
@pytest.mark.parametrize("formula", ["road * 2", "road % 3"])
@pytest.mark.parametrize("key_comes_first", [True, False])
def test_a_layer_that_is_copied_in_equals_one_in_a_new_file(roads, tmp_path, suffix, formula, key_comes_first):
    key = "OBJECTID" if suffix == "gdb" else "fid"
    columns = [(key, formula, 2), ("road", "road", 2), ("type", "type", 10), ("Mixed_Case", "'väg'", 10)]
    columns += [(name, "'not the line'", 10) for name in ("geom", "geometry", "shape")]
    mapping = [{"name": name, "expression": expression, "type": kind} for name, expression, kind in columns]
    mapping = mapping if key_comes_first else mapping[::-1]
    source = run("native:refactorfields", INPUT=roads, FIELDS_MAPPING=mapping, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    source = run("native:setzvalue", INPUT=source, Z_VALUE=7, OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    new = select(source, OUTPUT=tmp_path / f"new.{suffix}")
    added = select(source, OUTPUT=holding(roads, tmp_path / f"old.{suffix}", "theirs"))
    assert (added.fields().names(), added.crs()) == (new.fields().names(), new.crs())
    assert [row.attributes() for row in added.getFeatures()] == [row.attributes() for row in new.getFeatures()]
    assert geometries(added) == geometries(new)
    for name in source.fields().names():
        assert values(added, name) == values(source, name)
