"""One plane for roads that lie too far apart for one projection: the pages of an atlas, laid side by side."""

from __future__ import annotations

import numpy as np
import shapely
import shapely.affinity
from scipy.spatial import KDTree

from ...jobs import Shapes
from ...roads.core.aliases import Indices, Points, Vectors
from ...roads.core.projection import Projection
from .areas import Polygons

_LEAST_MARGIN = 50_000.0  # metres on either side of a page's roads
_TALLEST = 1e9


class Atlas(Projection):
    """A point lies on the page of the nearest anchor. One that is far from its page's roads lies at the page's side."""

    def __init__(self, anchors: Vectors, anchor_page: Indices, roads: Vectors) -> None:
        """`anchors` are normals, and `roads` has those of all vertices that are to lie true."""
        self._anchors, self._anchor_page = KDTree(anchors), anchor_page
        self._pages = [Projection.around(anchors[anchor_page == page]) for page in range(anchor_page.max() + 1)]
        super().__init__(self._pages[0].axes)
        road_page, shifts, sides = self.page_at(roads), [], [0.0]
        for page, projection in enumerate(self._pages):
            xy = projection.project(np.concatenate([roads[road_page == page], anchors[anchor_page == page]]))
            width = float(np.ptp(xy[:, 0]))
            margin = max(width / 4, _LEAST_MARGIN)
            shifts.append([sides[-1] + margin - xy[:, 0].min(), -xy[:, 1].mean()])
            sides.append(sides[-1] + width + 2 * margin)
        self._shift, self._sides = np.array(shifts), np.array(sides)

    def page_at(self, up: Vectors) -> Indices:
        return np.asarray(self._anchor_page[self._anchors.query(up)[1]])

    def page_of(self, xy: Points) -> Indices:
        return np.searchsorted(self._sides[1:-1], xy[..., 0])

    def project(self, up: Vectors) -> Points:
        page, xy = self.page_at(up), np.empty((len(up), 2))
        for number, projection in enumerate(self._pages):
            xy[page == number] = projection.project(up[page == number]) + self._shift[number]
        xy[:, 0] = xy[:, 0].clip(self._sides[page] + 1, self._sides[page + 1] - 1)
        return xy

    def scale(self, xy: Points) -> np.ndarray:
        return super().scale(xy - self._shift[self.page_of(xy)])

    def degrees(self, xy: Points) -> np.ndarray:
        page, degrees = self.page_of(xy), np.empty((len(xy), 2))
        for number, projection in enumerate(self._pages):
            degrees[page == number] = projection.degrees(xy[page == number] - self._shift[number])
        return degrees

    def area(self, shapes: Shapes) -> shapely.Geometry:
        polygons, on_pages = Polygons(shapes), []
        for projection, shift, left, right in zip(self._pages, self._shift, self._sides, self._sides[1:]):
            moved = shapely.affinity.translate(polygons.in_plane(projection), *shift)
            on_pages.append(moved & shapely.box(left, -_TALLEST, right, _TALLEST))
        area = shapely.union_all(on_pages)
        shapely.prepare(area)
        return area
