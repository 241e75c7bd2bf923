"""Generalize roads. At 1:100,000 a line is 50 m wide."""

import os
import subprocess
import sys

import numpy as np
import pytest
import shapely
from toys import country, shapes_of

from road_selector import engine
from road_selector.jobs import Column, GeneralizeRoads, Refusal, Roads
from road_selector.roads.core.arrays import components, owners


def draw(lines, classes=None, scale=100_000, **options):
    """The drawn lines, their main rows, and the links as pairs of a line and a row, all from 0."""
    roads = Roads(shapes_of(lines), [Column.of("highway", classes or ["primary"] * len(lines))], snap=0)
    tables = engine.run(GeneralizeRoads(roads, scale, **options)).tables
    output, links = tables["OUTPUT"], tables["LINKS"].columns
    drawn = shapely.linestrings(output.xy.round(5), indices=owners(output.offsets))
    return drawn, output.rows, np.stack([links["sel_line"], links["sel_row"]], axis=1) - 1


def pieces(lines):
    """For each line, its piece, where only a shared vertex joins."""
    xy, line = shapely.get_coordinates(lines, return_index=True)
    vertex = np.unique(xy, axis=0, return_inverse=True)[1].ravel()
    return components(len(lines) + vertex.max() + 1, line, len(lines) + vertex)[: len(lines)]


def bridges(lines):
    """The points where lines cross with no shared vertex."""
    vertices = {tuple(xy) for xy in shapely.get_coordinates(lines)}
    return shapely.points(
        np.reshape(
            [
                xy
                for xy in shapely.get_coordinates(shapely.node(shapely.multilinestrings(lines)))
                if tuple(xy) not in vertices
            ],
            (-1, 2),
        )
    )


CARRIAGEWAYS = [[(-3000, y), (-300, y), (300, y), (3000, y)] for y in (-15, 15)]
OVERPASS = [[(0, -2000), (0, -50), (0, 50), (0, 2000)]]
RAMPS = [[(x, 15 * side), (0, 50 * side)] for x in (-300, 300) for side in (-1, 1)]


def test_carriageways_merge_to_their_centre_line():
    drawn, _, links = draw(CARRIAGEWAYS)
    assert len(drawn) == 1
    assert np.abs(shapely.get_coordinates(drawn)[:, 1]).max() < 1
    assert drawn[0].length == pytest.approx(6000, abs=50)
    assert links.tolist() == [[0, 0], [0, 1]]


def test_a_bridge_with_no_ramp_stays_a_bridge():
    drawn, _, _ = draw(CARRIAGEWAYS + OVERPASS, ["motorway"] * 2 + ["primary"])
    assert len(drawn) == 2 and drawn[0].crosses(drawn[1])
    assert len(set(pieces(drawn))) == 2


def test_a_road_that_ends_just_past_a_bridge_still_crosses():
    drawn, _, _ = draw([*CARRIAGEWAYS, [(0, -2000), (0, 120)]], ["motorway"] * 2 + ["primary"])
    assert shapely.bounds(drawn)[:, 3].max() == pytest.approx(120)


def test_a_stub_is_trimmed_and_a_longer_dead_end_stays():
    lines = [[(-9000, 0), (0, 0), (1000, 0), (9000, 0)], [(0, 0), (0, 150)], [(1000, 0), (1000, 400)]]
    drawn, rows, links = draw(lines)
    assert sorted(rows) == [0, 2] and shapely.length(drawn).sum() == pytest.approx(18_400)
    assert set(links[:, 1]) == {0, 1, 2}


def test_a_bridge_at_a_slight_angle_stays_a_bridge():
    drawn, _, _ = draw([[(-3000, 0), (3000, 0)], [(-3000, -500), (3000, 500)]])
    assert len(set(pieces(drawn))) == 2


def test_a_road_beside_a_motorway_does_not_join_it():
    frontage = [[(-2000, 50), (0, 50), (2000, 50)]]
    drawn, rows, _ = draw(CARRIAGEWAYS + OVERPASS + frontage, ["motorway"] * 2 + ["primary", "tertiary"])
    piece = pieces(drawn)
    assert not set(piece[rows < 2]) & set(piece[rows >= 2])


