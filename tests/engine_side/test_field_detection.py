"""Class and route fields by their values, class words, freeways by structure, and closed roads."""

import itertools

import numpy as np
import pytest
from geopandas import GeoDataFrame
from toys import CRS, Log, country, grid, shapes_of

import road_selector
from road_selector import engine
from road_selector.engine import field_detection
from road_selector.engine.preparation import PreparedRoads, recognised
from road_selector.jobs import Column, DescribeModel, Feedback, Roads, SelectRoads, Settings, TrainSelector
from road_selector.models.encoding import Encoding
from road_selector.schemes import worth_reading
from road_selector.vocabulary import parse_class_value

LINES, CLASSES, IS_THROUGH = country(3, 36)
CODES = ["qa" if name == "main" else "zu" if is_through else "ek" for name, is_through in zip(CLASSES, IS_THROUGH)]
MIDDLES = np.array([line.centroid.coords[0] for line in LINES])
# Seven streets each way, each one feature. The network favours none of them.
STREETS = [[(300 * i, 300 * j) for j in range(7)] for i in range(7)]
STREETS += [[(y, x) for x, y in street] for street in STREETS]
STREET_LEVELS = [2, 0, 2, 3, 2, 2, 1] * 2


def create_roads(lines, fields, **options):
    names = worth_reading({name: list(values) for name, values in fields.items()})
    return Roads(shapes_of(lines), other_fields=[Column.of(name, fields[name]) for name in names], **options)


def find_fields(lines, fields):
    roads = recognised(create_roads(lines, fields), Feedback()).roads
    return next((column.name for column in roads.classes), None), roads.route and roads.route.name


def get_class_order(lines, fields):
    prepared = PreparedRoads.of(create_roads(lines, fields), Feedback())
    return [prepared.network.class_names[index] for index in np.argsort(prepared.class_rank)]


def map_levels(*values):
    return [values[level] for level in STREET_LEVELS]


