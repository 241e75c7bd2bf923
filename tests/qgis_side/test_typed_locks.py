"""A typed sel_lock is obeyed by Generalize roads, and survives a run that replaces its layer."""

import pytest
from grid_town import write_town
from qgis.core import QgsProcessingException, QgsVectorLayer
from qgis_kit import TEMPORARY, Log, decisions, layer, run, values
from test_containers import postgis  # noqa: F401


@pytest.fixture
def town(tmp_path):
    return write_town(tmp_path / "town.geojson")


def select(source, output, **parameters):
    return run("selectroads", INPUT=source, OUTPUT=output, **{"KEEP_PERCENT": 40, **parameters})["OUTPUT"]


def set_locks(source, locks):
    """`locks` is by the field "road"."""
    edited = layer(source)
    index = edited.fields().lookupField("sel_lock")
    assert edited.startEditing()
    for feature in list(edited.getFeatures()):
        if int(feature["road"]) in locks:
            assert edited.changeAttributeValue(feature.id(), index, locks[int(feature["road"])])
    assert edited.commitChanges()


def get_locks(source):
    pairs = zip(values(source, "road"), values(source, "sel_lock"))
    return {int(road): int(lock) for road, lock in pairs if lock not in (None, "")}


def invert_two_roads(source):
    """Lock one kept road to 0 and one dropped road to 1, and return those locks."""
    first_with = {keep: road for road, keep in reversed(decisions(source).items())}
    locks = {first_with[0]: 1, first_with[1]: 0}
    set_locks(source, locks)
    return locks


def assert_obeyed(source, locks):
    assert get_locks(source) == locks
    assert locks.items() <= decisions(source).items()


def test_generalize_roads_obeys_typed_locks(town):
    selection = select(town, TEMPORARY)
    expected = {road for road, keep in (decisions(selection) | invert_two_roads(selection)).items() if keep}
    links = run("generalizeroads", INPUT=selection, TARGET_SCALE=10_000, LINKS=TEMPORARY)["LINKS"]
    assert {row - 1 for row in values(links, "sel_row")} == expected


@pytest.mark.parametrize("name", ["a.gpkg", "a.gpkg|layername=thin", "a.shp", "a.geojson", "a.csv", "a.tab", "a.xlsx"])
def test_a_repeated_command_carries_locks_over(town, tmp_path, name):
    locks = invert_two_roads(select(town, tmp_path / name))
    for _ in range(2):
        assert_obeyed(select(town, tmp_path / name), locks)


def test_a_repeated_command_carries_locks_over_in_postgis(town, postgis):  # noqa: F811
    table = f'{postgis} key=\'id\' table="public"."locked" (geom)'
    select(town, f"postgis:{table}")
    locks = invert_two_roads(QgsVectorLayer(table, "locked", "postgres"))
    select(town, f"postgis:{table}")
    assert_obeyed(QgsVectorLayer(table, "locked", "postgres"), locks)


def test_a_partitioned_run_carries_locks_over(tmp_path):
    town = write_town(tmp_path / "town.geojson", size=8)
    locks = invert_two_roads(select(town, tmp_path / "a.gpkg"))
    assert_obeyed(select(town, tmp_path / "a.gpkg", PART_SIZE=100), locks)


def test_locks_on_the_parts_of_a_split_feature_are_carried_over(town, tmp_path):
    dissolved = run("native:dissolve", INPUT=town, FIELD=["highway"], OUTPUT=TEMPORARY)["OUTPUT"]
    edited = layer(select(dissolved, tmp_path / "a.gpkg", SPLIT=2))
    row = values(edited, "sel_keep").index(0)
    edited.dataProvider().changeAttributeValues({row + 1: {edited.fields().lookupField("sel_lock"): 1}})
    output = select(dissolved, tmp_path / "a.gpkg", SPLIT=2)
    assert [index for index, lock in enumerate(values(output, "sel_lock")) if lock is not None] == [row]
    assert values(output, "sel_keep")[row] == 1


def test_a_lock_typed_into_the_kept_roads_reaches_the_selection(town, tmp_path):
    output, kept = tmp_path / "a.gpkg", tmp_path / "kept.gpkg"
    select(town, output, SELECTED=kept)
    set_locks(kept, locks := {min(decisions(kept)): 0})
    for _ in range(2):
        assert_obeyed(select(town, output, SELECTED=kept), locks)


def test_the_layer_that_was_edited_last_wins(town, tmp_path):
    first, second = select(town, tmp_path / "a.gpkg"), tmp_path / "b.gpkg"
    set_locks(first, {0: 1, 1: 1})
    select(first, second)
    set_locks(first, {0: None})
    assert_obeyed(select(first, second), {1: 1})
    set_locks(second, {1: 0, 2: 1})
    for _ in range(2):
        assert_obeyed(select(first, second), {1: 0, 2: 1})


def test_a_lock_that_matches_no_road_is_refused_and_its_file_is_kept(town, tmp_path):
    set_locks(output := select(town, tmp_path / "a.gpkg"), {5: 1, 6: 1})
    edition = run("native:extractbyexpression", INPUT=town, EXPRESSION="road != 5", OUTPUT=TEMPORARY)["OUTPUT"]
    with pytest.raises(QgsProcessingException, match=r"OUTPUT.*sel_lock.*PREVIOUS"):
        select(edition, output)
    assert get_locks(output) == {5: 1, 6: 1}
    set_locks(output, {5: None})
    log = Log()
    assert_obeyed(select(edition, output, feedback=log), {6: 1})
    assert any("sel_lock" in line and "OUTPUT" in line for line in log.lines)
