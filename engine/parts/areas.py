"""The user's polygons, for planes that each show only a part of the globe."""

from __future__ import annotations

import numpy as np
import shapely

from ...jobs import Shapes
from ...roads.core.aliases import Indices, Mask, Vectors
from ...roads.core.projection import Projection, normals, polygons_of
from ...roads.evaluation.density import polygon_km2


class Polygons:
    """A plane turns a polygon inside out that holds the far side of the globe, so it takes only those on its own."""

    def __init__(self, shapes: Shapes) -> None:
        self._crs, self._parts = shapes.crs, shapely.get_parts(polygons_of(shapes))
        self._parts = self._parts[(shapely.get_dimensions(self._parts) == 2) & (shapely.length(self._parts) > 0)]
        xy, part = shapely.get_coordinates(self._parts, return_index=True)
        self._up: Vectors = normals(xy, shapes)
        self._vertex_part: Indices = part

    def in_plane(self, projection: Projection) -> shapely.Geometry:
        """It is empty if none is on this side."""
        return self._area(projection, self._on_side_of(projection))

    def km2(self) -> float:
        km2, remains = 0.0, np.ones(len(self._parts), bool)
        while remains.any():
            projection = Projection.around(self._up[self._vertex_part == remains.argmax()][:1])
            is_taken = remains & self._on_side_of(projection)
            km2 += polygon_km2(projection, self._area(projection, is_taken))
            remains &= ~is_taken
        return km2

    def _on_side_of(self, projection: Projection) -> Mask:
        return np.bincount(self._vertex_part, self._up @ projection.axes[2] > 0, len(self._parts)) > 0

    def _area(self, projection: Projection, is_taken: Mask) -> shapely.Geometry:
        if not is_taken.any():
            return shapely.Polygon()
        return projection.area(Shapes.of(shapely.to_wkb(self._parts[is_taken]).tolist(), self._crs))
