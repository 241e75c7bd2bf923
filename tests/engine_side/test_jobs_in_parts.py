"""Generalize roads, Evaluate and training in parts give what one network does."""

from dataclasses import replace

import numpy as np
import pyproj
import pytest
import shapely
from toys import CRS, Log, country, roads_of, shapes_of

from road_selector import engine
from road_selector.engine.compare_models import _Contest
from road_selector.engine.labelled_roads import LabelledRoads
from road_selector.engine.parts import generalize_roads, regions
from road_selector.engine.parts.seams import CutEnds, sewn
from road_selector.jobs import (
    Column,
    CompareModels,
    Evaluate,
    Expert,
    GeneralizeRoads,
    Refusal,
    SelectRoads,
    Settings,
    TrainSelector,
)
from road_selector.roads.core.arrays import components, owners
from road_selector.roads.core.projection import RADIUS

LINES, CLASSES, KEPT = country(0, 40)
PART = 150


@pytest.fixture(autouse=True)
def narrow_surroundings(monkeypatch):
    monkeypatch.setattr(regions, "SURROUNDING_ROWS", 500)
    monkeypatch.setattr(generalize_roads, "_MARGIN_IN_ROADS", 2)


def in_parts(job, size=PART):
    log = Log()
    result = engine.run(replace(job, roads=replace(job.roads, part_size=size)), log)
    assert "parts of at most" in log.text
    return result


def round_the_globe(lines):
    """Four copies in degrees, of which each lies opposite another."""
    to_degrees = pyproj.Transformer.from_crs(CRS, 4326, always_xy=True).transform
    town = shapely.transform(lines, to_degrees, interleaved=False)

    def moved(east, north):
        return shapely.transform(town, lambda xy: xy * [1, north] + [east, 0])

    return [*town, *moved(90, 1), *moved(-180, -1), *moved(-90, -1)]


def drawn(table):
    return shapely.linestrings(table.xy, indices=owners(table.offsets))


def pieces_and_dead_ends(table):
    vertex, line = np.unique(table.xy @ [1, 1j], return_inverse=True)[1], owners(table.offsets)
    ends = np.stack([vertex[:-1], vertex[1:]])[:, line[1:] == line[:-1]]
    return components(vertex.max() + 1, *ends).max() + 1, np.count_nonzero(np.bincount(ends.ravel()) == 1)


@pytest.mark.parametrize("size", [PART, 1500], ids=["in cells", "as one network"])
def test_the_drawn_lines_have_no_gap_and_no_double_at_a_seam(size):
    twins = [shapely.transform(line, lambda xy: xy + 15) for line, kind in zip(LINES, CLASSES) if kind == "main"]
    lines, keep = LINES + twins, np.array(KEPT + [1] * len(twins))
    classes = CLASSES + ["main"] * len(twins)
    # Nothing joins a main road to its twin, so only their route number shows that they are carriageways.
    route = Column.of("route", ["A1" if kind == "main" else None for kind in classes])
    job = GeneralizeRoads(replace(roads_of(lines, classes), route=route), 100_000, Column.of("keep", keep.tolist()))
    whole, parts = engine.run(job), in_parts(job, size)
    output, links = parts.tables["OUTPUT"], parts.tables["LINKS"].columns
    assert parts.figures["LINE_COUNT"] == whole.figures["LINE_COUNT"]
    assert [row[:2] for row in parts.figures["CLASS_RANKS"]] == [row[:2] for row in whole.figures["CLASS_RANKS"]]
    assert pieces_and_dead_ends(output) == pieces_and_dead_ends(whole.tables["OUTPUT"])
    length = shapely.length(drawn(output)).sum()
    assert length == pytest.approx(shapely.length(drawn(whole.tables["OUTPUT"])).sum(), rel=0.001)
    assert length < 0.9 * shapely.length(lines) @ keep

    assert set(links["sel_row"] - 1) == set(np.flatnonzero(keep))
    assert shapely.distance(drawn(output)[links["sel_line"] - 1], np.array(lines)[links["sel_row"] - 1]).max() < 50
    assert set(enumerate(output.rows)) <= set(zip(links["sel_line"] - 1, links["sel_row"] - 1))


