"""A bridge that was merged into a ground-level road of its class is what the map shows there, since it lies on top."""

from __future__ import annotations

import numpy as np
import shapely

from ..core.aliases import Indices, Mask
from ..core.arrays import components, dot, least_in_group, norm, unit
from .sketch import Sketch

# In line widths.
_MIN_BRIDGE_LENGTH = 3.0
_MAX_MERGED_DISTANCE = 2.0
_SAMPLE_STEP = 0.5

_MIN_PARALLEL_COSINE = 0.7
_MAX_SAMPLES_PER_SEGMENT = 200


def restore_merged_bridges(sketch: Sketch, kept: Sketch, is_bridge: Mask, edge_class: Indices, width: float) -> Sketch:
    """Give each long bridge of `kept` that `sketch` lacks the segments of its class that run along it.

    No line moves. `is_bridge` and `edge_class` are indexed by edge. `width` is the line width in metres on the ground.
    """
    bridges = kept.only(is_bridge[kept.edge])
    component = np.zeros(len(is_bridge), np.int64)  # by edge
    component[bridges.edge] = components(len(kept.xy), *bridges.ends.T)[bridges.ends[:, 0]]
    bridge_length = np.bincount(component[bridges.edge], bridges.length)[component[bridges.edge]]
    bridges = bridges.only(bridge_length > _MIN_BRIDGE_LENGTH * width)
    if not len(bridges.ends):
        return sketch
    step = _SAMPLE_STEP * width
    samples = bridges.densified(np.maximum(step, bridges.length / _MAX_SAMPLES_PER_SEGMENT))
    sample_xy, segment_xy = samples.xy[samples.ends], sketch.xy[sketch.ends]
    points, segments = shapely.points(sample_xy.mean(axis=1)), np.asarray(shapely.linestrings(segment_xy))
    sample, segment = shapely.STRtree(segments).query(points, "dwithin", _MAX_MERGED_DISTANCE * width)

    course = segment_xy[:, 1] - segment_xy[:, 0]
    cosine = dot(unit(sample_xy[sample, 1] - sample_xy[sample, 0]), unit(course[segment]))
    is_parallel = np.abs(cosine) > _MIN_PARALLEL_COSINE
    is_drawn = np.isin(sample, sample[is_parallel & is_bridge[sketch.edge[segment]]])
    is_candidate = is_parallel & ~is_drawn & (edge_class[sketch.edge[segment]] == edge_class[samples.edge[sample]])
    sample, segment = sample[is_candidate], segment[is_candidate]
    nearest = least_in_group(sample, shapely.distance(np.asarray(points)[sample], segments[segment]))
    sample, segment = sample[nearest], segment[nearest]

    # Each bridge takes one interval of each segment, widened to the segment's end if that is within a step.
    length = np.maximum(norm(course[segment]), 1e-9)[:, None]
    metres = dot(sample_xy[sample] - segment_xy[segment, :1], course[segment, None]) / length
    pair = segment * len(kept.xy) + component[samples.edge[sample]]
    first, last = least_in_group(pair, metres.min(axis=1)), least_in_group(pair, -metres.max(axis=1))
    start, stop, length = metres[first].min(axis=1), metres[last].max(axis=1), length[first, 0]
    bounds = np.stack([np.where(start < step, 0, start / length), np.where(stop > length - step, 1, stop / length)], 1)
    edge = samples.edge[sample[least_in_group(pair, -np.bincount(samples.edge, samples.length)[samples.edge[sample]])]]
    return _assign_intervals(sketch, segment[first], bounds.clip(0, 1), edge)


def _assign_intervals(sketch: Sketch, segment: Indices, bounds: np.ndarray, edge: Indices) -> Sketch:
    """Cut each `segment` at its two `bounds`, which are fractions, and assign what lies between to its `edge`."""
    positions = segment[:, None] + bounds.round(4)
    starts = np.union1d(np.arange(len(sketch.ends) + 1), positions)  # of the segments after cutting
    cuts = starts[starts % 1 > 0]
    sketch = sketch.cut(cuts.astype(np.int64), cuts % 1)
    for (first, stop), bridge_edge in zip(np.searchsorted(starts, positions).tolist(), edge):
        sketch.edge[first:stop] = bridge_edge
    return sketch
