"""Long lines through the junctions of a sketch."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.aliases import Indices
from ..core.arrays import norm, owners
from ..core.whole_layer import WholeLayer
from ..topology.dual import dual_graph
from ..topology.network import Network
from .sketch import Lines, Sketch

_HAIRPIN_REACH = 2.0  # line widths along each leg...
_HAIRPIN_MOUTH = 1.2  # ...at which the legs are still no further apart than this


def stroke_mates(sketch: Sketch, network: Network, kind: Indices) -> Indices:
    """For each tip, the tip by which a road of the same `kind` goes on, or -1. `kind` is for each edge."""
    mate = sketch.mates(kind)
    chains = sketch.lines(mate)
    chain_kind = kind[sketch.edge[chains.end_tips[::2] // 2]]
    drawn = replace(network, chains=chains.graph, chain_class=chain_kind, chain_route=np.zeros_like(chain_kind))
    drawn.whole = WholeLayer()  # these chains are not those from which a layer's quantities were settled
    chain_mate = dual_graph(drawn).by_class.mate
    mate[chains.end_tips] = np.where(chain_mate >= 0, chains.end_tips[chain_mate], -1)
    return mate


def strokes_cut_at_hairpins(sketch: Sketch, mate: Indices, width: float) -> Lines:
    """A road that doubles back under its own ink is two strokes, so that one can merge into the other."""
    strokes = sketch.lines(mate)
    graph, reach = strokes.graph, _HAIRPIN_REACH * width
    stroke = owners(graph.offsets)
    mouth = norm(graph.points_at(stroke, graph.along + reach) - graph.points_at(stroke, graph.along - reach))
    mouth[(graph.along < reach) | (graph.along > graph.length[stroke] - reach)] = np.inf
    is_turn = (mouth < _HAIRPIN_MOUTH * width) & (mouth < np.roll(mouth, 1)) & (mouth <= np.roll(mouth, -1))
    segment = strokes.leaving[is_turn]
    tip = 2 * segment + (sketch.ends[segment, 1] == strokes.vertex[is_turn])
    mate = mate.copy()
    mate[np.concatenate([tip, mate[tip]])] = -1
    return sketch.lines(mate)
