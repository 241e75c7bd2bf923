"""Which vertices have the same coordinates and level. Such vertices share a number, their site.

`site` is for each vertex, and a segment is known by its first vertex.
"""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices
from ..core.arrays import least_in_group, starts_of_runs, unit, z_order
from .linework import Linework

_BALANCED = 0.5  # the length of the mean of the directions that leave a vertex, below which a road runs through it


def find_sites(lines: Linework, level: np.ndarray) -> Indices:
    """The site of each vertex. `level` has a code for each line."""
    x, y, cell = lines.xy[:, 0], lines.xy[:, 1], z_order(lines.xy)
    order = np.argsort(cell)
    is_new = starts_of_runs(x[order]) | starts_of_runs(y[order])
    if len(crowded := cell[order[is_new & ~starts_of_runs(cell[order])]]):  # different points in one tiny cell
        mixed = np.isin(cell[order], crowded)
        order[mixed] = order[mixed][np.lexsort((y[order[mixed]], x[order[mixed]], cell[order[mixed]]))]
        is_new = starts_of_runs(x[order]) | starts_of_runs(y[order])
    site = np.empty(len(x), np.int64)
    site[order] = np.cumsum(is_new) - 1
    return _split_by_level(lines, site, level) if level.any() else site


def segment_keys(site: Indices, segment: Indices) -> np.ndarray:
    """A number shared by the segments that join the same two sites, in either direction."""
    a, b = site[segment], site[segment + 1]
    return np.minimum(a, b) * len(site) + np.maximum(a, b)


def site_degree(lines: Linework, site: Indices) -> np.ndarray:
    """How many different segments meet at each site."""
    segment = distinct_segments(lines, site)
    return np.bincount(site[np.concatenate([segment, segment + 1])])


def distinct_segments(lines: Linework, site: Indices) -> Indices:
    """One of each set of copies. Only a segment between two shared vertices can have any."""
    is_shared = (np.bincount(site) > 1)[site]
    doubtful = is_shared[lines.segments] & is_shared[lines.segments + 1]
    segment = lines.segments[doubtful]
    return np.append(lines.segments[~doubtful], segment[np.unique(segment_keys(site, segment), return_index=True)[1]])


def _split_by_level(lines: Linework, site: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Part the levels that each run through a shared vertex. A level that ends there joins the first of them."""
    count = level.max() + 1
    keys, deck = np.unique(site * count + level[lines.line], return_inverse=True)
    segment = distinct_segments(lines, deck)
    direction = unit(lines.xy[segment + 1] - lines.xy[segment])
    at, outward = np.concatenate([deck[segment], deck[segment + 1]]), np.concatenate([direction, -direction])
    pull = np.hypot(np.bincount(at, outward[:, 0]), np.bincount(at, outward[:, 1]))
    runs_through = pull < _BALANCED * np.bincount(at)
    main = least_in_group(keys // count, ~runs_through)
    return np.unique(np.where(runs_through, np.arange(len(keys)), main[keys // count]), return_inverse=True)[1][deck]
