"""Locks change only what they force, and an earlier selection is carried over."""

import numpy as np
import pytest
import shapely
from test_selection import pieces, random_layer, run
from toys import Log, country, roads_of, shapes_of

from road_selector import engine
from road_selector.jobs import Column, CorrectSelection, Previous, Refusal, SelectRoads


@pytest.fixture(scope="module")
def wide():
    lines, classes, _ = country(5, 50)
    return np.array(lines), np.array(classes)


def select(lines, classes, log=None, **options):
    return engine.run(SelectRoads(roads_of(lines, classes.tolist()), **{"keep_percent": 30, **options}), log)


def locks(count, **rows):
    return Column.of(
        "sel_lock", [1 if i in rows.get("keep", ()) else 0 if i in rows.get("drop", ()) else None for i in range(count)]
    )


def previous_of(lines, result, lock=None):
    return Previous(shapes_of(lines), Column.of("sel_keep", result.columns["sel_keep"].tolist()), lock)


@pytest.mark.parametrize("seed", range(80))
def test_with_locks_every_cut_is_still_one_piece_in_each_part(seed):
    generator = np.random.default_rng(seed)
    lines, log = random_layer(generator), Log()
    rule = generator.choice(3, len(lines), p=[0.88, 0.06, 0.06])
    rule[0] = 0
    keeps, drops = np.flatnonzero(rule == 1), np.flatnonzero(rule == 2)
    found = run(
        lines, generator.random(len(lines)), log, lock=locks(len(lines), keep=keeps, drop=drops), keep_percent=40
    )
    rank, scale = found["sel_rank"], found["sel_scale"]
    assert (found["sel_keep"] == (rank <= 40)).all()
    assert (rank[keeps] == 0).all() and np.isnan(rank[drops]).all()
    assert (np.diff(scale[np.argsort(rank)][: np.sum(rank >= 0)]) <= 0).all()
    part = pieces(lines, rank >= 0 if "impossible" in log.warnings else np.ones(len(lines)))
    for cut in np.unique(rank[rank >= 0]):
        piece = pieces(lines, rank <= cut)
        assert len({part[place] for place in piece}) == len(set(piece.values()))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("amount", [{}, {"keep_percent": None, "target_scale": 500_000}])
def test_two_locks_change_only_their_neighbourhood(wide, seed, amount):
    lines, classes = wide
    before, generator = select(lines, classes, hold=True, **amount).columns["sel_keep"], np.random.default_rng(seed)
    chosen = [generator.choice(np.flatnonzero(before == kept)) for kept in (0, 1)]
    lock = locks(len(lines), keep=chosen[:1], drop=chosen[1:])
    after = engine.run(CorrectSelection(lock)).columns
    flipped = lines[before != after["sel_keep"]]
    assert after["sel_keep"][chosen].tolist() == [1, 0]
    assert len(flipped) <= 14 and shapely.distance(flipped, shapely.union_all(lines[chosen])).max() <= 6000
    assert (after["sel_rank"] == select(lines, classes, lock=lock, **amount).columns["sel_rank"]).sum() == np.sum(
        after["sel_rank"] >= 0
    )
    assert not amount or (after["sel_keep"] == (after["sel_scale"] >= 500_000)).all()


def test_a_held_selection_takes_another_amount_but_not_another_layers_locks(wide):
    select(*wide, hold=True)
    assert engine.run(CorrectSelection(keep_percent=12)).figures["KEPT_PERCENT"] == pytest.approx(12, abs=1)
    with pytest.raises(Refusal, match="not those of the selection"):
        engine.run(CorrectSelection(locks(3)))


def test_a_new_edition_changes_only_near_its_edits(wide):
    lines, classes = wide
    lock = locks(len(lines), keep=[len(lines) - 1])
    last_year = select(lines, classes, lock=lock)
    was_kept = last_year.columns["sel_keep"] == 1
    in_corner = shapely.intersects(lines, shapely.box(0, 0, 9000, 9000))
    gone = np.flatnonzero(in_corner & was_kept)[::6]
    stay = np.random.default_rng(0).permutation(np.setdiff1d(np.arange(len(lines)), gone))
    built = shapely.LineString([lines[0].coords[0], (4500, 4600)])
    edition = np.append(shapely.reverse(lines[stay]), built)
    found = select(edition, np.append(classes[stay], "main"), previous=previous_of(lines, last_year, lock))

    flipped = found.columns["sel_keep"][:-1] != was_kept[stay]
    assert not shapely.intersects(
        edition[:-1][flipped], shapely.box(14_000, 14_000, 1e5, 1e5).union(shapely.box(14_000, -1e3, 1e5, 1e5))
    ).any()
    assert np.flatnonzero(found.columns["sel_lock"] == 1).tolist() == np.flatnonzero(stay == len(lines) - 1).tolist()
    changes = found.tables["CHANGES"].columns
    assert changes["sel_change"].tolist().count("gone or moved, and was kept") == len(gone)
    assert set(changes["sel_row"][changes["sel_row"] > 0] - 1) == {*np.flatnonzero(flipped), len(edition) - 1}


@pytest.mark.parametrize("clipped", [True, False])
def test_a_kept_road_goes_on_across_the_seam_and_a_dropped_one_stays_dropped(wide, clipped):
    lines, classes = wide
    sheets = []
    for box in shapely.box(-1e3, -1e3, 24_400, 1e5), shapely.box(24_400, -1e3, 1e5, 1e5):
        inside = shapely.intersects(lines, box)
        sheets.append((shapely.intersection(lines[inside], box) if clipped else lines[inside], classes[inside]))
    west = select(*sheets[0], keep_percent=35)
    east = select(*sheets[1], keep_percent=20, previous=previous_of(sheets[0][0], west))
    seam = shapely.LineString([(24_400, -1e3), (24_400, 1e5)])
    crossings = [
        set(
            shapely.get_coordinates(shapely.intersection(sheet[0][result.columns["sel_keep"] == 1], seam))[:, 1].round()
        )
        for sheet, result in zip(sheets, (west, east))
    ]
    assert len(crossings[0]) > 5 and crossings[0] == crossings[1]


def test_a_previous_selection_somewhere_else_is_named(wide):
    log = Log()
    select(*wide, log, previous=Previous(shapes_of([[(9e5, 0), (9e5, 900)]])))
    assert "neither shares a road" in log.warnings


def test_a_dropped_row_that_mostly_lies_on_a_kept_one_stays_dropped():
    lines = shapely.from_wkt(["LINESTRING (0 0, 800 0, 1000 0)", "LINESTRING (800 0, 1000 0, 1100 0)"])
    previous = Previous(shapes_of(lines), Column.of("sel_keep", [1, 0]))
    assert run(lines, np.array([0.9, 0.1]), keep_percent=90, previous=previous)["sel_keep"].tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(15))
def test_a_layer_that_has_not_changed_keeps_every_decision(seed):
    generator = np.random.default_rng(seed)
    lines = random_layer(generator)
    score = generator.random(len(lines))
    before = run(lines, score, keep_percent=40)["sel_keep"]
    previous = Previous(shapes_of(lines), Column.of("sel_keep", before.tolist()))
    assert (run(lines, score, keep_percent=40, previous=previous)["sel_keep"] == before).all()
