"""Places as a user gives them, and the models that learn from them."""

import numpy as np
import pytest
import shapely
from toys import CRS, Log, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.engine.given_places import places_of
from road_selector.engine.labelled_roads import LabelledRoads
from road_selector.engine.preparation import PreparedRoads
from road_selector.jobs import Column, CompareModels, DescribeModel, Refusal, SelectRoads, Settings, TrainSelector
from road_selector.roads.core import paths
from road_selector.roads.core.graph import Adjacency
from road_selector.roads.features.places import place_features

POINTS = [shapely.Point(1000 * x, 1000 * y) for x in range(1, 11) for y in range(1, 11, 2)]


@pytest.fixture(scope="module")
def streets():
    return PreparedRoads.of(roads_of(grid(12)), Log())


def placed(streets, geometries, sizes=None, log=None, name="size", crs=CRS):
    return places_of(shapes_of(geometries, crs), sizes and Column.of(name, sizes), streets.network, log or Log())


def features(streets, places):
    return place_features(streets.network, streets.dual, np.zeros(len(streets.network.chains)), places)


def test_trips_follow_the_cheapest_way_between_stops():
    ends = np.array([[0, 1], [1, 2], [0, 2], [2, 3], [3, 4]])
    trips = paths.traffic_between(Adjacency.of(ends, 5), ends, np.array([1.0, 1, 5, 1, 1]), np.array([0, 2, 3]), 5)
    second = 2**-0.5
    assert trips == pytest.approx([1 + 3 * second, 1 + 3 * second, 0, 2 + 2 * second, 0])


def test_inputs_go_by_the_order_of_sizes_and_not_by_their_unit_or_rows(streets):
    sizes = np.random.default_rng(0).permutation(50) + 100.0
    plain = features(streets, placed(streets, POINTS, sizes.tolist()))
    as_text = features(streets, placed(streets, POINTS[::-1], [f" {size**3}" for size in sizes[::-1]]))
    upside_down = features(streets, placed(streets, POINTS, (1000 - sizes).tolist()))
    assert all(np.array_equal(plain[name], as_text[name]) for name in plain)
    assert not np.array_equal(plain["Places/distance to cities"], upside_down["Places/distance to cities"])


def test_areas_multipoints_and_rows_with_nothing_keep_their_own_sizes(streets):
    islands = shapely.MultiPolygon([shapely.box(900, 900, 1100, 1100), shapely.box(5000, 5000, 5010, 5010)])
    twins, far = shapely.MultiPoint([(2000, 2000), (3000, 3000)]), shapely.Point(90_000, 0)
    given, log = [None, far, islands, shapely.Point(), twins, shapely.Point(np.nan, 0), POINTS[9]], Log()
    places = placed(streets, given, [9, 8, 7, 6, 5, 4, None], log)
    assert places.size.tolist() == [7, 5, 5, -np.inf]
    assert places.rank().tolist() == [1, 2.5, 2.5, 4]
    assert places.distance.max() < 1
    assert "1 places lie far" in log.warnings and "1 places have no value" in log.text


def test_places_may_be_in_another_crs(streets):
    own = placed(streets, POINTS)
    degrees = shapely.points(streets.network.projection.degrees(own.xy))
    assert placed(streets, degrees, crs="EPSG:4326").node.tolist() == own.node.tolist()


@pytest.mark.parametrize(
    ("name", "sizes", "first_is_largest"),
    [
        ("size", [5] * 2 + [4] * 4 + [2] * 14 + [1] * 30, True),
        ("size", [1] * 2 + [2] * 4 + [4] * 14 + [5] * 30, True),
        ("size", list(range(1, 51)), True),
        ("Rank", list(range(7, 357, 7)), True),
        ("people", list(range(7, 357, 7)), False),
        ("rank", [1] * 30 + [2] * 14 + [4] * 4 + [5] * 2, False),
    ],
)
def test_a_rank_is_read_the_way_that_it_runs(streets, name, sizes, first_is_largest):
    log = Log()
    rank = placed(streets, POINTS, sizes, log, name).rank()
    assert (rank[0] < rank[-1]) == first_is_largest
    assert f'"{name}": {sizes[rank.argmin()]}, as in row {rank.argmin() + 1}.' in log.text + log.warnings


