"""Divided roads, roundabouts, islands and ramps, and the labels that they share."""

import itertools

import numpy as np
import pytest
import shapely
from toys import CRS, Log, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.benchmarks.restore import RESTORINGS
from road_selector.engine.inputs import road_inputs
from road_selector.engine.labels import edge_labels
from road_selector.engine.preparation import PreparedRoads
from road_selector.jobs import ROLES, BuildDualGraph, Column, Expert, Feedback
from road_selector.models.encoding import Encoding
from road_selector.roads.core.arrays import components


def prepared(lines, classes=None, crs=CRS, **fields):
    others = [Column.of(name, values) for name, values in fields.items()]
    return PreparedRoads.of(roads_of(lines, classes, crs, other_fields=others), Feedback())


def by_row(roads, chain_values):
    network = roads.network
    values = np.zeros(network.row_count, chain_values.dtype)
    values[network.use_row] = chain_values[network.edge_chain[network.use_edge]]
    return values.tolist()


def roles(roads):
    return [ROLES[role] for role in by_row(roads, roads.map_roads.role)]


def follows(roads):
    return by_row(roads, roads.map_roads.leader != np.arange(len(roads.network.chains)))


def along(y, xs):
    return [[(start, y), (stop, y)] for start, stop in itertools.pairwise(xs)]


def roundabout(width=25, height=25):
    """Four arcs, and then the arms to the east, north, west and south."""
    angle = np.linspace(0, 2 * np.pi, 33)
    ring = np.stack([width * np.cos(angle), height * np.sin(angle)], axis=1).round(6)
    return [ring[i : i + 9] for i in range(0, 32, 8)] + [[ring[i], ring[i] * 20] for i in range(0, 32, 8)]


def motorway():
    """Two carriageways that never touch, a flyover, and four ramps: the lines and their classes."""
    sides = along(15, [-3000, -400, 400, 3000]) + along(-15, [-3001, -400, 400, 3001])
    flyover = [[(0, a), (0, b)] for a, b in [(-2000, -90), (-90, 90), (90, 2000)]]
    ramps = [[(400 * x, 15 * y), (0, 90 * y)] for x in (-1, 1) for y in (-1, 1)]
    return sides + flyover + ramps, ["motorway"] * 6 + ["primary"] * 3 + ["motorway_link"] * 4


def town(seed):
    """A grid in which some streets are divided, with gaps in the carriageways and in the crossings of the medians."""
    random = np.random.default_rng(seed)
    xs, ys = (np.cumsum(random.choice([14, 150, 260], 12)) for _ in range(2))
    corner = np.stack(np.meshgrid(xs, ys), axis=2) + random.uniform(-2, 2, (12, 12, 2))
    streets = [
        [a, b] for points in (corner, corner.transpose(1, 0, 2)) for row in points for a, b in itertools.pairwise(row)
    ]
    return [shapely.LineString(street) for street in streets if random.random() < 0.85]


@pytest.mark.parametrize("has_classes", [True, False])
def test_an_interchange_has_carriageways_and_ramps(has_classes):
    lines, classes = motorway()
    roads = prepared(lines, classes if has_classes else None)
    assert roles(roads) == ["carriageway"] * 6 + ["road"] * 3 + ["ramp"] * 4
    assert follows(roads) == [True] * 3 + [False] * 10
    assert by_row(roads, roads.map_roads.interchange) == [-1] * 9 + [0] * 4
    assert len(set(by_row(roads, roads.map_roads.way)[:6])) == 1


def test_a_median_that_opens_and_closes_leaves_one_line():
    one_side = [(0, 0), (60, 8), (540, 8), (600, 0)]
    roads = prepared([[(-500, 0), (0, 0)], [(600, 0), (1100, 0)], one_side, [(x, -1.2 * y) for x, y in one_side]])
    assert roles(roads) == ["road", "road", "carriageway", "carriageway"]
    assert by_row(roads, roads.map_roads.is_drawn) == [True, True, True, False]
    assert len(set(roads.map_roads.way)) == 1


def test_three_carriageways_have_one_leader():
    roads = prepared([[(0, y), (2000 - y, y)] for y in (0, 20, 40)], ["motorway"] * 3)
    assert follows(roads) == [False, True, True]
    assert len(set(roads.map_roads.leader)) == 1


NOT_DIVIDED = {
    "a tight grid": ([[(0, y), (300, y)] for y in range(0, 80, 16)], None),
    "service roads": ([[(0, y), (900, y)] for y in (-8, 0, 8)], ["residential", "primary", "residential"]),
    "hairpins": ([[(0, 0), (400, 0), (410, 7), (400, 14), (0, 14), (-10, 21), (0, 28), (400, 28)]], None),
    "parking aisles": ([[(0, y), (300, y)] for y in (0, 15)], ["service"] * 2),
    "small square blocks": (grid(6, 30), None),
}


@pytest.mark.parametrize("name", NOT_DIVIDED)
def test_other_parallel_roads_are_plain(name):
    roads = prepared(*NOT_DIVIDED[name])
    assert set(roles(roads)) == {"road"}
    assert roads.map_roads.is_drawn.all()


@pytest.mark.parametrize(("oneway", "role"), [("yes", "carriageway"), ("no", "road")])
def test_a_two_way_street_is_no_carriageway(oneway, role):
    lines = [[(0, y), (500, y)] for y in (0, 15, 900)]
    assert roles(prepared(lines, ["residential"] * 3, oneway=[oneway, oneway, "yes"]))[:2] == [role] * 2


