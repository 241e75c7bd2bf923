"""Class fields that are found by their values, in real QGIS."""

import pytest
from qgis_kit import TEMPORARY, Log, memory_layer, run

from road_selector.layers import reading


def create_sorted_layer():
    """A grid whose first 2,000 features are all of one class, in a field whose name and codes mean nothing."""
    rows = []
    for i in range(40):
        code = "qa" if i % 20 == 5 else "zu" if i % 10 == 0 else "ek"
        for j in range(39):
            if code != "ek" or (7 * i + j) % 5:
                rows.append((f"LINESTRING({100 * i} {100 * j}, {100 * i} {100 * j + 100})", code))
                rows.append((f"LINESTRING({100 * j} {100 * i}, {100 * j + 100} {100 * i})", code))
    assert sum(code == "ek" for _, code in rows) > 2000
    return memory_layer("LineString?crs=EPSG:32632&field=f1:string", sorted(rows, key=lambda row: row[1]))


@pytest.mark.parametrize("held_features", [10, reading.HELD_FEATURES])
def test_a_class_field_is_found_in_a_sorted_layer_and_kept_for_its_result(held_features, monkeypatch, tmp_path):
    monkeypatch.setattr(reading, "HELD_FEATURES", held_features)
    first_log, second_log = Log(), Log()
    run("selectroads", first_log, INPUT=create_sorted_layer(), KEEP_PERCENT=4, SELECTED=tmp_path / "kept.gpkg")
    assert 'Found the class field "f1".' in first_log.lines
    run("selectroads", second_log, INPUT=tmp_path / "kept.gpkg", KEEP_PERCENT=50, OUTPUT=TEMPORARY)
    assert any('(CLASS_FIELDS): "f1", as found by the run' in line for line in second_log.lines)
