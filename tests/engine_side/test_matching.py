from itertools import product

import numpy as np
import pytest
import shapely
from toys import CRS, grid, roads_of, shapes_of

from road_selector.benchmarks.redraw import connected_subset, redrawn
from road_selector.engine.labels import edge_labels
from road_selector.jobs import Column, Expert, Feedback, Refusal
from road_selector.roads.matching.decoding import cheapest_states
from road_selector.roads.topology.network import build_network


class Log(Feedback):
    def __init__(self):
        self.lines, self.warnings = [], []
        self.info, self.warn = self.lines.append, self.warnings.append


def labels_of(roads, expert, feedback=None, **options):
    network = build_network(roads_of(roads))
    return network.row_mean(edge_labels(network, Expert(shapes_of(expert), **options), feedback or Feedback())[0])


def winding_town(random, size=14):
    """Bent streets between jittered junctions, a few of them missing."""
    junction = np.stack(np.meshgrid(*[np.arange(size)] * 2, indexing="ij"), 2) * 1000.0
    junction += random.uniform(-250, 250, junction.shape)
    lines = [np.linspace(junction[a], junction[b], 6) for a, b in grid(size, 1) if random.random() < 0.9]
    for line in lines:
        line[1:-1] += random.normal(0, 25, (4, 2))
    return lines


def main_streets(lines):
    """Which lines of a grid lie on every third street."""
    return np.array([(a[0] if a[0] == b[0] else a[1]) % 3000 == 0 for a, b in lines])


def picked(lines, mask):
    return [line for line, wanted in zip(lines, mask) if wanted]


@pytest.mark.parametrize("seed", range(8))
def test_a_redrawn_subset_is_recovered(seed):
    random = np.random.default_rng(seed)
    network = build_network(roads_of(winding_town(random)))
    truth = connected_subset(network.edges, random)
    labels, tolerance = edge_labels(network, Expert(redrawn(network, truth, 60, 50, random)), Feedback())
    assert np.mean((labels == 1) == truth) >= 0.99
    assert 50 < tolerance < 600


@pytest.mark.parametrize("seed", range(8))
def test_any_exact_subset_is_recovered(seed):
    random = np.random.default_rng(seed)
    lines = winding_town(random, 6)
    truth = random.random(len(lines)) < random.uniform(0.2, 0.9)
    assert labels_of(lines, picked(lines, truth)).tolist() == truth.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_the_order_direction_and_copies_of_the_experts_lines_do_not_matter(seed):
    random = np.random.default_rng(seed)
    lines = winding_town(random, 8)
    expert = [line + np.array([60, -40]) for line in lines[::2]]
    muddled = [expert[i][::-1] for i in random.permutation(len(expert))] + expert[:5]
    np.testing.assert_array_equal(labels_of(lines, expert), labels_of(lines, muddled))


def test_a_service_road_that_is_nearer_than_the_displaced_main_road_is_not_taken():
    lines = grid(7)
    truth = main_streets(lines)
    service = [
        [(x, 3000), (x + 40, 3050), (x + 960, 3050), (x + 1000, 3000)] for x in range(0, 6000, 1000)
    ]  # 15 m from the expert's line, where the main road is 35 m from it
    expert = [np.array(line) + np.array([20, 35]) for line in picked(lines, truth)]
    assert labels_of(lines + service, expert).tolist() == [*truth, *[0] * len(service)]


def test_side_roads_within_the_tolerance_are_not_taken():
    main = [[(x, 0), (x + 500, 0)] for x in range(0, 5000, 500)]
    stubs = [[(x, 0), (x + 30, 60)] for x in range(500, 5000, 500)]
    assert labels_of(main + stubs, [[(0, 70), (5000, 70)]]).tolist() == [1] * len(main) + [0] * len(stubs)


def test_a_ring_is_followed_all_round():
    ring = shapely.Point(0, 0).buffer(1000).exterior.coords[:]
    expert = shapely.Point(30, 20).buffer(1000, quad_segs=5).exterior.coords[:][::-1]
    assert labels_of([ring, [ring[10], (2000, -2000)]], [expert]).tolist() == [1, 0]


def test_matching_carries_on_across_a_gap_in_the_roads():
    roads = [[(0, 0), (2000, 0)], [(2600, 0), (5000, 0)], [(0, 0), (0, 1000)]]
    assert labels_of(roads, [[(0, 20), (5000, 20)]]).tolist() == [1, 1, 0]


def test_an_experts_road_that_the_network_lacks_takes_no_other():
    lines = grid(7)
    truth = main_streets(lines)
    assert labels_of(lines, [*picked(lines, truth), [(0, 0), (3000, 3000)]]).tolist() == truth.tolist()


def test_an_expert_larger_than_the_roads():
    lines, country, log = grid(7), grid(31), Log()
    expert = [np.array(line) - 12_000 + 20 for line in picked(country, main_streets(country))]
    assert labels_of(lines, expert, log).tolist() == main_streets(lines).tolist()
    assert "larger area" in log.warnings[0]


