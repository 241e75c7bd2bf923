"""Detects bundles of near-duplicate lines, such as raw GPS traces, before any step compares them in pairs."""

from __future__ import annotations

import numpy as np

from ...jobs import Refusal
from ..core.aliases import Indices
from .sites import distinct_segments, segment_keys
from .snapping import Drawing

# The limit on pairs of overlapping segments is linear in the layer's size, and so is the cost of a layer within it.
_BASE_PAIR_LIMIT, _PAIR_LIMIT_PER_SEGMENT = 500_000, 12
_MAX_SAMPLE_SIZE, _BATCH_SIZE = 4096, 64  # segments
_MIN_RADIUS, _MAX_RADIUS = 10.0, 100.0  # metres
_RADIUS_IN_SEGMENTS = 0.05
_MIN_MEAN_LINE_LENGTH = 0.05  # metres: shorter lines have the wrong CRS, which has a message of its own
_JUNCTION_WEIGHT = 4  # a segment between two junctions is a road of its own, which costs more in every later step


def check_near_duplicates(drawing: Drawing) -> None:
    """Raise Refusal if so many lines of `drawing` overlap that the work on them would be quadratic.

    The number of overlapping pairs is estimated from a sample of the segments. Exact copies count once.
    """
    lines = drawing.lines
    if len(lines.segments) ** 2 <= _BASE_PAIR_LIMIT or lines.step.sum() < _MIN_MEAN_LINE_LENGTH * len(lines.row):
        return
    segments = distinct_segments(lines, drawing.site)
    sample = np.random.default_rng(0).choice(segments, min(len(segments), _MAX_SAMPLE_SIZE), replace=False)
    radius = np.clip(_RADIUS_IN_SEGMENTS * np.median(lines.step[sample]), _MIN_RADIUS, _MAX_RADIUS)
    is_between_junctions = (drawing.degree[drawing.site[[sample, sample + 1]]] > 2).all(axis=0)
    weights = np.where(is_between_junctions, _JUNCTION_WEIGHT, 1)
    sample_limit = (_BASE_PAIR_LIMIT / len(segments) + _PAIR_LIMIT_PER_SEGMENT) * len(sample)

    # In batches, so that the check stops before its own cost is quadratic.
    counts = np.zeros(len(sample), np.int64)
    for start in range(0, len(sample), _BATCH_SIZE):
        batch = slice(start, start + _BATCH_SIZE)
        counts[batch] = _count_neighbours(drawing, sample[batch], radius)
        if counts @ weights > sample_limit:
            x, y = lines.source[sample[counts.argmax()], :2]
            raise Refusal(
                f"The layer has too many near-duplicate lines: about {counts.max() + 1:,} overlap within "
                f"{radius:.3g} m of {x:.8g}, {y:.8g}, as GPS traces of one road do. Keep one line for each road: "
                "remove the duplicates, or merge the traces into centre lines."
            )


def _count_neighbours(drawing: Drawing, segments: Indices, radius: float) -> np.ndarray:
    """Return, for each of `segments`, how many other distinct segments pass within `radius` metres of its midpoint."""
    xy = drawing.lines.xy
    midpoints = (xy[segments] + xy[segments + 1]) / 2
    near = drawing.index.near(midpoints, radius * drawing.projection.scale(midpoints))
    key = segment_keys(drawing.site, near.segment)
    # A line with dense vertices gives several results, but only the nearest lies inside a segment.
    is_passing = (near.fraction > 0) & (near.fraction < 1) & (key != segment_keys(drawing.site, segments)[near.point])
    point = np.unique([near.point[is_passing], key[is_passing]], axis=1)[0]
    return np.bincount(point, minlength=len(segments))
