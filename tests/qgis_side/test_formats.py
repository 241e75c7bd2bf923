"""In every format that QGIS writes: only the named layer is replaced, and it gives back what was put into it."""

import csv
import json
import zipfile

import pytest
from qgis.core import QgsProcessingException, QgsVectorFileWriter, QgsVectorLayer
from qgis.PyQt.QtCore import QTime
from qgis_kit import Log, calculated, layer, memory_layer, run, select, values

SUFFIXES = QgsVectorFileWriter.supportedFormatExtensions()
ONE_FOR_EACH_FORMAT = sorted({QgsVectorFileWriter.driverForExtension(s): s for s in reversed(SUFFIXES)}.values())
NOT_READ_AGAIN = {"xlsx", "ods", "sql", "dxf", "dgn", "ili"}  # these hold no lines, or no fields


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def streets():
    """A grid whose blocks all differ in length, so that rounded coordinates decide no tie."""
    at = [0, 0.011, 0.024, 0.032, 0.049]
    rows = []
    for line, kind in enumerate(["primary", "residential", "secondary", None, "väg 道路"]):
        for start, end in zip(at, at[1:]):
            rows.append((f"LINESTRING({9 + start} {50 + at[line]}, {9 + end} {50 + at[line]})", kind))
            rows.append((f"LINESTRING({9 + at[line]} {50 + start}, {9 + at[line]} {50 + end})", "residential"))
    return memory_layer("LineString?crs=EPSG:4326&field=kind:string", rows)


def thin(source, output, **more):
    return run("selectroads", INPUT=source, OUTPUT=output, **{"CLASS_FIELDS": ["kind"], "KEEP_PERCENT": 50, **more})


def whole(attributes):
    return [None if value in (None, "") else int(value) for value in attributes]


@pytest.mark.parametrize("suffix", [*ONE_FOR_EACH_FORMAT, "mif", "SHP"])
def test_every_format(streets, tmp_path, suffix):
    output = tmp_path / f"thin_v1.2.{suffix}"
    theirs = {"thin_v1.2.qml": b"their style", "thin_v1.2.md": b"their notes", "thin_v1.qml": b"another style"}
    for name, content in theirs.items():
        (tmp_path / name).write_bytes(content)
    try:
        thin(streets, output, KEEP_PERCENT=100)
    except QgsProcessingException as refusal:
        assert "disk" not in str(refusal)
        assert contents(tmp_path) == theirs
        with pytest.raises(QgsProcessingException):  # QGIS lists some formats that take no ordinary layer
            run("native:fixgeometries", INPUT=streets, OUTPUT=output)
        return

    before, log = contents(tmp_path), Log()
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        thin(streets, output, feedback=log.at(95, log.cancel))
    assert contents(tmp_path) == before

    result = thin(streets, output)["OUTPUT"]
    assert result == str(output)
    assert theirs.items() <= contents(tmp_path).items()
    assert not list(tmp_path.glob(".*"))
    if suffix in NOT_READ_AGAIN:
        return
    expected = thin(streets, "TEMPORARY_OUTPUT")["OUTPUT"]
    assert whole(values(result, "sel_keep")) == values(expected, "sel_keep")
    assert "väg 道路" in values(result, "kind")
    again = thin(result, "TEMPORARY_OUTPUT")["OUTPUT"]
    assert values(again, "sel_keep") == values(expected, "sel_keep")
    assert set(whole(values(again, "sel_lock"))) == {None}
    assert again.fields().names() == layer(result).fields().names()
    third = thin(result, tmp_path / f"again.{suffix}")["OUTPUT"]
    assert whole(values(third, "sel_keep")) == values(expected, "sel_keep")
    assert "sel_fid" not in layer(third).fields().names()


