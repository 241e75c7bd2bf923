"""The fields of generalized lines."""

import json

import pytest
from qgis.core import QgsVectorLayer
from qgis_kit import TEMPORARY, layer, run, values
from test_containers import postgis  # noqa: F401


@pytest.fixture
def long_road(tmp_path):
    """Two names along 21 rows of 780 m, with nested fields as GDAL reads them from GeoJSON."""
    features = [
        {
            "type": "Feature",
            "properties": {
                "class": "primary" if index % 2 else "Primary",
                "names": {"primary": "Tunnel" if index == 20 else "Long Road"},
                "road_flags": [{"values": ["is_tunnel"]}] if index == 20 else None,
                "number": index,
                "opened": "2001-02-03",
                "surface": "gravel" if index == 0 else "asphalt",
            },
            "geometry": {
                "type": "LineString",
                "coordinates": [[max(index - 0.1, 0) / 100, 45], [(index + 0.9) / 100, 45]],
            },
        }
        for index in range(21)
    ]
    path = tmp_path / "road.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)


@pytest.mark.parametrize(
    ("algorithm", "output", "extra"),
    [("generalizeroads", "OUTPUT", {}), ("selectroads", "GENERALIZED", {"KEEP_PERCENT": 100, "SPLIT": 2})],
)
@pytest.mark.parametrize("file_name", ["map.gpkg", None])
def test_lines_carry_only_true_values(long_road, tmp_path, algorithm, output, extra, file_name):
    destination = {output: tmp_path / file_name if file_name else TEMPORARY}
    lines = layer(run(algorithm, INPUT=long_road, TARGET_SCALE=100_000, **destination, **extra)[output])
    assert sorted(zip(*(values(lines, name) for name in ("sel_name", "sel_level", "number", "surface")))) == [
        ("Long Road", 0, None, "asphalt"),
        ("Tunnel", -1, 20, "asphalt"),
    ]
    assert {date.toString("yyyy-MM-dd") for date in values(lines, "opened")} == {"2001-02-03"}
    assert {value.lower() for value in values(lines, "class")} == {"primary"}  # the style reads it


def test_a_varying_field_can_be_the_key_of_a_postgis_table(long_road, postgis):  # noqa: F811
    uri = f'{postgis} key=\'number\' table="public"."map" (geom)'
    run("generalizeroads", INPUT=long_road, TARGET_SCALE=100_000, OUTPUT=f"postgis:{uri}")
    lines = QgsVectorLayer(uri, "map", "postgres")
    assert sorted(values(lines, "sel_name")) == ["Long Road", "Tunnel"]
    assert sorted(values(lines, "number")) == [1, 2]
