"""How well the generalized roads of four cities read and how true they stay, and the speed against neatnet."""

from __future__ import annotations

import runpy
import sys
import tempfile
from pathlib import Path

import geopandas
import numpy as np
import shapely

from road_selector import generalize_roads, select_roads

from .false_junctions import find_false_junctions
from .processes import measured, process
from .tables import markdown

CITIES = {
    "Porto": "unlabelled/osm-porto.gpkg",
    "Malta": "unlabelled/geofabrik-malta.gpkg",
    "Salt Lake": "salt-lake/roads.gpkg",
    "Heidelberg": "unlabelled/osm-heidelberg.osm.pbf",
}
SCALES = (50_000, 100_000, 250_000, 1_000_000)
_RACE_SCALE = 25_000
_NEAR_MM = 0.5
_SAMPLES = 20_000
_LEGIBILITY = ["hidden", "blots", "stubs", "darkest"]
_HEADS = [*_LEGIBILITY, "Drawn near kept, %", "Kept near drawn, %"]
_NEATIFY = """
import sys, geopandas, neatnet
roads = geopandas.read_file(sys.argv[1])
neatnet.neatify(roads.to_crs(roads.estimate_utm_crs()))[["geometry"]].to_file(sys.argv[2])
"""


def percent_near(lines: np.ndarray, others: np.ndarray, metres: float) -> float:
    """The share of the lines' length that is near the others, from evenly spaced points."""
    length = shapely.length(lines)
    place = (np.arange(_SAMPLES) + 0.5) * length.sum() / _SAMPLES
    line = np.searchsorted(length.cumsum(), place)
    points = shapely.line_interpolate_point(lines[line], length.cumsum()[line] - place)
    return 100 * len(np.unique(shapely.STRtree(others).query(points, "dwithin", metres)[0])) / _SAMPLES


def figures(data: Path, kept: geopandas.GeoDataFrame, drawn: geopandas.GeoDataFrame, scale: int) -> list[str]:
    legibility = runpy.run_path(str(data.parent / "tools/legibility.py"))["measure"](drawn, scale)
    before, after = (frame.to_crs(drawn.estimate_utm_crs()).geometry.to_numpy() for frame in (kept, drawn))
    metres = _NEAR_MM * scale / 1000
    near = percent_near(after, before, metres), percent_near(before, after, metres)
    return [f"{value:.1f}" for value in (*(legibility[name] for name in _LEGIBILITY), *near)]


def city_rows(data: Path, city: str) -> list[list[str]]:
    path = data / CITIES[city]
    roads = geopandas.read_file(path, layer="lines" if path.suffix == ".pbf" else 0)
    rows = []
    for scale in SCALES:
        selection = select_roads(roads, target_scale=scale)
        drawn = generalize_roads(selection, target_scale=scale).output
        kept = selection[selection["sel_keep"] == 1]
        false_xy, junction_count = find_false_junctions(kept, drawn, scale)
        rows.append([city, f"1:{scale:,}", *figures(data, kept, drawn, scale), f"{len(false_xy)} of {junction_count}"])
    return rows


def race_rows(data: Path) -> list[list[str]]:
    """Each is timed as a whole process, from its start to its written file."""
    path = data / CITIES["Salt Lake"]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.gpkg"), Path(folder, "theirs.gpkg")
        own_seconds = process("generalizeroads", INPUT=path, TARGET_SCALE=_RACE_SCALE, OUTPUT=ours).seconds
        their_seconds = measured([sys.executable, "-c", _NEATIFY, str(path), str(theirs)]).seconds
        roads, rows = geopandas.read_file(path), []
        for name, seconds, output in ("Generalize roads", own_seconds, ours), ("neatnet", their_seconds, theirs):
            quality = figures(data, roads, geopandas.read_file(output), _RACE_SCALE)
            rows.append([name, f"{seconds:.1f}", f"{seconds / own_seconds:.1f}", *quality])
    return rows


def run(data: Path) -> str:
    cities = markdown(
        ["City", "Scale", *_HEADS, "False junctions"], [row for city in CITIES for row in city_rows(data, city)]
    )
    return cities + "\n" + markdown(["All of Salt Lake at 1:25,000", "Seconds", "Times ours", *_HEADS], race_rows(data))
