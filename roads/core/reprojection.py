"""Convert lines between the plane and a layer's CRS so that their segments stay in place, and not just their vertices.

A segment that is straight in one is curved in the other, and a layer's coordinates jump at the antimeridian.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyproj

from .aliases import Indices, Metres, Offsets, Points, Vectors
from .arrays import cross, norm, offsets_of, owners, unit
from .graph import Graph
from .projection import RADIUS, Projection, get_degrees_transformer, normals_at

_MAX_CURVATURE = 400 / RADIUS  # of a parallel, 15 km from a pole; shorter segments need no test
_MAX_SUBDIVISIONS = 20
_BISECTION_STEPS = 40
_SEAM_TOLERANCE = 1e-7  # degrees: a vertex on the antimeridian must not change sides by rounding
_SEAM_DECIMALS = 6
_MIN_PIECE_LENGTH = 0.05  # metres
_MIN_JUMP_SHARE = 0.1  # of the lines' extent in x


@dataclass
class LayerCrs:
    """A layer's CRS, and the range in which that layer gives its longitudes."""

    crs: str
    longitude_range: tuple[float, float] | None  # in the CRS's unit; None unless it reaches beyond ±180°

    @classmethod
    def from_coordinates(cls, crs: str, x: np.ndarray) -> LayerCrs:
        """Infer the range of longitudes from the `x` coordinates of a layer in `crs`."""
        parsed = pyproj.CRS(crs)
        if not parsed.is_geographic:
            return cls(crs, None)
        period = round(2 * np.pi / parsed.axis_info[0].unit_conversion_factor, _SEAM_DECIMALS)
        low, high = x.min(initial=np.inf), x.max(initial=-np.inf)
        if max(-low, high) <= period / 2 + _SEAM_TOLERANCE:
            return cls(crs, None)
        west = (low + high - period) / 2
        return cls(crs, (west, west + period))

    def convert_to_normals(self, xy: np.ndarray) -> Vectors:
        """Return the Earth's normal at each of the layer coordinates `xy`; NaN where the CRS has none."""
        with np.errstate(invalid="ignore"):
            return normals_at(*get_degrees_transformer(self.crs).transform(*xy.T))

    def convert_from_normals(self, up: Vectors) -> np.ndarray:
        """Return the layer coordinates of the Earth's normals `up`."""
        longitude, latitude = np.degrees([np.arctan2(up[:, 1], up[:, 0]), np.arctan2(up[:, 2], norm(up[:, :2]))])
        longitude[longitude < _SEAM_TOLERANCE - 180] = 180
        x, y = get_degrees_transformer(self.crs).transform(longitude, latitude, direction="INVERSE")
        if self.longitude_range:
            west, east = self.longitude_range
            x = (x - west) % (east - west) + west
        return np.stack([x, y], axis=1)

    def convert_from_plane(self, xy: Points, projection: Projection) -> np.ndarray:
        """Return the layer coordinates of the points `xy` in the plane of `projection`."""
        return self.convert_from_normals(normals_at(*projection.degrees(xy).T))


def densify_source_lines(graph: Graph, projection: Projection, crs: LayerCrs, tolerance: float) -> Graph:
    """Add vertices to `graph` until it is within `tolerance` metres of its segments drawn straight in `crs`."""
    xy, offsets, along = graph.xy, graph.offsets, graph.along
    for _ in range(_MAX_SUBDIVISIONS):
        segment, deviation, middle = _find_curved_segments(xy, offsets, projection, crs, tolerance)
        # A segment across the antimeridian takes the short way round.
        is_continuous = deviation < norm(xy[segment + 1] - xy[segment])
        segment, middle = segment[is_continuous], middle[is_continuous]
        if not len(segment):
            break
        xy = np.insert(xy, segment + 1, middle, axis=0)
        along = np.insert(along, segment + 1, (along[segment] + along[segment + 1]) / 2)
        offsets = offsets + np.searchsorted(segment, offsets)
    return replace(graph, xy=xy, offsets=offsets, along=along)


