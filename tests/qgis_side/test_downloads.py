"""Layers as people download them, with nothing but the input set."""

import json

from qgis_kit import SAMPLE, TEMPORARY, Log, calculated, layer, memory_layer, run, values

WAYS = [
    ("LINESTRING(0 0, 1000 0, 2000 0)", "motorway", '"ref"=>"A 1"'),
    ("LINESTRING(1000 0, 1000 1000, 1000 3000)", "track", None),
    ("LINESTRING(0 0, 1000 1000, 2000 2000)", None, '"gauge"=>"1435"'),
    ("LINESTRING(2000 0, 2500 0)", None, '"route"=>"ferry"'),
]


def raw_lines():
    return memory_layer("LineString?crs=EPSG:32632&field=highway:string&field=other_tags:string", WAYS)


def test_raw_openstreetmap_lines():
    log = Log()
    output = run("selectroads", log, INPUT=raw_lines(), KEEP_PERCENT=45, OUTPUT=TEMPORARY)["OUTPUT"]
    assert values(output, "sel_keep") == [1, 0, 0, 1]
    assert 'Found the class field "highway", the route field "ref".' in log.lines


def test_without_detection_every_line_is_a_road():
    output = run("selectroads", INPUT=raw_lines(), KEEP_PERCENT=100, DETECT_CLASS=False, OUTPUT=TEMPORARY)["OUTPUT"]
    assert values(output, "sel_keep") == [1, 1, 1, 1]


def test_training_finds_the_class_field_but_never_takes_the_labels_for_it(labelled, tmp_path):
    log, roads = Log(), calculated(labelled, "road_class", "keep")
    run(
        "trainselector",
        log,
        INPUT=roads,
        LABEL_FIELD="road_class",
        EPOCHS=2,
        TOLERANCE=50,
        MODEL=tmp_path / "m.roadmodel",
    )
    assert 'Found the class field "type", the route field "number".' in log.lines
    assert any("(TOLERANCE) is not used" in line for line in log.lines)


def test_a_dissolved_layer_is_split_and_its_output_can_be_run_again(tmp_path):
    routes = run("native:dissolve", INPUT=SAMPLE / "roads.gpkg", FIELD=["number"], OUTPUT=tmp_path / "routes.gpkg")[
        "OUTPUT"
    ]
    results = run("selectroads", INPUT=routes, KEEP_PERCENT=40, OUTPUT=tmp_path / "out.gpkg", SELECTED=TEMPORARY)
    assert abs(results["KEPT_PERCENT"] - 40) < 1
    numbers, output = values(routes, "number"), results["OUTPUT"]
    assert values(output, "number") == [numbers[row - 1] for row in values(output, "sel_row")]
    assert values(results["SELECTED"], "sel_keep") == [1] * results["KEPT_COUNT"]
    again = run("selectroads", INPUT=output, KEEP_PERCENT=40, OUTPUT=TEMPORARY)["OUTPUT"]
    assert values(again, "sel_row") == values(output, "sel_row")
    whole = run("selectroads", INPUT=routes, SPLIT=1, OUTPUT=TEMPORARY)["OUTPUT"]
    assert whole.featureCount() == layer(routes).featureCount()


def test_single_and_multipart_lines_go_into_a_format_that_holds_one_type(tmp_path):
    lines = [("LineString", [[9, 45], [9.01, 45]]), ("MultiLineString", [[[9.01, 45], [9.01, 45.01]]])]
    features = [{"type": "Feature", "geometry": {"type": kind, "coordinates": xy}} for kind, xy in lines]
    (tmp_path / "in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    output = run("selectroads", INPUT=tmp_path / "in.geojson", KEEP_PERCENT=100, OUTPUT=tmp_path / "out.fgb")["OUTPUT"]
    assert values(output, "sel_keep") == [1, 1]
