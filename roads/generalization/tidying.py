"""What merging leaves that the ink would still close or blur: small meshes, stubs, and junctions that nearly meet."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.spatial import KDTree

from ..core.aliases import Indices, Mask, Points
from ..core.arrays import components, least_in_group, owners, spans, unit
from ..core.nearby import SegmentIndex
from ..topology.meshes import MeshFinder
from .false_crossings import cut_at_crossings
from .reach import is_joined, links_of
from .sketch import Lines, Sketch

# In line widths.
_SMALLEST_MESH = 0.7  # the radius of the circle that must fit between its centre lines
_INTERCHANGE = (
    4.0  # a bridge at a closed mesh is a junction if its roads join within this radius, and again for each ramp
)
_LONGEST_SPARE_RAMP = 20
_ONE_JUNCTION = 1.1
_SPUR = 1.5
_STUB = 5.5

_LEAST_SHOWN = 0.96  # of the kept length: no stub is trimmed once less than this is within a line width of a line
_SHOWN_SAMPLES = 5000
_SMOOTHING_ROUNDS = 4
_MOST_ROUNDS = 20


def smoothed(sketch: Sketch) -> Sketch:
    """Iron out the bends as small as a line is wide. Junctions and ends stay where they are."""
    vertex, neighbour = sketch.ends.ravel(), sketch.ends[:, ::-1].ravel()
    weight = np.repeat(1 / np.maximum(sketch.length, 1e-9), 2)  # so that no vertex slides along a straight line
    moves, xy = sketch.degree[vertex] == 2, sketch.xy.copy()
    pull = np.where(moves, weight / np.bincount(vertex, weight)[vertex] / 2, 0)
    for _ in range(_SMOOTHING_ROUNDS):
        for axis in xy.T:
            axis += np.bincount(vertex, pull * (axis[neighbour] - axis[vertex]), len(xy))
    return Sketch(xy, sketch.ends, sketch.edge)


def with_close_junctions_joined(sketch: Sketch, rank: Indices, width: float) -> Sketch:
    """Two junctions become one, which lies on the more important of their roads. `rank` is for each edge."""
    chains = sketch.chains
    graph, nodes = chains.graph, sketch.ends.ravel()[chains.end_tips].reshape(-1, 2)
    short = np.flatnonzero((graph.length < _ONE_JUNCTION * width) & (sketch.degree[nodes] > 2).all(axis=1))
    # Each junction takes only its shortest, or a row of them would shrink to a point.
    shortest = least_in_group(nodes[short].ravel(), np.repeat(graph.length[short], 2)) // 2
    short = short[np.bincount(shortest, minlength=len(short)) == 2]

    top_rank = np.full(len(sketch.xy), rank.max())
    np.minimum.at(top_rank, sketch.ends.ravel(), np.repeat(rank[sketch.edge], 2))
    one, other = nodes[short].T
    toward_other = (1 + np.sign(top_rank[one] - top_rank[other]))[:, None] / 2
    place = sketch.xy[one] + (sketch.xy[other] - sketch.xy[one]) * toward_other
    listed, offsets = spans(graph.offsets[short], graph.offsets[short + 1] - 1)
    xy = sketch.xy.copy()
    xy[chains.vertex[listed]] = place[owners(offsets)]
    return sketch.joined(chains.vertex[listed], one[owners(offsets)], xy)


def tidied(sketch: Sketch, kept: Sketch, rank: Indices, is_ramp: Mask, real_bridges: Points, width: float) -> Sketch:
    """Open the closed meshes and trim the stubs. A new crossing is a junction if a short path joins its roads."""
    sketch, bridges, _, is_junction = cut_at_crossings(sketch, real_bridges, width)
    sketch, bridges = _welded(sketch, bridges, is_junction)

    allowance = (_share_shown(kept, sketch, width) - _LEAST_SHOWN) * sketch.length.sum()
    for _ in range(_MOST_ROUNDS):
        before = len(sketch.ends), len(bridges)
        sketch, bridges = _with_meshes_opened(sketch, bridges, rank, is_ramp, width)
        sketch, allowance = _without_stubs(sketch, bridges, allowance, width)
        if before == (len(sketch.ends), len(bridges)):
            break
    return sketch


def _share_shown(kept: Sketch, drawn: Sketch, width: float) -> float:
    """The share of the kept length within a line width of what is drawn, from evenly spaced points."""
    reached = kept.length.cumsum()
    place = (np.arange(_SHOWN_SAMPLES) + 0.5) * reached[-1] / _SHOWN_SAMPLES
    segment = np.searchsorted(reached, place)
    start, stop = kept.xy[kept.ends[segment, 0]], kept.xy[kept.ends[segment, 1]]
    points = stop + unit(start - stop) * (reached[segment] - place)[:, None]
    index = SegmentIndex(drawn.chains.graph.xy, drawn.chains.graph.offsets)
    return len(np.unique(index.near(points, width).point)) / _SHOWN_SAMPLES


def _welded(sketch: Sketch, bridges: Indices, is_welded: Mask) -> tuple[Sketch, Indices]:
    """Turn some bridges into junctions. Gives the others too."""
    same = np.arange(len(sketch.xy))
    same[bridges[is_welded, 1]] = bridges[is_welded, 0]
    return Sketch(sketch.xy, same[sketch.ends], sketch.edge), bridges[~is_welded]


def _with_meshes_opened(
    sketch: Sketch, bridges: Indices, rank: Indices, is_ramp: Mask, width: float
) -> tuple[Sketch, Indices]:
    """A closed mesh loses its least important side. Its other sides still join that side's ends."""
    bridges = bridges[(sketch.degree[bridges] > 0).all(axis=1)]
    seen = _welded(sketch, bridges, np.ones(len(bridges), bool))[0]  # a bridge bounds a mesh as a junction does
    chains = seen.chains
    tip_vertex = seen.ends.ravel()[chains.end_tips]
    heading = unit(seen.xy[seen.ends.ravel()[chains.end_tips ^ 1]] - seen.xy[tip_vertex])
    meshes = MeshFinder(chains.graph, heading).meshes(np.ones(len(chains.graph), bool))
    mesh = meshes.sides.ravel()  # for each tip
    radius = _SMALLEST_MESH * width
    is_closed = (meshes.area > 0) & (meshes.area < radius * meshes.perimeter)
    is_closed &= ~_holds_circle(chains, mesh, is_closed & (meshes.area > np.pi * radius**2), radius)

    # The ramps of a small interchange can go once its bridge is a junction. Any other bridge keeps its meshes.
    at_closed = np.flatnonzero(np.isin(bridges[:, 0], tip_vertex[is_closed[mesh]]))
    links, is_welded = links_of(sketch), np.zeros(len(bridges), bool)
    ramp_count = is_ramp[sketch.edge[links.first_tip[bridges] // 2]].sum(axis=1)
    for bridge in at_closed:
        is_welded[bridge] = is_joined(links, *bridges[bridge], _INTERCHANGE * width * (1 + ramp_count[bridge]))
    sketch, bridges = _welded(sketch, bridges, is_welded)
    bridge_at = np.full(len(sketch.xy), -1)
    bridge_at[bridges[:, 0]] = np.arange(len(bridges))
    corner = np.flatnonzero(is_closed[mesh] & (bridge_at[tip_vertex] >= 0))
    is_closed[mesh[corner]] = False

    chain_rank = np.bincount(chains.of_segment, rank[seen.edge] * seen.length) / np.maximum(chains.graph.length, 1e-9)
    side = np.flatnonzero(is_closed[mesh] & (mesh != mesh[np.arange(len(mesh)) ^ 1]))
    badness = np.argsort(np.lexsort((chains.graph.length, chain_rank.round(3))))
    side = side[least_in_group(mesh[side], -badness[side // 2])]
    # A mesh that a neighbour opens into has changed, and waits for the next round.
    is_mutual = np.isin(side ^ 1, side)
    side = side[is_mutual | ~np.isin(mesh[side], mesh[side ^ 1])]
    stays = ~np.isin(chains.of_segment, side // 2)
    part = components(len(sketch.xy), *sketch.ends.T)[sketch.ends[:, 0]]
    sketch = sketch.only(stays | ~np.isin(part, part[stays]))  # a ring that is all alone stays
    if not len(side):  # only as a last resort
        sketch = _without_spare_ramps(sketch, bridges[bridge_at[tip_vertex[corner]]], mesh[corner], is_ramp, width)
    return sketch, bridges


def _without_spare_ramps(sketch: Sketch, bridges: Indices, mesh: Indices, is_ramp: Mask, width: float) -> Sketch:
    """Each of these bridges is a corner of a closed `mesh`. A ramp there goes if other roads join its ends too."""
    chains, links = sketch.chains, links_of(sketch)
    vertex, mesh = bridges.ravel(), np.repeat(mesh, 2)
    chain = chains.of_segment[links.first_tip[vertex] // 2]
    length, nodes = chains.graph.length[chain], sketch.ends.ravel()[chains.end_tips].reshape(-1, 2)[chain]
    is_all_ramp = np.bincount(chains.of_segment, ~is_ramp[sketch.edge]) == 0
    is_candidate = is_all_ramp[chain] & (length < _LONGEST_SPARE_RAMP * width)
    goes, opened = np.zeros(len(chains.graph), bool), set()
    for i in np.flatnonzero(is_candidate)[np.argsort(length[is_candidate], kind="stable")]:
        if mesh[i] in opened or goes[chain[i]]:
            continue
        links.xy[vertex[i]] = np.inf  # which no search can pass
        if is_joined(links, *nodes[i], length[i] + _INTERCHANGE * width):
            goes[chain[i]] = True
            opened.update(mesh[chain == chain[i]])
        else:
            links.xy[vertex[i]] = sketch.xy[vertex[i]]
    return sketch.only(~goes[chains.of_segment])


def _holds_circle(chains: Lines, mesh: Indices, is_asked: Mask, radius: float) -> Mask:
    """For each mesh, whether it is asked about and a circle fits in it. `mesh` is for each tip."""
    graph, holds = chains.graph, np.zeros(len(is_asked), bool)
    tip = np.flatnonzero(is_asked[mesh])
    if len(tip):
        tip = tip[np.argsort(mesh[tip], kind="stable")]
        listed, offsets = spans(graph.offsets[tip // 2], graph.offsets[tip // 2 + 1] - 1)
        asked, owner = np.unique(mesh[tip], return_inverse=True)
        outlines = shapely.multilinestrings(
            shapely.linestrings(graph.xy[listed], indices=owners(offsets)), indices=owner
        )
        holds[asked] = ~shapely.is_empty(shapely.buffer(shapely.build_area(outlines), -radius, quad_segs=2))
    return holds


def _without_stubs(sketch: Sketch, bridges: Indices, allowance: float, width: float) -> tuple[Sketch, float]:
    """Spurs always go, and stubs, the shortest first, while the `allowance` of metres lasts. Gives what is left."""
    chains = sketch.chains
    graph = chains.graph
    degree = graph.degree[graph.ends]
    dead_end = np.flatnonzero((degree.min(axis=1) == 1) & (degree.max(axis=1) > 2))
    tip = graph.node_xy[graph.ends[dead_end, degree[dead_end].argmin(axis=1)]]
    length = graph.length[dead_end]
    # A road that ends just past a bridge looks like a stub. It goes whole or not at all, or it would seem to join.
    bridge_xy = sketch.xy[bridges[:, 0]]
    ends_at_bridge = np.asarray(KDTree(bridge_xy).query(tip)[0]) < _STUB * width
    is_stub = length < _STUB * width * np.where(ends_at_bridge & _has_bridge(chains, bridges)[dead_end], 2, 1)
    # Two long ends whose ink meets read as one road.
    is_long = length > 2 * _SPUR * width
    is_stub[is_long] &= np.asarray(KDTree(tip[is_long]).query(tip[is_long], k=2)[0])[:, 1] > width
    stub = dead_end[is_stub]
    # One at a junction in each round: the longer prong of a fork is the end of its road.
    root = graph.ends[stub, degree[stub].argmax(axis=1)]
    stub = stub[least_in_group(root, graph.length[stub])]
    stub = stub[np.argsort(graph.length[stub], kind="stable")]
    lost = np.cumsum(np.maximum(graph.length[stub] - width, 0))  # the first stretch lies under the other road's ink
    goes = (lost <= allowance) | (graph.length[stub] < _SPUR * width)
    return sketch.only(~np.isin(chains.of_segment, stub[goes])), allowance - lost[goes].max(initial=0)


def _has_bridge(chains: Lines, bridges: Indices) -> Mask:
    """For each chain."""
    return np.logical_or.reduceat(np.isin(chains.vertex, bridges), chains.graph.offsets[:-1])
