"""Roundabouts and traffic islands: the meshes that a map shows as a junction."""

from __future__ import annotations

import numpy as np

from ..core.aliases import Indices, Mask, Metres, Vectors
from ..core.arrays import dot, norm, owners, unit
from ..core.graph import Graph
from ..topology.meshes import Meshes, MeshFinder
from ..topology.network import Network
from .hints import Hints

_TANGENT_REACH = 4.0  # metres from a junction
_LONGEST_ROUNDABOUT = 600.0  # metres round
_LONGEST_NAMED_ROUNDABOUT = 1200.0  # a longer one-way circuit is made of streets
_LONGEST_TURNING_CIRCLE = 120.0  # metres round: a larger ring needs three arms, and is one-way or a circle
_CIRCLE, _ROUND, _OVAL = 0.95, 0.9, 0.8  # a circle has a roundness of 1, a hexagon 0.91 and a square 0.79
# The least roundness, and the sharpest corner in degrees: the less round a ring is, the smoother it must be.
_RING_FORMS = ((_ROUND, 70), (0.75, 42), (0.6, 28))
_ONE_WAY_FORM = (0.8, 62)
_LONGEST_ISLAND = 150.0  # metres round
_LARGEST_ISLAND = 450.0  # square metres
_BEND_OF_ISLAND = 120  # degrees: it has a pointed end
_WIDEST_ISLAND_GROUP = 110.0  # metres, beyond that of the roundabout among them


