"""Sorts a layer's classes into the few kinds of road that a map's legend shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from ..schemes import Scheme, known_schemes

_MAIN_ROAD_SHARE = 0.4  # of the length; where no known class marks the minor roads, they begin here


class RoadClass(NamedTuple):
    value: Any  # as the layer has it
    rank: float  # 0 is the most important
    share: float  # of the length


@dataclass
class Tiers:
    """Classes that are in neither list are minor roads."""

    main: list[list[RoadClass]]  # the most important first
    paths: list[RoadClass]


def tiers_of(classes: Sequence[RoadClass], most_main_tiers: int) -> Tiers:
    path_names = {name for scheme in _schemes_in_words() for name in scheme.paths}
    named = sorted((one for one in classes if one.value not in (None, "")), key=lambda one: (one.rank, -one.share))
    roads = [one for one in named if _folded(one) not in path_names]
    main = _main_ranks([list(equals) for _, equals in groupby(roads, lambda one: one.rank)])
    while len(main) > most_main_tiers:
        shortest = min(range(len(main) - 1), key=lambda upper: _share(main[upper] + main[upper + 1]))
        main[shortest : shortest + 2] = [main[shortest] + main[shortest + 1]]
    return Tiers(main, [one for one in named if _folded(one) in path_names])


def _main_ranks(ranks: list[list[RoadClass]]) -> list[list[RoadClass]]:
    """Those above a known scheme's residential streets, or else those that lie mostly in the top of the length."""
    street_names = {scheme.minor_road for scheme in _schemes_in_words()}
    for position, equals in enumerate(ranks):
        if any(_folded(one) in street_names for one in equals):
            return ranks[:position]
    length_left = _MAIN_ROAD_SHARE * sum(map(_share, ranks))
    for position, equals in enumerate(ranks):
        if position and _share(equals) / 2 > length_left:
            return ranks[:position]
        length_left -= _share(equals)
    return ranks


def _schemes_in_words() -> list[Scheme]:
    """A bare number says nothing by itself."""
    return [scheme for scheme in known_schemes() if not scheme.needs_field]


def _folded(road_class: RoadClass) -> str:
    return str(road_class.value).strip().casefold()


def _share(classes: list[RoadClass]) -> float:
    return sum(one.share for one in classes)
