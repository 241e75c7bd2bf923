"""Generalize roads, and Select roads' output of the same."""

import pytest
from qgis.core import NULL, QgsProcessingException
from qgis_kit import (
    TEMPORARY,
    calculated,
    command_line,
    geometries,
    layer,
    legend,
    qgis_process,
    results_of,
    run,
    select,
    values,
)

SCALE = 5_000_000


def our_fields(source):
    return {name for name in layer(source).fields().names() if name.startswith("sel_")}


def test_lines_have_only_their_parents_values_and_links_to_kept_rows(roads, tmp_path):
    selection = select(calculated(roads, "sel_mine", "7"), MIN_ZOOM=True, OUTPUT=tmp_path / "selection.gpkg")
    files = {"OUTPUT": tmp_path / "lines.gpkg", "LINKS": tmp_path / "links.csv"}
    arguments = command_line("roadselector:generalizeroads", INPUT=selection.source(), TARGET_SCALE=SCALE, **files)
    results = results_of(qgis_process(arguments))
    assert set(results) == {"OUTPUT", "LINKS", "LINE_COUNT", "TARGET_SCALE_USED"}

    lines, rows = layer(files["OUTPUT"]), list(selection.getFeatures())
    assert 0 < lines.featureCount() == results["LINE_COUNT"]
    assert our_fields(lines) == {"sel_line", "sel_name", "sel_route", "sel_level", "sel_rank", "sel_mine"}
    links = {(int(link["sel_line"]), int(link["sel_row"]) - 1) for link in layer(files["LINKS"]).getFeatures()}
    assert {rows[row]["sel_keep"] for _, row in links} == {1}
    for line in lines.getFeatures():
        parents = [rows[row] for number, row in links if number == line["sel_line"]]
        assert (line["type"], line["sel_rank"]) in [(parent["type"], parent["sel_rank"]) for parent in parents]
        for name in "road", "number":
            assert line[name] in [NULL, *(parent[name] for parent in parents)]
        if len(parents) == 1:
            assert (line["road"], line["number"]) == (parents[0]["road"], parents[0]["number"])
    assert None in values(lines, "road")
    assert set(values(lines, "sel_mine")) == {7}


def test_one_run_draws_what_two_do(roads):
    sizes = {"CLASS_FIELDS": ["type"], "TARGET_SCALE": SCALE, "LINE_WIDTH": 0.7}
    one = run("selectroads", INPUT=roads, OUTPUT=TEMPORARY, GENERALIZED=TEMPORARY, **sizes)
    two = run("generalizeroads", INPUT=one["OUTPUT"], OUTPUT=TEMPORARY, **sizes)["OUTPUT"]
    assert one["TARGET_SCALE_USED"] == SCALE and not {"CLASS_FIELD", "CLASS_RANKS"} & set(one)
    assert geometries(one["GENERALIZED"]) == geometries(two)
    assert our_fields(one["GENERALIZED"]) == our_fields(two)
    assert values(one["GENERALIZED"], "sel_rank") == values(two, "sel_rank")
    assert legend(one["GENERALIZED"]) == legend(two)


def test_a_split_layer_is_drawn_too(roads):
    dissolved = run("native:dissolve", INPUT=roads, FIELD=["type"], OUTPUT=TEMPORARY)["OUTPUT"]
    results = run("selectroads", INPUT=dissolved, TARGET_SCALE=SCALE, SELECTED=TEMPORARY, GENERALIZED=TEMPORARY)
    kept, drawn = (
        sum(f.geometry().length() for f in results[name].getFeatures("type = 'Freeway'"))
        for name in ("SELECTED", "GENERALIZED")
    )
    assert drawn == pytest.approx(kept, rel=0.2) and drawn > 0
    assert None not in values(results["GENERALIZED"], "sel_rank")


def test_nothing_kept_is_an_empty_map(roads, tmp_path):
    results = run("selectroads", INPUT=roads, NEVER_KEEP="true", GENERALIZED=tmp_path / "map.gpkg")
    assert layer(results["GENERALIZED"]).featureCount() == 0


def test_the_kept_field_chooses_the_roads(labelled):
    drawn = run("generalizeroads", INPUT=labelled, KEEP_FIELD="keep", TARGET_SCALE=SCALE, OUTPUT=TEMPORARY)
    everything = run("generalizeroads", INPUT=labelled, TARGET_SCALE=SCALE, OUTPUT=TEMPORARY)
    assert set(values(drawn["OUTPUT"], "keep")) == {1}
    assert set(values(everything["OUTPUT"], "keep")) == {0, 1}


@pytest.mark.parametrize(
    ("given", "message"),
    [({"TARGET_SCALE": SCALE, "KEEP_FIELD": "x"}, 'no field "x"')],
)
def test_refusals(roads, given, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("generalizeroads", INPUT=roads, OUTPUT=TEMPORARY, **given)


def test_with_only_the_input_it_draws_for_the_scale_that_suits_the_selection(roads):
    selection = run("selectroads", INPUT=roads, TARGET_SCALE=4e6, OUTPUT=TEMPORARY)["OUTPUT"]
    assert 3e6 < run("generalizeroads", INPUT=selection, OUTPUT=TEMPORARY)["TARGET_SCALE_USED"] < 5e6