def create_decoys():
    """Anonymous fields that hold no class. The first five follow the hierarchy exactly."""
    random, level = np.random.default_rng(0), np.array([["qa", "zu", "ek"].index(code) for code in CODES])
    columns = [
        np.array([10.5, 7.5, 3.5])[level],
        np.array(["> 7 meter", "4 - 7 meter", "2 - 4 meter"])[level],
        np.array(["asphalt", "concrete", "gravel"])[level],
        np.array([100, 70, 30])[level],
        np.array(IS_THROUGH),
        np.array(["Freeway", "Street", "Road", "Avenue", "Close", "Drive"])[random.integers(0, 6, len(level))],
        np.array(["State", "County", "City"])[random.integers(0, 3, len(level))],
        (MIDDLES // 9000 @ [1, 10]).astype(int),
        2000 + level,
        random.integers(1, 6, len(level)),
        random.permutation(len(level)),
    ]
    return {f"f{index}": values.tolist() for index, values in enumerate(columns)}


def test_a_class_field_is_found_by_its_values_among_decoys():
    assert find_fields(LINES, create_decoys() | {"f99": CODES}) == ("f99", None)


def test_a_layer_without_a_class_field_gets_none():
    assert find_fields(LINES, create_decoys()) == (None, None)


@pytest.mark.parametrize("name", ["scalerank", "rank", "sel_why", "train_keep", "WIDTH_CLASS", "lanes"])
def test_a_ranking_label_or_measurement_is_no_class_field(name):
    assert find_fields(LINES, {name: CODES}) == (None, None)


def test_a_class_field_beats_a_field_that_only_has_the_name_of_one():
    assert find_fields(LINES, {"type": create_decoys()["f9"], "x": CODES})[0] == "x"


def test_an_owner_field_loses_to_a_class_field():
    owners = [{"qa": "State", "zu": "County", "ek": "City"}[code] for code in CODES]
    assert find_fields(LINES, {"a": owners, "b": CODES})[0] == "b"


def get_street_numbers():
    """By row, the index of its street in the grid."""
    is_north = [abs(line.coords[-1][1] - line.coords[0][1]) > 500 for line in LINES]
    return np.where(is_north, np.round(MIDDLES[:, 0] / 1000), 40 + np.round(MIDDLES[:, 1] / 1000)).astype(int)


@pytest.mark.parametrize("templates", [("{}", "1{:02}"), ("A {}", "N {}")])
def test_a_route_field_is_found_by_its_values(templates):
    template_of = dict(zip(["qa", "zu", "ek"], [*templates, "0"]))
    numbers = [template_of[code].format(street + 1) for street, code in zip(get_street_numbers(), CODES)]
    fields = {"a": numbers, "b": CODES, "c": (get_street_numbers() * 37 % 101 + 1).tolist()}
    assert find_fields(LINES, fields) == ("b", "a")
    route = recognised(create_roads(LINES, fields), Feedback()).roads.route
    assert [value is None for value in route.tolist()] == [code == "ek" for code in CODES]


def test_street_ids_are_no_route_field():
    assert find_fields(LINES, {"c": (get_street_numbers() * 37 % 101 + 1).tolist()})[1] is None


def test_a_large_layer_is_sampled_in_windows(monkeypatch):
    monkeypatch.setattr(field_detection, "_MAX_SAMPLE_ROWS", 1600)
    assert len(LINES) > 1600
    assert find_fields(LINES, create_decoys() | {"f99": CODES})[0] == "f99"


def test_a_partitioned_run_chooses_once_for_the_layer():
    log = Log()
    result = engine.run(SelectRoads(create_roads(LINES, {"x": CODES}, part_size=1000), keep_percent=30), log)
    assert log.text.count('Found the class field "x"') == 1
    assert [row[0] for row in result.figures["CLASS_RANKS"]][-1] == "ek"


def test_a_subset_of_a_selection_keeps_its_class_field(caplog):
    selection = road_selector.select_roads(GeoDataFrame({"x": CODES}, geometry=LINES, crs=CRS), keep_percent=15)
    with caplog.at_level("INFO"):
        road_selector.select_roads(selection[selection.x == "qa"], keep_percent=50)
    assert "Class order" in caplog.text


def test_a_model_reads_only_the_fields_that_it_was_trained_with(tmp_path):
    labels, path = Column.of("keep", IS_THROUGH), tmp_path / "model.roadmodel"
    job = TrainSelector(create_roads(LINES, {"x": CODES}), labels, Settings(epochs=1), report=False)
    path.write_bytes(engine.run(job).model)
    assert engine.run(DescribeModel(str(path))).figures["CLASS_FIELDS"] == ["x"]
    assert recognised(create_roads(LINES, {"x": CODES}), Feedback(), Encoding()).roads.classes == []


def test_an_older_model_keeps_the_network_that_it_learned_on():
    roads = Roads(shapes_of(STREETS), [Column.of("x", map_levels("Freeway", "Collector", "Local", "Trail"))])
    assert recognised(roads, Feedback()).is_path.tolist() == map_levels(False, False, False, True)
    assert not recognised(roads, Feedback(), Encoding(class_fields=["x"])).is_path.any()


@pytest.mark.parametrize(
    "values",
    [
        ("Freeway", "Primary Arterial", "Secondary Arterial", "Minor Road"),
        ("Principal Arterial - Interstate", "Arterial, Minor", "Major Collector", "Minor Collector"),
        ("Freeway", "Arterial", "Residential", "Service"),  # OpenStreetMap's scheme knows most of these rows
        ("hoofdweg", "regionale weg", "lokale weg", "overig"),
        ("primaire weg I", "primaire weg II", "lokale weg type 3", "niet van toepassing"),
        ("droga ekspresowa", "droga główna ruchu przyspieszonego", "droga zbiorcza", "droga dojazdowa"),
        ("GP", "G", "L", "D"),
        ("Bundesautobahn", "Landesstraße", "Gemeindestraße", "Wirtschaftsweg"),
        ("Autovía", "Carretera nacional", "Calle", "Camino"),
        ("高速自動車国道等", "国道", "都道府県道", "市区町村道等"),
    ],
)
def test_class_words_give_the_field_and_the_order(values):
    fields = {"verhardingsbreedteklasse": map_levels(*["4 - 7 meter"] * 3, "2 - 4 meter"), "x": map_levels(*values)}
    assert get_class_order(STREETS, fields) == [value.casefold() for value in values]


def test_abbreviations_yield_to_the_network():
    """In Norway, R is a national road and F a lesser one."""
    codes = [{"qa": "F", "zu": "E", "ek": "R"}[code] for code in CODES]
    assert get_class_order(LINES, {"x": codes})[-1] == "r"


def test_a_negated_or_subordinate_word_gives_no_high_level():
    assert parse_class_value("non-freeway") is None
    assert parse_class_value("motorway service road").level > parse_class_value("local road").level


def create_freeway():
    """A divided road with three interchanges, which crosses a grid without junctions: the lines and their codes."""
    streets = [[(1500 * i, y) for y in sorted([*range(0, 9001, 1500), 3580, 3920])] for i in range(7)]
    streets += [[(x, 1500 * j) for x in range(0, 9001, 1500)] for j in range(7)]
    exits, freeway = (1500, 4500, 7500), []
    for y, junction_y in (3765, 3920), (3735, 3580):
        merges = [(x + offset, y) for x, offset in itertools.product(exits, (-300, 300))]
        freeway.append([(-10, y), *merges, (9010, y)])
        for (x, _), exit_x in zip(merges, np.repeat(exits, 2)):
            freeway.append([(x, y), ((x + exit_x) / 2, y + (junction_y - y) / 5), (exit_x, junction_y)])
    return streets + freeway, ["ek", "zu", "ek", "ek", "ek", "zu", "ek"] * 2 + ["qa"] * len(freeway)


def test_a_freeway_is_recognised_by_its_structure():
    lines, codes = create_freeway()
    assert get_class_order(lines, {"road_class": codes})[0] == "qa"
    keep = engine.run(SelectRoads(create_roads(lines, {"road_class": codes}), target_scale=1e6)).columns["sel_keep"]
    assert keep[[14, 21]].all()


def test_a_freeway_with_a_node_at_every_bridge_is_recognised():
    lines, codes = create_freeway()
    prepared = PreparedRoads.of(create_roads(lines, {"road_class": codes}, join_crossings=True), Feedback())
    assert prepared.network.class_names[prepared.class_rank.argmin()] == "qa"


@pytest.mark.parametrize("value", ["Provincial", "Other", "xyz", None])
def test_a_freeway_under_a_vague_term_comes_first(value):
    lines, codes = create_freeway()
    names = [{"qa": value, "zu": "Major Arterial", "ek": "Local"}[code] for code in codes]
    assert get_class_order(lines, {"road_class": names}) == [(value or "").casefold(), "major arterial", "local"]


def test_a_layer_of_proposed_roads_is_taken_as_it_is():
    classes = Column.of("x", map_levels("Proposed Arterial", "Proposed Collector", "Proposed Local", "Proposed Local"))
    assert recognised(Roads(shapes_of(STREETS), [classes]), Feedback()).is_road.all()


def get_first_row_state(fields):
    """What a layer's fields make of its first row, which has these values."""
    lines = grid(4)
    others = {"highway": "residential", "status": "Open", "x": "in gebruik"}
    columns = {name: [value, *[others.get(name)] * (len(lines) - 1)] for name, value in fields.items()}
    recognition = recognised(create_roads(lines, columns), Log())
    assert recognition.is_road[1:].all() and not recognition.is_path[1:].any()
    return "closed" if not recognition.is_road[0] else "path" if recognition.is_path[0] else "open"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"highway": "motorway", "access": "no"}, "closed"),
        ({"highway": "motorway", "other_tags": '"access"=>"no"'}, "closed"),
        ({"highway": "motorway", "access": "no", "motor_vehicle": "no"}, "closed"),
        ({"highway": "motorway", "access": "no", "motor_vehicle": "yes"}, "open"),
        ({"highway": "primary", "motor_vehi": "no", "motorcar": "designated"}, "open"),
        ({"highway": "primary", "access": "destination"}, "open"),
        ({"highway": "primary", "motor_vehicle": "no"}, "path"),
        ({"highway": "primary", "access": "no", "bus": "yes"}, "path"),
        ({"highway": "primary", "access": "private"}, "path"),
        ({"highway": "residential", "access": "private"}, "open"),
        ({"highway": "Proposed Freeway"}, "closed"),
        ({"status": "Under Construction"}, "closed"),
        ({"status": "Not constructed"}, "closed"),
        ({"status": "Closed in winter"}, "open"),
        ({"x": "buiten gebruik"}, "closed"),
        ({"vegfase": "P"}, "closed"),
        ({"is_closed": True}, "closed"),
        ({"MAINT_STATUS": "Planned"}, "open"),
    ],
    ids=str,
)
def test_closed_roads_are_read(fields, expected):
    assert get_first_row_state(fields) == expected


@pytest.mark.parametrize("fields", [{"ACCESS": map_levels("Yes", "No", "No", "No")}, {"status": ["Planned"] * 14}])
def test_a_field_that_would_close_most_roads_is_ignored(fields):
    assert recognised(create_roads(STREETS, fields), Feedback()).is_road.all()


@pytest.mark.parametrize("tag", ["access", "motor_vehicle"])
def test_a_closed_motorway_is_dropped(tag):
    lines = [*STREETS, [(0, 0), (900, 900), (1800, 1800)]]
    classes = [*map_levels("primary", "secondary", "residential", "service"), "motorway"]
    roads = create_roads(lines, {"highway": classes, tag: [None] * len(STREETS) + ["no"]})
    assert not engine.run(SelectRoads(roads, keep_percent=50)).columns["sel_keep"][-1]


def test_few_fields_are_read():
    samples = {f"f{index}": [row % 5 for row in range(100)] for index in range(80)}
    assert len(worth_reading(samples)) <= 16
    assert "x" in worth_reading(samples | {"x": ["Freeway", "Collector", *["Local"] * 98]})
    assert len(worth_reading(samples | {"highway": ["residential"] * 100})) <= 5
