"""Locks that are applied before the network is built: to a selection to draw, and from an output being replaced."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyproj
import shapely

from ..jobs import Column, Feedback, GeneralizeRoads, OutputLocks, Refusal, SelectRoads, Shapes, Values
from ..roads.core.aliases import Indices, Mask
from ..roads.core.arrays import least_in_group
from ..roads.core.projection import RADIUS, parse
from ..roads.core.values import flags
from .user_rules import lock_flags

_ROUNDING_TOLERANCE = 0.5  # metres; formats such as MapInfo round coordinates
_BATCH_SIZE = 100_000  # rows


def get_drawn_rows(job: GeneralizeRoads, feedback: Feedback) -> Mask:
    """Return by row whether `job` draws it: as its lock says, or else as `job.keep` does."""
    shapes = job.roads.shapes
    keep = flags(job.keep) == 1 if job.keep else np.ones(len(shapes), bool)
    lock = lock_flags(job, len(shapes))
    added, removed = (lock == 1) & ~keep, (lock == 0) & keep
    if removed.any():  # a duplicate, such as the other direction of a street, would still draw the road
        geometries = np.concatenate([parse(shapes, row, row + 1) for row in np.flatnonzero(removed).tolist()])
        duplicates = _find_coincident_rows(shapes, geometries, 0)[1]
        removed[duplicates] |= keep[duplicates] & (lock[duplicates] != 1)
    if added.any() or removed.any():
        feedback.info(
            f"sel_lock adds {added.sum():,} features and removes {removed.sum():,}. "
            "To reconnect the network around them, run Select roads on this layer."
        )
    return (keep | added) & ~removed


def merge_output_locks(job: SelectRoads, feedback: Feedback) -> tuple[SelectRoads, dict[str, Values]]:
    """Return `job` with its `output_locks` merged into its `lock`, and the column sel_lock if there were any.

    A lock that matches no row is refused, so that the output which holds it is not replaced.
    """
    if not job.output_locks:
        return job, {}
    row_count = len(job.roads.shapes)
    lock = flags(job.lock) if job.lock else np.full(row_count, np.nan)
    priority = np.where(np.isnan(lock), -1, OutputLocks.INPUT_PRIORITY)
    for source in job.output_locks:
        is_set = ~np.isnan(values := flags(source.lock))
        rows = _match_rows(job.roads.shapes, source)
        if missing := np.count_nonzero(is_set & (rows < 0)):
            raise Refusal(
                f"{source.parameter} would replace a layer that has {missing:,} values of sel_lock on roads that INPUT "
                f"lacks or has reshaped. To keep them, give that layer as PREVIOUS and choose another "
                f"{source.parameter}. To discard them, clear them or delete the layer."
            )
        wins = is_set & (source.priority > priority[rows])
        lock[rows[wins]], priority[rows[wins]] = values[wins], source.priority[wins]
        feedback.info(
            f"Carried {wins.sum():,} values of sel_lock over from the layer that {source.parameter} replaces."
        )
        if conflicts := np.count_nonzero(is_set & (lock[rows] != values)):
            feedback.warn(f"{conflicts:,} values of sel_lock in the earlier {source.parameter} yield to newer ones.")
    merged = Column("sel_lock", [0, 1, None], np.nan_to_num(lock, nan=2).astype(np.int32))
    return replace(job, lock=merged, output_locks=[]), {"sel_lock": lock}


def _match_rows(shapes: Shapes, source: OutputLocks) -> Indices:
    """By row of `source`: the row of `shapes` with its geometry, or -1. Of duplicates, the nearest in the file."""
    geometries, crs = parse(source.shapes), pyproj.CRS(shapes.crs).to_2d()
    transformer = pyproj.Transformer.from_crs(pyproj.CRS(source.shapes.crs).to_2d(), crs, always_xy=True)
    # Some formats reproject their rows, and others keep the coordinates but lose the CRS.
    candidates = np.append(geometries, shapely.transform(geometries, transformer.transform, interleaved=False))
    unit = crs.axis_info[0].unit_conversion_factor * (RADIUS if crs.is_geographic else 1)  # metres
    index, row, distance = _find_coincident_rows(shapes, candidates, _ROUNDING_TOLERANCE / unit)
    index %= len(geometries)
    best = least_in_group(index, distance, np.abs(row - source.rows[index]))
    matches = np.full(len(geometries), -1)
    matches[index[best]] = row[best]
    for empty in np.flatnonzero(_is_empty(geometries) & (source.rows >= 0) & (source.rows < len(shapes))).tolist():
        own = int(source.rows[empty])
        matches[empty] = own if _is_empty(parse(shapes, own, own + 1))[0] else -1
    return matches


def _is_empty(geometries: np.ndarray) -> Mask:
    return ~np.isfinite(shapely.bounds(geometries)).all(axis=1)


def _find_coincident_rows(
    shapes: Shapes, geometries: np.ndarray, tolerance: float
) -> tuple[Indices, Indices, np.ndarray]:
    """For each pair within a Hausdorff distance of `tolerance` (CRS units): the index, the row and the distance."""
    from scipy.spatial import KDTree  # slow to load, and most runs have no such locks

    usable = np.flatnonzero(~_is_empty(geometries))
    tree = KDTree(shapely.bounds(geometries[usable]))
    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    for first in range(0, len(shapes) if len(usable) else 0, _BATCH_SIZE):
        batch = parse(shapes, first, first + _BATCH_SIZE)
        rows = np.flatnonzero(~_is_empty(batch))
        batch_tree = KDTree(shapely.bounds(batch[rows]))
        pairs = tree.sparse_distance_matrix(batch_tree, tolerance, p=np.inf, output_type="ndarray")
        index, row = usable[pairs["i"]], rows[pairs["j"]]
        distance = shapely.hausdorff_distance(geometries[index], batch[row])
        is_near = distance <= tolerance
        found.append((index[is_near], first + row[is_near], distance[is_near]))
    indices, matches, distances = map(np.concatenate, zip(*found))
    return indices, matches, distances