def test_roads_beyond_a_clipped_expert_are_unknown():
    lines = grid(19)
    truth, east = main_streets(lines), np.array(lines)[:, :, 0].mean(axis=1)
    labels = labels_of(lines, picked(lines, truth & (east <= 9000)))
    assert np.isnan(labels[east > 9000]).all()
    assert labels[east < 9000].tolist() == truth[east < 9000].tolist()


@pytest.mark.parametrize(
    "missing", [(15e3, 15e3, 1e5, 1e5), (-1, 9e3, 1e5, 27e3), (6e3, 6e3, 30e3, 30e3)], ids=["corner", "band", "hole"]
)
def test_roads_in_a_missing_sheet_are_unknown(missing):
    lines, sheet = grid(37), shapely.box(*missing)
    truth, middle = main_streets(lines), np.mean(lines, axis=1)
    inside = shapely.contains_xy(sheet, middle)
    labels = labels_of(lines, picked(lines, truth & ~inside))
    assert labels[~inside].tolist() == truth[~inside].tolist()
    assert np.isnan(labels[shapely.contains_xy(sheet.buffer(-6000), middle)]).all()


def test_the_fringe_of_a_complete_expert_is_dropped():
    lines = grid(10)
    to_the_shore = [[(9000, y), (10_500, y + 300)] for y in range(0, 10_000, 1000)]
    island = [[(11_000, 0), (11_500, 500)]]
    labels = labels_of(lines + to_the_shore + island, picked(lines, main_streets(lines)))
    assert labels[len(lines) :].tolist() == [0] * 11


def test_a_given_area_says_where_the_expert_is_complete():
    lines = grid(7)
    area = shapes_of([shapely.box(-100, -100, 3100, 6100)])
    labels = labels_of(lines, picked(lines, main_streets(lines)), area=area)
    assert np.isnan(labels).tolist() == (np.array(lines)[:, :, 0].mean(axis=1) > 3100).tolist()


@pytest.mark.parametrize("tolerance", [1e-3, 1e7, 1e300])
def test_an_absurd_tolerance_still_matches_an_exact_copy(tolerance):
    lines = grid(7)
    truth = main_streets(lines)
    assert labels_of(lines, picked(lines, truth), tolerance=tolerance).tolist() == truth.tolist()


def test_the_log_gives_the_tolerance_and_the_matched_length():
    log = Log()
    labels_of(grid(3), [[(0, 10), (2000, 10)]], log, tolerance=120)
    assert "2.0 km of road" in log.lines[0] and "120 m" in log.lines[0]
    assert not log.warnings


@pytest.mark.parametrize(
    ("expert", "cause"),
    [
        (Expert(shapes_of(grid(3), CRS.replace("lon_0=10", "lon_0=20"))), "does not overlap"),
        (Expert(shapes_of([[(2100, 500), (9000, 500)]])), "does not overlap"),
        (Expert(shapes_of([[(0, 300), (2000, 300)]]), tolerance=10), "larger tolerance"),
        (Expert(shapes_of([])), "has no roads"),
        (Expert(shapes_of([None, shapely.Point(0, 0)])), "has no roads"),
        (Expert(shapes_of(grid(3)), tolerance=-1), "more than 0"),
        (Expert(shapes_of(grid(3)), area=shapes_of([shapely.box(9e3, 9e3, 1e4, 1e4)])), "holds none of the roads"),
    ],
)
def test_refusals(expert, cause):
    with pytest.raises(Refusal, match=cause):
        edge_labels(build_network(roads_of(grid(3))), expert, Feedback())


def test_a_label_field_keeps_a_twin_if_either_copy_is_kept():
    road = [(0, 0), (100, 0)]
    network = build_network(roads_of([road, road[::-1], [(100, 0), (200, 0)], [(100, 0), (100, 100)]]))
    labels, tolerance = edge_labels(network, Column.of("keep", ["yes", "no", 0, None]), Feedback())
    np.testing.assert_array_equal(network.row_mean(labels), [1, 1, 0, np.nan])
    assert tolerance is None


@pytest.mark.parametrize("seed", range(5))
def test_decoding_is_exact_on_a_tree(seed):
    cost = np.random.default_rng(seed).random((9, 3, 3)).astype(np.float32)
    steps = np.array([0, 1, 3, 4, 6, 7])

    def price(state):
        return cost[steps, state[steps], state[steps + 1]].sum()

    # Samples 2, 3 and 6 are the junction of the three lines.
    options = (np.array(choice)[[0, 1, 2, 2, 3, 4, 2, 5, 6]] for choice in product(range(3), repeat=7))
    found = cheapest_states(np.array([[0, 1], [1, 2], [1, 3]]), np.array([0, 3, 6, 9]), cost)
    assert found.tolist() == min(options, key=price).tolist()
