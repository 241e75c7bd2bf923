import numpy as np
import pytest
import shapely
from toys import CRS, country, grid, roads_of, shapes_of

from road_selector import engine
from road_selector.engine import taught_roads
from road_selector.engine.taught_roads import learned_area, taught_rows
from road_selector.jobs import Column, Settings, TrainSelector
from road_selector.models import model_file
from road_selector.models.learned_area import LearnedArea
from road_selector.roads.topology.network import build_network


def centred_on(latitude, longitude):
    return f"+proj=aeqd +lat_0={latitude} +lon_0={longitude} +x_0=12000 +y_0=12000 +ellps=WGS84 +type=crs"


def network_of(lines, crs=CRS):
    return build_network(roads_of(lines, crs=crs))


def is_in_the_block(xy, margin=0):
    return (np.abs(xy - 12_000) < 4500 + margin).all(axis=1)


def middles(lines):
    return shapely.get_coordinates(shapely.centroid([shapely.LineString(line) for line in lines]))


def around_the_block(crs=CRS):
    """The area of a grid of streets that has labels everywhere but in its middle."""
    network = network_of(grid(25), crs)
    labelled = network.chain_mean(network.edge_mean(~is_in_the_block(middles(grid(25))) * 1.0)) > 0
    return learned_area(network, np.where(labelled, 1, np.nan))


@pytest.mark.parametrize("crs", [CRS, centred_on(-17, 180), centred_on(0, 0), centred_on(78, 16)])
def test_it_tells_a_held_out_block_road_for_road_anywhere_on_the_globe(crs):
    taught = taught_rows(network_of(grid(25), crs), around_the_block(crs))
    assert (taught == ~is_in_the_block(middles(grid(25)))).all()


def test_a_finer_layer_of_the_same_ground_counts_in_any_crs_and_the_next_sheet_does_not():
    lines = grid(60, spacing=400)
    xy, in_feet = middles(lines), [np.array(line) / 0.3048 for line in lines]
    taught = taught_rows(network_of(in_feet, CRS.replace("units=m", "units=ft")), around_the_block())
    assert taught[~is_in_the_block(xy, 600)].all() and not taught[is_in_the_block(xy, -600)].any()
    next_sheet = [np.add(line, (27_000, 0)) for line in grid(10)]
    assert not taught_rows(network_of(next_sheet), around_the_block()).any()


@pytest.mark.parametrize("most_runs", [10_000, 40])
def test_scattered_labels_cover_their_own_roads_and_more_only_to_stay_small(most_runs, monkeypatch):
    monkeypatch.setattr(taught_roads, "_MOST_RUNS", most_runs)
    monkeypatch.setattr(taught_roads, "_MOST_FIRST_CELLS", most_runs)
    network = network_of(country(seed=1)[0])
    labels = np.full(len(network.chains), np.nan)
    labels[np.random.default_rng(0).choice(len(labels), 60, replace=False)] = 1
    area = learned_area(network, labels)
    taught, labelled = taught_rows(network, area) == 1, network.row_mean(labels[network.edge_chain]) == 1
    assert taught[labelled].all() and len(area.bounds) <= 2 * most_runs
    assert taught[~labelled].any() == (most_runs == 40)


def test_areas_of_any_scale_join_and_survive_packing():
    random = np.random.default_rng(0)
    areas = [LearnedArea.of_cells(random.integers(2**level, size=(4**level // 4, 2)), level) for level in (2, 5, 7)]
    joined = LearnedArea.unpacked((areas[0] | areas[1] | LearnedArea() | areas[2] | areas[0]).packed())
    degrees = random.uniform((-180, -90), (180, 90), (5000, 2))
    assert (joined.holds(degrees) == np.any([area.holds(degrees) for area in areas], axis=0)).all()
    assert 0.3 < joined.holds(degrees).mean() < 0.7


def test_a_model_leaves_out_its_test_area_and_adds_its_start_models_area(land, trained, tmp_path):
    lines, classes, kept = land
    elsewhere, test_area = centred_on(-40, 175), shapely.box(12_000, -1000, 30_000, 30_000)
    job = TrainSelector(
        roads_of(lines, classes, elsewhere),
        Column.of("kept", kept),
        Settings(epochs=1),
        test_area=shapes_of([test_area], elsewhere),
        start_model=trained,
        report=False,
    )
    (tmp_path / "model").write_bytes(engine.run(job).model)
    area = model_file.read(tmp_path / "model").learned_area
    assert taught_rows(network_of(lines), area).all()
    taught = taught_rows(network_of(lines, elsewhere), area)
    assert not taught[shapely.intersects(test_area, lines)].any()
    assert taught[shapely.distance(test_area, lines) > 3000].all()
