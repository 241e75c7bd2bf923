"""What the styles draw, as QGIS reads them back from the output's file."""

import pytest
from qgis.core import (
    QgsExpressionContext,
    QgsExpressionContextScope,
    QgsFeatureRequest,
    QgsRenderContext,
)
from qgis_kit import TEMPORARY, calculated, layer, legend, memory_layer, run, select, values

from road_selector.layers.road_classes import RoadClass, tiers_of

OSM = ["motorway", "motorway_link", "primary", "residential", "service", "footway"]


def drawn_as(source, scale=1e6):
    """The legend's label for each feature; None for one that is not drawn."""
    opened, scope, expressions = layer(source), QgsExpressionContextScope(), QgsExpressionContext()
    scope.setVariable("map_scale", scale)
    expressions.appendScope(scope)
    context, renderer = QgsRenderContext(), opened.renderer()
    context.setExpressionContext(expressions)
    renderer.startRender(context, opened.fields())
    request = QgsFeatureRequest().setExpressionContext(expressions)
    if condition := renderer.filter(opened.fields()).removeprefix("TRUE"):
        request.setFilterExpression(condition)  # the provider evaluates this when the map is drawn
    labels = dict.fromkeys(feature.id() for feature in opened.getFeatures())
    for feature in opened.getFeatures(request):
        context.expressionContext().setFeature(feature)
        keys = renderer.legendKeysForFeature(feature, context)
        items = [item for item in renderer.legendSymbolItems() if item.symbol() and item.ruleKey() in keys]
        labels[feature.id()] = " + ".join(item.label() for item in items) or None
    renderer.stopRender(context)
    return list(labels.values())


def symbols(source):
    return {
        item.label(): item.symbol().clone() for item in layer(source).renderer().legendSymbolItems() if item.symbol()
    }


@pytest.fixture(scope="module")
def streets():
    rows = [(f"LINESTRING(0 {500 * row}, 3000 {500 * row})", kind) for row, kind in enumerate(OSM)]
    spine = ", ".join(f"0 {500 * row}" for row in range(len(OSM)))
    return memory_layer("LineString?crs=EPSG:32633&field=highway:string", [*rows, (f"LINESTRING({spine})", "primary")])


def test_a_road_map_of_cased_lines_at_the_line_width(streets, tmp_path):
    path = run("generalizeroads", INPUT=streets, TARGET_SCALE=10_000, LINE_WIDTH=0.8, OUTPUT=tmp_path / "m.gpkg")
    output = layer(path["OUTPUT"])
    assert legend(output) == ["motorway", "primary", "Other roads", "Paths"]
    expected = ["motorway", "motorway", "primary", "Other roads", "Other roads", "Paths"]
    assert set(zip(values(output, "highway"), drawn_as(output))) == set(zip(OSM, expected))

    *cased, paths = symbols(output).values()
    assert cased[0].width() == max(symbol.width() for symbol in cased) == pytest.approx(0.8)
    assert all(symbol.symbolLayer(1).width() < symbol.symbolLayer(0).width() for symbol in cased)
    levels = [symbol.symbolLayer(part).renderingPass() for part in (1, 0) for symbol in cased]
    assert levels == sorted(set(levels), reverse=True), "fills lie over all casings, and main roads over the rest"
    assert paths.symbolLayer(0).properties()["line_style"] == "dash"


@pytest.mark.parametrize(
    ("field", "freeway", "other", "label", "file"),
    [
        ("kind_of_highway", "'A'", "'B'", "A", "m.shp"),  # which cuts the name to ten letters
        ("code", "1", "2", "1", "m.shp"),
        ("code", "1", "2", "1", "m.gpkg"),
        ('a "b', r"'x'') OR (''\\'", "'B'", "x') OR ('\\", "m.gpkg"),
    ],
)
def test_any_class_field_is_matched_by_its_values(roads, tmp_path, field, freeway, other, label, file):
    classed = calculated(roads, field, f"if(type = 'Freeway', {freeway}, {other})", text=freeway != "1")
    output = select(classed, CLASS_FIELDS=[field], CLASS_ORDER=f"{label};", KEEP_PERCENT=60, OUTPUT=tmp_path / file)
    kinds = [label if kind == "Freeway" else "Other roads" for kind in values(output, "type")]
    assert drawn_as(output) == [kind if kept else "Dropped" for kind, kept in zip(kinds, values(output, "sel_keep"))]
    assert set(drawn_as(output)) == {label, "Other roads", "Dropped"}


def test_without_classes_the_rank_sets_the_colour(roads):
    results = run("selectroads", INPUT=roads, DETECT_CLASS=False, OUTPUT=TEMPORARY, GENERALIZED=TEMPORARY)
    for output in results["OUTPUT"], results["GENERALIZED"]:
        tops = [label == "In the top 5% of the length" for label in drawn_as(output)]
        assert tops == [rank is not None and rank <= 5 for rank in values(output, "sel_rank")]
        assert any(tops) and not all(tops)


def test_the_zoom_style_draws_the_selection_for_the_maps_scale(roads, tmp_path):
    output = select(roads, THIN_WITH_ZOOM=True, MIN_ZOOM=True, OUTPUT=tmp_path / "zoom.gpkg")
    for scale in 4e6, 10e6:
        kept = [keep == 1 for keep in values(select(roads, KEEP_PERCENT=None, TARGET_SCALE=scale), "sel_keep")]
        assert [label is not None for label in drawn_as(output, scale + 1e-6)] == kept
        assert any(kept) and not all(kept)
    assert {type(value) for name in ("sel_zoom", "sel_scale") for value in values(output, name)} <= {int, type(None)}


def test_split_roads_are_drawn_by_their_role(streets):
    output = run("builddualgraph", INPUT=streets, OUTPUT=TEMPORARY)["OUTPUT"]
    labels = dict(zip(values(output, "highway"), drawn_as(output)))
    assert (labels["residential"], labels["footway"]) == ("Road", "Path")


@pytest.mark.parametrize(
    ("shares", "main"),
    [
        ({"a": 10, "b": 15, "c": 70, "d": 5}, ["a", "b"]),
        ({"a": 90, "b": 10}, ["a"]),
        ({"a": 5, "b": 1, "c": 4, "d": 6, "e": 7, "f": 77}, ["a", "bc", "d", "e"]),
        ({"primary": 3, "residential": 10, "track": 87}, ["primary"]),
        ({None: 10, "a": 10, "b": 80}, ["a"]),
    ],
)
def test_main_roads_get_at_most_four_colours(shares, main):
    classes = [RoadClass(value, rank, share) for rank, (value, share) in enumerate(shares.items())]
    assert ["".join(one.value for one in tier) for tier in tiers_of(classes, 4).main] == main