class SmallMeshes:
    """Paths take no part, so a footway across a roundabout does not cut it."""

    def __init__(self, network: Network, hints: Hints) -> None:
        self.chains, self.hints = network.chains, hints
        self.is_road = ~network.chain_is_path
        self.tangent = self.chains.headings(np.minimum(self.chains.length / 2, _TANGENT_REACH))
        self.finder = MeshFinder(self.chains, self.tangent)
        self.meshes = self.finder.meshes(self.is_road)
        self.chain_bend = _sharpest_bends(self.chains)
        self.bend, self.arms = self._corners(self.is_road, self.meshes.sides)

    def roundabouts(self) -> Mask:
        """By chain."""
        is_whole = self._rings(self.meshes, self.bend, self.arms)
        uncut = self.is_road & ~self._across_rings()
        meshes = self.finder.meshes(uncut)
        is_cut = self._rings(meshes, *self._corners(uncut, meshes.sides))
        named = self.chains.parts(self.hints.is_roundabout) + 1
        is_short = np.bincount(named, self.chains.length)[named] < _LONGEST_NAMED_ROUNDABOUT
        return is_whole | is_cut | (self.hints.is_roundabout & is_short)

    def islands(self, is_roundabout: Mask, is_ramp: Mask) -> Mask:
        """By chain, whether it is a side of a short split in a road, or of a roundabout's flared arm."""
        sides, area, perimeter = self.meshes.sides, self.meshes.area, self.meshes.perimeter
        is_island = (area > 0) & (area < _LARGEST_ISLAND) & (perimeter < _LONGEST_ISLAND)
        is_island &= self.bend > _BEND_OF_ISLAND
        is_island[sides[is_ramp]] = False
        is_side = (is_island[sides[:, 0]] | is_island[sides[:, 1]]) & ~is_roundabout

        # Islands that touch become one junction, which must not creep along a road or swallow two roundabouts.
        group, ring = self.chains.parts(is_side | is_roundabout) + 1, self.chains.parts(is_roundabout) + 1
        widest_ring = np.zeros(group.max() + 1)
        np.maximum.at(widest_ring, group[is_roundabout], _widths(self.chains, ring)[ring[is_roundabout]])
        return is_side & (_widths(self.chains, group) < widest_ring + _WIDEST_ISLAND_GROUP)[group]

    def _rings(self, meshes: Meshes, bend: np.ndarray, arms: np.ndarray) -> Mask:
        """By chain, whether it borders a mesh that has the form of a roundabout. The arrays are from `_corners`."""
        sides, perimeter = meshes.sides, meshes.perimeter

        def share(mask: Mask) -> np.ndarray:
            return np.bincount(sides.ravel(), np.repeat(self.chains.length * mask, 2)) / perimeter

        roundness = _roundness(meshes.area, perimeter)
        is_ring = np.any([(roundness > least) & (bend < sharpest) for least, sharpest in _RING_FORMS], axis=0)
        is_one_way = (share(self.hints.is_one_way) > 0.9) & (arms > 3)
        is_ring |= is_one_way & (roundness > _ONE_WAY_FORM[0]) & (bend < _ONE_WAY_FORM[1])
        is_busy = (arms >= 3) & ((roundness > _CIRCLE) | (share(self.hints.is_two_way) < 0.5))
        is_ring &= perimeter < np.where(is_busy, _LONGEST_ROUNDABOUT, _LONGEST_TURNING_CIRCLE)
        return is_ring[sides[:, 0]] | is_ring[sides[:, 1]]

    def _across_rings(self) -> Mask:
        """By chain, whether it parts two meshes that would be round together."""
        area, perimeter = self.meshes.area, self.meshes.perimeter
        is_small = (area > 0) & (perimeter < _LONGEST_ROUNDABOUT)
        left, right = self.meshes.sides.T
        between = np.flatnonzero(is_small[left] & is_small[right] & (left != right))
        one, other = np.sort(self.meshes.sides[between], axis=1).T
        pair = np.unique(one * len(area) + other, return_inverse=True)[1]
        outline = perimeter[one] + perimeter[other] - 2 * np.bincount(pair, self.chains.length[between])[pair]
        are_halves = (area[one] < 3 * area[other]) & (area[other] < 3 * area[one])
        is_across = np.zeros(len(self.chains), bool)
        is_across[between] = are_halves & (_roundness(area[one] + area[other], outline) > _OVAL)
        return is_across

    def _corners(self, among: Mask, sides: Indices) -> tuple[np.ndarray, np.ndarray]:
        """By mesh: its sharpest bend in degrees, and at how many of its corners another road leaves."""
        tip, following = self.finder.corners(among)
        mesh, node = sides.ravel()[following], self.chains.ends.ravel()[tip]
        bend = np.zeros(sides.max() + 1)
        at_corner = _degrees_between(-self.tangent[tip], self.tangent[following])
        np.maximum.at(bend, mesh, np.maximum(at_corner, self.chain_bend[following // 2]))
        return bend, np.bincount(mesh, np.bincount(node)[node] > 2, len(bend))


def _roundness(area: np.ndarray, perimeter: Metres) -> np.ndarray:
    return 4 * np.pi * area / np.maximum(perimeter, 1e-9) ** 2


def _degrees_between(one: Vectors, other: Vectors) -> np.ndarray:
    return np.degrees(np.arccos(np.clip(dot(one, other), -1, 1)))


def _sharpest_bends(chains: Graph) -> np.ndarray:
    """By chain, in degrees."""
    step, chain = np.diff(chains.xy, axis=0), owners(chains.offsets)
    segment = np.flatnonzero((chain[:-1] == chain[1:]) & (norm(step) > 0.01))
    direction, chain = unit(step[segment]), chain[segment]
    bend = np.zeros(len(chains))
    np.maximum.at(bend, chain[1:], _degrees_between(direction[:-1], direction[1:]) * (chain[:-1] == chain[1:]))
    return bend


def _widths(chains: Graph, group: Indices) -> Metres:
    """By group of chains, twice the way from the mean of their ends to the farthest. Group 0 is not measured."""
    member = np.flatnonzero(group)
    xy, owner = chains.node_xy[chains.ends[member].ravel()], np.repeat(group[member], 2)
    centre = np.stack([np.bincount(owner, axis) for axis in xy.T], axis=1)[owner] / np.bincount(owner)[owner, None]
    width = np.zeros(group.max() + 1)
    np.maximum.at(width, owner, 2 * norm(xy - centre))
    return width
