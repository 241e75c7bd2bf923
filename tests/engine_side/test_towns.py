"""Places with sizes are served at the amounts that those earn."""

import numpy as np
import pytest
import shapely
from test_selection import pieces
from toys import Log, country, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.jobs import Column, CorrectSelection, SelectRoads

# A grid with main roads round its edge, a minor road straight across, and a short lane to a hamlet.
STREETS = grid(11)
DIRECT = [[(1000 * i, 1000 * i), (1000 * i + 1000, 1000 * i + 1000)] for i in range(10)]
LANE = [[(3000, 7000), (3400, 7500)]]
LINES = STREETS + DIRECT + LANE
CLASSES = [
    "main" if {x0, x1} in ({0}, {10_000}) or {y0, y1} in ({0}, {10_000}) else "minor" for (x0, y0), (x1, y1) in LINES
]
IS_DIRECT = np.array([line in DIRECT for line in LINES])
CORNERS, HAMLET = [(0, 0), (10_000, 10_000)], (3400, 7500)


def sized(xy, sizes):
    return {"places": shapes_of(shapely.points(xy)), "place_weight": Column.of("people", sizes)}


def selected(**options):
    job = SelectRoads(roads_of(LINES, CLASSES), class_order=["main", "minor"], **{"keep_percent": 20} | options)
    found = engine.run(job)
    return {name: np.array(values.tolist()) for name, values in found.columns.items()} | found.figures


@pytest.mark.parametrize("connect", [True, False])
def test_the_direct_minor_road_between_two_large_towns_stays(connect):
    assert not selected(connect=connect, keep_percent=10)["sel_keep"][IS_DIRECT].all()
    found = selected(**sized([*CORNERS, HAMLET], [900_000, 700_000, 40]), connect=connect, keep_percent=10)
    assert found["sel_keep"][IS_DIRECT].all()
    assert set(found["sel_why"][IS_DIRECT]) == {"place"}
    assert set(found["sel_note"][IS_DIRECT]) == {"on the route to a town that is large enough for this scale"}


def test_a_place_comes_in_by_its_size_and_without_sizes_at_once():
    def lane_rank(people):
        return selected(**sized([*CORNERS, HAMLET], [900_000, 700_000, people]))["sel_rank"][-1]

    assert lane_rank(500_000) < 20 < 50 < lane_rank(40)
    assert selected(places=shapes_of(shapely.points([*CORNERS, HAMLET])))["sel_rank"][-1] == 0


def test_a_town_on_its_own_is_joined_to_the_best_roads():
    assert not selected()["sel_keep"][-1]
    assert selected(**sized([HAMLET], [5]))["sel_keep"][-1]


def test_routes_go_round_roads_that_are_never_kept():
    never = np.array([line == DIRECT[5] for line in LINES])
    found = selected(**sized(CORNERS, [2, 1]), never_keep=never, keep_percent=10)
    piece = pieces(LINES, found["sel_keep"])
    assert not found["sel_keep"][never].any()
    assert piece[CORNERS[0]] == piece[CORNERS[1]] and found["sel_keep"][IS_DIRECT].sum() == 9


def many_towns(lines):
    random = np.random.default_rng(1)
    xy = random.permutation(np.unique([line.coords[0] for line in lines], axis=0))
    return xy, sized(xy, (1e6 / np.arange(1, len(xy) + 1)).tolist())


def test_a_place_at_every_junction_leaves_the_amount_met_and_the_roads_connected():
    lines, classes, _ = country(3)
    (xy, places), log = many_towns(lines), Log()
    found = engine.run(SelectRoads(roads_of(lines, classes), keep_percent=25, **places), log)
    assert found.figures["KEPT_PERCENT"] == pytest.approx(25, abs=1) and not log.warnings
    whole = pieces(lines, [True] * len(lines))
    for percent in 10, 25, 50:
        piece = pieces(lines, found.columns["sel_rank"] <= percent)
        assert len(set(piece.values())) == len({whole[vertex] for vertex in piece})
    piece = pieces(lines, found.columns["sel_keep"])
    is_served = np.array([tuple(point) in piece for point in xy])
    assert is_served[:8].all() and is_served[-100:].mean() < 0.5


def test_an_experts_choice_stands_and_towns_order_the_roads_beyond_it(trained):
    lines, classes, _ = country(2)
    xy, places = many_towns(lines)
    plain, served = (engine.run(SelectRoads(roads_of(lines, classes), trained, **given)) for given in ({}, places))
    assert np.array_equal(served.columns["sel_keep"], plain.columns["sel_keep"])
    assert served.columns["sel_why"].tolist() == plain.columns["sel_why"].tolist()
    whole = pieces(lines, [True] * len(lines))
    for percent in range(5, 100, 10):
        piece = pieces(lines, served.columns["sel_rank"] <= percent)
        assert len(set(piece.values())) == len({whole[vertex] for vertex in piece})

    def towns_on_the_map(found, percent):
        piece = pieces(lines, found.columns["sel_rank"] <= percent)
        return sum(tuple(point) in piece for point in xy[:30])

    assert towns_on_the_map(served, 62) > towns_on_the_map(plain, 62)


def test_below_an_experts_amount_the_road_between_towns_outlasts_their_others(trained):
    lines, classes, _ = country(2)
    on_street = np.array([abs(np.array(line.coords)[:, 1] - 22_000).max() < 300 for line in lines])
    on_street &= engine.run(SelectRoads(roads_of(lines, classes), trained)).columns["sel_keep"] == 1
    street = [line for line, on in zip(lines, on_street) if on]
    places = sized([street[0].coords[0], street[-1].coords[-1]], [2, 1])
    plain, served = (
        engine.run(SelectRoads(roads_of(lines, classes), trained, keep_percent=10, **given)) for given in ({}, places)
    )
    assert served.columns["sel_keep"][on_street].all() and not plain.columns["sel_keep"][on_street].all()


def test_a_held_selection_serves_the_towns_at_another_amount():
    places = sized(CORNERS, [2, 1])
    selected(**places, keep_percent=60, hold=True)
    held, fresh = engine.run(CorrectSelection(keep_percent=10)).columns, selected(**places, keep_percent=10)
    assert all(held[name].tolist() == fresh[name].tolist() for name in ("sel_keep", "sel_why", "sel_note"))
