"""What a town keeps at a scale does not depend on far-away roads."""

import numpy as np
import pytest
import shapely
from scipy.optimize import linprog

from road_selector import engine
from road_selector.jobs import Column, Roads, SelectRoads, Shapes
from road_selector.roads.selection.step_scales import fit_scales_to_order

ORIGIN = np.array([500_000.0, 6_000_000.0])
SCALES = [25_000, 50_000, 100_000, 250_000]


def build_grid(origin, spacing, count):
    """Return the vertices and the classes of a square grid, in which every fourth street is a main road."""
    lines, classes = [], []
    for street in range(count + 1):
        highway = "primary" if street % 8 == 4 else "tertiary" if street % 4 == 0 else "residential"
        for block in range(count):
            line = np.array([(block, street), (block + 1, street)]) * spacing
            lines += [origin + line, origin + line[:, ::-1]]
            classes += [highway] * 2
    return lines, classes


TOWN = build_grid(ORIGIN, 150.0, 24)
CORNER = ORIGIN + 24 * 150


def build_road_with_side_streets():
    starts = CORNER + np.arange(300)[:, None] * (1000, 0)
    lines = [np.array([start, start + offset]) for start in starts for offset in np.array([(1000, 0), (0, 150)])]
    return lines, ["unclassified"] * len(lines)


FAR_ROADS = {
    "ferry": ([np.array([CORNER, CORNER + np.array([150_000, 0])])], ["ferry"]),
    "stray vertex": ([np.array([CORNER, (0, 0), CORNER + 50])], ["residential"]),
    "road with side streets": build_road_with_side_streets(),
    "sparse grid": build_grid(ORIGIN + 150_000, 3000.0, 24),
    "denser town": build_grid(ORIGIN + 150_000, 50.0, 32),
}


def measure_town_percentages(far_lines, far_classes, part_size=None):
    shapes = Shapes.of([shapely.LineString(line).wkb for line in TOWN[0] + far_lines], "EPSG:32633")
    job = SelectRoads(
        Roads(shapes, [Column.of("highway", TOWN[1] + far_classes)], part_size=part_size), target_scale=SCALES[-1]
    )
    scale = engine.run(job).columns["sel_scale"][: len(TOWN[0])]
    return [100 * np.mean(scale >= denominator) for denominator in SCALES]


@pytest.fixture(scope="module")
def town_percentages():
    return measure_town_percentages([], [])


def test_town_is_thinned_at_each_scale(town_percentages):
    assert 90 > town_percentages[0] > town_percentages[1] > town_percentages[2] > town_percentages[3] > 5


@pytest.mark.parametrize("name", FAR_ROADS)
def test_far_roads_do_not_change_the_amount(town_percentages, name):
    assert measure_town_percentages(*FAR_ROADS[name]) == pytest.approx(town_percentages, abs=5)


@pytest.mark.parametrize("name", ["ferry", "sparse grid"])
def test_far_roads_do_not_change_the_amount_in_partitions(town_percentages, name):
    assert measure_town_percentages(*FAR_ROADS[name], part_size=700) == pytest.approx(town_percentages, abs=5)


@pytest.mark.parametrize("seed", range(5))
def test_fitted_scales_have_the_least_absolute_error(seed):
    random, count = np.random.default_rng(seed), 30
    turn, scale, length = random.permutation(count), random.uniform(1, 9, count), random.uniform(1, 5, count)
    fitted = fit_scales_to_order(turn, scale, length)
    order, identity = np.argsort(turn), np.eye(count)
    rises = identity[order[1:]] - identity[order[:-1]]
    constraints = np.block([[identity, -identity], [-identity, -identity], [rises, 0 * rises]])
    optimum = linprog([*np.zeros(count), *length], constraints, [*scale, *-scale, *np.zeros(count - 1)])
    assert (np.diff(fitted[order]) <= 0).all()
    assert length @ np.abs(fitted - scale) == pytest.approx(optimum.fun)
