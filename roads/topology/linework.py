"""A layer's usable lines as flat arrays of vertices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from ...jobs import Refusal, Shapes
from ..core.aliases import Indices, Mask, Metres, Offsets, Points, Vectors
from ..core.arrays import offsets_of, owners, starts_of_runs, z_order
from ..core.outliers import compute_outlier_limit
from ..core.projection import Projection, layer_name, normals, parse, step_lengths
from ..core.threads import thread_pool

_GRID = 1e-4  # metres: vertices that differ only in their last digits, which text formats round away, are one
_ROWS_AT_ONCE = 10_000  # so that a batch's arrays stay in the processor's cache
_SHORTEST_LINE = 1e-3  # metres


class AddedVertices(NamedTuple):
    lines: Linework  # with the vertices added
    moved: Indices  # for each old vertex, its number in `lines`
    added: Indices  # for each vertex that was asked for, its number in `lines`


@dataclass
class Linework:
    """Line i comes from input row `row[i]`, and has the vertices `offsets[i]:offsets[i + 1]`."""

    source: np.ndarray  # for each vertex, x and y as the layer has them, then z and m if they were asked for
    xy: Points  # for each vertex
    step: Metres  # for each vertex, to the next; 0 at a line's last
    offsets: Offsets  # of each line's vertices
    row: Indices  # for each line

    @cached_property
    def line(self) -> Indices:
        """For each vertex."""
        return owners(self.offsets)

    @cached_property
    def tips(self) -> Indices:
        """The first and the last vertex of each line in turn."""
        return np.stack([self.offsets[:-1], self.offsets[1:] - 1], axis=1).ravel()

    @cached_property
    def segments(self) -> Indices:
        """The first vertex of each segment."""
        return np.flatnonzero(self.line[1:] == self.line[:-1])

    @cached_property
    def travelled(self) -> Metres:
        """Metres to each vertex, along all the lines in turn."""
        return np.cumsum(self.step) - self.step

    def with_vertices(self, segment: Indices, fraction: np.ndarray) -> AddedVertices:
        """Add a vertex a fraction of the way along each of some segments. A place asked for twice gets one."""
        vertex_count = len(self.xy)
        if not len(segment):
            return AddedVertices(self, np.arange(vertex_count), segment)
        # Complex numbers sort by their real part and then the imaginary, so these come in order along the lines.
        places, place_asked = np.unique(segment + 1j * fraction, return_inverse=True)
        segment, fraction = places.real.astype(np.int64), places.imag

        copies = 1 + np.bincount(segment, minlength=vertex_count)  # each vertex, and those added after it
        moved = offsets_of(copies)[:-1]
        added = segment + 1 + np.arange(len(segment))

        def interpolated(values: np.ndarray) -> np.ndarray:
            longer = np.repeat(values, copies, axis=0)
            longer[added] = values[segment] + (values[segment + 1] - values[segment]) * fraction[:, None]
            return longer

        # A segment's length is shared out between its first vertex and those that are added to it.
        is_first = starts_of_runs(segment)
        is_last = np.roll(is_first, -1)
        next_fraction = np.where(is_last, 1, np.roll(fraction, -1))
        step = np.insert(self.step, segment + 1, self.step[segment] * (next_fraction - fraction))
        step[moved[segment[is_first]]] *= fraction[is_first]

        offsets = np.append(moved[self.offsets[:-1]], len(step))
        lines = replace(self, source=interpolated(self.source), xy=interpolated(self.xy), step=step, offsets=offsets)
        return AddedVertices(lines, moved, added[place_asked])


def has_z_or_m(shapes: Shapes) -> bool:
    """By each row's WKB type: the plain types are below 256, in either byte order."""
    for first in range(0, len(shapes), _ROWS_AT_ONCE):
        wkb, offsets = shapes.run_of_rows(first, first + _ROWS_AT_ONCE)
        starts = offsets[:-1][np.diff(offsets) > 0]
        kind = np.frombuffer(wkb, np.uint8)[starts[:, None] + np.arange(1, 5)]
        if ((kind > 0).sum(axis=1) > 1).any():
            return True
    return False


