"""Generalizing invents no connection and moves no line. At 1:100,000 a line is 50 m wide."""

import itertools

import numpy as np
import pyproj
import pytest
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree
from toys import CRS, country, shapes_of

from road_selector import engine
from road_selector.jobs import Column, GeneralizeRoads, Roads
from road_selector.roads.core.arrays import owners


def generalize(lines, scale, crs=CRS, part_size=None, **fields):
    """Return the generalized lines and their table. Each field is a list with a value for each line, or one value."""
    fields = {"highway": "secondary"} | fields
    columns = [Column.of(name, np.broadcast_to(np.array(v, object), len(lines))) for name, v in fields.items()]
    roads = Roads(shapes_of(lines, crs), other_fields=columns, part_size=part_size)
    table = engine.run(GeneralizeRoads(roads, scale)).tables["OUTPUT"]
    return shapely.linestrings(table.xy, indices=owners(table.offsets)), table


def build_graph(lines, step=np.inf):
    """Return the adjacency matrix and the coordinates of the vertices. Only a shared vertex joins two lines."""
    xy, line = shapely.get_coordinates(shapely.segmentize(lines, step), return_index=True)
    points, vertex = np.unique(xy.round(3), axis=0, return_inverse=True)
    start = np.flatnonzero(line[1:] == line[:-1])
    length = np.linalg.norm(xy[start + 1] - xy[start], axis=1)
    return csr_array((length, (vertex[start], vertex[start + 1])), shape=(len(points),) * 2), points


def count_components(lines):
    return connected_components(build_graph(lines)[0], directed=False)[0]


def create_bank(y, side_street_x=range(0, 3001, 750)):
    """A quay along `y`, followed by its side streets, which lead away from y = 0."""
    quay = [(x, y) for x in sorted({0, *side_street_x, 3000})]
    return [quay, *([(x, y), (x, y + np.sign(y) * 700)] for x in side_street_x)]


def create_banks(gap):
    """The lines of two banks, and their classes."""
    return create_bank(gap / 2) + create_bank(-gap / 2), (["secondary"] + ["residential"] * 5) * 2


QUAY_NAMES = ["North Quay", *[None] * 5, "South Quay", *[None] * 5]


@pytest.mark.parametrize("gap", [20, 55])
@pytest.mark.parametrize("fields", [{}, {"name": QUAY_NAMES}, {"name": QUAY_NAMES, "oneway": "yes"}])
def test_river_banks_stay_unconnected(gap, fields):
    lines, classes = create_banks(gap)
    output, table = generalize(lines, 100_000, highway=classes, **fields)
    assert count_components(output) == 2
    assert shapely.length(output).sum() == pytest.approx(13_000, rel=0.02)
    assert set(table.columns["sel_name"].tolist()) == set(fields.get("name", [None]))


def test_river_banks_merge_only_near_their_bridge():
    lines, classes = create_banks(55)
    output, _ = generalize([*lines, [(0, 27.5), (0, -27.5)]], 100_000, highway=[*classes, "residential"])
    assert count_components(output) == 1
    assert count_components(shapely.get_parts(shapely.clip_by_rect(output, 500, -999, 4000, 999))) == 2


@pytest.mark.parametrize(
    "gap, crossover_x, fields",
    [
        (30, [], {"oneway": "yes"}),
        (55, [], {"name": "High Street"}),
        (55, [], {"ref": "A1"}),
        (30, [1500], {}),
        (55, [0, 3000], {}),
    ],
)
def test_carriageways_with_side_streets_merge(gap, crossover_x, fields):
    lines, classes = create_banks(gap)
    lines += [[(x, gap / 2), (x, -gap / 2)] for x in crossover_x]
    output, _ = generalize(lines, 100_000, highway=classes + ["residential"] * len(crossover_x), **fields)
    section = shapely.intersection(shapely.multilinestrings(output), shapely.LineString([(1100, -99), (1100, 99)]))
    assert shapely.get_coordinates(section)[:, 1].tolist() == pytest.approx([0], abs=2)
    assert count_components(output) == 1


@pytest.mark.parametrize("scale", [100_000, 250_000, 1_000_000])
def test_street_inside_motorway_bend_does_not_touch_it(scale):
    lines = [[(-9000, 6300), (0, 0), (9000, 6300)], [(-1800, 9000), (0, 20), (1800, 9000)]]
    output, _ = generalize(lines, scale, highway=["motorway", "residential"])
    assert len(output) == 2 and not output[0].intersects(output[1])


