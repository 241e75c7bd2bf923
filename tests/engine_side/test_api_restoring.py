"""The Python API restores a stored run by the rules that QGIS uses, and obeys typed locks."""

import numpy as np
import pandas as pd
import pytest
import shapely
from geopandas import GeoDataFrame
from test_api import roads  # noqa: F401

import road_selector as rs

pytestmark = pytest.mark.filterwarnings("ignore::road_selector.RoadSelectorWarning")


@pytest.fixture
def places(roads):  # noqa: F811
    points = shapely.centroid(roads.geometry.iloc[:: len(roads) // 8].to_numpy())
    return GeoDataFrame({"population": 90_000 // 4 ** np.arange(len(points))}, geometry=points, crs=roads.crs)


@pytest.fixture
def selection(roads):  # noqa: F811
    return rs.select_roads(roads, target_scale=100_000, line_width=1.5, connect=False, snap=1)


def get_stored(frame):
    return frame.attrs["run"]["arguments"]


def test_a_given_default_wins(selection):
    defaults = {"line_width": 0.5, "connect": True, "snap": None}
    assert get_stored(rs.select_roads(selection, **defaults)) == {"target_scale": 100_000}
    assert get_stored(rs.review_roads(selection, connect=True).output).keys() == {"target_scale", "line_width", "snap"}


def test_the_exponent_goes_with_the_radical_law(selection):
    first = rs.select_roads(selection, source_scale=25_000, exponent=1)
    assert {"source_scale": 25_000, "exponent": 1}.items() <= get_stored(
        rs.select_roads(first, target_scale=5e4)
    ).items()
    assert not get_stored(rs.select_roads(first, keep_percent=20)).keys() & {"source_scale", "exponent", "target_scale"}


def test_generalize_roads_uses_the_scale_and_width_of_the_selection(selection):
    fresh = selection.copy()
    fresh.attrs = {}
    expected = rs.generalize_roads(fresh, target_scale=100_000, line_width=1.5, snap=1).output.geometry
    assert rs.generalize_roads(selection).output.geometry.equals(expected)
    assert rs.generalize_roads(selection[selection.sel_keep == 1]).figures["target_scale_used"] == 100_000
    assert rs.generalize_roads(selection, target_scale=20_000).figures["target_scale_used"] == 20_000


def test_generalize_roads_obeys_typed_locks_on_duplicates_too(roads):  # noqa: F811
    edited = rs.select_roads(roads, keep_percent=40)
    kept, dropped = edited.sel_keep.idxmax(), edited.sel_keep.idxmin()
    reverse = edited.loc[[kept]].set_geometry(edited.geometry.loc[[kept]].reverse())
    edited = pd.concat([edited, reverse], ignore_index=True)
    edited.loc[[kept, dropped], "sel_lock"] = [0, 1]
    drawn = set(rs.generalize_roads(edited, target_scale=1000).links.sel_row - 1)
    assert drawn & {kept, dropped, len(edited) - 1} == {dropped}


def test_the_place_weight_of_a_model_outlasts_that_model(roads, places):  # noqa: F811
    settings = {"label_field": "kept", "epochs": 1, "layers": 1, "width": 4}
    model = rs.train_selector(roads, places=places, place_weight="population", **settings)
    first = rs.select_roads(roads, keep_percent=15, model=model, places=places)
    expected = rs.select_roads(roads, keep_percent=15, places=places, place_weight="population")
    assert not expected.sel_keep.equals(rs.select_roads(roads, keep_percent=15, places=places).sel_keep)
    assert rs.select_roads(first, model=None, places=places).sel_keep.equals(expected.sel_keep)
    with pytest.warns(rs.RoadSelectorWarning, match="place_weight"):
        assert rs.select_roads(expected, places=places).sel_keep.equals(expected.sel_keep)


def test_attrs_of_version_1_1_are_restored(roads):  # noqa: F811
    first = rs.select_roads(roads, keep_percent=30, class_fields="highway", always_keep="kept == 1")
    stored = first.copy()
    arguments = {"class_fields": "highway", "keep_percent": 30}
    stored.attrs = {"run": {"rows": len(first), "arguments": arguments, "also_given": ["always_keep"]}}
    assert rs.select_roads(stored, always_keep="kept == 1").sel_keep.equals(first.sel_keep)
    assert len(rs.generalize_roads(stored.drop(columns="highway")).output) > 0
