"""Whether lines that cross with no shared vertex are bridges, or junctions that were drawn without one."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from ..core.aliases import Indices
from ..core.arrays import dot, norm, unit
from .crossings import Crossings
from .linework import Linework
from .sites import distinct_segments

_FEW_CROSSROADS = 0.03  # of all junctions
_CERTAIN, _DOUBTFUL = 10, 3  # crossings without a vertex, for each crossroads with one
_ENOUGH_TO_JOIN, _ENOUGH_TO_DOUBT = 8, 5  # crossings
_BALANCED = 0.5  # the length of the sum of a junction's directions, below which its roads run straight across
_FORK = np.cos(np.radians(35))
_LONGEST_SPAN = 500.0  # metres
_CARRIAGEWAYS_APART = 50.0  # metres
_NEARLY_ALL = 0.8  # of the crossings


class Verdict(Enum):
    BRIDGES = auto()
    DOUBTFUL = auto()
    JUNCTIONS = auto()


class Meetings:
    """How a layer's roads meet, given the site of each vertex and the place of each site."""

    def __init__(self, lines: Linework, site: Indices, place: Indices) -> None:
        segment = distinct_segments(lines, site)
        start, stop = np.append(segment, segment + 1), np.append(segment + 1, segment)
        start_place = place[site[start]]
        self.degree = np.bincount(start_place)  # for each place
        # An arm is a segment that leaves a junction.
        is_arm = self.degree[start_place] > 2
        self._arm_place = start_place[is_arm]
        self._arm_direction = unit(lines.xy[stop[is_arm]] - lines.xy[start[is_arm]])
        self._tip_degree = self.degree[place[site[lines.tips]]].reshape(-1, 2)

        pull = np.stack([np.bincount(self._arm_place, axis, len(self.degree)) for axis in self._arm_direction.T], 1)
        self.junction_count = int((self.degree > 2).sum())
        self.crossroads_count = int(((self.degree > 3) & (norm(pull) < _BALANCED)).sum())

    def lack_crossroads(self) -> bool:
        """The cheap test. A layer that has its share of crossroads draws them, and its other crossings are bridges."""
        return self.crossroads_count <= _FEW_CROSSROADS * self.junction_count

    def judge(self, lines: Linework, crossings: Crossings) -> Verdict:
        """`crossings` are those of `lines`, which are the same lines with or without the vertices added at joins."""
        count = len(crossings.segment)
        is_telling = count >= _ENOUGH_TO_DOUBT or count > self.junction_count
        if not is_telling or count < _DOUBTFUL * self.crossroads_count:
            return Verdict.BRIDGES
        # Motorways alone have no crossroads either.
        if self._are_mostly_forks() or self._are_mostly_on_spans(lines, crossings):
            return Verdict.BRIDGES
        if count < max(_ENOUGH_TO_JOIN, _CERTAIN * self.crossroads_count) or _come_in_pairs(lines, crossings):
            return Verdict.DOUBTFUL
        return Verdict.JUNCTIONS

    def _are_mostly_forks(self) -> bool:
        """Whether the junctions of three roads are mostly those of slip roads."""
        arms = np.flatnonzero(self.degree[self._arm_place] == 3)
        direction = self._arm_direction[arms[np.argsort(self._arm_place[arms])]].reshape(-1, 3, 2)
        is_fork = (dot(direction, np.roll(direction, 1, axis=1)) > _FORK).any(axis=1)
        return bool(is_fork.sum() > len(is_fork) / 2)

    def _are_mostly_on_spans(self, lines: Linework, crossings: Crossings) -> bool:
        """A span is a short line in the run of a road, as OpenStreetMap draws a bridge."""
        length = np.diff(lines.travelled[lines.tips.reshape(-1, 2)]).ravel()
        is_span = (self._tip_degree == 2).all(axis=1) & (length <= _LONGEST_SPAN)
        return bool(is_span[lines.line[crossings.segment]].any(axis=1).mean() > 0.5)


def _come_in_pairs(lines: Linework, crossings: Crossings) -> bool:
    """Whether nearly every crossing has another close by on both its lines, as where divided highways cross."""
    along = (lines.travelled[crossings.segment] + crossings.fraction * lines.step[crossings.segment]).ravel()
    order = np.argsort(along)
    is_close = np.diff(along[order]) <= _CARRIAGEWAYS_APART
    return bool((np.append(is_close, False) | np.append(False, is_close)).mean() > _NEARLY_ALL)
