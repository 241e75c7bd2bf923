"""The graph that is thinned. A unit is kept or dropped whole, and a link is one section of one unit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.arrays import components, least_in_group
from ..core.graph import Adjacency
from ..core.paths import nearest_source, ways_to_source
from . import thinning
from .remaining import RemovalUnits

ALWAYS, NEVER = -np.inf, np.inf  # in place of a turn
_LEAST_COST = 1e-3  # for a metre of the best road, so that the shorter of two equal ways wins


@dataclass
class Links:
    ends: np.ndarray  # by link, its two nodes
    unit: np.ndarray  # by link
    length: np.ndarray  # by link, in metres
    chain: np.ndarray  # by link
    is_exit: np.ndarray  # by node: a road may end here
    score: np.ndarray  # by unit
    late_score: np.ndarray  # by unit
    locked: np.ndarray  # by unit
    is_ring: np.ndarray  # by unit

    def of_units(self, wanted: np.ndarray) -> Links:
        """The wanted units, numbered anew in the same order."""
        own = wanted[self.unit]
        per_link = self.ends[own], (np.cumsum(wanted) - 1)[self.unit[own]], self.length[own], self.chain[own]
        per_unit = (values[wanted] for values in (self.score, self.late_score, self.locked, self.is_ring))
        return Links(*per_link, self.is_exit, *per_unit)

    def parts(self) -> np.ndarray:
        """By node, its connected part."""
        return components(len(self.is_exit), *self.ends.T)


def turns(links: Links, anchored: np.ndarray, limits: thinning.Limits) -> np.ndarray:
    """By unit, when it comes in: 0 or less, and the lower the sooner. `anchored` is by unit too."""
    part = links.parts()
    score, late_score = (_with_ways_in_favoured(links, part, one) for one in (links.score, links.late_score))
    units = RemovalUnits(score, np.bincount(links.unit, links.length), anchored, links.is_ring)
    step = thinning.thin(links.ends, links.unit, part, links.is_exit, units, late_score, limits)
    return np.select([step == thinning.STAYS, step == thinning.TOO_SHORT], [ALWAYS, NEVER], -step)


def _with_ways_in_favoured(links: Links, part: np.ndarray, score: np.ndarray) -> np.ndarray:
    """By unit. The best way from each lock to its part's strongest road gets the top score. Without that, a lock among
    minor roads would be left hanging on whichever of them happened to go last.
    """
    favoured = score.copy()
    if links.locked.any():
        link_score, is_locked = score[links.unit], links.locked[links.unit]
        cost = links.length * (score.max() - link_score + _LEAST_COST) * ~is_locked
        roots = links.ends[least_in_group(part[links.ends[:, 0]], -link_score), 0]
        via = nearest_source(Adjacency.of(links.ends, len(part)), cost, roots)[1]
        favoured[links.unit[ways_to_source(links.ends, via, links.ends[is_locked].ravel())]] = score.max()
    return favoured
