"""Stretches, and the order in which they are offered for review."""

import numpy as np
import pytest
import shapely
from toys import grid, roads_of

from road_selector import engine
from road_selector.engine import review
from road_selector.engine.preparation import PreparedRoads
from road_selector.engine.ranking import Scores
from road_selector.engine.selecting import select
from road_selector.jobs import Column, CorrectSelection, Feedback, SelectRoads


def reviewed(lines, scores, routes=None, is_general=False, **options):
    """With a score for each line, and decided by that alone."""
    roads = roads_of(lines, route=routes and Column.of("route", routes))
    prepared = PreparedRoads.of(roads, Feedback())
    score = prepared.network.chain_mean(prepared.network.edge_mean(np.array(scores, float)))
    job = SelectRoads(roads, review=True, connect=False, **options)
    return select(job, prepared, Scores(score, is_general=is_general), Feedback())


def order_of(result):
    return result.tables["STRETCHES"].columns["sel_order"]


def geometries(table):
    lines = [shapely.LineString(table.xy[start:end]) for start, end in zip(table.offsets, table.offsets[1:])]
    return [shapely.MultiLineString(lines[start:end]) for start, end in zip(table.lines, table.lines[1:])]


def apart(*lengths):
    return [[(0, 5000 * i), (length, 5000 * i)] for i, length in enumerate(lengths)]


def test_a_street_is_one_stretch_through_its_junctions_until_the_decision_changes():
    scores = np.full(40, 0.9)
    scores[9] = 0.1  # the second of the middle street's four blocks
    order = order_of(reviewed(grid(5), scores))
    assert len(set(order[4:8])) == 1 and order[4] not in np.delete(order, range(4, 8))
    assert len(set(order[8:11])) == 3 and order[10] == order[11]


def test_a_route_is_one_stretch_round_a_corner():
    lines = [[(0, 0), (1000, 0)], [(1000, 0), (1000, 1000)], [(1000, 0), (2000, 0)]]
    first, turning, straight_on = order_of(reviewed(lines, [0.9] * 3, ["A1", "A1", "B2"]))
    assert first == turning != straight_on


def test_a_divided_road_is_one_stretch_though_its_carriageways_never_meet():
    carriageways = [[(x, y), (x + 1000, y)] for y in (0, 20) for x in (0, 1000, 2000)]
    streets = [[(x, a), (x, b)] for x in (1000, 2000) for a, b in [(-900, 0), (0, 20), (20, 900)]]
    order = order_of(reviewed(carriageways + streets, [0.9] * 6 + [0.1] * 6))
    assert len(set(order[:6])) == 1 and order[0] not in order[6:]


def test_a_route_takes_in_a_roundabout_that_has_no_number():
    angle = np.linspace(0, 2 * np.pi, 25)
    ring = (20 * np.column_stack([np.cos(angle), np.sin(angle)])).round(6)
    arcs, arms = [ring[i : i + 7] for i in (0, 6, 12, 18)], [[ring[i], 50 * ring[i]] for i in (0, 12, 6)]
    order = order_of(reviewed(arcs + arms, [0.9] * 7, [None] * 4 + ["A1", "A1", "B2"]))
    assert len(set(order[:6])) == 1 and order[0] != order[6]


def test_the_most_length_likely_to_be_wrong_comes_first():
    # 100, 400, 800 and 50 m are expected to be wrong.
    result = reviewed(apart(1000, 1000, 4000, 5000), [0.9, 0.4, 0.8, 0.01])
    assert order_of(result).tolist() == [3, 2, 1, 4]
    listed = result.tables["REVIEW"].columns
    assert listed["sel_keep"].tolist() == [1, 0, 1, 0]
    assert listed["sel_km"] == pytest.approx([4, 1, 1, 5], abs=0.01)


@pytest.mark.parametrize("is_general", [False, True])
@pytest.mark.parametrize(("percent", "beside_the_cut"), [(20, {3, 4}), (80, {15, 16})])
def test_doubt_moves_with_the_amount(is_general, percent, beside_the_cut):
    result = reviewed(apart(*[1000] * 20), np.linspace(0.98, 0.02, 20), is_general=is_general, keep_percent=percent)
    assert np.argmin(order_of(result)) in beside_the_cut


def test_settled_stretches_come_last_and_a_row_with_no_line_has_none():
    lock = Column.of("sel_lock", [1, 0, None, None])
    order = order_of(reviewed([*apart(9000, 9000, 100), None], [0.5, 0.5, 0.999, 0], lock=lock))
    assert set(order[:2]) == {2, 3} and order[2] == 1 and np.isnan(order[3])


@pytest.mark.parametrize("split", ["Never", "Always"])
def test_each_feature_of_the_layer_is_its_rows(land, split):
    lines, classes = [*land[0], shapely.LineString([(0, -9000), (5000, -9000)])], [*land[1], "minor"]
    if split == "Always":
        lines = [shapely.multilinestrings(lines[i : i + 2]) for i in range(0, len(lines), 2)]
        classes = classes[::2]
    result = engine.run(SelectRoads(roads_of(lines, classes), review=True, split=split))
    columns, order, listed = result.columns, order_of(result), result.tables["REVIEW"]
    if parts := result.tables.get("OUTPUT"):
        columns, lines = parts.columns, list(map(shapely.LineString, np.split(parts.xy, parts.offsets[1:-1])))
    assert listed.columns["sel_order"].tolist() == sorted(set(order)) == list(range(1, int(order.max()) + 1))
    notes, listed_notes = np.array(columns["sel_note"].tolist()), listed.columns["sel_note"].tolist()
    for place, geometry in enumerate(geometries(listed)):
        rows = order == place + 1
        assert geometry.equals(shapely.multilinestrings(np.array(lines)[rows]))
        assert set(columns["sel_keep"][rows]) == {listed.columns["sel_keep"][place]}
        assert listed_notes[place] in notes[rows]


def test_the_layer_stops_after_the_first_stretches_but_every_row_has_its_place(monkeypatch):
    monkeypatch.setattr(review, "MOST_TO_REVIEW", 2)
    result = reviewed(apart(1000, 3000, 2000), [0.8] * 3)
    assert order_of(result).tolist() == [3, 1, 2]
    assert [line.length for line in geometries(result.tables["REVIEW"])] == [3000, 2000]


def test_a_corrected_stretch_leaves_the_head_of_the_list(land, trained):
    job = SelectRoads(roads_of(*land[:2]), trained, review=True, hold=True)
    first = engine.run(job)
    rows, flipped = order_of(first) == 1, 1 - first.columns["sel_keep"]
    second = engine.run(CorrectSelection(Column("sel_lock", [0, 1, None], np.where(rows, flipped, 2)), review=True))
    assert set(first.tables) == set(second.tables) == {"STRETCHES"}
    assert ((order_of(second) == order_of(second).max()) == rows).all()
