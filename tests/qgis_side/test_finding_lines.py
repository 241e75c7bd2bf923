"""Files that hold more than one layer of lines: other geometry types, and other layers."""

import json

import pytest
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProcessingFeatureSourceDefinition
from qgis_kit import TEMPORARY, Log, command_line, layer, qgis_process, results_of, run, values

from road_selector.layers import reading

CORNERS = [[[9 + i / 100, 50 + j / 100] for i in range(4)] for j in range(4)]
STREETS = [{"type": "LineString", "coordinates": line} for line in [*CORNERS, *zip(*CORNERS)]]
STREETS[-1] = {"type": "MultiLineString", "coordinates": [STREETS[-1]["coordinates"]]}
POINT = {"type": "Point", "coordinates": [9, 50]}
SQUARE = {"type": "Polygon", "coordinates": [[[9, 50], [9.001, 50], [9, 50.001], [9, 50]]]}
NAMES = [f"street {number}" for number in range(len(STREETS))]


def geojson(path, geometries):
    features = [
        {"type": "Feature", "properties": {"name": NAMES[STREETS.index(g)] if g in STREETS else "other"}, "geometry": g}
        for g in geometries
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def geopackage(folder, **layers):
    path = folder / "town.gpkg"
    for name, geometries in layers.items():
        source = str(geojson(folder / f"{name}.geojson", geometries))
        gdal.VectorTranslate(str(path), source, layerName=name, accessMode="update" if path.exists() else None)
    return path


def selected(source, output=TEMPORARY, log=None):
    return run("selectroads", log, INPUT=source, KEEP_PERCENT=50, OUTPUT=output)["OUTPUT"]


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
@pytest.mark.parametrize("geometries", [[POINT, SQUARE, *STREETS], [*STREETS[:3], SQUARE, POINT, *STREETS[3:]]])
def test_mixed_types_give_their_lines(tmp_path, geometries, suffix):
    clean, log = selected(geojson(tmp_path / "clean.geojson", STREETS)), Log()
    output = selected(geojson(tmp_path / "mixed.geojson", geometries), tmp_path / f"out.{suffix}", log)
    assert values(output, "name") == NAMES
    assert values(output, "sel_rank") == pytest.approx(values(clean, "sel_rank"), abs=1e-3)
    assert any("lines are read" in line or "are read from" in line for line in log.lines)


@pytest.mark.parametrize("geometries", [[POINT, *STREETS[:-1]], [*STREETS[:-1], POINT]])
def test_a_format_of_one_geometry_type_takes_the_lines(tmp_path, geometries):
    output = selected(geojson(tmp_path / "mixed.geojson", geometries), tmp_path / "out.fgb")
    assert values(output, "name") == NAMES[:-1]


def test_a_mixed_layer_too_large_to_hold_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "HELD_FEATURES", 2)
    assert values(selected(geojson(tmp_path / "mixed.geojson", [*STREETS, POINT])), "name") == NAMES


@pytest.mark.parametrize("named", ["", "|layername=all"])
def test_a_mixed_table_gives_its_lines(tmp_path, named):
    path = geopackage(tmp_path, stops=[POINT], all=[SQUARE, *STREETS])
    assert values(selected(f"{path}{named}"), "name") == NAMES


def test_filters_and_limits_still_hold(tmp_path):
    path = geojson(tmp_path / "mixed.geojson", [POINT, *STREETS])
    assert values(selected(f"{path}|subset=name <> 'street 0'"), "name") == NAMES[1:]
    limited = QgsProcessingFeatureSourceDefinition(str(path), featureLimit=6)
    assert values(selected(limited), "name") == NAMES[:6]


def test_the_only_line_layer_is_found_for_input_and_expert(tmp_path):
    path = geopackage(tmp_path, a_stops=[POINT], b_parks=[SQUARE], streets=STREETS)
    arguments = command_line("roadselector:builddualgraph", INPUT=path, EXPERT=path, OUTPUT=tmp_path / "out.shp")
    output = results_of(qgis_process(arguments))["OUTPUT"]
    assert sorted(set(values(output, "name"))) == NAMES


def test_the_layer_that_was_found_is_not_overwritten(tmp_path):
    path = geopackage(tmp_path, a_stops=[POINT], streets=STREETS)
    with pytest.raises(QgsProcessingException, match="would overwrite"):
        selected(path, f"ogr:dbname='{path}' table=\"streets\" (geom)")
    assert layer(f"{path}|layername=streets").fields().lookupField("sel_keep") < 0


def test_a_choice_between_line_layers_is_the_users(tmp_path):
    path = geopackage(tmp_path, a_stops=[POINT], rivers=STREETS[:2], streets=STREETS)
    with pytest.raises(QgsProcessingException, match=r"rivers, streets.*layername="):
        selected(path)


def test_a_layer_of_points_that_was_named_is_refused(tmp_path):
    path = geopackage(tmp_path, stops=[POINT], streets=STREETS)
    with pytest.raises(QgsProcessingException, match="needs a layer of lines"):
        selected(f"{path}|layername=stops")


def test_raw_openstreetmap_gives_its_ways(tmp_path):
    nodes = [f'<node id="{i + 1}" lon="{x}" lat="{y}"/>' for i, (x, y) in enumerate(p for r in CORNERS for p in r)]
    tags = '<tag k="highway" v="primary"/><tag k="name" v="{}"/>'
    ways = [
        f'<way id="{i}"><nd ref="{i}"/><nd ref="{i + 1}"/>{tags.format(name)}</way>'
        for i, name in enumerate(NAMES[:3], start=1)
    ]
    route = '<relation id="1"><member type="way" ref="1" role=""/><tag k="type" v="route"/></relation>'
    path = tmp_path / "town.osm"
    path.write_text(f'<?xml version="1.0"?><osm version="0.6">{"".join(nodes + ways)}{route}</osm>')
    assert values(selected(path), "name") == NAMES[:3]
