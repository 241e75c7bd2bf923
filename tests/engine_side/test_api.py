import html
import json
import logging
import re

import numpy as np
import pandas as pd
import pytest
import shapely
from geopandas import GeoDataFrame, GeoSeries
from geopandas.testing import assert_geodataframe_equal
from toys import CRS, roads_of

import road_selector as rs
from road_selector import api_feedback, engine
from road_selector.jobs import Column, SelectRoads

OURS = ["sel_keep", "sel_score", "sel_rank", "sel_scale", "sel_role", "sel_why", "sel_note", "sel_taught", "sel_lock"]
pytestmark = pytest.mark.filterwarnings("ignore::road_selector.RoadSelectorWarning")


@pytest.fixture
def roads(land):
    lines, classes, kept = land
    highway = ["primary" if name == "main" else "residential" for name in classes]
    return GeoDataFrame({"highway": highway, "kept": kept}, geometry=lines, crs=CRS)


def ranks(frame, **arguments):
    return rs.select_roads(frame, **arguments).sel_rank.to_numpy()


@pytest.mark.parametrize("index", ["reversed", "repeated", "multi"])
def test_the_same_frame_comes_out(roads, index):
    expected = engine.run(SelectRoads(roads_of(roads.geometry, roads.highway), keep_percent=30))
    number = np.arange(len(roads))
    roads.index = {
        "reversed": number[::-1],
        "repeated": number // 3,
        "multi": pd.MultiIndex.from_arrays([number // 4, number % 2], names=["u", "v"]),
    }[index]
    roads = roads.rename_geometry("shape")
    roads[7], roads.attrs["source"] = "a column without a text name", "survey"
    before = roads.copy()
    selection = rs.select_roads(roads, keep_percent=30)
    assert_geodataframe_equal(roads, before)
    assert roads.attrs == {"source": "survey"}
    assert_geodataframe_equal(selection.drop(columns=OURS), before)
    for name in "sel_keep", "sel_rank", "sel_why":
        np.testing.assert_array_equal(selection[name].tolist(), expected.columns[name].tolist())
    assert selection.attrs["kept_percent"] == expected.figures["KEPT_PERCENT"] and selection.attrs["source"] == "survey"
    assert rs.select_roads(roads, always_keep=roads.kept == 1).sel_keep[roads.kept.to_numpy() == 1].all()
    assert rs.select_roads(roads, always_keep="kept == 1").sel_keep[roads.kept.to_numpy() == 1].all()


@pytest.mark.parametrize("dtype", ["string", "category", "NA", "NaN", "lists", "arrays"])
def test_classes_of_any_type(roads, dtype):
    values = [None if row % 7 == 0 else value for row, value in enumerate(roads.highway)]
    other = {
        "NA": [value or pd.NA for value in values],
        "NaN": [value or np.nan for value in values],
        "lists": [[value, value] if row % 3 == 0 else value for row, value in enumerate(values)],
        "arrays": [np.array([value]) for value in values],
    }
    column = pd.Series(other[dtype], dtype=object) if dtype in other else pd.Series(values, dtype=dtype)
    job = SelectRoads(roads_of(roads.geometry, other_fields=[Column.of("highway", values)]))
    expected = engine.run(job).columns["sel_rank"]
    np.testing.assert_array_equal(ranks(roads.assign(highway=column)), expected)


@pytest.mark.parametrize("dtype", ["Int32", "Float64", "float32", "boolean", "category", "Sparse[float]", "object"])
def test_locks_of_any_type_are_obeyed_and_kept(roads, dtype):
    first = rs.select_roads(roads, min_zoom=True)
    dropped, kept = first.sel_rank.idxmax(), first.sel_rank.idxmin()
    first["sel_lock"] = pd.Series({dropped: 1, kept: 0}).reindex(first.index).astype(dtype)
    first.attrs = {}  # as if it came from a file
    second = rs.select_roads(first)
    assert second.sel_keep[[dropped, kept]].tolist() == [1, 0]
    pd.testing.assert_series_equal(second.sel_lock, first.sel_lock)
    assert list(second.columns) == [name for name in first.columns if name != "sel_zoom"]


def test_a_list_of_numbers_counts_as_its_mean(roads):
    listed, means = ([lanes[row % 4] for row in roads.index] for lanes in (["1", ["2", "4"], [], 2], [1, 3, None, 2]))
    found, expected = (ranks(roads.assign(lanes=lanes), numeric_fields="lanes") for lanes in (listed, means))
    np.testing.assert_array_equal(found, expected)
    with pytest.raises(rs.Refusal, match="not a number"):
        rs.select_roads(roads.assign(lanes=[["2", "many"]] * len(roads)), numeric_fields="lanes")


def test_missing_dates_are_missing_classes(roads):
    dates = pd.to_datetime(roads.highway.map({"primary": "2020-01-01"}))
    texts = roads.highway.map({"primary": "2020-01-01 00:00:00"})
    np.testing.assert_array_equal(*(ranks(roads.assign(era=era), class_fields="era") for era in (dates, texts)))


def test_rows_without_a_line_stay_and_the_warning_blames_the_caller(roads, caplog):
    roads.loc[[0, 1], "geometry"] = [None, shapely.LineString()]
    with pytest.warns(rs.RoadSelectorWarning, match="2 features have no usable") as caught, caplog.at_level("INFO"):
        selection = rs.select_roads(roads)
    assert {one.filename for one in caught if one.category is rs.RoadSelectorWarning} == {__file__}
    assert ("road_selector", logging.INFO, 'Found the class field "highway".') in caplog.record_tuples
    assert selection.sel_why[:2].tolist() == ["unusable"] * 2 and selection.geometry[0] is None


def test_a_users_column_with_our_name_survives(roads):
    selection = rs.select_roads(roads.assign(sel_keep="mine", SEL_SCORE=2.0))
    assert set(selection.usr_keep) == {"mine"} and set(selection.sel_keep) == {0, 1}
    assert "SEL_SCORE" not in selection and selection.sel_score.max() <= 1


def test_rules_in_each_form(roads):
    wanted = "residential"
    mask = (roads.highway == wanted) & (roads.index < 40)
    forms = [mask[::-1], mask.tolist(), mask.astype("boolean").where(mask), "highway == @wanted and index < 40"]
    for rule in forms:
        selection = rs.select_roads(roads, never_keep=rule, split="never")
        assert ((selection.sel_why == "locked") == mask).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"always_keep": "highway = 'primary'"}, "always_keep does not say"),
        ({"always_keep": "nothing > 1"}, "query in always_keep.*nothing"),
        ({"always_keep": "highway"}, "always_keep does not say"),
        ({"never_keep": [3, 4]}, "never_keep does not say"),
        ({"never_keep": pd.Series([True], ["a"])}, "index of never_keep"),
        ({"always_keep": "index == 5", "never_keep": "index < 9"}, "never kept: index 5"),
        ({"class_fields": "kind"}, 'no column "kind".*highway, kept'),
        ({"device": "GPU"}, "Auto, CPU, CUDA"),
        ({"snap": -1}, "no distance"),
        ({"places": "towns.gpkg"}, "read_file"),
        ({"places": GeoSeries([shapely.Point(0, 0)])}, "places has no CRS"),
        ({"model": "missing.roadmodel"}, "does not exist"),
    ],
)
def test_refusals(roads, arguments, message):
    with pytest.raises(rs.Refusal, match=message):
        rs.select_roads(roads, **arguments)


