"""sel_note gives the true reason, and the report of Select roads the true figures."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
import shapely
from test_corrections import locks, previous_of
from test_reports import MARKUP, Page
from test_selection import pieces, run
from toys import Log, country, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.engine.preparation import PreparedRoads
from road_selector.engine.ranking import Scores
from road_selector.engine.selecting import select
from road_selector.jobs import Column, CorrectSelection, Previous, SelectRoads
from road_selector.roads.selection.legibility import legibility
from road_selector.roads.selection.score_parts import score_parts
from road_selector.roads.selection.surroundings import bridges


def street(y, start=0, stop=10):
    return [[(1000 * x, y), (1000 * x + 1000, y)] for x in range(start, stop)]


def square(x, y):
    corners = [(x, y), (x + 1000, y), (x + 1000, y + 1000), (x, y + 1000), (x, y)]
    return [list(pair) for pair in itertools.pairwise(corners)]


def notes_of(result):
    return np.array(result.columns["sel_note"].tolist())


@pytest.fixture(scope="module")
def land():
    lines, classes, _ = country(3)
    return np.array(lines), np.array(classes)


def selected(lines, classes, **options):
    return engine.run(SelectRoads(roads_of(lines, list(classes)), **{"keep_percent": 30, **options}))


def test_rules_and_locks_are_told_apart():
    lines, row = grid(4), np.arange(24)
    lock = locks(25, keep=[2], drop=[0])
    always, never = np.append(row < 2, False), np.append((row == 2) | (row == 23), False)
    found = run([*lines, None], [0.5] * 25, keep_percent=50, always_keep=always, never_keep=never, lock=lock)
    assert np.array(found["sel_note"].tolist())[[0, 1, 2, 23, 24]].tolist() == [
        "dropped by a lock",
        "kept by a rule",
        "kept by a lock",
        "dropped by a rule",
        "no usable line",
    ]


def test_a_weak_road_between_strong_ones_is_their_only_link():
    lines = [*square(0, 0), *square(2000, 0), [(1000, 0), (2000, 0)], [(1000, 1000), (1500, 3000), (2000, 1000)]]
    found = run(lines, [0.9] * 8 + [0.1, 0.15], keep_percent=69)
    assert found["sel_keep"].tolist() == [1] * 9 + [0]
    assert found["sel_note"].tolist()[8] == "the only link between kept roads"


def test_a_strong_road_far_from_the_kept_ones_is_cut_off():
    lines = [*grid(3), [(2000, 0), (9000, 0)], [(9000, 0), (9500, 0)]]
    found = run(lines, [0.8] * 12 + [0.05, 0.95], keep_percent=61)
    assert found["sel_note"].tolist()[-1] == "cut off from the kept roads"


def test_weak_roads_that_lead_to_a_town_are_its_only_link():
    lines, town = [*grid(3), *street(0, 2, 5), [(0, 0), (0, -9000)]], shapes_of([shapely.Point(4900, 50)])
    notes = run(lines, [0.9] * 12 + [0.1, 0.1, 0.1, 0.2], keep_percent=62, places=town)["sel_note"].tolist()
    assert notes[12:15] == [*["the only link to a kept town"] * 2, "the nearest road to a kept town"]


def test_a_link_with_a_way_round_is_not_the_only_one():
    network = PreparedRoads.of(roads_of([*square(0, 0), *street(0, 1, 4)]), Log()).network
    is_strong = np.isin(np.arange(7), network.use_edge[[0, 5]])
    found = bridges(network.edges.ends, np.ones(7, bool), is_strong)
    assert found.only_link[network.use_edge[[1, 4, 6]]].tolist() == [False, True, False]
    assert found.loose_end[network.use_edge[[1, 4, 6]]].tolist() == [False, False, True]


def test_every_only_link_parts_the_kept_roads_or_cuts_off_a_town(land):
    lines, classes = land
    towns = shapely.points(np.random.default_rng(0).uniform(0, 23_000, (12, 2)))
    result = selected(lines, classes, keep_percent=20, places=shapes_of(towns))
    keep, notes = result.columns["sel_keep"] == 1, notes_of(result)
    only = np.flatnonzero(np.char.startswith(notes, "the only link"))
    assert "the only link to a kept town" in notes
    for row in only:
        piece = pieces(lines, keep & (np.arange(len(lines)) != row))
        assert piece[lines[row].coords[0]] != piece[lines[row].coords[-1]]


def test_a_road_that_its_score_would_keep_yields_to_a_stronger_parallel_one():
    heights, scores = [0, 300, 9000, 18_000], [0.9, 0.8, 0.7, 0.1]
    lines = [[(0, y), (20_000, y)] for y in heights]
    prepared = PreparedRoads.of(roads_of(lines), Log())
    score = prepared.network.chain_mean(prepared.network.edge_mean(np.array(scores)))
    job = SelectRoads(prepared.roads, keep_percent=50, source_scale=250_000)
    result = select(job, prepared, Scores(score, is_general=True), Log())
    assert result.columns["sel_keep"].tolist() == [1, 0, 1, 0]
    assert notes_of(result).tolist() == [
        "a high score, for no single reason",
        "a stronger parallel road 300 m away",
        "has room, where stronger roads are crowded",
        "a low score, for no single reason",
    ]


@pytest.mark.parametrize("liking", [1, -1])
def test_traffic_is_a_reason_only_where_the_scores_rise_with_it(liking):
    prepared = PreparedRoads.of(roads_of(grid(6)), Log())
    backbone = np.random.default_rng(0).uniform(0.1, 0.9, len(prepared.network.chains))
    score = 0.5 + liking * (backbone - 0.5)
    result = select(
        SelectRoads(prepared.roads, keep_percent=50, connect=False), prepared, Scores(score, backbone), Log()
    )
    traffic, notes = backbone[prepared.network.edge_chain[prepared.network.use_edge]], notes_of(result)
    assert ((notes[traffic > 0.7] == "much through traffic") == (liking > 0)).all()
    assert ((notes[traffic < 0.3] == "little through traffic") == (liking > 0)).all()
    assert liking > 0 or not any("traffic" in note for note in notes)


def test_a_model_that_reads_nothing_of_the_network_has_no_such_reasons(land):
    prepared = PreparedRoads.of(roads_of(land[0]), Log())
    parts = score_parts(prepared.network, prepared.dual, 1 / np.log(prepared.network.chains.length), None)
    assert not np.any([parts.traffic, parts.route_length, parts.dead_end])


def test_class_notes_go_with_the_class_and_no_note_swallows_the_rest(land):
    result = selected(*land, class_order=["main", "minor"])
    notes, keep = notes_of(result), result.columns["sel_keep"] == 1
    assert set(land[1][np.char.startswith(notes, "a major class")]) == {"main"}
    assert set(land[1][np.char.startswith(notes, "a minor class")]) == {"minor"}
    assert np.unique(notes[~keep], return_counts=True)[1].max() < 0.6 * np.sum(~keep)
    assert all(0 < len(note) <= 80 for note in notes)


@pytest.mark.parametrize("amount", [{}, {"keep_percent": None, "target_scale": 1_000_000}])
def test_the_order_of_the_rows_changes_no_note(land, amount):
    lines, classes = land
    order = np.random.default_rng(1).permutation(len(lines))
    shuffled = selected(shapely.reverse(lines[order]), classes[order], **amount)
    assert notes_of(shuffled).tolist() == notes_of(selected(lines, classes, **amount))[order].tolist()


def test_corrections_are_named_on_just_the_roads_that_they_change(land):
    lines, classes = land
    first = selected(lines, classes, hold=True)
    keep = first.columns["sel_keep"] == 1
    farthest = np.argmax(shapely.distance(lines, shapely.union_all(lines[keep])))
    locked = engine.run(CorrectSelection(locks(len(lines), keep=[farthest])))
    gained = (locked.columns["sel_keep"] == 1) & ~keep
    assert set(notes_of(locked)[gained]) == {"kept by a lock", "a link that is needed because of a lock"}
    assert not any("lock" in note for note in notes_of(locked)[~gained])

    carried = selected(lines, classes, keep_percent=15, previous=replace(previous_of(lines, first), sets_amount=True))
    is_changed = keep & (selected(lines, classes, keep_percent=15).columns["sel_keep"] == 0)
    assert ((notes_of(carried) == "kept, as in the previous selection") == is_changed).all()


def test_paths_and_junction_pieces_have_notes_of_their_own():
    ring = [(1000 + 20 * np.cos(angle), 20 * np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 17)]
    ring[-1] = ring[0]
    arms = [[(0, 0), ring[8]], [ring[0], (2000, 0)], [ring[4], (1000, 1000)]]
    lines = [*arms, ring[:9], ring[8:], [(0, 0), (0, 900)], [(2000, 0), (2000, 900)]]
    roads = roads_of(lines)
    roads.classes = [Column.of("highway", ["primary"] * 5 + ["footway", "proposed"])]
    notes = notes_of(engine.run(SelectRoads(roads, keep_percent=78)))
    assert notes[3:].tolist() == [
        *["part of a junction on a kept road"] * 2,
        "a path, and roads come first",
        "not a road",
    ]


def test_legibility_counts_what_is_on_the_map():
    beside, stub, spur = [(0, 30), (10_000, 30)], [(5000, 0), (5000, -100)], [(8000, 0), (8000, -900)]
    prepared = PreparedRoads.of(roads_of([*street(0), beside, stub, spur], ["a"] * 10 + ["b", "c", "c"]), Log())
    network = prepared.network
    every, nowhere = np.ones(len(network.edges), bool), np.zeros(len(network.edges.node_xy), bool)
    found = legibility(network, prepared.map_roads, every, nowhere, 100_000, 0.5)
    assert (found.dead_ends, found.short_dead_ends, found.pieces) == (6, 1, 2)
    assert found.hidden == pytest.approx(10 / 21, abs=0.01) and found.density == pytest.approx(0.21, abs=0.005)
    assert legibility(network, prepared.map_roads, every, nowhere, 25_000, 0.5).hidden == 0


def test_the_report_has_the_amounts_the_warnings_and_the_first_stretches(land):
    lines, classes = land[0], np.where(land[1] == "main", MARKUP, "minor")
    elsewhere = Previous(shapes_of([[(9e5, 0), (9e5, 900)]]))
    result = selected(lines, classes.tolist(), report=True, review=True, previous=elsewhere)
    page, km = Page(result.report), shapely.length(lines) / 1000
    keep, is_minor = result.columns["sel_keep"] == 1, classes == "minor"
    assert f"keeps {keep.sum()} of {len(lines)} features" in page.text and MARKUP in page.text
    assert f"minor {km[is_minor].sum():.1f} {km[is_minor & keep].sum():.1f}" in page.text
    assert "neither shares a road" in page.text and "Percentage to keep 30%" in page.text
    first_note = result.tables["REVIEW"].columns["sel_note"].tolist()[0]
    assert re.search(f"km 1 (Kept|Dropped) .{{1,30}} {first_note} ", page.text)
    assert not selected(lines, classes.tolist()).report


@pytest.mark.parametrize("options", [{"keep_percent": 100}, {"never_keep": np.ones(1, bool)}, {"split": "Always"}])
def test_one_road_has_a_report_too(options):
    result = engine.run(SelectRoads(roads_of([[(0, 0), (900, 0)]]), report=True, **options))
    assert "of 1 features" in Page(result.report).text