def test_a_small_interchange_becomes_one_junction_and_a_large_one_is_left():
    lines, classes = CARRIAGEWAYS + OVERPASS + RAMPS, ["motorway"] * 2 + ["primary"] + ["motorway_link"] * 4
    drawn, rows, links = draw(lines, classes)
    assert sorted(classes[row] for row in rows) == ["motorway", "primary"]
    assert len(set(pieces(drawn))) == 1 and not len(bridges(drawn))
    assert set(links[:, 1]) == set(range(7))
    drawn, _, _ = draw(lines, classes, scale=5_000)
    assert shapely.length(drawn).sum() == pytest.approx(
        sum(shapely.LineString(line).length for line in lines), rel=0.02
    )
    assert len(bridges(drawn))


@pytest.mark.parametrize("scale, meshes", [(100_000, 0), (10_000, 1)])
def test_a_roundabout_is_a_junction_once_it_is_too_small_to_read(scale, meshes):
    angle = np.radians(np.arange(0, 360, 15))
    ring = 25 * np.stack([np.cos(angle), np.sin(angle)], axis=1)
    drawn, _, _ = draw([[*ring, ring[0]], *([xy, 40 * xy] for xy in ring[::6])], scale=scale)
    assert len(shapely.polygonize([shapely.union_all(drawn)]).geoms) == meshes
    assert len(set(pieces(drawn))) == 1
    assert meshes or shapely.length(drawn).round(-1).tolist() == [2000, 2000]


def test_pieces_join_through_junctions_but_not_across_classes():
    lines = [[(0, 0), (1000, 0)], [(1000, 0), (2000, 0)], [(2000, 0), (3000, 0)], [(1000, 0), (1000, 1000)]]
    drawn, _, links = draw(lines, ["primary", "primary", "secondary", "primary"])
    assert sorted(links[links[:, 0] == line, 1].tolist() for line in range(len(drawn))) == [[0, 1], [2], [3]]
    assert len(set(pieces(drawn))) == 1


@pytest.mark.parametrize("scale", [100_000, 700_000, 2_000_000])
@pytest.mark.parametrize("seed", range(4))
def test_what_was_connected_stays_connected_and_no_crossing_is_made(seed, scale):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 12_000, (250, 2))
    lines = shapely.get_parts(shapely.delaunay_triangles(shapely.multipoints(corners), only_edges=True))
    lines = lines[random.random(len(lines)) < 0.6]
    lines = lines[pieces(lines) == np.bincount(pieces(lines)).argmax()]
    drawn, _, links = draw(lines, random.choice(["trunk", "primary", "tertiary"], len(lines)).tolist(), scale)
    assert len(set(pieces(drawn))) == 1
    assert not len(bridges(drawn))
    assert set(links[:, 1]) == set(range(len(lines)))


@pytest.mark.parametrize("scale", [100_000, 700_000])
@pytest.mark.parametrize("seed", range(4))
def test_a_motorway_with_no_ramps_crosses_a_country_and_never_joins_it(seed, scale):
    lines = np.array(country(seed, 10)[0])
    lines = lines[pieces(lines) == np.bincount(pieces(lines)).argmax()]
    motorway = [shapely.LineString([(-3000, 1000 + y), (12_000, 8000 + y)]) for y in (0, 30)]
    drawn, rows, _ = draw([*motorway, *lines], ["motorway"] * 2 + ["tertiary"] * len(lines), scale)
    piece = pieces(drawn)
    assert len(set(piece[rows < 2])) == len(set(piece[rows >= 2])) == 1
    assert len(set(piece)) == 2
    real = shapely.multipoints(bridges([*motorway, *lines]))
    assert 0 < shapely.distance(bridges(drawn), real).max() < scale * 0.00125


def test_only_kept_rows_are_drawn():
    drawn, rows, links = draw(CARRIAGEWAYS + OVERPASS, keep=Column.of("sel_keep", [0, None, 1]))
    assert (len(drawn), rows.tolist(), links.tolist()) == (1, [2], [[0, 2]])


@pytest.mark.parametrize(
    "options, words",
    [({"scale": 0}, "scale"), ({"line_width": -1}, "width"), ({"keep": Column.of("sel_keep", [0, 0])}, "sel_keep")],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(Refusal, match=words):
        draw(CARRIAGEWAYS, **options)


@pytest.mark.parametrize("scale", [1, 1e7, 1e9])
def test_a_lone_road_keeps_its_length_at_any_scale(scale):
    assert shapely.length(draw(OVERPASS, scale=scale)[0]).tolist() == pytest.approx([4000])


def test_the_job_needs_no_torch():
    code = "import sys, road_selector.engine.generalize_roads; sys.exit('torch' in sys.modules)"
    assert (
        subprocess.run(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        ).returncode
        == 0
    )