@pytest.mark.parametrize("scale", [10_000, 50_000, 250_000])
@pytest.mark.parametrize("shares_vertex", [False, True])
def test_tagged_overpasses_do_not_join_motorway(scale, shares_vertex):
    x_values = range(1000, 10_000, 1000)
    motorway = [(x, 0) for x in (0, *x_values[: 9 * shares_vertex], 10_000)]
    streets = [[(a, y), (b, y)] for y in (-200, 200) for a, b in itertools.pairwise(x_values)]
    bridges = [[(x, -200), *[(x, 0)] * shares_vertex, (x + 20, 200), (x, 200)] for x in x_values]
    classes = ["motorway"] + ["secondary"] * 16 + ["tertiary"] * 9
    output, _ = generalize([motorway, *streets, *bridges], scale, highway=classes, bridge=[None] * 17 + ["yes"] * 9)
    assert count_components(output) == 2


def create_dead_ends(gaps):
    """A road along y = 0, a parallel road 6 km away, and a dead end from that for each of the `gaps`, in metres."""
    x_values = 6000 * np.arange(len(gaps) + 2)
    dead_ends = [[(x, 6000), (x, gap)] for x, gap in zip(x_values[1:], gaps)]
    return [[(0, 0), (x_values[-1], 0)], [(x, 6000) for x in x_values], *dead_ends]


@pytest.mark.parametrize("scale", [25_000, 250_000])
@pytest.mark.parametrize(
    "gaps, road_class, expected_count",
    [
        ([40], "motorway", 2),
        ([40], "primary", 2),
        ([8, 15, 25, 40] * 3, "motorway", 2),
        ([8] * 12, "motorway", 2),
        ([8, 15, 25, 40] * 3, "primary", 1),  # a layer that is digitized with gaps
        ([3], "primary", 1),
    ],
)
def test_default_snap_joins_dead_ends_only_with_evidence(gaps, road_class, expected_count, scale):
    lines = create_dead_ends(gaps)
    output, _ = generalize(lines, scale, highway=[road_class] + ["unclassified"] * (len(lines) - 1))
    assert count_components(output) == expected_count


def test_default_snap_closes_break_in_road():
    assert count_components(generalize([[(0, 0), (6000, 0)], [(6030, 0), (12_000, 0)]], 25_000)[0]) == 1


@pytest.mark.parametrize("loop_length, loop_width", [(20, 20), (40, 40), (55, 55), (80, 30), (200, 40), (120, 120)])
def test_turning_loop_ends_on_axis_or_stays_closed(loop_length, loop_width):
    angle = np.linspace(0, 2 * np.pi, 20)[1:-1]
    loop = np.stack([700 + loop_length / 2 * (1 - np.cos(angle)), loop_width / 2 * np.sin(angle)], axis=1)
    lines = [[(0, -1000), (0, 0), (0, 1000)], [(0, 0), (700, 0)], [(700, 0), *loop, (700, 0)]]
    output, _ = generalize(lines, 50_000, highway=["secondary", "residential", "residential"])
    matrix, xy = build_graph(output)
    is_end = np.diff((matrix + matrix.T).indptr) == 1
    assert np.abs(xy[is_end & (xy[:, 0] > 600), 1]).max(initial=0) < 2
    assert xy[:, 0].max() >= 699


@pytest.mark.parametrize("scale", [100_000, 500_000])
@pytest.mark.parametrize("seed", range(4))
def test_overlaid_networks_never_meet(seed, scale):
    """Two copies of one network, with the same classes and slightly offset, cross often but share no vertex."""
    random = np.random.default_rng(seed)
    lines = np.array(country(seed, 8)[0])
    offset = random.uniform(0.3, 0.6, 2) * scale / 1000
    classes = random.choice(["secondary", "tertiary"], len(lines)).tolist()
    both = [*lines, *shapely.transform(lines, lambda xy: xy + offset)]
    names, levels = ["A"] * len(lines) + ["B"] * len(lines), [0] * len(lines) + [1] * len(lines)
    output, table = generalize(both, scale, highway=classes * 2, name=names, layer=levels)
    is_first = np.array(table.columns["sel_name"].tolist()) == "A"
    assert count_components(output) == count_components(output[is_first]) + count_components(output[~is_first])
    assert shapely.length(output[is_first]).sum() == pytest.approx(shapely.length(output[~is_first]).sum(), rel=0.1)


