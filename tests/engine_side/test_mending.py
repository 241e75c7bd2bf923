"""Layers drawn with ends apart, or with no vertices at crossings, against the same roads drawn cleanly."""

import itertools

import numpy as np
import pytest
import shapely
from toys import country, grid, roads_of

from road_selector.jobs import Column
from road_selector.roads.topology.network import build_network

BLOCKS = grid(7, 200)
STREETS = [[(-90, y), (1290, y)] for y in range(0, 1400, 200)]
STREETS += [[(y, x) for x, y in street] for street in STREETS]
# Avenues that run through, and streets that end at each of them.
AVENUES = [[(-90, y), (-50, y), (1250, y), (1290, y)] for y in range(0, 1400, 200)] + BLOCKS[len(BLOCKS) // 2 :]
COUNTRY = [shapely.get_coordinates(line) / 4 for line in country(0, 12)[0]]


def network(lines, **options):
    return build_network(roads_of(lines, **options))


def meetings(found):
    """For each junction, the rows that meet there and how many roads leave it."""
    rows = [set() for _ in found.edges.degree]
    for row, edge in zip(found.use_row, found.use_edge):
        for node in found.edges.ends[edge]:
            rows[node].add(row)
    return sorted((sorted(own), degree) for own, degree in zip(rows, found.edges.degree))


def spoiled(lines, how, metres, share=1.0):
    random, result = np.random.default_rng(0), []
    for line in lines:
        line = np.array(line, float)
        for end, behind in (0, 1), (-1, -2):
            outward = (line[end] - line[behind]) / np.linalg.norm(line[end] - line[behind])
            angle = random.uniform(0, 2 * np.pi)
            direction = {"short": -outward, "long": outward, "astray": np.array([np.cos(angle), np.sin(angle)])}[how]
            line[end] += direction * metres * (random.random() < share)
        result.append(line)
    return result


def with_dead_ends(gaps):
    """The grid, with a side road that stops each of these distances short of the next street."""
    return BLOCKS + [[(20 + 10 * i, 0), (20 + 10 * i, 200 - gap)] for i, gap in enumerate(gaps)]


@pytest.mark.parametrize("clean", [BLOCKS, AVENUES, COUNTRY], ids=["blocks", "avenues", "country"])
@pytest.mark.parametrize("how", ["short", "long", "astray"])
@pytest.mark.parametrize(("metres", "share"), [(1, 1), (3, 1), (5, 1), (4, 0.3)])
def test_ends_apart_give_the_clean_network(clean, how, metres, share):
    mended = network(spoiled(clean, how, metres, share))
    assert meetings(mended) == meetings(network(clean))
    assert "SNAP" in "".join(mended.junctions.notes)
    assert not mended.junctions.doubts


def test_lines_stored_twice_are_mended_alike_in_any_order():
    lines = spoiled(AVENUES, "astray", 3)
    once, twice = network(lines), network([line[::-1] for line in lines[::-1]] + lines)
    assert np.sort(twice.chains.length) == pytest.approx(np.sort(once.chains.length), abs=0.01)


@pytest.mark.parametrize(("snap", "parts"), [(0, len(BLOCKS)), (2, len(BLOCKS)), (7, 1), (60, 1)])
def test_a_given_snapping_distance_is_obeyed(snap, parts):
    found = network(spoiled(BLOCKS, "short", 3), snap=snap)
    assert found.chains.parts().max() + 1 == parts
    assert found.junctions.snap == snap
    assert not found.junctions.notes + found.junctions.doubts


def test_wider_gaps_are_left_with_advice_that_works():
    lines = spoiled(BLOCKS, "short", 9)
    found = network(lines)
    assert len(found.chains) == len(BLOCKS)
    (doubt,) = found.junctions.doubts
    advised = float(doubt.split("give ")[1].split()[0])
    assert "SNAP" in doubt
    assert meetings(network(lines, snap=advised)) == meetings(network(BLOCKS))


def test_dead_ends_at_all_distances_from_a_road_stay_dead_ends():
    gaps = range(4, 20)
    found = network(with_dead_ends(gaps))
    assert (found.chains.degree == 1).sum() == len(gaps)
    assert not found.junctions.notes + found.junctions.doubts


def test_mending_joins_no_end_to_the_middle_of_a_flyover():
    lines = [*spoiled(BLOCKS, "short", 3), [(-300, 202), (1500, 202)]]
    found = network(lines, level=Column.of("layer", [0] * len(BLOCKS) + [1]))
    assert found.chains.parts().max() + 1 == 2


def test_crossings_without_vertices_give_the_clean_network():
    found = network(STREETS)
    assert (found.chains.degree == 4).sum() == 49
    assert "49 crossings" in "".join(found.junctions.notes)
    assert not found.junctions.doubts


def test_both_faults_together_leave_no_stubs():
    streets = [[(0, y), (1200, y)] for y in range(0, 1400, 200)]
    streets += [[(y, x) for x, y in street] for street in streets]
    assert sorted(network(spoiled(streets, "long", 3)).chains.degree) == sorted(network(BLOCKS).chains.degree)


def test_levels_keep_bridges_when_crossings_are_joined():
    found = network(STREETS, level=Column.of("layer", [1] + [0] * 13))
    assert (found.chains.degree == 4).sum() == 42


@pytest.mark.parametrize("snap", [0, 2])
def test_a_given_snapping_distance_leaves_crossings_to_the_user(snap):
    found = network(STREETS, snap=snap)
    assert len(found.chains) == len(STREETS)
    assert "JOIN_CROSSINGS" in "".join(found.junctions.doubts)


def test_a_few_crossings_are_doubtful():
    found = network(STREETS[:2] + STREETS[7:9])
    assert len(found.chains) == 4
    assert "JOIN_CROSSINGS" in "".join(found.junctions.doubts)


def test_bridges_over_a_layer_that_draws_its_crossroads_stay_bridges():
    found = network([*BLOCKS, [(-300, 100), (1500, 100)], [(100, -300), (100, 1500)]])
    assert found.chains.parts().max() + 1 == 3
    assert not found.junctions.notes + found.junctions.doubts


def test_motorways_on_spans_stay_bridges():
    under = [[(-500, y), (3500, y)] for y in range(0, 4000, 1000)]
    cuts = [-500, *(y + side for y in range(0, 4000, 1000) for side in (-30, 30)), 3500]
    over = [[(x, a), (x, b)] for x in range(0, 4000, 1000) for a, b in itertools.pairwise(cuts)]
    found = network(under + over)
    assert len(found.chains) == 8
    assert not found.junctions.notes + found.junctions.doubts


def test_motorways_with_slip_roads_stay_bridges():
    across = [[(-500, y), (3500, y)] for y in range(0, 4000, 1000)]
    slips = [
        [(x - 400, y), (x - 200, y + 40), (x - 40, y + 200), (x, y + 400)] for x in (0, 1000, 2000) for y in (0, 1000)
    ]
    found = network(across + [[(y, x) for x, y in line] for line in across] + slips)
    assert found.chains.degree.max() == 3
    assert not found.junctions.notes + found.junctions.doubts


def test_divided_highways_that_cross_are_not_joined():
    across = [[(-500, y + side), (3500, y + side)] for y in (0, 3000) for side in (0, 25)]
    assert len(network(across + [[(y, x) for x, y in line] for line in across]).chains) == 8
