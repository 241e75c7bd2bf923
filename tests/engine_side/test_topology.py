import numpy as np
import pyproj
import pytest
import shapely
from toys import grid, roads_of, shapes_of

from road_selector import engine
from road_selector.jobs import BuildDualGraph, Column, Refusal, Roads
from road_selector.roads.core.values import canonical, flags
from road_selector.roads.topology.dual import dual_graph
from road_selector.roads.topology.network import build_network

MAIN = [(0, 0), (1000, 0)]


def shape(lines, levels=None, **options):
    """Chains and connected parts."""
    level = Column.of("layer", levels) if levels else None
    chains = build_network(roads_of(lines, level=level, **options)).chains
    return len(chains), chains.parts().max() + 1


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        pytest.param([MAIN], {}, (1, 1), id="a single road"),
        pytest.param([MAIN, [(1000, 0), (2000, 50)]], {}, (1, 1), id="shared ends"),
        pytest.param([[(0, 0), (5, 0), (1000, 0)], [(5, -500), (5, 0), (5, 500)]], {}, (4, 1), id="shared vertex"),
        pytest.param([MAIN, [(500, 0), (500, 500)]], {"snap": 0}, (3, 1), id="touching end"),
        pytest.param([MAIN, [(500, 3), (500, 500)]], {}, (3, 1), id="undershoot"),
        pytest.param([MAIN, [(500, -3), (500, 500)]], {}, (3, 1), id="overshoot"),
        pytest.param([MAIN, [(500, 3), (500, 500)]], {"snap": 2}, (2, 2), id="beyond snap"),
        pytest.param([MAIN, [(500, 0), (500, 500)], [(500, 0), (500, -500)]], {}, (4, 1), id="two touching ends"),
        pytest.param([MAIN, [(1004, 0), (2000, 0)]], {}, (1, 1), id="gap in a road"),
        pytest.param([MAIN, [(2000, 0), (1004, 0)]], {}, (1, 1), id="gap, reversed"),
        pytest.param([MAIN, [(500, -500), (500, 500)]], {}, (2, 2), id="bridge"),
        pytest.param([MAIN, [(500, -500), (500, 1)], [(500, 1), (500, 500)]], {}, (2, 2), id="bridge cut nearby"),
        pytest.param([MAIN, [(500, -500), (500, 500)]], {"join_crossings": True}, (4, 1), id="crossing joined"),
        pytest.param([MAIN, [(0, 8), (1000, 8)]], {"snap": 20}, (2, 2), id="carriageways end together"),
        pytest.param([MAIN, [(200, 8), (700, 8)]], {"snap": 20}, (2, 2), id="carriageway ends alongside"),
        pytest.param([MAIN, MAIN, MAIN[::-1], [(500, 2), (500, 500)]], {}, (3, 1), id="twins are cut alike"),
        pytest.param([[(0, 0), (99, 0), (99, 99), (0, 99), (0, 0)]], {}, (1, 1), id="ring"),
        pytest.param([[(0, 0), (99, 0), (99, 99), (0, 99), (0, 0)], [(99, 99), (500, 500)]], {}, (2, 1), id="lasso"),
        pytest.param([[(0, 0), (900, 0), (900, 400), (500, 400), (500, 2)]], {}, (2, 1), id="meets itself"),
        pytest.param([[(0, 0), (500, 0), (900, 0), (500, 0)]], {}, (1, 1), id="doubles back"),
    ],
)
def test_junctions(lines, options, expected):
    assert shape(lines, **options) == expected


def test_levels_part_flyovers_but_not_their_ramps():
    crossing = [[(0, 0), (500, 0), (1000, 0)], [(500, -500), (500, 0), (500, 500)]]
    assert shape(crossing, [None, 1]) == (2, 2)
    assert shape(crossing, [None, "0"]) == (4, 1)
    assert shape([*crossing, [(500, 500), (1000, 0)]], [0, 1, 0]) == (1, 1)
    assert shape([MAIN, [(500, 3), (500, 500)]], [1, 0]) == (2, 2)
    assert shape([MAIN, [(500, -500), (500, 500)]], [1, 0], join_crossings=True) == (2, 2)


@pytest.mark.parametrize("seed", range(10))
def test_noise_in_the_last_digits_does_not_show(seed):
    random = np.random.default_rng(seed)
    lines = [random.integers(0, 6, (random.integers(2, 6), 2)) ** 1.1 / 100 + [-73.8, 42.2] for _ in range(15)]
    noisy = [line + random.integers(-2, 3, line.shape) * np.spacing(line) for line in lines]
    exact, found = (build_network(roads_of(drawn, crs="EPSG:4326")).chains for drawn in (lines, noisy))
    assert np.sort(found.length) == pytest.approx(np.sort(exact.length))
    assert sorted(found.degree) == sorted(exact.degree)


def test_an_end_on_a_long_segment_in_degrees_joins_it():
    assert shape([[(0, 60), (2, 60)], [(1, 60), (1, 61)]], crs="EPSG:4326", snap=0) == (3, 1)


