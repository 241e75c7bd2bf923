"""Each algorithm's main job, and the cartographer's controls."""

import runpy
from pathlib import Path

import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
)
from qgis_kit import (
    ROOT,
    TEMPORARY,
    Log,
    calculated,
    command_line,
    decisions,
    geometries,
    layer,
    legend,
    memory_layer,
    qgis_process,
    results_of,
    run,
    select,
    values,
)

from road_selector import jobs


def test_every_algorithm_has_help_and_an_icon():
    algorithms = QgsApplication.processingRegistry().providerById("roadselector").algorithms()
    names = {
        "selectroads",
        "generalizeroads",
        "trainselector",
        "evaluate",
        "builddualgraph",
        "comparemodels",
        "setupengine",
    }
    assert {algorithm.name() for algorithm in algorithms} == names
    for algorithm in algorithms:
        assert Path(algorithm.svgIconPath()).exists()
        assert all(parameter.help() for parameter in algorithm.parameterDefinitions())


def test_the_reference_is_the_dialogs_help():
    written = runpy.run_path(str(ROOT / "tools" / "reference.py"))["reference"]()
    assert written == (ROOT / "docs" / "algorithms.md").read_text("utf-8"), "run `make reference`"


def test_the_dual_graph_of_a_junction():
    lines = [
        ("LINESTRING Z(0 0 1, 100 0 2, 200 0 3)", "long"),
        ("LINESTRING Z(100 0 2, 100 100 9)", "side"),
        ("", "none"),
    ]
    drawn = memory_layer("LineStringZ?crs=EPSG:3857&field=name:string", lines)
    graph = run("builddualgraph", INPUT=drawn, **dict.fromkeys(["OUTPUT", "NODES", "EDGES", "PROBLEMS"], TEMPORARY))
    pieces = {(f["name"], f.geometry().asWkt().replace(" Z", "Z")) for f in graph["OUTPUT"].getFeatures()}
    assert pieces == {
        ("long", "LineStringZ (0 0 1, 100 0 2)"),
        ("long", "LineStringZ (100 0 2, 200 0 3)"),
        ("side", "LineStringZ (100 0 2, 100 100 9)"),
        ("none", ""),
    }
    assert graph["NODES"].featureCount() == graph["NODE_COUNT"] == 3
    assert graph["EDGES"].featureCount() == graph["EDGE_COUNT"] == 3
    assert (3, "unusable") in zip(values(graph["PROBLEMS"], "sel_row"), values(graph["PROBLEMS"], "sel_kind"))


def test_the_chain_from_split_roads_to_a_score(roads, expert, held_out, tmp_path):
    split = run("builddualgraph", INPUT=roads, EXPERT=expert, OUTPUT=tmp_path / "split.gpkg")["OUTPUT"]
    assert {0, 1} <= set(values(split, "sel_label"))
    assert set(values(split, "road")) == set(values(roads, "road"))

    log = Log()
    files = {"MODEL": tmp_path / "m.roadmodel", "REPORT": tmp_path / "training.html"}
    labels = {"LABEL_FIELD": "sel_label", "CLASS_FIELDS": ["class", "type"]}
    trained = run("trainselector", log, INPUT=split, TEST_AREA=held_out, DEVICE=1, **labels, **files)
    assert trained["AUC"] > 0.6
    assert any("CPU" in line for line in log.lines)
    assert len(set(log.steps)) > 5
    assert "<svg" in files["REPORT"].read_text("utf-8")

    chosen = run("selectroads", INPUT=split, MODEL=trained["MODEL"], OUTPUT=TEMPORARY, SELECTED=TEMPORARY)
    assert chosen["SELECTED"].featureCount() == chosen["KEPT_COUNT"] == sum(values(chosen["OUTPUT"], "sel_keep"))

    files = {"OUTPUT": tmp_path / "score.gpkg", "REPORT": tmp_path / "score.html"}
    score = run("evaluate", INPUT=chosen["OUTPUT"], AREA=held_out, **labels, **files)
    outcomes = values(score["OUTPUT"], "sel_result")
    assert set(jobs.EVALUATION_FIGURES) <= set(score)
    assert [outcomes.count(name) for name in ("TP", "FP", "FN", "TN")] == [score[n] for n in ("TP", "FP", "FN", "TN")]
    assert None in outcomes
    assert score["AUC"] > 0.6
    assert "Kept by both (TP)" in legend(score["OUTPUT"])


