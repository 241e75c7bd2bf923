"""The true areas that line density is measured over."""

from __future__ import annotations

import numpy as np
import pyproj
import shapely
from scipy.spatial import KDTree

from ..core.aliases import Mask, Points
from ..core.arrays import owners
from ..core.graph import Graph
from ..core.projection import Projection

_THINNEST_HULL = 1e-4  # area over squared perimeter; roads in one straight line enclose nothing
_SAMPLES_ACROSS = 200


def polygon_km2(projection: Projection, polygon: shapely.Geometry) -> float:
    """The area on the ellipsoid of a polygon in the projection's plane."""
    outline = shapely.transform(shapely.orient_polygons(polygon), projection.degrees)
    return abs(float(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(outline)[0])) / 1e6


def hull_km2(
    projection: Projection, graph: Graph, lines: Mask, left_out: Mask | None = None, outline: Points | None = None
) -> float:
    """The area of the convex hull of the lines that a mask picks, less the ground that is nearer to those left out.

    Where the graph is only a sample, the hull is that of the `outline`.
    """
    outline = graph.xy[lines[owners(graph.offsets)]] if outline is None else outline
    hull = shapely.convex_hull(shapely.linestrings(outline))
    if hull.area <= _THINNEST_HULL * hull.length**2:
        return 0.0
    if left_out is None or not left_out.any():
        return polygon_km2(projection, hull)
    west, south, east, north = hull.bounds
    steps = (np.arange(_SAMPLES_ACROSS) + 0.5) / _SAMPLES_ACROSS
    samples = np.stack(np.meshgrid(west + steps * (east - west), south + steps * (north - south)), 2).reshape(-1, 2)
    either = lines | left_out
    _, nearest = KDTree(graph.midpoints[either]).query(samples[shapely.intersects_xy(hull, samples)])
    return polygon_km2(projection, hull) * float(lines[either][nearest].sum() / max(np.size(nearest), 1))
