"""Collapse the turning loops that are too narrow to read."""

from __future__ import annotations

import numpy as np

from ..core.arrays import norm, offsets_of, owners, starts_of_runs
from .sketch import Sketch

# In line widths.
_MIN_LOOP_WIDTH = 2.0
_SAMPLE_STEP = 0.5

_MAX_SAMPLES_PER_LOOP = 200


def collapse_narrow_loops(sketch: Sketch, width: float) -> Sketch:
    """Replace each narrow loop of `sketch` that hangs on one junction by its centre line.

    Merging its sides one by one would leave a hook. `width` is the line width in metres on the ground.
    """
    chains = sketch.chains
    graph = chains.graph
    loop = np.flatnonzero((graph.ends[:, 0] == graph.ends[:, 1]) & (graph.degree[graph.ends[:, 0]] > 2))
    if not len(loop):
        return sketch
    counts = np.ceil(graph.length[loop] / (2 * _SAMPLE_STEP * width)).clip(2, _MAX_SAMPLES_PER_LOOP).astype(np.int64)
    offsets = offsets_of(counts)
    owner = owners(offsets)
    chain = loop[owner]  # by sample
    along = (np.arange(len(owner)) - offsets[owner] + 1) / counts[owner] * graph.length[chain] / 2
    outbound, inbound = graph.points_at(chain, along), graph.points_at(chain, graph.length[chain] - along)
    is_narrow = np.maximum.reduceat(norm(outbound - inbound), offsets[:-1]) < _MIN_LOOP_WIDTH * width

    is_used = is_narrow[owner]
    chain, along, centre = chain[is_used], along[is_used], (outbound + inbound)[is_used] / 2
    vertex = len(sketch.xy) + np.arange(len(chain))
    previous = np.where(starts_of_runs(chain), chains.vertex[graph.offsets[chain]], vertex - 1)
    edge = sketch.edge[chains.leaving[graph.locate(chain, along).vertex]]
    others = sketch.only(~np.isin(chains.of_segment, loop[is_narrow]))
    ends = np.vstack([others.ends, np.stack([previous, vertex], axis=1)])
    return Sketch(np.vstack([sketch.xy, centre]), ends, np.append(others.edge, edge))
