"""Outputs keep every field, leave other datasets' side files unchanged, and report a file size limit."""

import json
import resource
from contextlib import contextmanager

import pytest
from qgis.core import QgsProcessingException
from qgis_kit import Log, layer, run, select, values

from road_selector.layers import formats

SQLITE_HEADER_BYTES = 100
CLASHING_NAMES = [
    *["FIXME", "fixme", "Fixme", "fixme_1", "name:en", "name_en", "name en", "FID", "fid", "Sel_Keep", "SEL_KEEP"],
    *["sel_taught_2019", "x" * 70 + "a", "x" * 70 + "b"],
]


def write_town(path, properties=None):
    streets = [[[10 + i / 300, 54 + j / 300], [10 + (i + 1) / 300, 54 + j / 300]] for i in range(4) for j in range(5)]
    streets += [[[y - 44, x + 44] for x, y in street] for street in streets]
    features = [
        {"type": "Feature", "properties": properties or {"a": 1}, "geometry": {"type": "LineString", "coordinates": xy}}
        for xy in streets
    ]
    source = path.with_name("source.geojson")
    source.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return source if path == source else run("native:savefeatures", INPUT=source, OUTPUT=path)["OUTPUT"]


def read_files(directory):
    """Skip a GeoPackage's header, whose change counter QGIS 3.22 increments when it opens the file."""
    files = [file for file in directory.rglob("*") if file.is_file()]
    return {file: file.read_bytes()[SQLITE_HEADER_BYTES * (file.suffix == ".gpkg") :] for file in files}


