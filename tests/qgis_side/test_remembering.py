"""A result remembers its run, and a later run takes from it what was left empty."""

import shutil
from pathlib import Path

import pytest
from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingOutputLayerDefinition,
    QgsVectorLayer,
)
from qgis_kit import (
    ROOT,
    TEMPORARY,
    Log,
    calculated,
    command_line,
    decisions,
    layer,
    memory_layer,
    qgis_process,
    results_of,
    run,
    select,
    values,
)
from test_containers import postgis  # noqa: F401

from road_selector.algorithms.select_roads import SelectRoads, job_for_layer
from road_selector.layers.remembered_run import read_run, write_run
from road_selector.runtime.engine_process import borrow_engine
from road_selector.runtime.environment import engine_python

RULE = "\"type\" = 'Tollway' AND 1<length('é\\\\')\n"
SETTINGS = {"KEEP_PERCENT": 25, "CLASS_FIELDS": ["type"], "ALWAYS_KEEP": RULE.strip(), "LINE_WIDTH": 0.8}


def towns():
    return memory_layer("Point?crs=EPSG:4326", [("POINT(-73.25 42.45)",), ("POINT(-74.2 42.9)",)])


def again(result, **parameters):
    return layer(run("selectroads", INPUT=result, **{"OUTPUT": TEMPORARY, **parameters})["OUTPUT"])


@pytest.mark.parametrize("suffix", ["", "gpkg", "shp", "geojson", "csv", "fgb", "sqlite"])
def test_the_settings_travel_in_every_format_and_are_replaced(roads, tmp_path, suffix):
    output = tmp_path / f"result.{suffix}" if suffix else TEMPORARY
    select(roads, KEEP_PERCENT=60, MIN_ZOOM=True, OUTPUT=output)
    first, log = select(roads, **SETTINGS, OUTPUT=output), Log()
    assert read_run(first) == SETTINGS
    second = again(output if suffix else first, feedback=log)
    assert decisions(second) == decisions(first)
    assert read_run(second) == SETTINGS
    assert any("KEEP_PERCENT = 25" in line for line in log.lines)
    if suffix in ("shp", "geojson", "csv", "fgb"):
        first.loadDefaultMetadata()  # as QGIS does for a file that is added to a project
    assert suffix == "sqlite" or 'CLASS_FIELDS = ["type"]' in first.metadata().abstract()

    write_run(first, {"TARGET_SCALE": 2e6})
    assert read_run(layer(output) if suffix else first) == {"TARGET_SCALE": 2e6}


def test_the_job_for_a_layer_has_its_settings_and_its_unsaved_locks(roads):
    result = select(roads, **SETTINGS)
    result.startEditing()
    locked = sorted(result.allFeatureIds())[7]
    result.changeAttributeValue(locked, result.fields().indexOf("sel_lock"), 1)
    with borrow_engine(engine_python()) as engine:
        job, ids = job_for_layer(result, engine, QgsProcessingContext(), QgsProcessingFeedback())
    result.rollBack()
    assert (job.keep_percent, job.line_width, job.roads.classes[0].name) == (25, 0.8, "type")
    assert [int(road) for road, lock in zip(ids, job.lock.tolist()) if lock == 1] == [locked]


def test_postgis_remembers_and_gives_no_password_away(roads, postgis, project):  # noqa: F811
    def table(name):
        return f"{postgis} password='sesame' key='fid' table=\"public\".\"{name}\" (geom)"

    run("native:fixgeometries", INPUT=roads, OUTPUT=f"postgis:{table('earlier')}")
    earlier = project.addMapLayer(QgsVectorLayer(table("earlier"), "earlier", "postgres"))
    run("selectroads", INPUT=roads, **SETTINGS, PREVIOUS=earlier, OUTPUT=f"postgis:{table('thin')}")
    result = QgsVectorLayer(table("thin"), "thin", "postgres")
    assert read_run(result) == {**SETTINGS, "PREVIOUS": f"layer:{earlier.id()}"}
    assert "KEEP_PERCENT = 25" in result.metadata().abstract()
    assert "sesame" not in result.metadata().abstract()
    assert decisions(again(result)) == decisions(result)
    write_run(result, {"KEEP_PERCENT": 10})
    assert read_run(QgsVectorLayer(table("thin"), "thin", "postgres")) == {"KEEP_PERCENT": 10}