@pytest.mark.parametrize("line", [[(10, 60), (10.3, 60.2)], [(179.9, -17), (-179.9, -17.1)], [(-170, 52), (-168, 53)]])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "+proj=merc +lon_0=170 +units=us-ft +datum=WGS84"])
def test_lengths_are_ground_metres(line, crs):
    drawn = list(pyproj.Transformer.from_crs(4326, crs, always_xy=True).itransform(line))
    metres = pyproj.Geod(ellps="WGS84").line_length(*zip(*line))
    assert build_network(roads_of([drawn], crs=crs)).row_length[0] == pytest.approx(metres, rel=1e-6)


@pytest.mark.parametrize("seed", range(30))
def test_random_lines_keep_their_length_and_graph_however_they_are_stored(seed):
    random = np.random.default_rng(seed)
    lines = [random.integers(0, 9, (random.integers(2, 5), 2)) ** 1.1 * 100 for _ in range(12)]
    plain = build_network(roads_of(lines, snap=0, join_crossings=seed % 2))
    drawn = shapely.length([shapely.LineString(line) for line in lines])
    assert plain.row_length == pytest.approx(drawn, rel=1e-5)
    assert plain.chains.length.sum() == pytest.approx(plain.edges.length.sum())

    stored = [lines[i][:: random.choice([1, -1])] for i in random.permutation([*range(12), 0, 1, 2])]
    other = build_network(roads_of(stored, snap=0, join_crossings=seed % 2))
    assert np.sort(other.chains.length) == pytest.approx(np.sort(plain.chains.length), abs=0.05)
    assert sorted(other.chains.degree) == sorted(plain.chains.degree)


def test_strokes_run_straight_through_junctions():
    network = build_network(
        roads_of([[(0, y), (500, y), (900, y)] for y in (0, 400)] + [[(500, -300), (500, 0), (500, 400), (500, 700)]])
    )
    strokes = dual_graph(network).by_angle
    assert sorted(np.bincount(strokes.of_chain, network.chains.length).round()) == [900, 900, 1000]


def test_build_dual_graph_splits_roads_and_shows_each_oddity():
    lines = [
        shapely.LineString([(0, 0, 10), (10_000, 0, 20)]),
        [(5000, 3), (5000, 5000)],
        None,
        [(5000, 5000), (5000, 3)],
        [(2000, -3000), (2000, 3000)],
        [(8000, 25), (8000, 3000)],
        [(0, 9000), (50, 9000)],
        [(7, 7), (7, 7)],
        [(0, 0), (np.inf, 5)],
    ]
    tables = engine.run(BuildDualGraph(roads_of(lines, snap=10))).tables
    roads, problems = tables["OUTPUT"], tables["PROBLEMS"].columns
    assert roads.rows.tolist() == [0, 0, 1, 2, 3, 4, 5, 6, 7, 8]
    assert np.diff(roads.offsets).tolist() == [2, 2, 2, 0, 2, 2, 2, 2, 0, 0]
    assert roads.z[:4] == pytest.approx([10, 15, 15, 20], abs=1e-3)
    found = set(zip(problems["sel_kind"].tolist(), problems["sel_row"].tolist()))
    assert {
        ("unusable", 3),
        ("unusable", 8),
        ("unusable", 9),
        ("duplicate", 4),
        ("near miss", 6),
        ("island", 7),
    } < found
    assert {kind for kind, _ in found} > {"snapped", "crossing"}
    assert len(tables["EDGES"].columns["sel_from"]) == 3
    assert [5000, 2501.5] in tables["NODES"].xy.round(1).tolist()


@pytest.mark.parametrize(
    ("roads", "words"),
    [
        (roads_of(grid(3), crs=""), "no CRS"),
        (roads_of(grid(3), crs="EPSG:4326"), "impossible"),
        (roads_of(grid(3, 0.01), crs="EPSG:32633"), "degrees read as metres"),
        (roads_of([]), "no roads"),
        (roads_of([None, shapely.Point(0, 0)]), "no roads"),
        (roads_of([[(0, 0), (1000, i)] for i in range(3000)]), "3,000 lines meet"),
        (roads_of(grid(9), snap=1e6), "snapping distance"),
        (Roads(shapes_of(grid(3), 'LOCAL_CS["plan",UNIT["metre",1]]')), "no CRS"),
    ],
)
def test_refusals(roads, words):
    with pytest.raises(Refusal, match=words):
        build_network(roads)


@pytest.mark.parametrize(
    "spellings",
    [
        [1, 1.0, "1", " 1.00 ", True],
        [None, "", "  ", float("nan")],
        ["Løype É", " LØYPE  e\u0301"],
        [("b", "a"), "['a', 'b']", "b;a", '["B","a"]'],
        ["10", 10, 10.0],
    ],
)
def test_spellings_of_a_value(spellings):
    assert len({canonical(value) for value in spellings}) == 1
    assert canonical(spellings[0]) != canonical("100")


def test_labels():
    found = flags(Column.of("kept", ["Yes", "no", True, 0.0, "TRUE ", None]))
    np.testing.assert_array_equal(found, [1, 0, 1, 0, 1, np.nan])
    with pytest.raises(Refusal, match=r'"kept" holds the value "2"'):
        flags(Column.of("kept", [1, 2]))