def test_a_dissolved_layer_is_split(roads):
    dissolved = roads.set_geometry(roads.force_3d(5)).dissolve("highway", as_index=False).set_axis(["a", "b"])
    with pytest.warns(rs.RoadSelectorWarning, match="each part has a row"):
        parts = rs.select_roads(dissolved)
    assert len(parts) > 100 and parts.crs == roads.crs and parts.has_z.all()
    assert parts.highway.tolist() == dissolved.highway[parts.index].tolist()
    np.testing.assert_allclose(parts.length.groupby(level=0).sum(), dissolved.length)
    assert len(rs.select_roads(dissolved, split="Never")) == 2


def test_a_selection_is_generalized(roads):
    roads.index = roads.index[::-1] + 1000
    selection = rs.select_roads(roads.assign(sel_mine=7), target_scale=500_000).to_crs(4326)
    assert (selection.sel_keep == (selection.sel_scale.fillna(0) >= 500_000)).all()
    drawn = rs.generalize_roads(selection, target_scale=selection.attrs["target_scale_used"])
    lines, links = drawn.output, drawn.links
    assert drawn.figures == {"line_count": len(lines), "target_scale_used": 500_000}
    assert lines.crs == selection.crs and 0 < len(lines) < selection.sel_keep.sum() < len(roads)
    assert set(lines.columns) == {
        *roads.columns,
        "sel_mine",
        "sel_rank",
        "sel_line",
        "sel_name",
        "sel_route",
        "sel_level",
    }
    assert lines.highway.tolist() == roads.highway[lines.index].tolist()
    assert set(zip(lines.sel_line, lines.index)) <= set(zip(links.sel_line, roads.index[links.sel_row - 1]))
    assert selection.sel_keep.iloc[links.sel_row - 1].all()
    assert not {"class_field", "class_ranks", "kept_percent"} & lines.attrs.keys()


