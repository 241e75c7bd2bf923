from dataclasses import replace

import numpy as np
import pyproj
import pytest
import shapely
from toys import CRS, Log, country, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.engine import notes
from road_selector.engine.parts import regions
from road_selector.engine.preparation import PreparedRoads
from road_selector.jobs import Column, Feedback, Previous, SelectRoads, Settings, TrainSelector
from road_selector.roads.selection.constraints import kept_edges

PART = 500
LINES, CLASSES, _ = country(seed=3, n=36)
MIDDLES = shapely.get_coordinates(shapely.centroid(LINES))


@pytest.fixture(autouse=True)
def small_surroundings(monkeypatch):
    """So that each region really lacks most of the layer."""
    monkeypatch.setattr(regions, "SURROUNDING_ROWS", 300)
    monkeypatch.setattr(regions, "_ROWS_IN_A_TILE", 40)


def in_parts(roads=None, log=None, **options):
    return engine.run(SelectRoads(replace(roads or roads_of(LINES, CLASSES), part_size=PART), **options), log)


def most_pieces_in_a_part(network, keep, allowed=None):
    kept = kept_edges(network, keep)
    part = network.edges.parts(None if allowed is None else kept_edges(network, allowed))
    pairs = np.unique([part[kept], network.edges.parts(kept)[kept]], axis=1)
    return np.bincount(pairs[0]).max()


@pytest.fixture(scope="module")
def network():
    return PreparedRoads.of(roads_of(LINES, CLASSES), Feedback()).network


@pytest.mark.parametrize("is_trained", [False, True])
def test_with_enough_surroundings_the_result_is_nearly_the_whole_networks(monkeypatch, trained, is_trained):
    monkeypatch.setattr(regions, "SURROUNDING_ROWS", 2000)
    model = trained if is_trained else None
    whole, parts = engine.run(SelectRoads(roads_of(LINES, CLASSES), model)), in_parts(model=model)
    assert np.mean(parts.columns["sel_keep"] == whole.columns["sel_keep"]) > 0.98
    assert parts.columns["sel_score"] == pytest.approx(whole.columns["sel_score"], abs=1e-3)


@pytest.mark.parametrize("is_trained", [False, True])
def test_the_regions_make_one_connected_and_nested_ordering(network, trained, is_trained):
    model, log = trained if is_trained else None, Log()
    whole, parts = engine.run(SelectRoads(roads_of(LINES, CLASSES), model)), in_parts(model=model, log=log)
    assert "in 4 parts" in log.text
    assert set(parts.columns) == set(whole.columns) and set(parts.figures) == set(whole.figures)
    assert parts.figures["KEPT_PERCENT"] == pytest.approx(whole.figures["KEPT_PERCENT"], abs=1.5)
    rank, scale = parts.columns["sel_rank"], parts.columns["sel_scale"]
    assert (np.diff(scale[np.argsort(rank)]) <= 0).all()
    for percent in range(2, 100, 4):
        assert most_pieces_in_a_part(network, rank <= percent) == 1
    for percent in 25, 50, 75:
        assert 100 * np.average(rank <= percent, weights=network.row_length) == pytest.approx(percent, abs=1)


def test_a_target_scale_keeps_as_much_as_it_does_of_the_whole():
    whole, parts = engine.run(SelectRoads(roads_of(LINES, CLASSES), target_scale=2e6)), in_parts(target_scale=2e6)
    assert parts.figures["KEPT_PERCENT"] == pytest.approx(whole.figures["KEPT_PERCENT"], rel=0.1)
    assert (parts.columns["sel_keep"] == (parts.columns["sel_scale"] >= 2e6)).all()


@pytest.mark.parametrize("seed", range(2))
def test_rules_locks_and_places_hold_across_the_seams(network, seed):
    always, never, keeps, drops, towns = np.random.default_rng(seed).permutation(len(LINES))[:50].reshape(5, -1)
    rows, lock = np.arange(len(LINES)), np.full(len(LINES), None)
    lock[keeps], lock[drops] = 1, 0
    found = in_parts(
        keep_percent=25,
        always_keep=np.isin(rows, always),
        never_keep=np.isin(rows, never),
        lock=Column.of("sel_lock", lock),
        places=shapes_of([LINES[row].interpolate(0.5, normalized=True) for row in towns]),
    ).columns
    keep = found["sel_keep"] == 1
    assert keep[always].all() and keep[keeps].all() and keep[towns].all()
    assert not keep[never].any() and not keep[drops].any()
    assert set(np.array(found["sel_note"].tolist())[keeps]) == {"kept by a lock"}
    assert most_pieces_in_a_part(network, keep, ~np.isin(rows, [never, drops])) == 1