def test_a_moved_folder_runs_from_the_command_line(labelled, model, tmp_path):
    (old := tmp_path / "old").mkdir()
    places = run("native:savefeatures", INPUT=towns(), OUTPUT=old / "towns.gpkg")["OUTPUT"]
    settings = {"MODEL": shutil.copy(model, old / "m.roadmodel"), "PLACES": places, "KEEP_PERCENT": 20}
    first = run("selectroads", INPUT=labelled, **settings, OUTPUT=old / "a.shp")
    expected, new = decisions(first["OUTPUT"]), old.rename(tmp_path / "new")
    results_of(qgis_process(command_line("roadselector:selectroads", INPUT=new / "a.shp", OUTPUT=new / "b.gpkg")))
    assert decisions(new / "b.gpkg") == expected
    assert read_run(layer(new / "b.gpkg"))["MODEL"] == str(new / "m.roadmodel")
    with pytest.raises(QgsProcessingException, match=r"would overwrite.*PLACES"):
        again(new / "b.gpkg", OUTPUT=new / "towns.gpkg")


def test_the_steps_of_a_model(roads):
    chain, sources = QgsProcessingModelAlgorithm("chain"), QgsProcessingModelChildParameterSource
    first = {name: sources.fromStaticValue(value) for name, value in {"INPUT": roads, **SETTINGS}.items()}
    steps = {
        "first": first,
        "second": {"INPUT": sources.fromChildOutput("first", "OUTPUT")},
        "third": {"INPUT": sources.fromChildOutput("second", "OUTPUT")},
    }
    for name, parameters in steps.items():
        step = QgsProcessingModelChildAlgorithm("roadselector:selectroads")
        step.setChildId(name)
        for parameter, source in parameters.items():
            step.addParameterSources(parameter, [source])
        chain.addChildAlgorithm(step)
    results = run(chain)["CHILD_RESULTS"]
    assert {results[name]["KEPT_COUNT"] for name in steps} == {results["first"]["KEPT_COUNT"]}
    assert results["third"]["KEPT_PERCENT"] < 30


def test_what_is_given_wins_and_what_is_empty_is_restored(roads):
    first = select(roads, KEEP_PERCENT=25, CONNECT=False)
    as_the_dialog_sends = {"CONNECT": None, "TARGET_SCALE": 0, "KEEP_PERCENT": None, "MODEL": "", "CLASS_FIELDS": []}
    assert decisions(again(first, **as_the_dialog_sends)) == decisions(first)
    assert read_run(again(first, TARGET_SCALE=4e6)) == {"TARGET_SCALE": 4e6, "CLASS_FIELDS": ["type"], "CONNECT": False}
    assert read_run(again(first, CONNECT=True)) == {"KEEP_PERCENT": 25, "CLASS_FIELDS": ["type"]}
    assert read_run(again(first, AFRESH=True)) == {}


def test_a_model_that_is_gone_or_changed_is_refused(labelled, model, tmp_path):
    path = Path(shutil.copy(model, tmp_path / "mine.roadmodel"))
    first = select(labelled, MODEL=path, CLASS_FIELDS=[])
    shutil.copy(ROOT / "resources" / "general.roadmodel", path)
    with pytest.raises(QgsProcessingException, match=r"mine\.roadmodel.*another model.*AFRESH"):
        again(first)
    path.unlink()
    with pytest.raises(QgsProcessingException, match=r"mine\.roadmodel.*gone"):
        again(first)
    assert decisions(again(first, MODEL=model)) == decisions(first)


def test_a_temporary_layer_serves_while_it_is_there(roads, project):
    places = project.addMapLayer(towns())
    first = select(roads, KEEP_PERCENT=10, PLACES=places)
    assert decisions(again(first)) == decisions(first) != decisions(select(roads, KEEP_PERCENT=10))
    places.dataProvider().truncate()  # as when its project is opened again
    with pytest.raises(QgsProcessingException, match=r"PLACES.*temporary"):
        again(first)
    project.removeMapLayer(places)
    with pytest.raises(QgsProcessingException, match=r"PLACES.*temporary"):
        again(first)