def test_evaluate_judges_any_field_without_a_score(labelled):
    score = run("evaluate", INPUT=calculated(labelled, "other", "1 - keep"), KEEP_FIELD="other", LABEL_FIELD="keep")
    assert score["ACCURACY"] == score["TP"] == score["TN"] == 0


def test_compare_models_writes_a_table_and_a_usable_model(labelled, tmp_path):
    files = {"TABLE": tmp_path / "t.csv", "MODEL": tmp_path / "best.roadmodel", "REPORT": tmp_path / "r.html"}
    data = {"INPUT": labelled, "LABEL_FIELD": "keep", "CLASS_FIELDS": ["class"]}
    compared = run("comparemodels", CONVOLUTIONS=[0], DEPTHS=[1], EPOCHS=3, LAYERS=2, WIDTH=8, **data, **files)
    table = files["TABLE"].read_text("utf-8")
    assert all(name in table for name in ("GCN", "MLP", "Recommended", compared["BEST"]))
    assert 1 in values(select(labelled, MODEL=compared["MODEL"], CLASS_FIELDS=[]), "sel_keep")


@pytest.mark.parametrize("start", ["START_MODEL", "START_BUNDLED"])
def test_training_starts_from_a_model(labelled, model, tmp_path, start):
    given = {"START_MODEL": model} if start == "START_MODEL" else {"START_BUNDLED": True, "CLASS_FIELDS": ["type"]}
    adapted = run(
        "trainselector", INPUT=labelled, LABEL_FIELD="keep", EPOCHS=3, MODEL=tmp_path / "m.roadmodel", **given
    )
    assert adapted["AUC"] > 0.8


def test_select_roads_leaves_each_feature_as_it_was(roads):
    output, source = select(roads), layer(roads)
    width = source.fields().count()
    ours = [
        "sel_keep",
        "sel_lock",
        "sel_note",
        "sel_rank",
        "sel_role",
        "sel_scale",
        "sel_score",
        "sel_taught",
        "sel_why",
    ]
    assert sorted(output.fields().names()[width:]) == ours
    assert [f.attributes()[:width] for f in output.getFeatures()] == [f.attributes() for f in source.getFeatures()]
    assert geometries(output) == geometries(source)
    assert set(values(output, "sel_lock")) == {None}


def test_a_cut_of_the_rank_is_the_selection_for_that_percentage(roads):
    ranks = values(select(roads, KEEP_PERCENT=60), "sel_rank")
    assert [int(rank is not None and rank <= 25) for rank in ranks] == values(
        select(roads, KEEP_PERCENT=25), "sel_keep"
    )


def test_two_scales_follow_the_radical_law(roads):
    scales = {"SOURCE_SCALE": 10_000, "TARGET_SCALE": 40_000}
    assert run("selectroads", INPUT=roads, **scales)["KEPT_PERCENT"] == pytest.approx(50, abs=2)
    assert run("selectroads", INPUT=roads, EXPONENT=1, **scales)["KEPT_PERCENT"] == pytest.approx(25, abs=2)


def test_empty_boxes_mean_not_set(roads):
    empty = {"KEEP_PERCENT": None, "SOURCE_SCALE": 0, "TARGET_SCALE": 0, "MODEL": "", "PLACES": None, "NEVER_KEEP": " "}
    assert run("selectroads", INPUT=roads, **empty)["KEPT_PERCENT"] == pytest.approx(jobs.BUNDLED_KEEP_PERCENT, abs=2)