@pytest.mark.parametrize("reads_places", [False, True])
def test_places_with_sizes_may_all_lie_in_one_region(reads_places, tmp_path):
    corner = np.argsort(MIDDLES.sum(axis=1))[[3, 10, 20]]
    towns = {"places": shapes_of(shapely.points(MIDDLES[corner])), "place_weight": Column.of("size", [9e4, 5e4, 7e4])}
    model = None
    if reads_places:
        labels = Column.of("kept", [name == "main" for name in CLASSES])
        job = TrainSelector(roads_of(LINES, CLASSES), labels, Settings(epochs=1), report=False, **towns)
        (model := tmp_path / "model.roadmodel").write_bytes(engine.run(job).model)
    found = in_parts(model=model and str(model), keep_percent=30, **towns)
    assert found.figures["KEPT_PERCENT"] == pytest.approx(30, abs=1)


def test_an_earlier_edition_keeps_its_decisions_and_lists_what_is_gone():
    first = in_parts(keep_percent=50).columns["sel_keep"]
    gone = np.flatnonzero(first)[np.abs(MIDDLES[first == 1] - 17_500).sum(axis=1).argmin()]
    lines, classes = (np.delete(values, gone).tolist() for values in (LINES, CLASSES))
    previous = Previous(shapes_of(LINES), Column.of("sel_keep", first.tolist()))
    second = in_parts(roads_of(lines, classes), previous=previous, review=True)
    assert np.mean(second.columns["sel_keep"] == np.delete(first, gone)) > 0.99
    assert second.tables["CHANGES"].columns["sel_change"].tolist().count("gone or moved, and was kept") == 1
    review = second.tables["REVIEW"].columns
    assert review["sel_order"].tolist() == list(range(1, len(review["sel_km"]) + 1))
    assert review["sel_km"].sum() == pytest.approx(shapely.length(lines).sum() / 1000, rel=0.001)


def test_paths_come_last_and_rows_that_are_no_roads_say_so():
    names = np.where(np.array(CLASSES) == "main", "primary", "residential").astype(object)
    names[::7], names[3] = "footway", "proposed"
    roads = roads_of([*LINES, None])
    roads.classes = [Column.of("highway", [*names, "primary"])]
    found = in_parts(roads).columns
    rank = found["sel_rank"][:-1]
    assert rank[names == "footway"].min() > rank[np.isin(names, ["primary", "residential"])].max()
    assert [found["sel_why"].tolist()[row] for row in (3, -1)] == ["not a road", "unusable"]


def test_identical_towns_round_the_globe_are_treated_alike(land):
    towns = []
    for longitude in 0, 20, -25, 179.9:
        to_degrees = pyproj.Transformer.from_crs(
            CRS.replace("lon_0=10", f"lon_0={longitude}").replace("=45", "=5"), 4326, always_xy=True
        )
        towns += shapely.transform(land[0], to_degrees.transform, interleaved=False).tolist()
    keep = engine.run(SelectRoads(roads_of(towns, land[1] * 4, "EPSG:4326"), keep_percent=25)).columns["sel_keep"]
    assert keep.reshape(4, -1).mean(axis=1) == pytest.approx(0.25, abs=0.04)  # a whole street is 3% of a town


def test_a_region_explains_its_roads_at_the_scale_of_the_whole_map(monkeypatch):
    scales, explain = [], notes.Facts.__init__

    def watched(facts, *arguments):
        explain(facts, *arguments)
        scales.append(facts.scale)

    monkeypatch.setattr(notes.Facts, "__init__", watched)
    scale = in_parts(keep_percent=50).figures["TARGET_SCALE_USED"]
    assert scales == pytest.approx([scale] * 4, rel=0.3)


def test_a_report_describes_the_selection_and_does_not_change_it(network):
    result = in_parts(keep_percent=30, report=True)
    keep = result.columns["sel_keep"]
    assert np.array_equal(keep, in_parts(keep_percent=30).columns["sel_keep"])
    assert f"keeps {keep.sum():,} of {len(keep):,} features" in result.report
    assert f"<b>{network.row_length @ keep / 1000:,.0f}</b>Kilometres kept" in result.report
    assert "data:image/png" in result.report
    assert "REVIEW" not in result.tables


def test_a_layer_on_two_continents_gets_a_report():
    lines = [np.array(line) + origin for origin in ([10, 54], [150, -33]) for line in grid(3, 0.003)]
    result = engine.run(SelectRoads(roads_of(lines, crs="EPSG:4326"), keep_percent=50, report=True))
    assert f"keeps {result.figures['KEPT_COUNT']} of 24 features" in result.report
    assert "processed in parts" in result.report