def test_mapinfo_keeps_corrections_and_empty_numbers_apart(streets, tmp_path):
    corrected = calculated(streets, "sel_lock", "CASE WHEN $id = 1 THEN 0 WHEN $id = 4 THEN 1 END")
    output = thin(calculated(corrected, "lanes", "nullif($id % 3, 1)"), tmp_path / "o.tab")["OUTPUT"]
    assert whole(values(output, "lanes"))[:3] == [None, 2, 0]
    again = thin(output, "TEMPORARY_OUTPUT")["OUTPUT"]
    assert values(again, "sel_keep") == values(thin(corrected, "TEMPORARY_OUTPUT")["OUTPUT"], "sel_keep")


@pytest.mark.parametrize(
    "suffix", sorted({"gpkg", "shp", "geojson", "fgb", "sqlite", "csv", "tab", "xlsx", "gdb"} & {*SUFFIXES})
)
def test_json_and_list_fields_are_written(tmp_path, suffix):
    nested = {"rules": {"speed": [50, "väg"]}, "names": ["a", "b"], "lanes": [1, 2], "mixed": [{"a": 1}]}
    features = [
        {"type": "Feature", "properties": own, "geometry": {"type": "LineString", "coordinates": [[9, 50], end]}}
        for own, end in [(nested, [9, 50.1]), (dict.fromkeys(nested), [9.1, 50])]
    ]
    (tmp_path / "in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    output = select(tmp_path / "in.geojson", CLASS_FIELDS=[], OUTPUT=tmp_path / f"out.{suffix}")
    for name, value in nested.items():
        first, second = values(output, name)[-2:]
        assert (json.loads(first) if isinstance(first, str) else first) == value
        assert not second


def test_mapinfo_does_not_turn_an_empty_tick_box_into_a_lock(tmp_path):
    rows = [(f"LINESTRING({x} 0, {x + 900} 0)", "a", lock) for x, lock in [(0, None), (900, True), (1800, False)]]
    drawn = memory_layer("LineString?crs=EPSG:32632&field=kind:string&field=sel_lock:boolean", rows)
    output = thin(drawn, tmp_path / "o.tab", KEEP_PERCENT=100)["OUTPUT"]
    assert values(thin(output, "TEMPORARY_OUTPUT", KEEP_PERCENT=100)["OUTPUT"], "sel_keep") == [1, 1, 0]


@pytest.mark.parametrize("suffix", sorted({"fgb", "kml", "gdb", "shp"} & {*SUFFIXES}))
def test_a_time_of_day_is_not_lost(tmp_path, suffix):
    drawn = memory_layer("LineString?crs=EPSG:4326&field=at:time", [("LINESTRING(9 50, 9.1 50)", QTime(3, 4))])
    (written,) = values(thin(drawn, tmp_path / f"o.{suffix}", CLASS_FIELDS=[])["OUTPUT"], "at")
    assert written == QTime(3, 4) or written.startswith("03:04:00")


def test_text_that_a_shapefile_cuts_is_named(streets, tmp_path):
    log = Log()
    thin(calculated(streets, "note", "rpad('', 300, 'x')", text=True), tmp_path / "o.shp", feedback=log)
    assert sum('cuts the values of the field "note"' in line for line in log.lines) == 1


def test_text_in_a_spreadsheet_stays_text(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "of:=1+1", "-3", "Main Street"]
    rows = [(f"LINESTRING({x} 0, {x + 90} 0)", text) for x, text in zip(range(0, 900, 90), texts)]
    drawn = memory_layer("LineString?crs=EPSG:3857&field=kind:string", rows)
    for suffix in ("csv", "xlsx", "ods"):
        thin(drawn, tmp_path / f"o.{suffix}")
    cells = [row["kind"] for row in csv.DictReader((tmp_path / "o.csv").read_text().splitlines())]
    assert cells == ["'=1+1", "'@SUM(A1)", *texts[2:]]
    assert values(QgsVectorLayer(str(tmp_path / "o.xlsx")), "kind") == texts
    assert b"<f>" not in zipfile.Path(tmp_path / "o.xlsx", "xl/worksheets/sheet1.xml").read_bytes()
    assert b"table:formula" not in zipfile.Path(tmp_path / "o.ods", "content.xml").read_bytes()