@pytest.mark.parametrize("size", [(25, 25), (45, 24)])
@pytest.mark.parametrize("across", [None, "footway", "primary"])
def test_a_roundabout_is_one_junction_that_ways_pass(size, across):
    lines = roundabout(*size) + ([[(0, -size[1]), (0, size[1])]] if across else [])
    roads = prepared(lines, ["primary"] * 8 + ([across] if across else []))
    assert roles(roads)[:8] == ["roundabout"] * 4 + ["road"] * 4
    assert len(set(roads.map_roads.junction)) == 5
    east, north, west, south = by_row(roads, roads.map_roads.way)[4:8]
    assert east == west != north == south


def test_a_field_names_a_roundabout_of_any_shape():
    lines = [*grid(2, 40), [(0, 0), (-300, 0)], [(40, 40), (300, 40)]]
    found = roles(prepared(lines, ["primary"] * 6, junction=["roundabout"] * 4 + [None] * 2))
    assert found == ["roundabout"] * 4 + ["road"] * 2


def test_a_flared_arm_is_part_of_its_roundabout():
    arcs = roundabout()
    flare = [[arcs[0][1], (60, 0)], [arcs[3][7], (60, 0)], [(60, 0), (500, 0)]]
    roads = prepared(arcs[:4] + arcs[5:] + flare)
    assert by_row(roads, roads.map_roads.is_in_junction)[7:] == [True, True, False]


@pytest.mark.parametrize("seed", range(12))
def test_what_is_drawn_connects_all_that_the_roads_connect(seed):
    roads = prepared(town(seed))
    shown, chains = roads.map_roads, roads.network.chains
    leads = shown.leader == np.arange(len(chains))
    assert not leads.all()
    assert leads[shown.leader].all()
    assert (shown.junction[shown.junction] == shown.junction).all()
    ends = shown.junction[chains.ends]
    piece = components(len(shown.junction), *ends[leads & ~shown.is_in_junction].T)
    assert (piece[ends[:, 0]] == piece[ends[:, 1]]).all()


@pytest.mark.parametrize("way", RESTORINGS)
def test_storage_does_not_show(way):
    lines = town(1)
    clean = prepared(lines)
    stored, crs, row = RESTORINGS[way](np.array(lines), CRS, np.random.default_rng(0))
    found = prepared(stored, crs=crs)
    assert roles(found) == np.array(roles(clean))[row].tolist()
    assert follows(found) == np.array(follows(clean))[row].tolist()


def row_labels(roads, labels, log=None):
    return roads.network.row_mean(edge_labels(roads.network, labels, log or Feedback(), roads.map_roads)[0]).tolist()


def test_single_lines_label_both_carriageways_and_one_ramp():
    lines, classes = motorway()
    cross = [[(0, 20), end] for end in [(-3000, 20), (3000, 20), (0, 2000), (0, -2000)]]
    log = Log()
    labels = row_labels(prepared(lines, classes), Expert(shapes_of(cross), tolerance=150), log)
    assert labels[:9] == [1] * 9
    assert sorted(labels[9:]) == [0, 0, 0, 1]
    assert not log.warnings


def test_a_label_field_speaks_for_both_carriageways_and_a_whole_roundabout():
    given = [1, 0, 0, 0, 1, 0] + [0] * 7
    assert row_labels(prepared(*motorway()), Column.of("keep", given)) == [1, 1, 0, 1, 1, 0] + [0] * 7
    given = [1, 1, 0, 0, 1, 0, 1, 0]
    assert row_labels(prepared(roundabout()), Column.of("keep", given)) == [1, 1, 1, 1, 1, 0, 1, 0]


def test_only_new_models_of_layers_with_structures_read_their_forms():
    def inputs(roads, **encoding):
        return road_inputs(roads, Encoding(**encoding), "Recommended").values

    roads, name = prepared(*motorway()), "Road form/way length"
    assert np.exp(by_row(roads, inputs(roads)[name])[:6]) == pytest.approx(6000, rel=0.01)
    assert name not in inputs(roads, scaling={"Shape/length": [0, 1]})
    assert name not in inputs(prepared(grid(4)))
    assert name in inputs(prepared(grid(4)), scaling={name: [0, 1]})


def test_build_dual_graph_gives_each_road_its_role():
    lines, classes = motorway()
    roads = roads_of([*lines, [(0, 2000), (50, 2100)], [(0, 0), (900, 900)]], [*classes, "footway", "rail"])
    found = engine.run(BuildDualGraph(roads, None, ["OUTPUT"])).tables["OUTPUT"].columns["sel_role"].tolist()
    assert found == ["carriageway"] * 6 + ["road"] * 3 + ["ramp"] * 4 + ["path", "not a road"]


def test_loosely_drawn_main_roads_of_a_city_raise_no_warning_and_cover_it():
    lines = grid(41, 100)
    classes = ["primary" if (a[1] if a[1] == b[1] else a[0]) % 1000 == 0 else "residential" for a, b in lines]
    steps = np.arange(0, 4001, 50)
    wavy = [np.stack([steps, at + 35 * np.sin(steps * np.pi / 500)], axis=1) for at in range(0, 4001, 1000)]
    roads, log = prepared(lines, classes), Log()
    expert = Expert(shapes_of(wavy + [line[:, ::-1] for line in wavy]))
    labels, tolerance = edge_labels(roads.network, expert, log, roads.map_roads)
    assert tolerance > roads.network.typical_length
    assert roads.network.row_mean(labels).tolist() == [name == "primary" for name in classes]
    assert not log.warnings
