"""Finding the class field, its scheme and its order, and what is no road."""

import numpy as np
import pytest
import shapely
from toys import Log, country, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.jobs import (
    BuildDualGraph,
    Column,
    DescribeModel,
    Evaluate,
    Refusal,
    Roads,
    SelectRoads,
    Settings,
    TrainSelector,
)
from road_selector.schemes import known_schemes, worth_reading

STREETS = grid(9, 200)
# The top class is one short road on the rim, where nothing in the network speaks for it.
TIER = np.array(
    [0 if a[1] == b[1] == 0 else 1 if 800 in (a[0], a[1]) and 800 in (b[0], b[1]) else 2 for a, b in STREETS]
)
TIER[[a[1] == b[1] == 1200 for a, b in STREETS]] = 3


def downloaded(lines, detect_class=True, **fields):
    """A layer with no field chosen, as QGIS sends it."""
    others = [Column.of(name, fields[name]) for name in worth_reading({name: list(fields[name]) for name in fields})]
    return Roads(shapes_of(lines), other_fields=others, detect_class=detect_class)


def by_tier(*values):
    return [values[tier] for tier in TIER]


def kept(roads, percent, log=None, **options):
    return engine.run(SelectRoads(roads, keep_percent=percent, **options), log).columns["sel_keep"]


