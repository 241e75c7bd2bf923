"""The same roads, stored in other ways. Each way gives the geometries, their CRS and the row that each came from."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyproj
import shapely

Stored = tuple[np.ndarray, str, np.ndarray]
Restoring = Callable[[np.ndarray, str, np.random.Generator], Stored]


def _in_crs(target: str) -> Restoring:
    def reprojected(lines: np.ndarray, crs: str, generator: np.random.Generator) -> Stored:
        transformer = pyproj.Transformer.from_crs(crs, target, always_xy=True)
        return shapely.transform(lines, transformer.transform, interleaved=False), target, np.arange(len(lines))

    return reprojected


def _across_the_antimeridian(lines: np.ndarray, crs: str, generator: np.random.Generator) -> Stored:
    lines, crs, row = _in_crs("EPSG:4326")(lines, crs, generator)
    shift = 180 - np.median(shapely.get_coordinates(lines)[:, 0])
    return shapely.transform(lines, lambda xy: np.c_[(xy[:, 0] + shift + 180) % 360 - 180, xy[:, 1]]), crs, row


def _shuffled_and_reversed(lines: np.ndarray, crs: str, generator: np.random.Generator) -> Stored:
    row = generator.permutation(len(lines))
    return np.where(generator.random(len(row)) < 0.5, shapely.reverse(lines), lines)[row], crs, row


def _twins(lines: np.ndarray, crs: str, generator: np.random.Generator) -> Stored:
    row = np.arange(len(lines))
    return np.concatenate([lines, shapely.reverse(lines), lines[::7]]), crs, np.concatenate([row, row, row[::7]])


def _cut_short(lines: np.ndarray, crs: str, generator: np.random.Generator) -> Stored:
    xy, row = shapely.get_coordinates(shapely.segmentize(lines, shapely.length(lines) / 2.5), return_index=True)
    inside = row[1:] == row[:-1]
    return shapely.linestrings(np.stack([xy[:-1], xy[1:]], axis=1)[inside]), crs, row[1:][inside]


def _multipart_with_z(lines: np.ndarray, crs: str, generator: np.random.Generator) -> Stored:
    segments, crs, row = _cut_short(lines, crs, generator)
    return (
        shapely.multilinestrings(shapely.force_3d(segments, generator.random(len(row))), indices=row),
        crs,
        np.arange(len(lines)),
    )


def _rounded_ends(lines: np.ndarray, crs: str, generator: np.random.Generator) -> Stored:
    xy, row = shapely.get_coordinates(lines, return_index=True)
    is_end = (np.diff(row, prepend=-1) != 0) | (np.diff(row, append=-1) != 0)
    centimetres = 1e-7 if pyproj.CRS(crs).is_geographic else 0.01
    xy[is_end] += generator.uniform(-0.5, 0.5, (is_end.sum(), 2)) * centimetres
    return shapely.linestrings(xy, indices=row), crs, np.arange(len(lines))


RESTORINGS: dict[str, Restoring] = {
    "degrees": _in_crs("EPSG:4326"),
    "Web Mercator": _in_crs("EPSG:3857"),
    "feet": _in_crs("+proj=merc +units=us-ft +datum=WGS84 +type=crs"),
    "moved across the antimeridian": _across_the_antimeridian,
    "shuffled and reversed": _shuffled_and_reversed,
    "both directions and duplicates": _twins,
    "cut into short pieces": _cut_short,
    "multipart with Z": _multipart_with_z,
    "ends off by rounding": _rounded_ends,
}