def test_generalizing_draws_all_roads_or_those_of_a_column(roads):
    everything, kept = (rs.generalize_roads(roads, target_scale=10_000, keep_field=name) for name in (None, "kept"))
    assert everything.output.length.sum() == pytest.approx(roads.length.sum(), rel=0.02)
    assert kept.output.length.sum() == pytest.approx(roads[roads.kept == 1].length.sum(), rel=0.02)
    for scale in 0, -1:
        with pytest.raises(rs.Refusal, match="scale"):
            rs.generalize_roads(roads, target_scale=scale)


def test_a_model_is_saved_loaded_and_finds_its_fields(roads, tmp_path):
    roads = roads.rename(columns={"highway": "own"}).assign(own=roads.highway.str[:3])
    model = rs.train_selector(roads, label_field="kept", class_fields="own", epochs=np.int64(3))
    model.save(path := tmp_path / "own.roadmodel")
    assert rs.Model.load(path) == model and 0 <= model.figures["auc"] <= 1
    np.testing.assert_array_equal(ranks(roads, model=model), ranks(roads.rename(columns={"own": "OWN"}), model=path))
    assert rs.train_selector(roads, label_field="kept", start_model=model, epochs=1) != model
    with pytest.raises(rs.Refusal, match="trained with it"):
        rs.select_roads(roads.drop(columns="own"), model=model)
    with pytest.raises(rs.Refusal, match="damaged"):
        rs.Model.load(__file__)


def test_evaluation_and_its_report(roads):
    selection = rs.select_roads(roads)
    evaluation = rs.evaluate(selection, roads[roads.kept == 1].to_crs(4326), tolerance=20)
    assert_geodataframe_equal(evaluation.output.drop(columns="sel_result"), selection)
    assert evaluation.figures["auc"] > 0.5 and evaluation.figures["tp"] > 0
    shown = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', evaluation._repr_html_())
    assert html.unescape(shown[1]) == evaluation.report.html

    others = {"keep_field": "kept", "label_field": "kept"}
    figures = rs.evaluate(selection, **others).figures
    assert figures["accuracy"] == 1 and figures["auc"] is None
    assert rs.evaluate(selection, score_field="sel_score", **others).figures["auc"] > 0.5
    with pytest.raises(rs.Refusal, match="exactly one"):
        rs.evaluate(selection)


def test_the_dual_graph_of_a_junction():
    lines = GeoSeries.from_wkt(["LINESTRING (0 0, 500 0, 1000 0)", "LINESTRING (500 0, 500 500)", None], crs=CRS)
    graph = rs.build_dual_graph(lines.set_axis(["through", "side", "lost"]))
    assert sorted(graph.output.index[graph.output.length == 500]) == ["side", "through", "through"]
    assert graph.figures["node_count"] == len(graph.nodes) == len(graph.edges) == 3
    assert set(graph.nodes.geom_type) == {"Point"} and graph.edges.crs == lines.crs
    assert graph.problems[["sel_row", "sel_kind"]].to_numpy().tolist() == [[3, "unusable"]]
    assert rs.build_dual_graph(lines[:1]).edges.empty


def test_models_are_compared(roads):
    comparison = rs.compare_models(roads, label_field="kept", convolutions="road", depths="Res", epochs=1)
    assert comparison.figures["best"] in comparison.table.iloc[:, 0].tolist()
    assert rs.select_roads(roads, model=comparison.model).sel_score.between(0, 1).all()


