"""From any CRS to the ground: true lengths, and one conformal plane for shapes and angles."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyproj
import shapely

from ...jobs import Refusal, Shapes
from .aliases import Indices, Metres, Points, Vectors
from .arrays import norm, unit

RADIUS = 6_371_008.8
_SEMI_MAJOR_AXIS, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999014e-3


def layer_name(shapes: Shapes) -> str:
    return f'The layer "{shapes.name}"' if shapes.name else "The layer"


def parse(shapes: Shapes, first: int = 0, stop: int | None = None) -> np.ndarray:
    """The geometries of some rows, or all, in the layer's own CRS. None where there is none to read."""
    wkb, offsets = shapes.run_of_rows(first, stop)
    cuts = offsets.tolist()
    rows = np.array([wkb[a:b] or None for a, b in itertools.pairwise(cuts)], object)
    with np.errstate(invalid="ignore"):
        return np.asarray(shapely.from_wkb(rows, on_invalid="fix"), object)


@lru_cache(maxsize=16)
def get_degrees_transformer(crs: str) -> pyproj.Transformer:
    """Return the cached transformer from `crs` to WGS 84 longitude and latitude."""
    return pyproj.Transformer.from_crs(pyproj.CRS(crs).to_2d(), "EPSG:4326", always_xy=True)


def normals(xy: np.ndarray, shapes: Shapes) -> Vectors:
    """The upward unit vector of the Earth at each of a layer's coordinates."""
    remedy = "Give it the CRS that its coordinates are in (Layer Properties > Source, or Assign projection)."
    try:
        longitude, latitude = get_degrees_transformer(shapes.crs).transform(xy[:, 0], xy[:, 1])
    except pyproj.exceptions.ProjError:
        raise Refusal(f"{layer_name(shapes)} has no CRS that places it on the Earth. {remedy}") from None
    impossible = ~((np.abs(latitude) <= 90) & (np.abs(longitude) <= 360))
    if impossible.any():
        x, y = xy[impossible.argmax()]
        raise Refusal(
            f"{layer_name(shapes)} has coordinates impossible for its CRS, such as {x:.8g}, {y:.8g}. {remedy}"
        )
    return normals_at(longitude, latitude)


def normals_at(longitude: np.ndarray, latitude: np.ndarray) -> Vectors:
    """The same, from degrees."""
    longitude, latitude = np.radians(longitude), np.radians(latitude)
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


def step_lengths(up: Vectors) -> Metres:
    """Metres on the WGS 84 ellipsoid from each normal to the next."""
    position = up * (_SEMI_MAJOR_AXIS / np.sqrt(1 - _ECCENTRICITY_SQUARED * up[:, 2] ** 2))[:, None]
    position[:, 2] *= 1 - _ECCENTRICITY_SQUARED
    chord = norm(np.diff(position, axis=0))
    return chord * (1 + (chord / RADIUS) ** 2 / 24)


@dataclass
class Projection:
    """A stereographic plane in metres, centred on the roads. It has no seam at the antimeridian."""

    axes: Vectors  # east, north and up at the centre, from the middle of the Earth

    @classmethod
    def around(cls, up: Vectors) -> Projection:
        """The centre is a whole degree, so that small changes to the roads do not move it."""
        x, y, z = unit(up.mean(axis=0))
        longitude, latitude = np.radians(np.round(np.degrees([np.arctan2(y, x), np.arcsin(z)])))
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        centre = np.array([np.cos(latitude) * east[1], -np.cos(latitude) * east[0], np.sin(latitude)])
        return cls(np.stack([east, np.cross(centre, east), centre]))

    def project(self, up: Vectors) -> Points:
        """The point in the plane for each of some `normals`."""
        local = np.einsum("ij,kj->ik", up, self.axes)  # BLAS may round equal rows differently
        return local[:, :2] * (2 * RADIUS / np.maximum(1 + local[:, 2:], 1e-9))

    def page_of(self, xy: Points) -> Indices:
        """For each point. Only an atlas, which lays several planes side by side, has more than page 0."""
        return np.zeros(len(xy), np.int64)

    def scale(self, xy: Points) -> np.ndarray:
        """At each point, the metres in the plane for one metre on the ground."""
        return 1 + (norm(xy) / (2 * RADIUS)) ** 2

    def degrees(self, xy: Points) -> np.ndarray:
        """Longitude and latitude of points in the plane."""
        scale = self.scale(xy)[:, None]
        x, y, z = (np.hstack([xy / RADIUS, 2 - scale]) / scale @ self.axes).T
        return np.degrees(np.stack([np.arctan2(y, x), np.arcsin(np.clip(z, -1, 1))], axis=1))

    def to_layer(self, xy: Points, shapes: Shapes) -> np.ndarray:
        """Points in the plane, in a layer's CRS."""
        longitude, latitude = self.degrees(xy).T
        return np.stack(get_degrees_transformer(shapes.crs).transform(longitude, latitude, direction="INVERSE"), axis=1)

    def geometries(self, shapes: Shapes) -> np.ndarray:
        """A layer's geometries in the plane, without those that are null, empty or not finite."""
        return shapely.transform(_finite(shapes), lambda xy: self.project(normals(xy, shapes)))

    def area(self, shapes: Shapes) -> shapely.Geometry:
        """A polygon layer as one valid geometry in the plane."""
        polygons = polygons_of(shapes)
        # A sheet's straight edges bend in the plane.
        polygons = shapely.segmentize(polygons, shapely.length(polygons) / 4000)
        polygons = shapely.transform(polygons, lambda xy: self.project(normals(xy, shapes)))
        area = shapely.union_all(shapely.make_valid(polygons, method="structure", keep_collapsed=False))
        shapely.prepare(area)
        return area


def polygons_of(shapes: Shapes) -> np.ndarray:
    """In the layer's own CRS. There must be one."""
    polygons = _finite(shapes)
    polygons = polygons[(shapely.get_dimensions(polygons) == 2) & (shapely.length(polygons) > 0)]
    if not len(polygons):
        raise Refusal(f"{layer_name(shapes)} has no polygon. Choose a layer that has one, or leave it out.")
    return np.asarray(polygons)


def _finite(shapes: Shapes) -> np.ndarray:
    geometries = parse(shapes)
    xy, row = shapely.get_coordinates(geometries, return_index=True)
    return geometries[np.setdiff1d(row, row[~np.isfinite(xy).all(axis=1)])]
