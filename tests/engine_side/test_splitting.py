"""Dissolved layers are split at their junctions, and others are left whole."""

import numpy as np
import pytest
import shapely
from toys import Log, grid, roads_of

from road_selector import engine
from road_selector.jobs import Column, SelectRoads


def dissolved(lines, keys):
    names = sorted(set(keys))
    return [shapely.multilinestrings([line for line, key in zip(lines, keys) if key == name]) for name in names], names


@pytest.mark.parametrize("percent", [10, 40, 70])
def test_a_layer_dissolved_by_class_gives_the_clean_layers_selection(land, percent):
    lines, classes, _ = land
    log = Log()
    found = engine.run(SelectRoads(roads_of(*dissolved(lines, classes)), keep_percent=percent, split="Auto"), log)
    clean = engine.run(SelectRoads(roads_of(lines, classes), keep_percent=percent, split="Auto"))
    table = found.tables["OUTPUT"]
    parts = shapely.linestrings(table.xy, indices=np.repeat(np.arange(len(table.rows)), np.diff(table.offsets)))
    assert dict(zip(parts, table.columns["sel_keep"])) == dict(zip(lines, clean.columns["sel_keep"]))
    assert (table.columns["sel_row"] == table.rows + 1).all()
    assert "split at its junctions" in log.text


def test_scattered_features_are_split_even_when_each_is_small():
    lines = shapely.linestrings(grid(45))
    keys = np.random.default_rng(0).integers(len(lines) // 3, size=len(lines)).tolist()
    assert "OUTPUT" in engine.run(SelectRoads(roads_of(dissolved(lines, keys)[0]), split="Auto")).tables


@pytest.mark.parametrize(("split", "rows"), [("Auto", 0), ("Never", 0), ("Always", 180)])
def test_streets_that_run_through_junctions_stay_whole_unless_asked(split, rows):
    streets = [[(x * 100, y * 100) for x in range(10)] for y in range(10)]
    streets += [[(y, x) for x, y in street] for street in streets]
    found = engine.run(SelectRoads(roads_of(streets), split=split))
    assert len(found.tables["OUTPUT"].rows) == rows if rows else len(found.columns["sel_keep"]) == 20


def test_parts_keep_their_heights_and_their_features_rules():
    lines = [
        shapely.LineString([(0, 0, 1), (100, 0, 2), (200, 0, 3)]),
        None,
        shapely.LineString([(100, 0, 2), (100, 90, 7)]),
    ]
    job = SelectRoads(roads_of(lines), keep_percent=100, lock=Column.of("sel_lock", [None, None, 0]), split="Always")
    table = engine.run(job).tables["OUTPUT"]
    assert (table.rows.tolist(), table.z.tolist()) == ([0, 0, 1, 2], [1, 2, 2, 3, 2, 7])
    assert table.columns["sel_keep"].tolist() == [1, 1, 0, 0]
