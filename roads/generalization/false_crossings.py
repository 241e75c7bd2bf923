"""Keep roads that no short path joins from crossing or touching as their vertices move."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from ..core.aliases import Indices, Mask, Points
from ..core.arrays import unit
from .reach import MAX_PATH_LENGTH, find_short_paths
from .sketch import Sketch

# In line widths.
_MAX_BRIDGE_SHIFT = 2.5  # as its roads are merged
_THINNING_TOLERANCE = 0.05  # a move that nobody can see
_FIXED_RADIUS = 2.0  # around a false crossing; the moves fade in over the same distance again
_VERTEX_SHIFT = 0.05

_COINCIDENCE_RADIUS = 0.05  # metres
_MAX_ATTEMPTS = 4


def cut_at_crossings(sketch: Sketch, real_bridges: Points, width: float) -> tuple[Sketch, Indices, Mask, Mask]:
    """Add a vertex to both segments at each crossing of `sketch`. `width` is the line width in metres on the ground.

    Returns the new sketch and, by crossing: its two vertices; whether it is far from all `real_bridges`; and whether it
    is such a new crossing and a short path joins its two roads.
    """
    found = sketch.crossings()
    vertices = len(sketch.xy) + np.arange(found.segments.size).reshape(-1, 2)
    sketch = sketch.cut(found.segments.ravel(), found.fraction.ravel().clip(1e-6, 1 - 1e-6))
    is_new = np.asarray(KDTree(real_bridges).query(found.xy)[0]) > _MAX_BRIDGE_SHIFT * width
    is_joined = is_new.copy()
    is_joined[is_new] = find_short_paths(sketch, vertices[is_new], MAX_PATH_LENGTH * width)
    return sketch, vertices, is_new, is_joined


def move_and_thin(sketch: Sketch, target_xy: Points, kind: Indices, real_bridges: Points, width: float) -> Sketch:
    """Move the vertices of `sketch` to `target_xy` and remove those that make no visible difference.

    Where that would make a false crossing, away from `real_bridges`, the vertices stay as they are. A vertex at which
    `kind`, which is indexed by edge, changes is never removed. `width` is the line width in metres on the ground.
    """
    weight, mate, radius = np.ones(len(sketch.xy)), sketch.mates(kind), _FIXED_RADIUS * width
    for _ in range(_MAX_ATTEMPTS):
        moved = Sketch(sketch.xy + weight[:, None] * (target_xy - sketch.xy), sketch.ends, sketch.edge)
        lines = moved.lines(np.where(weight[sketch.ends.ravel()] > 0, mate, -1))
        is_ring = lines.graph.ends[:, 0] == lines.graph.ends[:, 1]
        thinned = moved.simplified(lines, np.where(is_ring, 0, _THINNING_TOLERANCE * width))
        if not len(thinned.ends):
            return thinned
        thinned = thinned.compacted()
        cut, vertices, is_new, is_joined = cut_at_crossings(thinned, real_bridges, width)
        false_xy = cut.xy[vertices[is_new & ~is_joined, 0]]
        if not len(false_xy):
            break
        distance = np.asarray(KDTree(false_xy).query(sketch.xy, distance_upper_bound=2 * radius)[0])
        reduced = np.minimum(weight, (distance / radius - 1).clip(0, 1))
        if np.allclose(reduced, weight, atol=0.1):
            break
        weight = reduced
    return thinned


def separate_coincident_vertices(sketch: Sketch, width: float) -> Sketch:
    """Slide apart the vertices that two lines of `sketch` have at one bridge, which would read as a junction.

    `width` is the line width in metres on the ground.
    """
    used = np.flatnonzero(sketch.degree > 0)
    pairs = used[KDTree(sketch.xy[used]).query_pairs(_COINCIDENCE_RADIUS, output_type="ndarray")]
    vertex, neighbour = sketch.ends.ravel(), sketch.ends[:, ::-1].ravel()
    farthest = np.zeros(len(sketch.xy), np.int64)  # by vertex: the neighbour across its longest segment
    order = np.argsort(np.repeat(sketch.length, 2), kind="stable")
    farthest[vertex[order]] = neighbour[order]
    moved = pairs[np.arange(len(pairs)), sketch.degree[pairs].argmin(axis=1)]
    offset = sketch.xy[farthest[moved]] - sketch.xy[moved]
    xy = sketch.xy.copy()
    xy[moved] += unit(offset) * np.minimum(_VERTEX_SHIFT * width, np.hypot(*offset.T) / 2)[:, None]
    return Sketch(xy, sketch.ends, sketch.edge)
