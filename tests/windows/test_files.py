"""Outputs on Windows, where an open file cannot be replaced. Run these tests with `make test-windows`."""

import os
import stat
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely

from road_selector.runtime.moving import move_in, probe_file, probe_folder


def write_shapefile(folder, road_count):
    """Its files, with the .shp last."""
    folder.mkdir()
    lines = shapely.to_wkb([shapely.LineString([(0, y), (1, y)]) for y in range(road_count)])
    path = folder / "vägar.shp"
    pyogrio.raw.write(path, lines, [np.arange(road_count)], ["road"], geometry_type="LineString", crs="EPSG:3857")
    return sorted(folder.iterdir(), key=lambda file: file == path)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.fixture
def earlier(tmp_path):
    return write_shapefile(tmp_path / "maps", 2)[-1]


@pytest.fixture
def staged(earlier):
    return write_shapefile(earlier.parent / ".part", 3)


def test_an_unwritable_folder_is_refused(tmp_path):
    folder = Path(os.environ["UNWRITABLE_FOLDER"])
    assert os.access(folder, os.W_OK)  # Windows says so of every folder
    with pytest.raises(PermissionError):
        probe_folder(folder)
    probe_folder(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_read_only_file_is_refused(earlier):
    earlier.chmod(stat.S_IREAD)
    with pytest.raises(OSError, match="read-only"):
        probe_file(earlier)


def test_a_shapefile_is_refused_for_as_long_as_gdal_has_it_open(earlier):
    with pyogrio.raw.open_arrow(earlier), pytest.raises(OSError, match=r"vägar\.shp is in use"):
        probe_file(earlier)
    probe_file(earlier)


@pytest.mark.parametrize("held", [".shp", ".dbf", ".shx"])
def test_a_shapefile_that_is_opened_after_the_probe_stays_whole(earlier, staged, held):
    index = earlier.with_suffix(".qix")
    index.write_bytes(b"the earlier index")
    before = contents(earlier.parent)
    with earlier.with_suffix(held).open("rb"), pytest.raises(PermissionError):
        move_in(staged, earlier.parent, [index])
    assert contents(earlier.parent) == before


def test_a_closed_shapefile_is_replaced(earlier, staged):
    index = earlier.with_suffix(".qix")
    index.write_bytes(b"the earlier index")
    written = contents(staged[0].parent)
    move_in(staged, earlier.parent, [index])
    assert contents(earlier.parent) == written
    assert pyogrio.read_info(earlier)["features"] == 3
