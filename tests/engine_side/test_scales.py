"""Selecting for a scale: the amount, nesting, crowding, whole streets, and nothing that leads nowhere."""

import itertools

import numpy as np
import pytest
import shapely
from test_selection import pieces
from toys import country, grid, roads_of

from road_selector import engine
from road_selector.jobs import Refusal, SelectRoads


def selected(lines, classes=None, **options):
    return engine.run(SelectRoads(roads_of(lines, classes), **options)).columns


@pytest.mark.parametrize("scale", [200_000, 400_000])
def test_a_target_scale_alone_keeps_as_much_as_publishers_print(scale):
    lines, classes, _ = country(4, 60)  # 60 km across
    found = selected(lines, classes, target_scale=scale)
    mm_of_road, mm2 = shapely.length(lines) @ found["sel_keep"] * 1000 / scale, (60e6 / scale) ** 2
    assert 0.14 < mm_of_road / mm2 < 0.22
    assert (found["sel_keep"] == (found["sel_scale"] >= scale)).all()


def test_a_wider_line_leaves_room_for_less(land):
    thin, wide = (selected(*land[:2], target_scale=300_000, line_width=mm)["sel_keep"].sum() for mm in (0.5, 1))
    assert wide < 0.7 * thin
    with pytest.raises(Refusal, match="mm wide"):
        selected(*land[:2], line_width=0)


@pytest.mark.parametrize("source_scale", [None, 100_000])
def test_separate_runs_nest_and_read_one_ordering(land, source_scale):
    runs = [selected(*land[:2], source_scale=source_scale, target_scale=s, min_zoom=True) for s in (15e4, 4e5, 9e5)]
    for larger, smaller in itertools.pairwise(runs):
        assert (larger["sel_keep"] >= smaller["sel_keep"]).all() and larger["sel_keep"].sum() > smaller[
            "sel_keep"
        ].sum()
        assert (larger["sel_scale"] == smaller["sel_scale"]).all()
    by_rank = np.argsort(runs[0]["sel_rank"])
    assert (np.diff(runs[0]["sel_scale"][by_rank]) <= 0).all() and (np.diff(runs[0]["sel_zoom"][by_rank]) >= 0).all()


def test_a_grid_thins_to_whole_streets():
    lines = grid(13, 200)
    street = np.arange(len(lines)) // 12
    keep = selected(lines, np.where(street % 13 == 6, "secondary", "residential").tolist(), keep_percent=50)["sel_keep"]
    share = np.bincount(street, keep) / 12
    assert np.count_nonzero((share > 0) & (share < 1)) <= 2


def test_a_town_loses_streets_that_the_country_keeps_but_stays_denser():
    town = [[(x + 9000, y + 9000) for x, y in line] for line in grid(21, 100)]
    around = [line for line in grid(21) if not all(9000 <= x <= 11_000 and 9000 <= y <= 11_000 for x, y in line)]
    keep = selected(town + around, ["residential"] * len(town + around), target_scale=120_000)["sel_keep"]
    in_town, outside = keep[: len(town)], keep[len(town) :]
    assert in_town.mean() < 0.6 * outside.mean()
    assert in_town.sum() * 100 / 2000**2 > 1.5 * outside.sum() * 1000 / 20_000**2


def motorway_country():
    """A divided motorway over a grid of lanes, with a diamond of four ramps at each main road, and roundabouts."""
    lines, classes = [], []

    def add(kind, *points):
        lines.append(list(points))
        classes.append(kind)

    exits = [3000, 9000, 15_000]
    for side in -1, 1:
        xs = [-500, *(x + step for x in exits for step in (-300, 300)), 18_500]
        for a, b in itertools.pairwise(xs):
            add("motorway", (a, 8500 + 10 * side), (b, 8500 + 10 * side))
        for x in exits:
            for step in -300, 300:
                add("motorway_link", (x + step, 8500 + 10 * side), (x, 8500 + 80 * side))
    rim = [20 * np.exp(1j * angle) for angle in np.linspace(0, 2 * np.pi, 16, endpoint=False)]

    def place(point, toward):
        if point[0] not in exits or point[1] != 4000:
            return point
        return tuple(np.round(np.array(point) + 20 * np.sign(np.subtract(toward, point)), 3))

    for a, b in grid(19):
        kind = "primary" if a[0] == b[0] and a[0] in exits else "tertiary" if a[1] == b[1] == 4000 else "unclassified"
        middle = [(a[0], 8420), (a[0], 8580)] if kind == "primary" and a[1] == 8000 else []
        points = [place(a, b), *middle, place(b, a)]
        for start, stop in itertools.pairwise(points):
            add(kind, start, stop)
    for x in exits:
        for i in range(0, 16, 4):
            add("primary", *((round(x + z.real, 3), round(4000 + z.imag, 3)) for z in (rim + rim)[i : i + 5]))
    return lines, np.array(classes)


def test_ramps_roundabouts_and_carriageways_at_every_scale():
    lines, classes = motorway_country()
    found = selected(lines, classes.tolist())
    scale, role = found["sel_scale"], np.array(found["sel_role"].tolist())
    assert set(role[classes == "motorway"]) == {"carriageway"} and set(role[classes == "motorway_link"]) == {"ramp"}
    assert len(set(scale[classes == "motorway"])) == 1, "a motorway appears whole"
    assert (scale[classes == "motorway_link"] >= 20_000).all()
    assert 3 <= np.count_nonzero(scale[classes == "motorway_link"] >= 500_000) <= 6

    for cut in np.unique(scale):
        keep = scale >= cut
        assert len(set(pieces(lines, keep).values())) == 1
        tips = [tip for line, on in zip(lines, keep) if on for tip in (line[0], line[-1])]
        for row in np.flatnonzero(keep & (role == "ramp")):
            assert min(tips.count(lines[row][0]), tips.count(lines[row][-1])) > 1, "a ramp leads nowhere"
        for x in 3000, 9000, 15_000:
            arcs = [row for row in np.flatnonzero(keep & (role == "roundabout")) if abs(lines[row][0][0] - x) < 30]
            assert not arcs or sum(tips.count(lines[row][0]) > 2 for row in arcs) >= 2, "a roundabout leads nowhere"


def test_a_main_road_goes_on_to_the_next_where_its_class_stops():
    lines = grid(15)
    main = [
        (a[0] == b[0] and a[0] in (1000, 13_000)) or (a[1] == b[1] == 7000 and 1000 <= a[0] < 10_000) for a, b in lines
    ]
    keep = selected(lines, np.where(main, "primary", "residential").tolist(), keep_percent=100 * 40 / len(lines))
    assert all(keep["sel_keep"][lines.index([(x, 7000), (x + 1000, 7000)])] for x in range(1000, 13_000, 1000))


def test_short_dead_ends_go_as_the_scale_shrinks():
    lines = [*grid(21), [(10_000, 10_000), (10_200, 10_200)]]
    scale = selected(lines, ["residential"] * (len(lines) - 1) + ["secondary"])["sel_scale"]
    assert 70_000 < scale[-1] < 140_000  # 283 m is 2 mm at 1:141,000
