"""Cuts resources/sample from Natural Earth's roads. Run with the engine's interpreter and requirements-dev.txt.

Usage: cut_sample.py FOLDER, where FOLDER has roads.gpkg (the North America supplement) and expert.gpkg (1:10M).
"""

from __future__ import annotations

import itertools
import sys
from pathlib import Path

import numpy as np
import shapely
from pyogrio import raw

SAMPLE = Path(__file__).resolve().parents[1] / "resources" / "sample"
SHEET = shapely.box(-77.0, 40.2, -69.8, 45.1)
TEST_AREA = shapely.box(-75.6, 41.5, -72.6, 43.4)
TOLERANCE = 0.001  # degrees, about 100 m


def simplify(lines: np.ndarray) -> np.ndarray:
    """Simplify, but keep every shared vertex and every segment that another line ends on, so junctions survive."""
    parts, owners = shapely.get_parts(lines, return_index=True)
    xy, part = shapely.get_coordinates(parts, return_index=True)
    _, place, uses = np.unique(xy, axis=0, return_inverse=True, return_counts=True)
    is_end = (np.diff(part, prepend=-1) != 0) | (np.diff(part, append=-1) != 0)
    fixed = is_end | (uses[place] > 1)
    starts = np.flatnonzero(np.diff(part) == 0)
    segments = shapely.linestrings(np.stack([xy[starts], xy[starts + 1]], axis=1))
    ends = np.flatnonzero(is_end & (uses[place] == 1))
    end, near = shapely.STRtree(segments).query(shapely.points(xy[ends]), "dwithin", TOLERANCE)
    touched = starts[near[part[ends[end]] != part[starts[near]]]]
    fixed[touched] = fixed[touched + 1] = True

    simplified = []
    for vertices in np.split(np.arange(len(xy)), np.flatnonzero(np.diff(part)) + 1):
        stops = vertices[fixed[vertices]]
        spans = [shapely.LineString(xy[a : b + 1]).simplify(TOLERANCE).coords[1:] for a, b in itertools.pairwise(stops)]
        simplified.append(shapely.LineString([xy[stops[0]], *(point for span in spans for point in span)]))
    return np.asarray(shapely.multilinestrings(simplified, indices=owners))


def write(name: str, shapes: np.ndarray, columns: dict[str, np.ndarray]) -> None:
    path = SAMPLE / f"{name}.gpkg"
    path.unlink(missing_ok=True)
    options = {"geometry_type": shapes[0].geom_type, "crs": "EPSG:4326", "SPATIAL_INDEX": "NO", "VERSION": "1.2"}
    raw.write(str(path), shapely.to_wkb(shapes), list(columns.values()), list(columns), **options)


def cut(folder: Path, name: str, fields: list[str]) -> None:
    about, _, wkb, columns = raw.read(folder / f"{name}.gpkg", columns=fields)
    lines = shapely.clip_by_rect(shapely.from_wkb(wkb), *SHEET.bounds)
    inside = shapely.length(lines) > 0
    write(name, simplify(lines[inside]), {field: column[inside] for field, column in zip(about["fields"], columns)})


if __name__ == "__main__":
    cut(Path(sys.argv[1]), "roads", ["number", "class", "type"])
    cut(Path(sys.argv[1]), "expert", ["type"])
    write("test_area", np.array([TEST_AREA]), {"name": np.array(["held out of training"], object)})