@pytest.mark.parametrize("separator", [",", " ; ", "\n"])
def test_the_class_order_is_obeyed(roads, separator):
    order = ["Other Paved", "Secondary", "Primary", "Tollway", "Freeway"]

    def freeways_kept(classes):
        output = select(roads, CLASS_ORDER=separator.join(classes))
        return list(zip(values(output, "type"), values(output, "sel_keep"))).count(("Freeway", 1))

    assert freeways_kept(order) < freeways_kept(order[::-1])


def test_rules_and_locks_win_and_survive_a_rerun(roads, clean):
    kept, dropped = ([road for road, keep in clean.items() if keep == wanted] for wanted in (1, 0))
    ruled = select(roads, ALWAYS_KEEP=f"road = {dropped[0]} -- a comment", NEVER_KEEP=f"road = {kept[0]}")
    assert (decisions(ruled)[dropped[0]], decisions(ruled)[kept[0]]) == (1, 0)

    locked = calculated(ruled, "sel_lock", f"CASE WHEN road = {dropped[1]} THEN 1 WHEN road = {kept[1]} THEN 0 END")
    again = select(select(locked))
    assert (decisions(again)[dropped[1]], decisions(again)[kept[1]]) == (1, 0)
    assert values(again, "sel_lock") == values(locked, "sel_lock")


def test_a_place_stays_reachable(roads):
    thin = select(roads, KEEP_PERCENT=10)
    last = max(thin.getFeatures("sel_rank IS NOT NULL"), key=lambda feature: feature["sel_rank"])
    town = last.geometry().interpolate(last.geometry().length() / 2)
    output = select(roads, KEEP_PERCENT=10, PLACES=memory_layer("Point?crs=EPSG:4326", [(town.asWkt(),)]))
    assert "place" in values(output, "sel_why")


def test_the_example_model_trains_and_evaluates(roads, expert, held_out, tmp_path):
    example = QgsProcessingModelAlgorithm()
    assert example.fromFile(str(ROOT / "resources" / "models" / "train_and_evaluate.model3"))
    assert example.validate() == (True, [])
    names = {"train:Model": "m.roadmodel", "evaluate:Evaluation": "e.gpkg", "evaluate:Report": "r.html"}
    outputs = {name: tmp_path / file for name, file in names.items()}
    run(example, roads=roads, classes=["type"], expert=expert, test_area=held_out, **outputs)
    assert {"TP", "TN"} <= set(values(tmp_path / "e.gpkg", "sel_result"))
    assert all(path.stat().st_size for path in outputs.values())


@pytest.fixture
def series(tmp_path):
    return {f"cut_{size}:{size.capitalize()} scale": tmp_path / f"{size}.gpkg" for size in ("large", "medium", "small")}


def test_the_example_model_draws_three_scales_headless(roads, series):
    example = str(ROOT / "resources" / "models" / "three_scale_series.model3")
    scales = {"large_scale": 2_000_000, "medium_scale": 5_000_000, "small_scale": 12_000_000}
    results_of(qgis_process(command_line(example, roads=roads, classes="type", **scales, **series)))
    large, medium, small = (sum(f.geometry().length() for f in layer(path).getFeatures()) for path in series.values())
    assert large > medium > small > 0
    assert all("Other roads" in legend(path) for path in series.values())


def test_a_released_model_still_cuts_three_percentages_and_draws_nothing(roads, series):
    released, log = QgsProcessingModelAlgorithm(), Log()
    assert released.fromFile(str(ROOT / "tests" / "fixtures" / "percent_series.model3"))
    assert released.validate() == (True, [])
    results = run(released, log, roads=roads, classes=["type"], large=50, medium=25, small=10, **series)
    large, medium, small = (set(values(path, "road")) for path in series.values())
    assert large > medium > small > set()
    (selected,) = (child for child in results["CHILD_RESULTS"].values() if "KEPT_COUNT" in child)
    assert "GENERALIZED" not in selected
