import html

import numpy as np
import pytest
import shapely
from model_fixture import FIXTURES
from toys import Log, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.jobs import Column, CorrectSelection, Evaluate, SelectRoads

LINES = grid(40)
X, Y = np.mean(LINES, axis=1).T
EAST = X > 30_000


def evaluate(unseen, labelled=True, area=None):
    """The selection is right on its training roads, and wrong on the others."""
    labels = Column.of("label", np.where(labelled, np.ones(len(LINES), int), None))
    keep, taught = (Column.of(name, (~unseen).tolist()) for name in ("sel_keep", "sel_taught"))
    log = Log()
    result = engine.run(Evaluate(roads_of(LINES), keep, labels, area=area and shapes_of([area]), taught=taught), log)
    return result, log


@pytest.mark.parametrize(
    "unseen",
    [EAST, (np.abs(X - 9000) <= 2000) & (np.abs(Y - 9000) <= 2000), np.arange(len(LINES)) % 10 == 0],
    ids=["a block", "a small block", "scattered"],
)
def test_only_the_roads_that_the_model_did_not_learn_from_are_scored(unseen):
    result, log = evaluate(unseen)
    assert (result.figures["ACCURACY"], result.figures["TRAINING_ROADS"]) == (0, 0)
    assert [outcome is not None for outcome in result.columns["sel_result"].tolist()] == unseen.tolist()
    assert f"training roads: {(~unseen).sum():,}" in log.text and "flatter" not in log.warnings + result.report


@pytest.mark.parametrize(
    ("unseen", "labelled"),
    [(X < 0, True), (EAST, ~EAST), ((X < 1000) & (Y < 3000), True), (X == 500, True)],
    ids=["none", "none with a label", "a handful", "scraps at the rim"],
)
def test_with_no_others_to_score_the_log_the_report_and_a_figure_say_so(unseen, labelled):
    result, log = evaluate(unseen, labelled)
    assert result.figures["TRAINING_ROADS"] == result.figures["TP"] == (~unseen).sum()
    assert result.figures["FN"] == (unseen & labelled).sum()
    for text in log.warnings, html.unescape(result.report):
        assert "These are the model's training roads" in text


def test_an_area_is_scored_whole_and_its_training_roads_are_counted():
    result, log = evaluate(EAST, area=shapely.box(20_100, -100, 40_000, 40_000))
    taught = ((X > 20_100) & ~EAST).sum()
    assert (result.figures["TRAINING_ROADS"], result.figures["FN"]) == (taught, EAST.sum())
    for text in log.warnings, result.report:
        assert f"{taught:,} of the {taught + EAST.sum():,} scored roads" in text


def test_the_ground_between_test_blocks_does_not_thin_their_density():
    figures = evaluate(EAST | (X < 9000))[0].figures
    assert figures["EXPERT_DENSITY"] == pytest.approx(2, rel=0.06)


def test_a_selection_carries_where_its_model_learned_also_when_split_or_corrected(land, trained):
    beyond = shapely.LineString([(60_000, 0), (61_000, 0)])
    roads = roads_of([*land[0], beyond, None], [*land[1], "main", "main"])
    wanted = [1] * len(land[0]) + [0, np.nan]
    np.testing.assert_equal(engine.run(SelectRoads(roads, trained, hold=True)).columns["sel_taught"], wanted)
    np.testing.assert_equal(engine.run(CorrectSelection(keep_percent=10)).columns["sel_taught"], wanted)
    parts = engine.run(SelectRoads(roads, trained, split="Always")).tables["OUTPUT"]
    np.testing.assert_equal(parts.columns["sel_taught"], np.array(wanted)[parts.rows])


def test_a_model_of_format_1_is_scored_on_every_road(land):
    roads = roads_of(*land[:2])
    found = engine.run(SelectRoads(roads, str(FIXTURES / "format-1.roadmodel"))).columns
    keep, taught = (Column.of(name, found[name].tolist()) for name in ("sel_keep", "sel_taught"))
    result = engine.run(Evaluate(roads, keep, Column.of("kept", land[2]), taught=taught))
    assert None not in result.columns["sel_result"].tolist() and result.figures["TRAINING_ROADS"] is None
    assert "If a model was trained on any of these roads" in result.report
