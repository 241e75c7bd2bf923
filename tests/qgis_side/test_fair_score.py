"""Evaluate leaves out the roads that the model learned from, however the selection got there."""

import pytest
from qgis_kit import ROOT, TEMPORARY, Log, calculated, run, select, values


@pytest.fixture(scope="module")
def selection(labelled, held_out, tmp_path_factory):
    fields = {"CLASS_FIELDS": ["type"], "LABEL_FIELD": "keep"}
    path = tmp_path_factory.mktemp("model") / "west.roadmodel"
    run("trainselector", INPUT=labelled, TEST_AREA=held_out, EPOCHS=2, MODEL=path, **fields)
    return select(labelled, MODEL=path)


def scored(figures):
    return sum(figures[name] for name in ("TP", "FP", "FN", "TN"))


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "tab", "geojson"])
def test_a_saved_selection_is_scored_where_its_model_did_not_learn(selection, suffix, tmp_path):
    saved = run("native:savefeatures", INPUT=selection, OUTPUT=tmp_path / f"selection.{suffix}")["OUTPUT"]
    figures, taught = run("evaluate", INPUT=saved, LABEL_FIELD="keep"), values(selection, "sel_taught")
    assert (scored(figures), figures["TRAINING_ROADS"]) == (taught.count(0), 0) and 1 in taught


def test_another_keep_field_is_scored_on_every_road(selection):
    figures = run("evaluate", INPUT=calculated(selection, "other", "sel_keep"), KEEP_FIELD="other", LABEL_FIELD="keep")
    assert (scored(figures), figures["TRAINING_ROADS"]) == (selection.featureCount(), None)


def test_a_run_with_another_model_replaces_the_marks(selection, model):
    log = Log()
    again = run("selectroads", INPUT=selection, MODEL=model, OUTPUT=TEMPORARY, SELECTED=TEMPORARY)
    assert set(values(again["SELECTED"], "sel_taught")) == {1}
    figures = run("evaluate", log, INPUT=again["OUTPUT"], LABEL_FIELD="keep")
    assert figures["TRAINING_ROADS"] == scored(figures) == selection.featureCount()
    assert any("These are the model's training roads" in line for line in log.lines)

    format_1 = ROOT / "tests" / "fixtures" / "format-1.roadmodel"
    unaware = select(calculated(selection, "toy", "'main'", text=True), CLASS_FIELDS=["toy"], MODEL=format_1)
    assert set(values(unaware, "sel_taught")) == {None}
