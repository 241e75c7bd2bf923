"""PREVIOUS: unchanged data, a new amount, reshaped roads, and roads that end close together at a seam."""

import numpy as np
import pytest
import shapely
from test_corrections import Log, locks, previous_of, select
from toys import country, shapes_of

from road_selector.jobs import Column, Previous


@pytest.fixture(scope="module")
def layer():
    return tuple(map(np.array, country(seed=2)[:2]))


def get_keep(result):
    return result.columns["sel_keep"] == 1


@pytest.mark.parametrize("amount", [{"keep_percent": 15}, {"keep_percent": 50}, {"target_scale": 500_000}])
def test_kept_roads_of_the_same_run_change_nothing(layer, amount):
    amount = {"keep_percent": None, **amount}
    keep = get_keep(select(*layer, **amount))
    previous = Previous(shapes_of(layer[0][keep]))
    assert (get_keep(select(*layer, previous=previous, **amount)) == keep).all()


@pytest.mark.parametrize(("before", "after"), [(60, 20), (20, 60)])
@pytest.mark.parametrize("kept_only", [False, True])
def test_given_amount_wins_over_the_previous_one(layer, before, after, kept_only):
    first = select(*layer, keep_percent=before)
    previous = Previous(shapes_of(layer[0][get_keep(first)])) if kept_only else previous_of(layer[0], first)
    second = select(*layer, keep_percent=after, previous=previous)
    smaller, larger = map(get_keep, (first, second) if before < after else (second, first))
    assert second.figures["KEPT_PERCENT"] == pytest.approx(after, abs=3)
    assert not (smaller & ~larger).any()


def test_changes_name_the_new_amount(layer):
    previous = previous_of(layer[0], select(*layer, keep_percent=60))
    changes = select(*layer, keep_percent=20, previous=previous).tables["CHANGES"].columns["sel_change"]
    assert set(changes.tolist()) == {"now dropped, for the new amount"}


@pytest.mark.parametrize("lock_value", [0, 1])
@pytest.mark.parametrize("change", ["bent", "shifted", "bent and split"])
def test_lock_follows_a_reshaped_road(layer, change, lock_value):
    lines, classes = layer
    row = len(lines) // 2
    lock = locks(len(lines), **{"keep" if lock_value else "drop": [row]})
    start, end = shapely.get_coordinates(lines[row])[[0, -1]]
    sideways = (end - start)[::-1] * (1, -1)
    apex = (start + end) / 2 + 0.15 * sideways
    replacements = {
        "bent": [[start, apex + 0.5 * sideways, end]],
        "shifted": [[start, start * 0.9 + end * 0.1 + 0.1 * sideways, end + 0.1 * sideways]],
        "bent and split": [[start, apex], [apex, end]],
    }[change]
    edition = np.append(np.delete(lines, row), shapely.linestrings(replacements))
    edition_classes = np.append(np.delete(classes, row), [classes[row]] * len(replacements))
    result = select(edition, edition_classes, previous=previous_of(lines, select(*layer, lock=lock), lock))
    carried = result.columns["sel_lock"]
    assert np.isnan(carried[: len(lines) - 1]).all()
    assert (carried[len(lines) - 1 :] == lock_value).all() and (get_keep(result)[len(lines) - 1 :] == lock_value).all()


def test_lock_on_a_deleted_road_is_reported(layer):
    lines, classes = layer
    row, log = len(lines) // 2, Log()
    lock = locks(len(lines), keep=[row])
    previous = previous_of(lines, select(*layer, lock=lock), lock)
    result = select(np.delete(lines, row), np.delete(classes, row), log, previous=previous)
    assert f"its rows {row + 1}." in log.warnings and np.isnan(result.columns["sel_lock"]).all()


def test_two_kept_roads_that_end_close_together_both_continue(layer):
    lines, classes = layer
    xy = shapely.get_coordinates(lines)
    corner = xy[xy[:, 0].argmin()]
    ends = corner + np.array([(-500, 0), (-500, 2)])
    continuations = shapely.linestrings(
        [[end, end + np.array([250, 60 * side]), corner] for end, side in zip(ends, (-1, 1))]
    )
    sheet = shapes_of([[end - (900, 0), end] for end in ends])
    previous = Previous(sheet, Column.of("sel_keep", [1, 1]))
    result = select(
        np.append(lines, continuations), np.append(classes, classes[-2:]), keep_percent=10, previous=previous
    )
    assert get_keep(result)[-2:].all()