def read_linework(
    shapes: Shapes, projection: Projection | None, with_zm: bool, wanted: Mask | None = None
) -> tuple[Linework, Projection]:
    """Of the rows that a mask wants, leaves out those that are null, empty, not lines or not finite, and lines of
    no length. With no `projection` to go by, some line must be left.
    """
    wanted = np.ones(len(shapes), bool) if wanted is None else wanted
    firsts = range(0, max(len(shapes), 1), _ROWS_AT_ONCE)
    with thread_pool() as pool:
        under_way = pool.map(lambda first: read_rows(shapes, first, with_zm, wanted, first + _ROWS_AT_ONCE), firsts)
        z_order(np.zeros((1, 2)))  # a process's first kernel takes a while to load, and this thread is free
        batches = list(under_way)
        if not any(len(batch.row) for batch in batches) and projection is None:
            raise no_roads(shapes)
        plane = projection or Projection.around(np.stack(list(pool.map(_weighted_by_length, batches))))
        xy = np.concatenate(list(pool.map(lambda batch: np.rint(plane.project(batch.up) / _GRID) * _GRID, batches)))
    columns = zip(*((batch.source, batch.step, batch.vertex_count, batch.row) for batch in batches))
    source, step, counts, row = map(np.concatenate, columns)
    return Linework(source, xy, step, offsets_of(counts), row), plane


def _weighted_by_length(batch: RowsRead) -> np.ndarray:
    """The sum of its normals. A stray vertex must not pull the centre of the plane away from the roads."""
    step = np.minimum(batch.step, compute_outlier_limit(batch.step[batch.step > 0])) if len(batch.step) else batch.step
    return np.asarray(np.einsum("ij,i->j", batch.up, step + np.roll(step, 1)))


def no_roads(shapes: Shapes) -> Refusal:
    return Refusal(f"{layer_name(shapes)} has no roads. Choose a line layer, and check its filter, selection and CRS.")


class RowsRead(NamedTuple):
    source: np.ndarray  # for each vertex, as in `Linework`
    up: Vectors  # for each vertex, the Earth's normal
    step: Metres  # for each vertex, to the next
    vertex_count: np.ndarray  # for each line
    row: Indices  # for each line


def read_rows(shapes: Shapes, first: int, with_zm: bool, wanted_rows: Mask, stop: int | None = None) -> RowsRead:
    geometries = parse(shapes, first, stop)
    row = np.arange(len(geometries))
    while (shapely.get_type_id(geometries) >= shapely.GeometryType.MULTIPOINT).any():
        geometries, index = shapely.get_parts(geometries, return_index=True)
        row = row[index]
    is_line = (shapely.get_type_id(geometries) == shapely.GeometryType.LINESTRING) & wanted_rows[row + first]
    geometries, row = geometries[is_line], row[is_line]
    source, line = shapely.get_coordinates(geometries, include_z=with_zm, return_index=True, include_m=with_zm)

    x, y = source[:, 0], source[:, 1]
    if len(broken := row[line[~(np.isfinite(x) & np.isfinite(y))]]):
        finite = ~np.isin(row, broken)[line]
        source, line = source[finite], line[finite]
    up = normals(source, shapes) if len(line) else np.empty((0, 3))
    step = _steps(up, line)
    while (repeats := ~starts_of_runs(line) & (np.roll(step, 1) < 2 * _GRID)).any():
        source, up, line = (values.compress(~repeats, axis=0) for values in (source, up, line))
        step = _steps(up, line)
    usable = np.bincount(line, step, len(geometries)) >= _SHORTEST_LINE
    wanted = slice(None) if usable.all() else usable[line]
    vertex_count = np.bincount(line, minlength=len(geometries))
    return RowsRead(source[wanted], up[wanted], step[wanted], vertex_count[usable], row[usable] + first)


def _steps(up: np.ndarray, line: np.ndarray) -> np.ndarray:
    step = np.zeros(len(line))
    step[:-1] = step_lengths(up) * (line[1:] == line[:-1])
    return step