@pytest.mark.parametrize(
    ("geometries", "sizes", "cause"),
    [
        ([], None, "has no places"),
        ([shapely.Point(90_000, 0)], None, "None of the places"),
        (POINTS[:2], [None, ""], "empty for every place"),
        (POINTS[:2], [5, "large"], "not a number"),
    ],
)
def test_unusable_places_are_refused(streets, geometries, sizes, cause):
    with pytest.raises(Refusal, match=cause):
        placed(streets, geometries, sizes)


def town_land(street):
    """A plain grid whose expert keeps one street, which has the three towns."""
    lines = grid(12)
    kept = [int(a[1] == b[1] == 1000 * street) for a, b in lines]
    towns = [shapely.Point(x, 1000 * street) for x in (0, 5000, 11_000)]
    weight = Column.of("people", [9000, 8000, 7000, *[50] * len(POINTS)])
    return roads_of(lines), Column.of("kept", kept), {"places": shapes_of(towns + POINTS), "place_weight": weight}


@pytest.fixture(scope="module")
def town_model(tmp_path_factory):
    roads, kept, places = town_land(4)
    path = tmp_path_factory.mktemp("towns") / "towns.roadmodel"
    path.write_bytes(engine.run(TrainSelector(roads, kept, report=False, **places)).model)
    return str(path)


def test_a_model_finds_the_road_between_other_towns(town_model):
    roads, kept, places = town_land(8)
    score, kept = engine.run(SelectRoads(roads, town_model, **places)).columns["sel_score"], np.array(kept.tolist())
    assert kept[np.argsort(-score)[:11]].sum() >= 9


def test_a_model_trained_with_places_asks_for_them(town_model):
    roads, kept, places = town_land(8)
    figures = engine.run(DescribeModel(town_model)).figures
    assert (figures["READS_PLACES"], figures["PLACE_WEIGHT"]) == (True, "people")
    for job in (
        SelectRoads(roads, town_model),
        SelectRoads(roads, town_model, places=places["places"]),
        TrainSelector(roads, kept, start_model=town_model),
    ):
        with pytest.raises(Refusal, match=r'trained with places.*"people" as PLACE_WEIGHT'):
            engine.run(job)
    with pytest.raises(Refusal, match="Choose their layer as PLACES"):
        engine.run(SelectRoads(roads, place_weight=places["place_weight"]))


@pytest.mark.parametrize(
    ("preset", "start", "reads"),
    [("Paper", None, False), ("Recommended", "bundled", True), ("Recommended", "own", False)],
)
def test_a_model_that_cannot_read_places_says_so(land, trained, preset, start, reads):
    (lines, classes, kept), log = land, Log()
    job = TrainSelector(roads_of(lines, classes), Column.of("kept", kept), Settings(preset), places=shapes_of(POINTS))
    job.start_model = trained if start == "own" else start
    encoding, _ = LabelledRoads.of(job, log).encoded(preset, log)
    assert encoding.reads_places == any(name.startswith("Places/") for name in encoding.scaling) == reads
    assert ("does not read" in log.warnings) != reads


def test_the_best_of_the_compared_models_reads_places(tmp_path):
    roads, kept, places = town_land(4)
    training = TrainSelector(roads, kept, Settings(epochs=2), report=False, **places)
    (tmp_path / "best.roadmodel").write_bytes(engine.run(CompareModels(training, [], [])).model)
    assert engine.run(DescribeModel(str(tmp_path / "best.roadmodel"))).figures["READS_PLACES"]