@contextmanager
def limit_file_size(log, byte_count):
    """Set the limit once the engine has its job, so that it applies to this process's outputs only."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    log.at(20, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1])))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("suffix", ["gpkg", "sqlite", "shp", "csv", "tab", "gml", "kml", "geojson"])
def test_clashing_field_names_keep_all_values(tmp_path, suffix):
    properties = {name: f"value {index}" for index, name in enumerate(CLASHING_NAMES)}
    source = write_town(tmp_path / "source.geojson", properties)
    output = layer(run("selectroads", INPUT=source, KEEP_PERCENT=50, OUTPUT=tmp_path / f"a.{suffix}")["OUTPUT"])
    feature = next(output.getFeatures())
    assert set(properties.values()) <= set(map(str, feature.attributes()))
    assert feature["fixme_1"] == properties["fixme_1"]
    assert set(map(int, values(output, "sel_keep"))) == {0, 1}
    assert set(map(int, values(output, "sel_taught"))) == {0}


def test_a_renamed_field_is_reported(tmp_path):
    source, log = write_town(tmp_path / "source.geojson", {"fixme": "lower", "FIXME": "upper"}), Log()
    run("selectroads", log, INPUT=source, OUTPUT=tmp_path / "a.gpkg", GENERALIZED=tmp_path / "map.gpkg")
    for name in "a.gpkg", "map.gpkg":
        assert set(zip(values(tmp_path / name, "fixme"), values(tmp_path / name, "FIXME_1"))) == {("lower", "upper")}
    assert any('"FIXME"' in line and '"FIXME_1"' in line for line in log.lines)


@pytest.mark.parametrize(
    ("input_name", "outputs"),
    [
        ("town.shp", {"REPORT": "town.dbf"}),
        ("town.shp", {"REPORT": "town.PRJ"}),
        ("town.shp", {"REPORT": "town.qml"}),
        ("town.shp", {"SELECTED": "town.dbf"}),
        ("town.shp", {"SELECTED": "town.SHP"}),
        ("town.tab", {"REPORT": "town.map"}),
        ("town.gml", {"REPORT": "town.xsd"}),
        ("town.gpkg", {"REPORT": "town.gpkg-wal"}),
        ("town.gpkg", {"OUTPUT": "a.shp", "REPORT": "a.dbf"}),
        ("town.gpkg", {"OUTPUT": "a.shp", "SELECTED": "a.dbf"}),
        ("town.gpkg", {"OUTPUT": "a.csv", "REPORT": "a.prj"}),
        ("town.gpkg", {"OUTPUT": "a.gdb", "REPORT": "a.gdb/a00000001.gdbtable"}),
    ],
)
def test_no_output_replaces_a_side_file(tmp_path, input_name, outputs):
    source = write_town(tmp_path / input_name)
    before = read_files(tmp_path)
    paths = {name: tmp_path / file for name, file in {"OUTPUT": "a.gpkg", **outputs}.items()}
    with pytest.raises(QgsProcessingException, match=r"would overwrite .*, which belongs to"):
        run("selectroads", INPUT=source, **paths)
    assert read_files(tmp_path) == before


def test_a_model_does_not_replace_a_side_file_of_the_expert_layer(roads, tmp_path):
    expert = write_town(tmp_path / "expert.shp")
    with pytest.raises(QgsProcessingException, match=r"MODEL.*expert\.shx.*EXPERT"):
        run("trainselector", INPUT=roads, EXPERT=expert, MODEL=tmp_path / "expert.shx")


def test_outputs_may_share_the_stem_of_an_input(tmp_path):
    source = write_town(tmp_path / "town.shp")
    before = read_files(tmp_path)
    names = {"OUTPUT": "town.gpkg", "SELECTED": "town.csv", "REPORT": "town.html"}
    run("selectroads", INPUT=source, **{name: tmp_path / file for name, file in names.items()})
    assert before.items() < read_files(tmp_path).items()


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "csv", "fgb", "xlsx"])
def test_a_file_size_limit_is_reported_and_the_earlier_output_is_kept(roads, tmp_path, suffix):
    path, log = tmp_path / f"a.{suffix}", Log()
    run("selectroads", INPUT=roads, OUTPUT=path)
    before = read_files(tmp_path)
    with limit_file_size(log, 10_000), pytest.raises(QgsProcessingException, match="file size limit of 10,000 bytes"):
        run("selectroads", log, INPUT=roads, OUTPUT=path)
    assert read_files(tmp_path) == before


def test_a_file_that_lacks_only_its_last_bytes_is_not_accepted(roads, tmp_path):
    select(roads, OUTPUT=tmp_path / "a.csv")
    log, limit = Log(), (tmp_path / "a.csv").stat().st_size - 3
    with limit_file_size(log, limit), pytest.raises(QgsProcessingException, match="file size limit"):
        select(roads, OUTPUT=tmp_path / "b.csv", feedback=log)
    assert not (tmp_path / "b.csv").exists()


@pytest.mark.parametrize("spare_bytes", [-20_000, 20_000])
def test_a_geopackage_that_cannot_grow_keeps_its_layers(roads, tmp_path, spare_bytes):
    path, log = tmp_path / "a.gpkg", Log()
    for name in "first", "second":
        select(roads, OUTPUT=f"{path}|layername={name}")
    before = values(f"{path}|layername=first", "sel_keep")
    limit = path.stat().st_size + spare_bytes
    with limit_file_size(log, limit), pytest.raises(QgsProcessingException, match="file size limit"):
        select(roads, OUTPUT=f"{path}|layername=third", feedback=log)
    assert [file.name for file in tmp_path.iterdir()] == ["a.gpkg"]
    assert values(f"{path}|layername=first", "sel_keep") == values(f"{path}|layername=second", "sel_keep") == before


def test_a_shapefile_over_its_size_limit_is_complete_and_reported(roads, tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "_MAX_SHAPEFILE_BYTES", 10_000)
    log = Log()
    assert select(roads, OUTPUT=tmp_path / "a.shp", feedback=log).featureCount() == layer(roads).featureCount()
    assert any(line.startswith("a.dbf exceeds the shapefile format's file size limit") for line in log.lines)
