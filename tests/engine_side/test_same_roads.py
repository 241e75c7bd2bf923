"""The same roads give the same selection, however they are stored."""

import numpy as np
import pytest
from toys import CRS, roads_of

from road_selector import engine
from road_selector.benchmarks.restore import RESTORINGS
from road_selector.jobs import SelectRoads


@pytest.fixture(params=["bundled", "trained"])
def model(request, trained):
    return trained if request.param == "trained" else None


@pytest.mark.parametrize("way", RESTORINGS)
def test_storage_does_not_show(way, land, model):
    lines, classes, _ = land
    clean = engine.run(SelectRoads(roads_of(lines, classes), model))
    stored, crs, row = RESTORINGS[way](np.array(lines), CRS, np.random.default_rng(0))
    found = engine.run(SelectRoads(roads_of(stored, np.array(classes)[row].tolist(), crs), model))
    assert np.mean(found.columns["sel_keep"] == clean.columns["sel_keep"][row]) >= 0.99
    assert found.figures["KEPT_PERCENT"] == pytest.approx(clean.figures["KEPT_PERCENT"], abs=0.5)


def test_spelling_of_classes_does_not_show(land, model):
    lines, classes, _ = land
    spelled = [[f" {name.upper()}", f"['{name}']", name][i % 3] for i, name in enumerate(classes)]
    clean, found = (engine.run(SelectRoads(roads_of(lines, names), model)).columns for names in (classes, spelled))
    assert (clean["sel_rank"] == found["sel_rank"]).all()


def test_unusable_rows_stay_and_change_nothing(land, model):
    lines, classes, _ = land
    clean = engine.run(SelectRoads(roads_of(lines, classes), model)).columns
    bad = [None, [(5, 5), (5, 5)], [(0, 0), (np.inf, 1)]]
    found = engine.run(SelectRoads(roads_of(bad + lines, ["main"] * 3 + classes), model)).columns
    assert found["sel_why"].tolist()[:3] == ["unusable"] * 3
    assert found["sel_keep"].tolist() == [0, 0, 0, *clean["sel_keep"]]


def test_a_single_road_is_kept():
    assert engine.run(SelectRoads(roads_of([[(0, 0), (100, 0)]]))).columns["sel_keep"].tolist() == [1]