def convert_lines_to_layer(
    xy: Points, offsets: Offsets, projection: Projection, crs: LayerCrs, tolerance: float
) -> tuple[np.ndarray, Offsets]:
    """Return the lines `xy` and `offsets` in `crs`, with enough vertices to stay within `tolerance` metres."""
    for _ in range(_MAX_SUBDIVISIONS):
        segment, _, _ = _find_curved_segments(xy, offsets, projection, crs, tolerance)
        if not len(segment):
            break
        xy = np.insert(xy, segment + 1, (xy[segment] + xy[segment + 1]) / 2, axis=0)
        offsets = offsets + np.searchsorted(segment, offsets)
    return crs.convert_from_plane(xy, projection), offsets


def _find_curved_segments(
    xy: Points, offsets: Offsets, projection: Projection, crs: LayerCrs, tolerance: float
) -> tuple[Indices, Metres, Points]:
    """The segments whose straight line in `crs` deviates by over `tolerance`; by how much; and that line's midpoint."""
    is_long = norm(np.diff(xy, axis=0)) ** 2 * _MAX_CURVATURE / 8 > tolerance
    is_long[offsets[1:-1] - 1] = False
    segment = np.flatnonzero(is_long)
    start, stop = xy[segment], xy[segment + 1]
    layer_start, layer_stop = (crs.convert_from_plane(points, projection) for points in (start, stop))
    # The quarter points reveal an S-shaped curve.
    samples = [
        projection.project(crs.convert_to_normals(layer_start + fraction * (layer_stop - layer_start)))
        for fraction in (0.25, 0.5, 0.75)
    ]
    deviation = np.max([np.abs(cross(unit(stop - start), points - start)) for points in samples], axis=0)
    is_jump = ~(norm(samples[1] - start) < norm(stop - start))
    deviation[is_jump] = np.inf
    is_curved = deviation > tolerance
    return segment[is_curved], deviation[is_curved], samples[1][is_curved]


def split_at_antimeridian(xy: np.ndarray, offsets: Offsets, crs: LayerCrs) -> tuple[np.ndarray, Offsets, Indices]:
    """Cut the lines `xy` and `offsets` where their coordinates in `crs` jump from one edge of the map to the other.

    Returns the vertices and offsets of the pieces, and each piece's line. A piece may be a single point.
    """
    is_wide = np.abs(np.diff(xy[:, 0])) > _MIN_JUMP_SHARE * np.ptp(xy[:, 0])
    is_wide[offsets[1:-1] - 1] = False
    segment = np.flatnonzero(is_wide)
    start, stop = crs.convert_to_normals(xy[segment]), crs.convert_to_normals(xy[segment + 1])
    middle = crs.convert_to_normals((xy[segment] + xy[segment + 1]) / 2)
    is_jump = ~(norm(middle - start) * RADIUS <= norm(stop - start) * RADIUS + _MIN_PIECE_LENGTH)
    segment, ends = segment[is_jump], np.stack([start[is_jump], stop[is_jump]], axis=1)
    if not len(segment):
        return xy, offsets, np.arange(len(offsets) - 1)

    # By jump and side: the points that bracket it, as normals and in the layer's coordinates.
    bracket, bracket_xy, jump = ends.copy(), xy[segment[:, None] + [0, 1]], np.arange(len(segment))
    for _ in range(_BISECTION_STEPS):
        middle = unit(bracket.sum(axis=1))
        middle_xy = crs.convert_from_normals(middle)
        side = norm(bracket_xy - middle_xy[:, None]).argmin(axis=1)
        bracket[jump, side], bracket_xy[jump, side] = middle, middle_xy
    bracket_xy[..., 0] = bracket_xy[..., 0].round(_SEAM_DECIMALS)
    is_added = norm(bracket - ends) * RADIUS > _MIN_PIECE_LENGTH  # unless a vertex is there already

    piece_offsets = np.union1d(offsets, segment + 1)
    piece = owners(piece_offsets)  # by vertex
    index = np.repeat(segment + 1, 2)[is_added.ravel()]
    added_piece = piece[segment[:, None] + [0, 1]][is_added]
    counts = np.bincount(np.append(piece, added_piece))
    return np.insert(xy, index, bracket_xy[is_added], axis=0), offsets_of(counts), owners(offsets)[piece_offsets[:-1]]