def test_part_of_a_result_is_not_thinned_again(roads, project):
    results = run("selectroads", INPUT=roads, **SETTINGS, OUTPUT=TEMPORARY, SELECTED=TEMPORARY)
    whole, kept = project.addMapLayer(results["OUTPUT"]), results["SELECTED"]
    filtered = whole.clone()
    filtered.setSubsetString("sel_keep = 1")
    whole.selectByExpression("sel_keep = 1")
    parts = [kept, filtered, QgsProcessingFeatureSourceDefinition(whole.id(), True)]
    if Qgis.QGIS_VERSION_INT >= 33200:
        parts.append(QgsProcessingFeatureSourceDefinition(whole.id(), filterExpression="sel_keep = 1"))
    for part in parts:
        log = Log()
        assert decisions(again(part, feedback=log)) == decisions(kept)
        assert any("only part of a selection" in line for line in log.lines)
    assert read_run(again(kept, KEEP_PERCENT=50)) == {"KEEP_PERCENT": 50, "CLASS_FIELDS": ["type"]}


def test_a_copy_that_lost_its_settings_says_so(roads):
    log = Log()
    again(calculated(select(roads), "other", "1"), feedback=log)
    assert any("does not remember its settings" in line for line in log.lines)


@pytest.mark.parametrize("split", [0, 2])
def test_a_result_that_was_split_runs_to_the_same_decisions(roads, split):
    dissolved = run("native:dissolve", INPUT=roads, FIELD=["type"], OUTPUT=TEMPORARY)["OUTPUT"]
    first = select(dissolved, KEEP_PERCENT=25, SPLIT=split)
    second = again(first)
    for field in "sel_keep", "sel_row":
        assert values(second, field) == values(first, field)


def test_generalize_roads_takes_the_scale_and_names_its_layer(roads):
    first, log = select(roads, KEEP_PERCENT=None, TARGET_SCALE=3e6, LINE_WIDTH=0.8), Log()
    assert first.name() == "roads - Selection 1:3,000,000"
    drawn = run("generalizeroads", INPUT=first, OUTPUT=TEMPORARY, feedback=log)
    assert (drawn["TARGET_SCALE_USED"], drawn["OUTPUT"].name()) == (3e6, "roads - Generalized roads 1:3,000,000")
    assert any('CLASS_FIELDS = ["type"], LINE_WIDTH = 0.8' in line for line in log.lines)


def test_a_name_has_the_amount_unless_the_user_gave_one(roads, project):
    context, outputs = QgsProcessingContext(), {}
    context.setProject(project)
    for name in "OUTPUT", "SELECTED":
        outputs[name] = QgsProcessingOutputLayerDefinition(TEMPORARY, project)
    outputs["SELECTED"].destinationName = "Mine"
    algorithm = SelectRoads().create()
    algorithm.run({"INPUT": roads, "KEEP_PERCENT": 25, **outputs}, context, Log())
    assert {details.name for details in context.layersToLoadOnCompletion().values()} == {
        "roads - Selection 25%",
        "Mine",
    }


def test_side_files_of_the_user_and_of_namesakes_stay(roads, tmp_path):
    (theirs := tmp_path / "a.qmd").write_text("<qgis><abstract>Mine</abstract></qgis>")
    for percent, name in enumerate(["a.shp", "b.geojson", "b.fgb"], 20):
        select(roads, KEEP_PERCENT=percent, OUTPUT=tmp_path / name)
    found = [read_run(layer(tmp_path / name))["KEEP_PERCENT"] for name in ["a.shp", "b.geojson", "b.fgb"]]
    assert found == [20, 21, 22]
    assert theirs.read_text() == "<qgis><abstract>Mine</abstract></qgis>"
    run("generalizeroads", INPUT=roads, OUTPUT=tmp_path / "a.shp")
    assert not (tmp_path / "a.shp.qmd").exists()


