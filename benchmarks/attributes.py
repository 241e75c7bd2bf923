"""Whether generalized lines carry true names, bridges and tunnels, measured on the files that qgis_process writes."""

from __future__ import annotations

import tempfile
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from .processes import process
from .tables import markdown

CITIES = {
    "Porto": "unlabelled/osm-porto.gpkg",
    "Malta": "unlabelled/geofabrik-malta.gpkg",
    "Heidelberg": "unlabelled/osm-heidelberg.osm.pbf|layername=lines",
    "Andorra": "unlabelled/osm-andorra.osm.pbf|layername=lines",
}
SCALES = (50_000, 100_000)
TOLERANCE_MM = 1.5
_SAMPLE_COUNT = 20_000
_HEADERS = ["Lines", "Mean length, mm", "Wrong name", "Wrong bridge", "Wrong tunnel", "Names kept", "Bridges kept"]


def compute_matched_percent(lines: geopandas.GeoSeries, others: geopandas.GeoSeries, tolerance: float) -> float:
    """Return the percentage of the length of `lines` within `tolerance` of `others` with the same index label."""
    if lines.empty:
        return np.nan
    line_ends = lines.length.to_numpy().cumsum()
    distance = (np.arange(_SAMPLE_COUNT) + 0.5) * line_ends[-1] / _SAMPLE_COUNT
    line = np.searchsorted(line_ends, distance)
    points = shapely.line_interpolate_point(lines.to_numpy()[line], line_ends[line] - distance)
    point, other = others.sindex.query(points, "dwithin", distance=tolerance)
    return 100 * len(np.unique(point[lines.index[line[point]] == others.index[other]])) / _SAMPLE_COUNT


def filter_structures(roads: geopandas.GeoDataFrame, key: str) -> geopandas.GeoSeries:
    """Return the geometries of `roads` that have the flag `key`, "bridge" or "tunnel", all with the index label 0.

    Raw OpenStreetMap has no field for the flags, so its generalized lines are judged by sel_level, and its roads by
    the flag or the layer.
    """
    sign = 1 if key == "bridge" else -1
    if key in roads:
        is_flagged = ~roads[key].fillna("no").isin(["no", "F"])
    elif "sel_level" in roads:
        is_flagged = roads["sel_level"] * sign > 0
    else:
        tags = roads["other_tags"].fillna("")
        layer = pd.to_numeric(tags.str.extract(r'"layer"=>"(-?\d+)"')[0])
        is_flagged = tags.str.contains(f'"{key}"=>"(?!no")') | (layer * sign > 0)
    return roads.geometry[is_flagged].set_axis([0] * is_flagged.sum())


def measure_attributes(kept: geopandas.GeoDataFrame, drawn: geopandas.GeoDataFrame, scale: int) -> list[str]:
    """Return the figures in `_HEADERS` for the lines `drawn` from the roads `kept` at 1:`scale`."""
    kept, drawn = (frame.to_crs(drawn.estimate_utm_crs()) for frame in (kept, drawn))
    tolerance = TOLERANCE_MM * scale / 1000
    kept_names, drawn_names = (frame.dropna(subset="name").set_index("name").geometry for frame in (kept, drawn))
    kept_bridges, drawn_bridges = (filter_structures(frame, "bridge") for frame in (kept, drawn))
    kept_tunnels, drawn_tunnels = (filter_structures(frame, "tunnel") for frame in (kept, drawn))
    merged = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(shapely.get_parts(kept_bridges.to_numpy()))))
    long_bridges = merged[shapely.length(merged) > tolerance]
    percents = [
        100 - compute_matched_percent(drawn_names, kept_names, tolerance),
        100 - compute_matched_percent(drawn_bridges, kept_bridges, tolerance),
        100 - compute_matched_percent(drawn_tunnels, kept_tunnels, tolerance),
        compute_matched_percent(kept_names, drawn_names, tolerance),
        compute_matched_percent(geopandas.GeoSeries(long_bridges, [0] * len(long_bridges)), drawn_bridges, tolerance),
    ]
    return [f"{len(drawn):,}", *(f"{value:.1f}" for value in [drawn.length.mean() * 1000 / scale, *percents])]


def run(data: Path) -> str:
    rows = []
    for city, path in CITIES.items():
        for scale in SCALES:
            with tempfile.TemporaryDirectory() as directory:
                files = {name: Path(directory, f"{name}.gpkg") for name in ("SELECTED", "GENERALIZED")}
                process("selectroads", False, INPUT=data / path, TARGET_SCALE=scale, **files)
                kept, drawn = (geopandas.read_file(file, layer=0) for file in files.values())
            rows.append([city, f"1:{scale:,}", *measure_attributes(kept, drawn, scale)])
    return markdown(["City", "Scale", *_HEADERS], rows)
