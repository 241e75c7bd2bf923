"""One label for what a map shows as one road or one junction."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Mask
from ..core.arrays import group_mean, norm
from ..topology.network import Network
from .divided_roads import nearest_on_stroke
from .map_roads import CARRIAGEWAY, ROUNDABOUT, MapRoads

_STEP = 20.0  # metres between the places at which carriageways are compared


def shared_labels(network: Network, shown: MapRoads, labels: np.ndarray) -> np.ndarray:
    """`labels` has 1, 0 or NaN for each edge. Kept wins over dropped, and dropped over unknown."""
    labels = _across_medians(network, shown, labels)
    is_inner = shown.is_in_junction[network.edge_chain]
    part = _junction_parts(network, shown)[network.edge_chain[is_inner]]
    best = np.full(2 * len(network.chains), np.nan)
    np.fmax.at(best, part, labels[is_inner])
    labels[is_inner] = best[part]
    return labels


def _junction_parts(network: Network, shown: MapRoads) -> Indices:
    """By chain: a number shared by the arcs of a roundabout, or else by the chains of one way in one junction."""
    chains = network.chains
    ring = chains.parts(shown.role == ROUNDABOUT)
    of_way = np.unique(shown.junction[chains.ends[:, 0]] * len(chains) + shown.way, return_inverse=True)[1]
    return np.where(ring >= 0, len(chains) + ring, of_way)


def _across_medians(network: Network, shown: MapRoads, labels: np.ndarray) -> np.ndarray:
    """Place by place, since the two sides are cut at different junctions, and a route may change sides."""
    edges, labels = network.edges, labels.copy()
    is_follower = shown.leader != np.arange(len(shown.leader))
    is_side = is_follower | (shown.role == CARRIAGEWAY)
    is_side[shown.leader[is_follower]] = True
    if not is_follower.any():
        return labels

    # Arrays are by place from here on.
    edge, metres = edges.stations(np.ceil(edges.length / _STEP).astype(np.int64) * is_side[network.edge_chain])
    xy, way = edges.points_at(edge, metres), shown.way[network.edge_chain[edge]]
    follows: Mask = is_follower[network.edge_chain[edge]]
    leading, following = np.flatnonzero(~follows), np.flatnonzero(follows)
    abreast = leading[nearest_on_stroke(xy[leading], way[leading], xy[following], way[following])[1]]

    # A leading place takes the labels of the followers that are abreast of it or, on a bend, of its neighbour.
    label = labels[edge]
    np.fmax.at(label, abreast, labels[edge[following]])
    nearest = nearest_on_stroke(xy[following], way[following], xy[leading], way[leading])[1]
    is_beside = (way[following[nearest]] == way[leading]) & (norm(xy[abreast[nearest]] - xy[leading]) < 1.5 * _STEP)
    np.fmax.at(label, leading[is_beside], labels[edge[following[nearest[is_beside]]]])

    def settle(places: Indices, place_labels: np.ndarray) -> None:
        share = group_mean(edge[places], place_labels, np.ones(len(places)), len(edges))[edge[places]]
        labels[edge[places]] = np.fmax(labels[edge[places]], np.floor(share + 0.5))

    settle(leading, label[leading])
    settle(following, labels[edge[abreast]])
    return labels
