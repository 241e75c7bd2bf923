"""Each region's share of a Select roads job: of its rules, its places and its earlier selection."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ...jobs import Column, Feedback, Previous, Roads, SelectRoads, Shapes
from ...roads.core.arrays import norm
from ...roads.core.projection import RADIUS, normals
from ..given_places import points_of, report_far_places, sizes_of
from ..user_rules import lock_flags
from .layer_in_parts import LayerInParts, taken_column
from .regions import Region
from .survey import survey_lines, taken_shapes

_FAR = 5000  # metres beyond the nearest tile, and its width again


class RegionJobs:
    def __init__(self, job: SelectRoads, layer: LayerInParts, feedback: Feedback) -> None:
        self.job, self.tiles = job, layer.tiles
        self.has_locks = job.lock is not None and not np.isnan(lock_flags(job, 0)).all()
        if job.previous:
            self.earlier = survey_lines(job.previous.shapes, layer.workers)
        if job.places is not None:
            self.place_xy, row = points_of(job.places)
            at = normals(self.place_xy, job.places)
            self.place_tile = self.tiles.tile_at(at)
            reach = 2 * self.tiles.radius[self.place_tile] + _FAR / RADIUS
            self.place_tile[norm(at - self.tiles.centre[self.place_tile]) > reach] = -1
            report_far_places(int(np.sum(self.place_tile >= 0)), len(row), feedback)
            # Halves, so that no region takes these for a rank and turns them round again.
            size = sizes_of(job.place_weight, feedback)[row] if job.place_weight else np.zeros(len(row))
            self.place_size = np.unique(size, return_inverse=True)[1] + 0.5

    def of(self, region: Region) -> SelectRoads:
        job, rows = self.job, region.rows
        lock = taken_column(job.lock, rows) if job.lock and self.has_locks else None
        own = replace(
            job,
            roads=Roads(Shapes.of([], job.roads.shapes.crs)),  # they travel apart
            always_keep=None if job.always_keep is None else job.always_keep[rows],
            never_keep=None if job.never_keep is None else job.never_keep[rows],
            lock=lock,
            previous=job.previous and self._previous(job.previous, region),
        )
        if job.places is not None:
            # With none of its own it gets one that it will leave out, since a model may need the layer.
            near = np.flatnonzero(np.isin(self.place_tile, region.tiles))
            near = near if len(near) else np.zeros(1, int)
            points = shapely.to_wkb(shapely.points(self.place_xy[near]))
            own.places = Shapes.of(points.tolist(), job.places.crs, job.places.name)
            own.place_weight = job.place_weight and Column.of(job.place_weight.name, self.place_size[near].tolist())
        return own

    def _previous(self, previous: Previous, region: Region) -> Previous:
        usable = np.flatnonzero(self.earlier.is_usable)
        rows = usable[self.tiles.is_near(region.tiles, self.earlier, usable)]
        keep, lock = (column and taken_column(column, rows) for column in (previous.keep, previous.lock))
        return replace(previous, shapes=taken_shapes(previous.shapes, rows), keep=keep, lock=lock)