def create_random_tree(seed):
    """Wavy, nearly parallel roads with side streets, connected only along x = 0, so that most paths are long."""
    random = np.random.default_rng(seed)
    x_values, y_values = np.arange(0, 6001, 200), np.cumsum(np.tile([600, 0], 4) + random.uniform(30, 70, 8))
    lines = [[(0, y) for y in y_values]]
    for index, y in enumerate(y_values):
        road = np.stack([x_values, y + np.append(0, random.uniform(-12, 12, 30))], axis=1)
        lines.append(road)
        lines += [[(x, y), (x, y + (280 if index % 2 else -280))] for x, y in random.choice(road[1:], 5, replace=False)]
    return np.array([shapely.LineString(line) for line in lines])


@pytest.mark.parametrize("scale", [50_000, 100_000, 200_000])
@pytest.mark.parametrize("seed", range(4))
def test_roads_meet_only_if_short_path_joins_them(seed, scale):
    lines, metres_per_mm = create_random_tree(seed), scale / 1000
    output, _ = generalize(lines, scale, name=[f"Road {index}" for index in range(len(lines))])
    assert count_components(output) == 1
    source_matrix, source_xy = build_graph(lines, metres_per_mm / 4)
    output_matrix, output_xy = build_graph(output, metres_per_mm / 4)
    # A point this far along a side street identifies it. Each is matched to its nearest output vertex.
    probes = shapely.get_coordinates(shapely.line_interpolate_point(lines[shapely.length(lines) < 300], 200))
    source_vertex = KDTree(source_xy).query(probes)[1]
    distance, output_vertex = KDTree(output_xy).query(probes)
    is_shown = distance < metres_per_mm / 4
    before, after = (
        dijkstra(matrix, directed=False, indices=vertex[is_shown])[:, vertex[is_shown]]
        for matrix, vertex in ((source_matrix, source_vertex), (output_matrix, output_vertex))
    )
    assert is_shown.sum() >= 2
    assert (before - after).max() < 8 * metres_per_mm + 0.02 * before.max()


@pytest.mark.parametrize(
    "lines, expected_bounds",
    [
        ([[(179.9, -16.8), (180, -16.8)], [(-180, -16.8), (-179.9, -16.8)]], (-180, 180)),
        ([[(179.9, -16.8), (-179.9, -16.8)]], (-180, 180)),
        ([[(179.9, -16.8), (180.1, -16.8)]], (179.9, 180.1)),
        ([[(200, -16.8), (200.2, -16.8)]], (200, 200.2)),
        ([[(-180, -16.8), (-179.8, -16.8)]], (-180, -179.8)),
        ([[(179.8, -16.8), (180, -16.8)]], (179.8, 180)),
        ([[(-180, -16.8), (-180, -16.6)]], (180, 180)),
    ],
)
def test_lines_at_antimeridian_keep_their_length(lines, expected_bounds):
    output, _ = generalize(lines, 100_000, "EPSG:4326")
    assert shapely.length(output).sum() == pytest.approx(0.2, abs=1e-4)
    assert shapely.total_bounds(output)[::2] == pytest.approx(expected_bounds, abs=1e-5)


@pytest.mark.parametrize("part_size", [None, 1000])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857"])
def test_grid_across_antimeridian_has_no_jump(crs, part_size):
    corners = np.stack(np.meshgrid(179.885 + np.arange(26) / 100, -17 + np.arange(26) / 100), axis=2)
    corners[..., 0] = (corners[..., 0] + 180) % 360 - 180
    xy = np.stack(pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*corners.T), axis=2)
    lines = [[a, b] for row in (*xy, *xy.transpose(1, 0, 2)) for a, b in itertools.pairwise(row)]
    output, _ = generalize(lines, 100_000, crs, part_size)
    steps = np.abs(np.diff(xy[:2, :2], axis=0)).max(), np.abs(np.diff(xy[:2, :2], axis=1)).max()
    assert shapely.length(output).sum() == pytest.approx(26 * 25 * sum(steps), rel=0.01)


@pytest.mark.parametrize(
    "vertices",
    [
        pyproj.Geod(ellps="WGS84").npts(124.15, -32.3, 125.65, -32.3, 281),
        [(124.15, -32.3), (125.65, -32.3)],
        [(20, 69), (24, 70)],
        [(10, -3), (16, 3)],
    ],
)
def test_long_road_stays_in_place_in_geographic_crs(vertices):
    output, _ = generalize([vertices], 100_000, "EPSG:4326")
    assert shapely.hausdorff_distance(output[0], shapely.LineString(vertices), densify=0.05) < 25 / 111_000
    assert shapely.get_num_coordinates(output[0]) < 100
