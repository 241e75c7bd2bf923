"""From the kept roads to the lines that a map draws."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ..core.aliases import Indices, Mask
from ..core.arrays import components, owners, spans
from ..core.graph import Graph
from ..structures.map_roads import RAMP, ROUNDABOUT
from ..topology.network import Network
from .carriageways import CarriagewayEvidence
from .false_crossings import move_and_thin, separate_coincident_vertices
from .flyovers import restore_merged_bridges
from .joining import DrawnLines, join_segments
from .loops import collapse_narrow_loops
from .merging import STEP, merged
from .sketch import Sketch
from .strokes import stroke_mates, strokes_cut_at_hairpins
from .tidying import smoothed, tidied, with_close_junctions_joined

# In line widths.
_SMALLEST_ROUNDABOUT = 1.4  # its radius
_SIMPLIFIED_BY = 0.15
_LONG_SEGMENT = 40
_CLEAR_OF_OTHERS = 4

_PARTS_OF_A_SEGMENT = 20
_SPARE_SAMPLES, _SAMPLES_TO_A_SEGMENT = 1_000_000, 8  # bound the memory at a scale far larger than the layer's own


def drawn_lines(
    network: Network,
    is_kept: Mask,
    rank: np.ndarray,
    role: Indices,
    kind: Indices,
    is_bridge: Mask,
    evidence: CarriagewayEvidence,
    width: float,
) -> DrawnLines:
    """The arrays are for each edge. The lowest `rank` is the most important, and only edges of one `kind` are joined.

    A vertex at which `kind` changes survives every simplification, since a line may have to end there.
    `width` is that of a line on the map, in metres of the ground.
    """
    is_ramp = role == RAMP
    rank = np.unique(rank, return_inverse=True)[1]
    rank = rank + is_ramp * (rank.max() + 1)  # a ramp gives way to every road
    kept = _sketch_of(network.edges, np.flatnonzero(is_kept))
    sketch = _with_small_roundabouts_collapsed(kept, role == ROUNDABOUT, width)
    real_bridges = kept.crossings().xy
    if len(sketch.ends):
        sketch = collapse_narrow_loops(sketch, width)
        sketch = move_and_thin(sketch, sketch.xy, kind * 2 + is_ramp, real_bridges, width)
    if not len(sketch.ends):
        return DrawnLines.create_empty()

    sketch = _sampled(sketch, width)
    strokes = strokes_cut_at_hairpins(sketch, stroke_mates(sketch, network, rank), width)
    sketch, centred_xy = merged(sketch, strokes, rank, is_ramp, evidence, width)
    sketch = move_and_thin(sketch, smoothed(replace(sketch, xy=centred_xy)).xy, kind, real_bridges, width)
    for _ in range(2):
        sketch = tidied(with_close_junctions_joined(sketch, rank, width), kept, rank, is_ramp, real_bridges, width)
    sketch = _simplified_safely(sketch, kind, width)
    sketch = restore_merged_bridges(sketch, kept, is_bridge, network.chain_class[network.edge_chain], width)
    return join_segments(separate_coincident_vertices(sketch, width), kept, network, kind, is_ramp, width)


def _sketch_of(edges: Graph, kept: Indices) -> Sketch:
    """Ends that were snapped across a gap move to their node."""
    vertex = np.arange(len(edges.xy)) + len(edges.node_xy)
    vertex[edges.offsets[:-1]], vertex[edges.offsets[1:] - 1] = edges.ends.T
    start, offsets = spans(edges.offsets[kept], edges.offsets[kept + 1] - 2)
    ends = np.stack([vertex[start], vertex[start + 1]], axis=1)
    return Sketch(np.vstack([edges.node_xy, edges.xy]), ends, kept[owners(offsets)])


def _with_small_roundabouts_collapsed(sketch: Sketch, is_roundabout: Mask, width: float) -> Sketch:
    arcs = sketch.ends[is_roundabout[sketch.edge]]
    ring = components(len(sketch.xy), *arcs.T)
    low, high = np.full((len(ring), 2), np.inf), np.full((len(ring), 2), -np.inf)
    np.minimum.at(low, ring[arcs[:, 0]], sketch.xy[arcs].min(axis=1))
    np.maximum.at(high, ring[arcs[:, 0]], sketch.xy[arcs].max(axis=1))
    arcs = arcs[(high - low)[ring[arcs[:, 0]]].max(axis=1) < 2 * _SMALLEST_ROUNDABOUT * width]
    xy = sketch.xy.copy()
    xy[arcs] = (low[ring[arcs]] + high[ring[arcs]]) / 2
    return sketch.joined(arcs[:, 0], arcs[:, 1], xy)


def _sampled(sketch: Sketch, width: float) -> Sketch:
    """With a vertex every STEP, except far from every other road, where nothing can merge."""
    long = np.flatnonzero(sketch.length > _LONG_SEGMENT * width)
    margin = 2 * _CLEAR_OF_OTHERS * width / sketch.length[long]
    first_added = len(sketch.xy)
    sketch = sketch.cut(np.tile(long, 2), np.concatenate([margin, 1 - margin]))
    while True:
        middle = np.flatnonzero((sketch.ends >= first_added).all(axis=1))
        segments = np.asarray(shapely.linestrings(sketch.xy[sketch.ends]))
        near = shapely.STRtree(segments).query(segments[middle], "dwithin", _CLEAR_OF_OTHERS * width)[0]
        is_alone = np.zeros(len(segments), bool)
        is_alone[middle] = np.bincount(near, minlength=len(middle)) <= 3  # itself, and its two neighbours
        # Only a part of a very long segment may be near another, so its parts are looked at again.
        is_very_long = ~is_alone & (sketch.length > _PARTS_OF_A_SEGMENT * _LONG_SEGMENT * width)
        if not is_very_long.any():
            most_samples = _SPARE_SAMPLES + _SAMPLES_TO_A_SEGMENT * len(segments)
            step = max(STEP * width, sketch.length[~is_alone].sum() / most_samples)
            return sketch.densified(np.where(is_alone, np.inf, step))
        sketch = sketch.densified(np.where(is_very_long, sketch.length / _PARTS_OF_A_SEGMENT, np.inf))


def _simplified_safely(sketch: Sketch, kind: Indices, width: float) -> Sketch:
    """A line is left as it is where simplifying would change how often it crosses another."""
    lines = sketch.lines(sketch.mates(kind))
    count = len(lines.graph)
    by_line = Sketch(sketch.xy, sketch.ends, lines.of_segment)  # the line rides along in place of the edge

    def crossing_pairs(one: Sketch) -> Indices:
        return np.sort(one.edge[one.crossings().segments], axis=1) @ [count, 1]

    before = crossing_pairs(by_line)
    tolerance = np.where(lines.graph.ends[:, 0] == lines.graph.ends[:, 1], 0, _SIMPLIFIED_BY * width)
    while True:
        after = crossing_pairs(by_line.simplified(lines, tolerance))
        pairs, which = np.unique(np.concatenate([before, after]), return_inverse=True)
        change = np.bincount(which, np.repeat([-1, 1], [len(before), len(after)]), len(pairs))
        spoilt = np.concatenate(np.divmod(pairs[change != 0], count))
        if not tolerance[spoilt].any():
            return sketch.simplified(lines, tolerance)
        tolerance[spoilt] = 0
