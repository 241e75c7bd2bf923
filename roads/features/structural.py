"""What the network says about each chain. No feature depends on position, rotation, units or how lines are cut."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..core import paths
from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import components, norm
from ..core.threads import thread_pool
from ..topology.dual import DualGraph, Strokes
from ..topology.meshes import MeshFinder
from ..topology.network import Network

# A name is "group/detail". Saved models refer to features by name, so a changed meaning needs a new name.
Features = dict[str, np.ndarray]  # each has a value for each chain
Named = Iterator[tuple[str, np.ndarray]]

BACKBONE_FEATURES = ("Class/strength", "Strokes by route/mean Through traffic/fast betweenness 4096")

_TREE_SIZES = (64, 512, 4096)  # junctions that each tree of shortest paths reaches
_TREES_OVER_A_ROAD = 10
_DETOUR_SEARCH = 32  # junctions
_TIERS = (0.1, 0.6, 0.9)  # class strengths that part minor from major roads
_LEAST_TREES_ACROSS = 8  # a small network has its trees spaced as if each reached only one in so many junctions

# Saved models were trained with these numbers, so they are part of the features' meaning.
_FLOORS_IN_A_CHAIN = 50  # a typical chain over this is added to a length, before its logarithm is taken
_BETWEENNESS_FLOOR = 0.5  # and this to a betweenness
_STRAIGHT = 1.01  # span over length; a little over 1, since a square root is too steep at 0
_HIGHEST_DEGREE = 5
_DEAD_END = -0.5  # the class strength that a stroke meets where it meets nothing
_MOST_DIGITS = 5  # in a route's number; a route with no number counts as this
_CLASS_SPEEDUP = 2  # the top class is faster than the lowest by so many times the lowest's speed
_HALF_SPEEDUP_STROKE = 10  # typical chains; an endless stroke doubles the speed
_SMALLEST_MESH = 1  # square metres
_LARGEST_DETOUR_RATIO = 100
_NO_DETOUR = 100  # typical chains: the detour of a chain that is on no loop
_WIDEST_MESH, _LARGEST_PART, _FARTHEST_HIGHER_TIER = 100, 300, 30  # typical chains: more counts as this

# The features that are also averaged along each kind of stroke.
_MEANS_ALONG_ANY_STROKE = ("Through traffic/fast betweenness 4096", "Through traffic/fast reach 4096", "Class/strength")
_MEANS_ALONG = {
    "angle": _MEANS_ALONG_ANY_STROKE,
    "class": _MEANS_ALONG_ANY_STROKE,
    "route": (
        "Cut off/tier at all",
        "Cut off/tier length",
        "Cut off/tier part",
        "Detour/tier length",
        "Detour/tier ratio",
        "Through traffic/fast betweenness 64",
        "Through traffic/fast reach 64",
        "Through traffic/fast betweenness 512",
        "Through traffic/fast reach 512",
        *_MEANS_ALONG_ANY_STROKE,
        "Meshes/tier smaller",
        "Shape/sinuosity",
    ),
}

# The features that `readable` can turn back from logarithms, and their units.
_READABLE_IN = {
    "Strokes by route/length": "metres",
    "Detour/all length": "metres",
    "Meshes/all smaller": "metres",
    "Through traffic/fast betweenness 4096": "paths",
}


def structural_features(
    network: Network, dual: DualGraph, strength: np.ndarray, meanwhile: Callable[[], object] = lambda: None
) -> Features:
    """`strength` is the standing of each chain's class, from 0 to 1. `meanwhile` is called while the searches run."""
    features = _collect(_shape(network, strength))  # first, since it settles the typical length
    searches = [_tiers(network, dual, strength), *(_traffic(network, dual, strength, size) for size in _TREE_SIZES)]
    with thread_pool() as pool:
        later = [pool.submit(_collect, search) for search in searches]
        meanwhile()
        for future in later:
            features |= future.result()
    for kind, strokes in ("angle", dual.by_angle), ("class", dual.by_class), ("route", dual.by_route):
        group = f"Strokes by {kind}"
        features |= _collect(_along(network, group, strokes, strength))
        features |= _collect(
            (f"{group}/mean {name}", strokes.mean(features[name], network.chains.length)) for name in _MEANS_ALONG[kind]
        )
    return features | _collect(_routes(network, dual))


def paper_features(network: Network) -> Features:
    """Length and coordinates. The paper's third feature, the road type, is the class."""
    x, y = network.chains.midpoints.T
    return _collect(
        [("Shape/length", log_metres(network, network.chains.length)), ("Position/x", x), ("Position/y", y)]
    )


def readable(network: Network, name: str, logarithms: np.ndarray) -> np.ndarray:
    """For each chain, a feature in the unit that `_READABLE_IN` gives."""
    floor = {"metres": _length_floor(network), "paths": _BETWEENNESS_FLOOR}[_READABLE_IN[name]]
    return np.maximum(np.exp(logarithms.astype(float)) - floor, 0).round(1)


