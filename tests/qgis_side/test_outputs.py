"""Outputs lose no row, and overwrite nothing of the user's."""

import shutil

import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProviderRegistry,
)
from qgis_kit import (
    TEMPORARY,
    Log,
    calculated,
    decisions,
    is_styled_as_a_selection,
    layer,
    memory_layer,
    run,
    select,
    values,
)


def tables(path):
    return {found.name() for found in QgsProviderRegistry.instance().querySublayers(str(path))} - {"layer_styles"}


@pytest.mark.parametrize("formula", ["road % 3", "-1", "NULL"])
def test_repeated_fids_lose_no_row(roads, clean, tmp_path, formula):
    merged = calculated(roads, "fid", formula)
    output = select(merged, OUTPUT=tmp_path / "out.gpkg")
    assert decisions(output) == clean
    assert values(output, "fid") == values(merged, "fid")
    assert decisions(select(output, OUTPUT=tmp_path / "again.gpkg")) == clean


def test_flatgeobuf_never_silently_drops_a_row_without_geometry(tmp_path):
    drawn = memory_layer("LineString?crs=EPSG:3857&field=type:string", [("LINESTRING(0 0, 90 0)", "a"), ("", "b")])
    try:
        assert values(select(drawn, OUTPUT=tmp_path / "out.fgb"), "type") == ["a", "b"]
    except QgsProcessingException as refusal:  # Debian 12's GDAL cannot store one
        assert "no geometry" in str(refusal)
        assert not list(tmp_path.iterdir())


def test_a_rerun_refreshes_our_fields_and_drops_outdated_ones(roads, labelled, clean):
    first = select(labelled, KEEP_PERCENT=80, MIN_ZOOM=True)
    second = select(run("evaluate", INPUT=first, LABEL_FIELD="keep", OUTPUT=TEMPORARY)["OUTPUT"])
    assert second.fields().names() == select(labelled).fields().names()
    assert decisions(second) == clean
    assert set(values(second, "sel_lock")) == {None}


def test_our_fields_are_known_again_as_text(roads, clean):
    output = select(calculated(roads, "SEL_KEEP", "'1'", text=True))
    assert decisions(output) == clean
    assert "usr_KEEP" not in output.fields().names()


def test_a_users_field_with_our_name_is_kept(roads, clean):
    log = Log()
    output = select(calculated(calculated(roads, "sel_keep", "'my note'", text=True), "sel_result", "7"), feedback=log)
    assert decisions(output) == clean
    assert (set(values(output, "usr_keep")), set(values(output, "sel_result"))) == ({"my note"}, {7})
    assert any("usr_keep" in line for line in log.lines)


def test_a_rerun_replaces_a_geopackage_that_is_open(roads, clean, tmp_path):
    path = tmp_path / "out.gpkg"
    still_open = select(roads, KEEP_PERCENT=10, OUTPUT=path)
    assert decisions(still_open) != clean
    assert run("selectroads", INPUT=roads, CLASS_FIELDS=["type"], KEEP_PERCENT=40, OUTPUT=path)["OUTPUT"] == str(path)
    assert (tables(path), decisions(path)) == ({"out"}, clean) and is_styled_as_a_selection(path)


def test_a_geopackage_keeps_its_other_layers(roads, clean, tmp_path):
    path = shutil.copy(roads, tmp_path / "all.gpkg")
    assert decisions(select(roads, OUTPUT=path)) == clean
    outputs = {"OUTPUT": f"ogr:dbname='{path}' table=\"a b\" (geom)", "SELECTED": f"{path}|layername=kept"}
    results = run("selectroads", INPUT=f"{path}|layername=roads", CLASS_FIELDS=["type"], KEEP_PERCENT=40, **outputs)
    assert tables(path) == {"roads", "all", "a b", "kept"}
    assert decisions(results["OUTPUT"]) == clean and is_styled_as_a_selection(results["OUTPUT"])
    assert set(values(results["SELECTED"], "sel_keep")) == {1}
    assert layer(f"{path}|layername=roads").fields().names() == layer(roads).fields().names()


def test_nothing_but_the_outputs_is_left(roads, tmp_path):
    run("selectroads", INPUT=roads, OUTPUT=tmp_path / "no_suffix", SELECTED=tmp_path / "kept.geojson")
    assert {file.name for file in tmp_path.iterdir()} == {"no_suffix.gpkg", "kept.geojson", "kept.qml", "kept.qmd"}


def test_a_loaded_output_is_named_after_its_input(roads, project):
    context = QgsProcessingContext()
    context.setProject(project)
    algorithm = QgsApplication.processingRegistry().algorithmById("roadselector:selectroads")
    wanted = {"INPUT": roads, "OUTPUT": QgsProcessingOutputLayerDefinition(TEMPORARY, project)}
    results, _ = algorithm.run(wanted, context, Log())
    assert context.layerToLoadOnCompletionDetails(results["OUTPUT"]).name == "roads - Selection 40%"
