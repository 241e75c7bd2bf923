"""The inferred class order, on real layers and windows of them whose classes are recoded to mean nothing."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import shapely

from ..engine.preparation import PreparedRoads
from ..jobs import Column, Feedback, Roads, Shapes
from ..roads.core.projection import parse
from ..roads.features.class_standing import class_lengths
from .layers import read_column, read_shapes
from .tables import markdown

_OSM = ["motorway", "trunk", "primary", "secondary", "tertiary", "residential", "service", "track", "footway"]
# The class field, and its main values with the most important first.
_LAYERS = {
    "unlabelled/osm-porto.gpkg": ("highway", _OSM),
    "unlabelled/geofabrik-malta.gpkg": ("fclass", _OSM),
    "unlabelled/overture-boulder.gpkg": ("class", _OSM),
    "unlabelled/os-edinburgh.gpkg": ("road_function", ["A Road", "B Road", "Minor Road", "Local Road"]),
    "salt-lake/roads.gpkg": ("highway", _OSM),
    "norway/roads.gpkg": ("vegkategori", list("ERFKP")),
    "finland/roads.gpkg": ("Tieluokka", [1, 2, 3, 4, 5]),
    "us-northeast/roads.gpkg": ("rtt", [14, 15, 16]),
}
_WINDOW_ROADS, _WINDOWS = 600, 20


def share_above_the_top_class(lines: np.ndarray, crs: str, classes: list[object], order: list[object]) -> float:
    """The percentage of length in the listed classes that is ranked above the most important one present."""
    scramble = {value: f"code {i * 7919 % 104729} x" for i, value in enumerate(dict.fromkeys(classes), 1)}
    recoded = Column.of("recoded", (scramble[value] for value in classes))
    prepared = PreparedRoads.of(Roads(Shapes.of(shapely.to_wkb(lines).tolist(), crs), [recoded]), Feedback())
    rank, length = (
        prepared.class_rank,
        class_lengths(prepared.network),
    )
    listed = [prepared.network.class_names.index(scramble[value]) for value in order if value in scramble]
    return float(100 * length[listed][rank[listed] < rank[listed[0]]].sum() / length.sum())


def run(data: Path) -> str:
    rows = []
    for name, (field, order) in _LAYERS.items():
        shapes, classes = read_shapes(data / name), np.array(read_column(data / name, field).tolist(), object)
        lines = parse(shapes)
        middles = shapely.get_coordinates(shapely.centroid(lines))
        top = next(value for value in order if value in classes)
        found = []
        for centre in np.random.default_rng(1).choice(middles[classes == top], _WINDOWS):
            window = np.argsort(np.abs(middles - centre).max(axis=1))[:_WINDOW_ROADS]
            found.append(share_above_the_top_class(lines[window], shapes.crs, classes[window].tolist(), order))
        whole = share_above_the_top_class(lines, shapes.crs, classes.tolist(), order)
        rows.append([name, f"{whole:.1f}", sum(share == 0 for share in found), f"{np.mean(found):.1f}"])
    heads = ["Layer", "Length above the top class, %", f"Windows of {_WINDOWS} with it first", "Mean above it there, %"]
    return markdown(heads, rows)