def _collect(named: Iterable[tuple[str, np.ndarray]]) -> Features:
    return {name: values.astype(np.float32) for name, values in named}


def _length_floor(network: Network) -> float:
    return network.typical_length / _FLOORS_IN_A_CHAIN


def log_metres(network: Network, metres: Metres, most_chains: float = np.inf) -> np.ndarray:
    """Log metres, levelling off far below a typical chain, and stopping at so many typical chains."""
    return np.log(np.minimum(metres, most_chains * network.typical_length) + _length_floor(network))


def _lower_and_higher(name: str, at_ends: np.ndarray) -> Named:
    """Two features from a value at either end of each chain, so that its direction does not show."""
    yield f"{name} lower", np.minimum(at_ends[:, 0], at_ends[:, 1])
    yield f"{name} higher", np.maximum(at_ends[:, 0], at_ends[:, 1])


def _strongest_at_nodes(network: Network, strength: np.ndarray) -> np.ndarray:
    offsets, line, _ = network.chains.adjacency
    return np.maximum.reduceat(strength[line], offsets[:-1])


def _span(network: Network, ends: Indices) -> np.ndarray:
    """The distance in the plane between each pair of the chains' nodes."""
    return norm(network.chains.node_xy[ends[:, 0]] - network.chains.node_xy[ends[:, 1]])


def _shape(network: Network, strength: np.ndarray) -> Named:
    chains = network.chains
    straightness = _span(network, chains.ends) / network.projection.scale(chains.midpoints) / chains.length
    yield "Class/strength", strength
    yield "Shape/length", log_metres(network, chains.length)
    yield "Shape/sinuosity", np.sqrt(np.clip(_STRAIGHT - straightness, 0, 1))
    yield from _lower_and_higher("Junctions/degree", np.minimum(chains.degree, _HIGHEST_DEGREE)[chains.ends])
    yield from _lower_and_higher("Junctions/strongest class", _strongest_at_nodes(network, strength)[chains.ends])