def test_a_loaded_layer_follows_its_data(roads, tmp_path):
    target = f"ogr:dbname='{tmp_path / 'all.gpkg'}' table=\"{{}}\" (geom)"
    loaded = select(roads, KEEP_PERCENT=20, OUTPUT=target.format("one"))
    other = select(roads, KEEP_PERCENT=30, OUTPUT=target.format("two"))
    select(roads, KEEP_PERCENT=50, OUTPUT=target.format("one"))
    assert (read_run(loaded)["KEEP_PERCENT"], read_run(other)["KEEP_PERCENT"]) == (50, 30)


def test_settings_that_cannot_be_saved_stay_on_the_layer(roads, tmp_path):
    result = select(roads, OUTPUT=tmp_path / "a.shp")
    (tmp_path / "a.shp.qmd").write_text("Not ours")
    write_run(result, {"KEEP_PERCENT": 5})
    assert read_run(result) == {"KEEP_PERCENT": 5}
    assert (tmp_path / "a.shp.qmd").read_text() == "Not ours"


def test_remembered_text_is_checked(roads, tmp_path):
    result = select(roads, KEEP_PERCENT=25)
    refused = [
        ({"KEEP_PERCENT": "most"}, "no valid value"),
        ({"KEEP_PERCENT": 250}, "no valid value"),
        ({"CLASS_FIELDS": [1]}, "no valid value"),
        ({"SPLIT": 9}, "no valid value"),
        ({"PLACES": "Point?crs=EPSG:4326"}, "gone"),
        ({"ALWAYS_KEEP": "eval('1')"}, "calls eval"),
        ({"ALWAYS_KEEP": "file_exists('a')"}, "calls file_exists"),
        ({"ALWAYS_KEEP": "type = @of_a_model"}, "@of_a_model"),
    ]
    for settings, cause in refused:
        write_run(result, settings)
        with pytest.raises(QgsProcessingException, match=cause):
            again(result)

    rule = "type = '<b>' OR (lower(type) LIKE 'toll%' AND $length > 0 AND coalesce(@qgis_version, '') != '')"
    write_run(result, {"ALWAYS_KEEP": rule, "REPORT": str(tmp_path / "unasked.html")})
    assert "<b>" not in result.metadata().abstract()
    assert read_run(again(result)) == {"ALWAYS_KEEP": rule}
    assert not list(tmp_path.iterdir())

    metadata = result.metadata()
    metadata.setAbstract(metadata.abstract().replace('ALWAYS_KEEP = "', "ALWAYS_KEEP = "))
    result.setMetadata(metadata)
    assert read_run(result) is None
    with pytest.raises(QgsProcessingException, match=r"damaged.*AFRESH"):
        again(result)


def test_a_previous_selection_and_its_changes(roads, tmp_path):
    earlier = select(roads, KEEP_PERCENT=25, OUTPUT=tmp_path / "earlier.gpkg")
    before = decisions(earlier)
    kept = [road for road, keep in before.items() if keep]
    gone = kept[len(kept) // 2]
    edition = run("native:extractbyexpression", INPUT=roads, EXPRESSION=f"road != {gone}", OUTPUT=TEMPORARY)["OUTPUT"]
    results = run("selectroads", INPUT=edition, PREVIOUS=earlier, OUTPUT=TEMPORARY, CHANGES=TEMPORARY)
    now, causes = decisions(results["OUTPUT"]), values(results["CHANGES"], "sel_change")
    flipped = [road for road in now if now[road] != before[road]]
    assert len(flipped) < len(now) / 20  # without PREVIOUS, 40% would be kept
    assert "gone or moved, and was kept" in causes
    assert len(set(values(results["CHANGES"], "sel_row")) - {None}) == len(flipped)
    assert decisions(again(results["OUTPUT"])) == now
    assert "PREVIOUS" not in read_run(again(results["OUTPUT"], KEEP_PERCENT=60))
    with pytest.raises(QgsProcessingException, match=r"CHANGES.*needs.*PREVIOUS"):
        run("selectroads", INPUT=roads, CHANGES=TEMPORARY)
