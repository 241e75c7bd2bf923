"""One pass over a layer, a batch at a time: where on the globe each row lies, and how long it is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...jobs import Shapes, WkbFile
from ...roads.core.aliases import Indices, Mask
from ...roads.core.arrays import norm, offsets_of, starts_of_runs, unit
from ...roads.core.projection import RADIUS
from ...roads.topology.linework import read_rows
from .workers import Workers

_ROWS_AT_ONCE = 100_000


@dataclass
class Survey:
    """By row, in float32. Places are the Earth's unit normals, so nothing depends on a projection."""

    centre: np.ndarray  # x, y and z; NaN for a row with no usable line
    radius: np.ndarray  # of a ball round the centre that holds the row, in radii of the Earth
    length: np.ndarray  # metres

    @property
    def is_usable(self) -> Mask:
        return np.asarray(self.length > 0)


def survey_lines(shapes: Shapes, workers: Workers) -> Survey:
    count = len(shapes)
    batches = [slice(first, min(first + _ROWS_AT_ONCE, count)) for first in range(0, count, _ROWS_AT_ONCE)]
    survey = Survey(np.empty((count, 3), np.float32), np.empty(count, np.float32), np.empty(count, np.float32))
    calls = ((taken_shapes(shapes, np.arange(rows.start, rows.stop)),) for rows in batches)
    for found, rows in zip(workers.map(_survey_batch, calls), batches):
        survey.centre[rows], survey.radius[rows], survey.length[rows] = found.centre, found.radius, found.length
    return survey


def _survey_batch(shapes: Shapes) -> Survey:
    lines, count = read_rows(shapes, 0, False, np.ones(len(shapes), bool)), len(shapes)
    row = np.repeat(lines.row, lines.vertex_count)
    centre, radius = np.full((count, 3), np.nan, np.float32), np.zeros(count, np.float32)
    if len(row):
        first = np.flatnonzero(starts_of_runs(row))
        centre[row[first]] = unit(np.minimum.reduceat(lines.up, first) + np.maximum.reduceat(lines.up, first))
        radius[row[first]] = np.maximum.reduceat(norm(lines.up - centre[row]), first) + 1 / RADIUS
    return Survey(centre, radius, np.bincount(row, lines.step, count).astype(np.float32))


def taken_shapes(shapes: Shapes, rows: Indices) -> Shapes:
    """Some rows, given in rising order, as a layer of their own."""
    begins_a_run = np.flatnonzero(starts_of_runs(rows - np.arange(len(rows))))
    starts, stops = shapes.offsets[rows[begins_a_run]], shapes.offsets[rows[np.roll(begins_a_run, -1) - 1] + 1]
    if isinstance(shapes.wkb, WkbFile):
        wkb = shapes.wkb.joined(starts.tolist(), stops.tolist())
    else:
        wkb = b"".join([shapes.wkb[start:stop] for start, stop in zip(starts.tolist(), stops.tolist())])
    return Shapes(wkb, offsets_of(shapes.offsets[rows + 1] - shapes.offsets[rows]), shapes.crs, shapes.name)