@pytest.mark.parametrize(("seconds", "shows"), [(0, True), (1000, False)])
def test_only_long_work_shows_a_bar(roads, monkeypatch, capsys, seconds, shows):
    monkeypatch.setattr(api_feedback, "_SECONDS_BEFORE_BAR", seconds)
    rs.select_roads(roads)
    assert ("%|" in capsys.readouterr().err) == shows


def test_a_result_runs_again_as_it_was_made(roads):
    first = rs.select_roads(roads, keep_percent=40, class_fields=["highway"], min_zoom=True)
    again = rs.select_roads(first)
    assert again.sel_keep.equals(first.sel_keep) and "sel_zoom" in again
    assert json.loads(json.dumps(again.attrs))["run"] == first.attrs["run"]
    assert "keep_percent" not in rs.select_roads(first, target_scale=50_000).attrs["run"]["arguments"]
    assert rs.select_roads(first[first.sel_keep == 1]).attrs["run"]["arguments"] == {}


def test_a_rule_must_be_given_again_and_is_never_run_from_attrs(roads):
    first = rs.select_roads(roads, keep_percent=40, always_keep="kept == 1")
    with pytest.raises(rs.Refusal, match="always_keep"):
        rs.select_roads(first)
    assert rs.select_roads(first, always_keep="kept == 1").sel_keep.equals(first.sel_keep)
    first.attrs["run"] |= {"also_given": [], "arguments": {"always_keep": "no_such_column == 1"}}
    assert "always_keep" not in rs.select_roads(first).attrs["run"]["also_given"]


def test_a_review_has_stretches_changes_and_a_report(roads):
    earlier = rs.select_roads(roads, keep_percent=40)
    earlier.iloc[0, earlier.columns.get_loc("sel_lock")] = 1 - earlier.sel_keep.iloc[0]
    review = rs.review_roads(roads, keep_percent=40, previous=earlier.to_crs(4326))
    assert (
        review.output.sel_lock.equals(earlier.sel_lock) and review.output.sel_keep.iloc[0] == earlier.sel_lock.iloc[0]
    )
    assert "lock" in review.changes.set_index("sel_row").sel_change.loc[[1]].iloc[0]
    assert review.stretches.sel_order.is_monotonic_increasing and review.stretches.crs == roads.crs
    assert review.stretches.length.sum() / 1000 == pytest.approx(review.stretches.sel_km.sum(), rel=0.02)
    assert review.stretches.is_valid.all() and "<html" in review.report.html


def test_evaluate_leaves_out_the_training_roads_of_sel_keep_only(roads):
    is_west = roads.bounds.minx < roads.bounds.minx.median()
    roads = roads.assign(west=roads.kept.where(is_west))
    model = rs.train_selector(roads, label_field="west", epochs=1)
    selection = rs.select_roads(roads, model=model)
    evaluation = rs.evaluate(selection, label_field="kept")
    is_scored = evaluation.output.sel_result.notna()
    assert evaluation.figures["training_roads"] == 0 and not is_scored[is_west].any() and is_scored.mean() > 0.4
    assert rs.evaluate(selection, keep_field="kept", label_field="kept").output.sel_result.notna().all()
    with pytest.warns(UserWarning, match="training roads"):
        assert rs.evaluate(selection, label_field="west").figures["training_roads"] == is_west.sum()


def test_places_with_sizes_in_training_and_selecting(roads):
    towns = GeoDataFrame({"people": np.arange(40) ** 3}, geometry=roads.centroid[::20][:40].to_numpy(), crs=CRS)
    model = rs.train_selector(roads, label_field="kept", places=towns.to_crs(4326), place_weight="people", epochs=2)
    named = ranks(roads, model=model, places=towns.rename(columns={"people": "size"}), place_weight="size")
    assert np.array_equal(ranks(roads, model=model, places=towns), named)
    with pytest.raises(rs.Refusal, match=r'places have no column "people".*place_weight'):
        ranks(roads, model=model, places=towns.geometry)
    with pytest.raises(rs.Refusal, match="trained with places"):
        ranks(roads, model=model)