@pytest.mark.parametrize(
    "fields",
    [
        {"highway": by_tier("motorway", "secondary", "residential", "track")},
        {"fclass": by_tier("motorway", "secondary", "residential", "track_grade1")},
        {"Kind of way": by_tier("Motorway", "Secondary", "Residential", "Track")},
        {"class": by_tier("trunk", "tertiary", "residential", "unknown"), "subtype": by_tier(*["road"] * 4)},
        {"MTFCC": by_tier("S1100", "S1200", "S1400", "S1500")},
        {"road_funct": by_tier("Motorway", "B Road", "Local Road", "Restricted Local Access Road")},
        {"IMPORTANCE": by_tier("1", "3", "5", "6"), "NATURE": by_tier(*["Route à 1 chaussée"] * 3, "Chemin")},
        {"nature": by_tier("Type autoroutier", "Route à 2 chaussées", "Route à 1 chaussée", "Chemin")},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_known_scheme_is_found_and_followed(fields):
    log = Log()
    keep = kept(downloaded(STREETS, name=by_tier(*"abcd"), **fields), 30, log)
    assert keep[TIER < 2].all()
    assert not keep[TIER == 3].any()
    assert f'Found the class field "{next(iter(fields))}"' in log.text
    assert "Class order, that of" in log.text


@pytest.mark.parametrize(("main", "minor"), [(14, 16), (16, 15)])
def test_global_map_codes_are_read_as_their_publisher_meant(main, minor):
    lines, classes, _ = country(1)
    log = Log()
    kept(downloaded(lines, rtt=[main if name == "main" else minor for name in classes]), 20, log)
    assert f": {main} > {minor}" in log.text


def test_every_table_is_whole():
    for scheme in known_schemes():
        values = [value for rank in [*scheme.order, scheme.paths] for value in rank]
        assert len(values) == len(set(values)) and scheme.minor_road in values
        assert all(value == value.casefold() and not scheme.is_no_road(value) for value in values)
        assert {mark.kind for mark in scheme.marks} <= {"not a road", "path", "ferry"}


def test_detection_can_be_turned_off():
    classes = by_tier("motorway", "secondary", "residential", "track")
    assert (kept(downloaded(STREETS, False, highway=classes), 30) == kept(roads_of(STREETS), 30)).all()


def test_unknown_values_do_not_discard_the_order():
    classes = np.array(by_tier("motorway", "secondary", "residential", "track"), object)
    odd = np.flatnonzero(TIER == 2)[::3]
    classes[odd] = [f"odd {i % 5}" for i in range(len(odd))]
    assert kept(downloaded(STREETS, highway=classes), 35)[TIER < 2].all()


def raw_openstreetmap():
    """The streets, then a railway that shares their vertices, a proposed road and a ferry."""
    railway = [(x, x) for x in range(0, 1800, 200)]
    lines = [*STREETS, railway, [(0, 1600), (-900, 1600)], [(1600, 800), (2500, 800)]]
    highway = [*by_tier("motorway", "secondary", "residential", "track"), None, "proposed", None]
    tags = [*by_tier('"ref"=>"A 1","layer"=>"0"', None, None, None), '"gauge"=>"1435"', None, '"route"=>"ferry"']
    return downloaded(lines, highway=highway, other_tags=tags)


def test_what_is_no_road_takes_no_part():
    log, roads = Log(), raw_openstreetmap()
    everything = engine.run(SelectRoads(roads, keep_percent=100), log)
    assert everything.columns["sel_keep"][-3:].tolist() == [0, 0, 1]
    assert everything.columns["sel_why"].tolist()[-3:-1] == ["not a road"] * 2
    assert everything.figures["KEPT_PERCENT"] == pytest.approx(100)
    assert 'the route field "ref", the level field "layer"' in log.text
    assert not log.warnings

    railway = np.arange(len(roads.shapes)) == len(STREETS)
    ruled = kept(roads, 30, always_keep=railway)
    assert (ruled == kept(roads, 30) | railway).all()


def test_other_jobs_leave_out_what_is_no_road_and_lose_no_line(tmp_path):
    roads = raw_openstreetmap()
    graph = engine.run(BuildDualGraph(roads))
    split = graph.tables["OUTPUT"]
    assert np.diff(split.offsets)[split.rows == len(STREETS)].tolist() == [9]
    assert "unusable" not in graph.tables["PROBLEMS"].columns["sel_kind"].tolist()

    labels = Column.of("keep", [*(TIER < 2).tolist(), 0, 0, 0])
    assert engine.run(Evaluate(roads, labels, labels, report=False)).columns["sel_result"].tolist()[-3:-1] == [None] * 2
    model = tmp_path / "m.roadmodel"
    model.write_bytes(engine.run(TrainSelector(roads, labels, Settings(epochs=2), report=False)).model)
    fields = engine.run(DescribeModel(str(model))).figures
    assert (fields["CLASS_FIELDS"], fields["ROUTE_FIELD"]) == (["highway"], "ref")
    assert kept(roads, 100, model=str(model))[-3:].tolist() == [0, 0, 1]


def test_a_layer_of_railways_is_refused():
    with pytest.raises(Refusal, match="marks every line as no road"):
        kept(downloaded(STREETS, **{"class": ["standard_gauge"] * len(STREETS)}), 30)


def order_in_the_log(lines, classes):
    log = Log()
    kept(roads_of(lines, classes), 30, log)
    return log.text.partition("Class order")[2].partition(": ")[2].partition("\n")[0].split(" > ")


@pytest.mark.parametrize("seed", range(6))
def test_a_short_top_class_with_few_junctions_is_not_demoted(seed):
    lines, classes, _ = country(seed, 10)
    # A motorway that passes the town with one exit.
    exit_ = lines[0].coords[0]
    lines += [[(-9000, -6000), (-1500, 0)], [(-1500, 0), (-3000, 12000)], [(-1500, 0), exit_]]
    meaningless = dict(zip(["top", "main", "minor"], np.random.default_rng(seed).permutation(["qu", "zor", "ek"])))
    classes = [meaningless[name] for name in [*classes, "top", "top", "minor"]]
    assert order_in_the_log(lines, classes)[0] == meaningless["top"]


@pytest.mark.parametrize(
    "codes", [(1, 2, 3, 4), (4, 3, 2, 1), (10, 20, 30, 40), ("type a", "type b", "type c", "type d")]
)
def test_a_ranking_keeps_its_sequence(codes):
    lines, classes, through = country(1)
    # The two lowest codes are dealt at random, both ways round, so the network alone would swap them once.
    low = np.random.default_rng(0).random(len(lines)) < 0.45
    tiers = [
        0 if name == "main" else 1 if on else 2 if is_low else 3 for name, on, is_low in zip(classes, through, low)
    ]
    for swapped in tiers, [5 - tier if tier > 1 else tier for tier in tiers]:
        assert order_in_the_log(lines, [codes[tier] for tier in swapped]) == [str(code) for code in codes]


def test_numbers_that_are_no_ranking_are_not_read_as_one():
    lines, classes, through = country(1)
    codes = [
        2 if name == "main" else 3 if on else [0, 1, 4][i % 3] for i, (name, on) in enumerate(zip(classes, through))
    ]
    assert set(order_in_the_log(lines, codes)[:2]) == {"2", "3"}


def test_the_bundled_model_favours_higher_numbers():
    for busy, quiet in (TIER == 3, TIER == 0), (TIER == 0, TIER == 3):
        roads = roads_of(STREETS, numbers=[Column.of("flow", np.where(busy, 5000, 5).tolist())])
        rank = engine.run(SelectRoads(roads)).columns["sel_rank"]
        assert rank[busy].max() < min(20, rank[quiet].min())


@pytest.mark.parametrize("no_data", [-1.7976931348623157e308, 3.4028235e38])
def test_a_no_data_value_is_an_empty_one(land, no_data):
    lines, classes, labels = land

    def model(missing):
        flow = Column.of("flow", [missing if i % 7 == 0 else i % 5 for i in range(len(lines))])
        job = TrainSelector(roads_of(lines, classes, numbers=[flow]), Column.of("keep", labels), Settings(epochs=2))
        return engine.run(job).model

    assert model(no_data) == model(None)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"class_order": ["main", "mian"]}, "no road has: mian"),
        ({"keep_percent": 9, "source_scale": 1e4, "target_scale": 2e4}, "in place of the two scales"),
        ({"exponent": 1.0}, "exponent"),
        ({"source_scale": 1e4}, "source scale"),
        ({"connect": False, "boundary": shapes_of([shapely.box(0, 0, 9000, 9000)])}, "boundary is not used"),
    ],
)
def test_no_option_is_silently_ignored(land, options, warning):
    log = Log()
    engine.run(SelectRoads(roads_of(*land[:2]), **options), log)
    assert warning in log.warnings


def test_fields_that_a_model_does_not_read_are_named(land, trained):
    log, flow = Log(), Column.of("flow", [1] * len(land[0]))
    engine.run(SelectRoads(roads_of(*land[:2], numbers=[flow]), trained), log)
    assert 'does not read "flow"' in log.warnings