def _tree_sources(network: Network, size: int) -> Indices:
    """Evenly spread junctions, chosen by the roads that meet there and not by position."""
    chains = network.chains
    length_at_node = np.bincount(chains.ends.ravel(), np.repeat(chains.length, 2))
    longest_first = np.argsort(-length_at_node, kind="stable")
    spacing = max(min(size, len(length_at_node) // _LEAST_TREES_ACROSS) // _TREES_OVER_A_ROAD, 1)
    sources: Indices = paths.landmarks(chains.adjacency, chains.length, longest_first, spacing)
    sources.sort()  # nodes are numbered across the map, so each search finds the last one's roads in the cache
    return sources


def travel_time(network: Network, dual: DualGraph, strength: np.ndarray) -> np.ndarray:
    """For each chain, in metres of the slowest road. Strong classes and long strokes are fast."""
    stroke = dual.by_route.total(network.chains.length) / network.typical_length
    speed = (1 + _CLASS_SPEEDUP * strength) * (1 + stroke / (stroke + _HALF_SPEEDUP_STROKE))
    return network.chains.length / speed


def _traffic(network: Network, dual: DualGraph, strength: np.ndarray, size: int) -> Named:
    """By the shortest way, and by the fastest."""
    chains, sources = network.chains, _tree_sources(network, size)
    for kind, cost in ("short", chains.length), ("fast", travel_time(network, dual, strength)):
        traffic = paths.traffic(chains.adjacency, chains.ends, cost, sources, size)
        yield f"Through traffic/{kind} betweenness {size}", np.log(traffic.betweenness + _BETWEENNESS_FLOOR)
        yield f"Through traffic/{kind} reach {size}", log_metres(network, traffic.reach)
        if kind == "short":
            yield f"Density/radius {size}", log_metres(network, traffic.radius)


def _tiers(network: Network, dual: DualGraph, strength: np.ndarray) -> Named:
    """Each chain's place in the whole network ("all"), and among the roads of its own tier and above ("tier")."""
    chains, finder = network.chains, MeshFinder(network.chains, dual.heading)
    tier = np.searchsorted(_TIERS, strength)
    everything = np.ones(len(chains), bool)
    place = _place_among(network, finder, everything, everything)
    yield from ((name.format("all"), values) for name, values in place.items())

    # From the second lowest tier up, each tier's chains take their values from the roads of that tier and above.
    to_higher = np.full((len(chains), 2), np.inf)  # metres, from either end
    for level in np.unique(tier)[1:]:
        is_high, is_own = tier >= level, tier == level
        for name, values in _place_among(network, finder, is_high, is_own).items():
            place[name] = np.where(is_own, values, place[name])
        high_nodes = np.flatnonzero(np.bincount(chains.ends[is_high].ravel()))
        distance = paths.nearest_source(chains.adjacency, chains.length, high_nodes).distance
        to_higher[~is_high] = np.minimum(to_higher[~is_high], distance[chains.ends[~is_high]])
    yield from ((name.format("tier"), values) for name, values in place.items())
    yield from _lower_and_higher("Density/to a higher tier", log_metres(network, to_higher, _FARTHEST_HIGHER_TIER))


def _place_among(network: Network, finder: MeshFinder, among: Mask, wanted: Mask) -> Features:
    """What the chains in `among` would lose with each `wanted` one. The names have a gap for "all" or "tier"."""
    chains = network.chains
    cut_off = paths.cut_off(chains.adjacency, chains.length, among)

    on_loop = np.flatnonzero(wanted & (cut_off.hanging == 0))
    detour = np.full(len(chains), _NO_DETOUR * network.typical_length)
    cost = np.where(among, chains.length, np.inf)
    detour[on_loop] = paths.detours(chains.adjacency, chains.ends, cost, on_loop, _DETOUR_SEARCH)

    meshes = finder.meshes(among)
    mesh_width = np.sqrt(np.where(meshes.area > _SMALLEST_MESH, meshes.area, np.inf))  # the outside is endless
    smaller, larger = log_metres(network, np.sort(mesh_width[meshes.sides], axis=1), _WIDEST_MESH).T
    return {
        "Cut off/{} at all": cut_off.hanging > 0,
        "Cut off/{} length": log_metres(network, cut_off.hanging),
        "Cut off/{} part": log_metres(network, cut_off.part, _LARGEST_PART),
        "Detour/{} length": log_metres(network, detour),
        "Detour/{} ratio": np.log1p(np.minimum(detour / chains.length, _LARGEST_DETOUR_RATIO)),
        "Meshes/{} smaller": smaller,
        "Meshes/{} larger": larger,
    }


class _OwnStroke(NamedTuple):
    """For each chain, the stroke that it lies on."""

    length: Metres
    before: Metres  # from the stroke's start to the chain's middle
    ends: Indices  # the stroke's first and last node
    is_ring: Mask


def _own_stroke(network: Network, strokes: Strokes) -> _OwnStroke:
    chains, own = network.chains, strokes.of_chain
    first_tip, last_tip = strokes.entry[strokes.offsets[:-1]], strokes.entry[strokes.offsets[1:] - 1] ^ 1
    in_order = strokes.entry // 2
    travelled = np.empty(len(chains))  # to each chain's far end, with all the strokes laid end to end
    travelled[in_order] = np.cumsum(chains.length[in_order])
    stroke_start = (travelled - chains.length)[first_tip // 2]
    return _OwnStroke(
        length=strokes.total(chains.length),
        before=travelled - chains.length / 2 - stroke_start[own],
        ends=chains.ends.ravel()[np.stack([first_tip, last_tip], axis=1)][own],
        is_ring=(strokes.mate[first_tip] >= 0)[own],
    )


def _along(network: Network, group: str, strokes: Strokes, strength: np.ndarray) -> Named:
    stroke = _own_stroke(network, strokes)
    # A ring has no end. It takes the mean way to one on a stroke of its length, and ends on its own class.
    to_end = np.where(stroke.is_ring, stroke.length / 4, np.minimum(stroke.before, stroke.length - stroke.before))
    class_at_node = np.where(network.chains.degree > 1, _strongest_at_nodes(network, strength), _DEAD_END)
    class_at_ends = np.where(stroke.is_ring[:, None], strength[:, None], class_at_node[stroke.ends])
    yield f"{group}/length", log_metres(network, stroke.length)
    yield f"{group}/span", log_metres(network, _span(network, stroke.ends))
    yield f"{group}/chains", np.log(strokes.total(np.ones(len(network.chains))))
    yield f"{group}/to its end", log_metres(network, to_end)
    yield from _lower_and_higher(f"{group}/ends on class", class_at_ends)


def _routes(network: Network, dual: DualGraph) -> Named:
    """A route's length is that of the connected chains that have its name."""
    one, other = (dual.tips // 2).T
    same_route = network.chain_route[one] == network.chain_route[other]
    part = components(len(network.chains), one[same_route], other[same_route])
    is_named = (np.array(network.route_names) != "")[network.chain_route]
    yield "Route/named", is_named
    yield "Route/length", log_metres(network, np.bincount(part, network.chains.length)[part] * is_named)
    yield "Route/digits", np.array([_digits(name) for name in network.route_names])[network.chain_route]


def _digits(route: str) -> int:
    """The digits of the shortest number in a route's name. Most countries give their main routes short numbers."""
    return min([_MOST_DIGITS, *map(len, re.findall(r"\d+", route))])