def test_the_suited_scale_is_that_of_the_whole_layer():
    job = GeneralizeRoads(roads_of(LINES, CLASSES), keep=Column.of("keep", KEPT))
    scale = engine.run(job).figures["TARGET_SCALE_USED"]
    # Regions this small count many of the map's squares twice.
    assert in_parts(job, 1200).figures["TARGET_SCALE_USED"] == pytest.approx(scale, rel=0.15)


def test_select_roads_draws_what_it_keeps():
    result = in_parts(SelectRoads(roads_of(LINES, CLASSES), keep_percent=30, generalized=True), 1200)
    assert set(result.tables["LINKS"].columns["sel_row"] - 1) == set(np.flatnonzero(result.columns["sel_keep"]))
    assert len(result.tables["GENERALIZED"].rows) == result.tables["LINKS"].columns["sel_line"].max()


def evaluation(labels=None, **options):
    score = np.array(KEPT) * 0.4 + np.random.default_rng(1).random(len(KEPT))
    keep, labels = Column.of("keep", (score > 0.6).tolist()), labels or Column.of("label", KEPT)
    return Evaluate(roads_of(LINES, CLASSES), keep, labels, Column.of("score", score.tolist()), **options)


def taught_outside(box):
    return Column.of("sel_taught", (~shapely.intersects(shapely.box(*box), LINES)).tolist())


@pytest.mark.parametrize(
    "job",
    [
        evaluation(),
        evaluation(Column.of("label", [None if row % 7 == 0 else kept for row, kept in enumerate(KEPT)])),
        evaluation(area=shapes_of([shapely.Point(20_000, 20_000).buffer(12_000)])),
        evaluation(taught=taught_outside((5000, 5000, 30_000, 18_000))),
        evaluation(taught=taught_outside((17_500, 17_500, 21_400, 21_400))),
    ],
    ids=["field", "unknown roads", "area", "training roads", "small test area"],
)
def test_every_figure_is_that_of_the_whole_network(job):
    whole, parts = engine.run(job), in_parts(job, 300)
    for name, figure in whole.figures.items():
        assert parts.figures[name] == (pytest.approx(figure, rel=1e-3) if isinstance(figure, float) else figure), name
    assert parts.columns["sel_result"].tolist() == whole.columns["sel_result"].tolist()
    assert "data:image/png" in parts.report


def expert_of(box, **options):
    lines = np.array(LINES)[np.array(KEPT, bool) & shapely.intersects(shapely.box(*box), LINES)]
    return Expert(shapes_of(shapely.transform(lines, lambda xy: xy + 20)), **options)


@pytest.mark.parametrize("area", [None, shapes_of([shapely.box(0, 0, 30_000, 17_000)])], ids=["estimated", "given"])
def test_a_region_beyond_the_experts_layer_is_unknown(area):
    job = evaluation(expert_of((0, 0, 17_000, 17_000), area=area), report=False)
    whole, parts = (result.columns["sel_result"].tolist() for result in (engine.run(job), in_parts(job, 300)))
    assert 0.5 < parts.count(None) / len(parts) < 0.9
    assert np.mean(np.array(whole) == np.array(parts)) > 0.99


def test_an_expert_that_reaches_no_region_is_refused():
    with pytest.raises(Refusal, match="does not overlap"):
        in_parts(evaluation(Expert(shapes_of([[(900_000, 0), (901_000, 0)]]))))


def test_towns_round_the_globe_are_treated_alike():
    lines, classes, kept = country(0, 12)
    roads, keep = roads_of(round_the_globe(lines), classes * 4, "EPSG:4326"), Column.of("keep", kept * 4)
    output = engine.run(GeneralizeRoads(roads, 500_000)).tables["OUTPUT"]
    length = np.bincount(output.rows // len(lines), shapely.length(drawn(output)))
    assert length == pytest.approx([length[0]] * 4, rel=0.01)

    chosen = [line for line, is_kept in zip(lines, kept) if is_kept]
    box = [shapely.box(-500, -500, 6500, 11_500)]
    for area in None, box:
        one = Evaluate(roads_of(lines, classes), Column.of("keep", kept), Expert(shapes_of(chosen)))
        one = engine.run(replace(one, area=area and shapes_of(area))).figures
        expert = Expert(shapes_of(round_the_globe(chosen), "EPSG:4326"))
        four = engine.run(Evaluate(roads, keep, expert, area=area and shapes_of(round_the_globe(area), "EPSG:4326")))
        for name in "TP", "TN", "PIECES", "EXPERT_DEAD_ENDS":
            assert four.figures[name] == 4 * one[name]
        assert four.figures["DENSITY"] == pytest.approx(one["DENSITY"], rel=0.005)


def labelled_roads(labels, size):
    log = Log()
    return LabelledRoads.of(TrainSelector(roads_of(LINES, CLASSES, part_size=size), labels), log), log


def labelled_km(labelled):
    length = labelled.prepared.network.chains.length / 1000
    return [length[labelled.labels >= 0.5].sum(), length[labelled.labels < 0.5].sum()]


CORNER = (0, 0, 10_000, 10_000)
IN_CORNER = shapely.intersects(shapely.box(*CORNER), LINES)


@pytest.mark.parametrize(
    "labels", [Column.of("label", np.where(IN_CORNER, KEPT, None)), expert_of(CORNER)], ids=["field", "expert"]
)
def test_training_reads_only_the_roads_around_its_labels(labels, monkeypatch):
    monkeypatch.setattr(regions, "_ROWS_IN_A_TILE", 50)
    (whole, _), (parts, log) = labelled_roads(labels, None), labelled_roads(labels, 1500)
    assert parts.prepared.network.row_count < 0.6 * len(LINES)
    assert labelled_km(parts) == pytest.approx(labelled_km(whole), rel=0.01)
    assert parts.prepared.network.typical_length == pytest.approx(whole.prepared.network.typical_length)
    assert not log.warnings


def test_training_on_too_many_labels_takes_a_spread_sample(monkeypatch):
    monkeypatch.setattr(regions, "_ROWS_IN_A_TILE", 4)
    monkeypatch.setattr(regions, "SURROUNDING_ROWS", 20)
    labelled, log = labelled_roads(Column.of("label", KEPT), 1000)
    network = labelled.prepared.network
    assert "spread sample" in log.warnings
    assert 700 < network.row_count <= 1000
    x, y = network.chains.midpoints[~np.isnan(labelled.labels)].T
    assert np.histogram2d(x, y, 2, [[0, 39_000]] * 2)[0].min() > len(x) / 10
    assert np.isnan(labelled.labels).any()  # at the rim


def test_training_learns_alike_from_towns_round_the_globe():
    lines, classes, kept = country(0, 12)
    chosen, test_area = [line for line, is_kept in zip(lines, kept) if is_kept], [shapely.box(0, 0, 3500, 3500)]
    one = TrainSelector(roads_of(lines, classes), Expert(shapes_of(chosen)), Settings(epochs=2), shapes_of(test_area))
    four = TrainSelector(
        roads_of(round_the_globe(lines), classes * 4, "EPSG:4326"),
        Expert(shapes_of(round_the_globe(chosen), "EPSG:4326")),
        one.settings,
        shapes_of(round_the_globe(test_area), "EPSG:4326"),
    )
    alone, together = LabelledRoads.of(one, Log()), LabelledRoads.of(four, Log())
    assert labelled_km(together) == pytest.approx(4 * np.array(labelled_km(alone)), rel=1e-4)
    middle = shapely.get_coordinates(round_the_globe([shapely.Point(7000, 7000), shapely.Point(1500, 1500)]))
    assert together.area.holds(middle).tolist() == [True, False] * 4

    km2 = [_Contest(CompareModels(one, [], []), labelled, Log(), 1).km2 for labelled in (alone, together)]
    assert km2[1] == pytest.approx(4 * km2[0], rel=1e-3)


def test_the_tip_of_a_stub_that_the_next_cell_trimmed_goes_and_an_island_stays():
    """The seam runs along x = 0. Each piece ends on it, and is shorter than a line is wide."""
    xy = np.array([[-5, 0], [0, 0], [-5, 900], [0, 900], [5, 900], [0, 900]], float)
    place = np.column_stack([xy[1::2] / RADIUS, np.ones(3)])
    ends = CutEnds(np.array([1, 3, 5]), place, np.tile([1.0, 0, 0], (3, 1)), clump=np.arange(3))
    graph = sewn(xy, np.array([0, 2, 4, 6]), ends, np.array([0, 0, 1]), width=10)
    assert shapely.length(graph.lines()).tolist() == [0, 5, 5]
    assert graph.ends[1, 1] == graph.ends[2, 1]
