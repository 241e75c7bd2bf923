"""Layers drawn with their ends a few metres apart: how to tell one, and how to close its gaps.

A true dead end is as likely to stop 15 m from another road as 5 m from it. Gaps in the drawing crowd the first metres.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.arrays import group_mean, least_in_group, nearest_fraction, norm
from .snapping import ROUNDING, TOUCH, Drawing, Joins

_FEW_METRES = 10.5  # between two ends that are each up to 5 m from their junction
_SURVEYED = 2 * _FEW_METRES
_SHORTEST_TELLING_ROAD = 40.0  # metres: paths and driveways are shorter, and do end near something
_CERTAIN, _DOUBTFUL = 8, 3  # ends within a few metres of a road, for each end within the next few
_CERTAIN_AMONG_MANY, _MANY = 4, 200  # among so many gaps, chance counts for less
_SLIPS, _SHARE_OF_SLIPS = 4, 0.01  # so many gaps, and such a share of all ends, are not yet the way a layer is drawn
_MOST_ENDS = 0.4  # of all ends: no clean layer has so many near another road
_SLIGHT_GAP = 0.01  # of a line's mean length
_REACH_IN_GAPS_TO_ENDS = 1.5  # at a crossroads, the end opposite is further than the nearest
_REACH_IN_GAPS_TO_LINES = 2.2  # the end across the line is twice as far as the line
_REACH_TO_A_LINE = 0.55  # of the reach between two ends: the line that they join has not moved
_WIDEST_JUNCTION = 1.3  # reaches: ends further apart belong to neighbouring junctions
_STUB_IN_GAPS = 1.5
_SHORT_ROAD_IN_REACHES = 3  # a longer one may be a ring


@dataclass
class Gaps:
    gap: np.ndarray  # metres, for each loose end near another road
    width: float  # metres: the snapping distance that closes them
    are_certain: bool = False
    are_likely: bool = False

    def reach(self, snap: float | None) -> float:
        """Metres across which ends are gathered into junctions, given the user's snapping distance; 0 for none."""
        if snap is None:
            return self.width if self.are_certain else 0
        return min(snap, 2 * self.width) if self.are_likely else 0  # beyond that, an end joins its nearest line

    def doubtful_beyond(self, snap: float) -> int:
        """How many likely gaps this snapping distance leaves open, if that is a good part of them."""
        left_open = int(((self.gap > snap) & (self.gap <= self.width)).sum())
        return left_open if self.are_likely and left_open > len(self.gap) / 4 else 0


def survey_gaps(drawing: Drawing) -> Gaps:
    """Whether a layer's loose ends stop near other roads more often than dead ends do."""
    gap, reach = _telling_gaps(drawing)
    end_count = len(drawing.lines.tips)
    narrow = gap[gap <= _FEW_METRES]
    crowding = len(narrow) / (len(gap) - len(narrow) + 1)
    if crowding >= _DOUBTFUL and len(narrow) >= _SLIPS + _SHARE_OF_SLIPS * end_count:
        width = np.ceil(min(np.quantile(reach[gap <= _FEW_METRES], 0.9), _FEW_METRES))
        are_certain = crowding >= (_CERTAIN_AMONG_MANY if len(narrow) >= _MANY else _CERTAIN)
        return Gaps(narrow, float(width), are_certain=are_certain, are_likely=True)
    if len(gap) >= _SLIPS + _MOST_ENDS * end_count:  # wider gaps, which are slight only on long lines
        width = np.ceil(min(np.quantile(reach, 0.9), _SURVEYED))
        are_slight = width <= _SLIGHT_GAP * drawing.lines.step.sum() / len(drawing.lines.row)
        return Gaps(gap, float(width), are_certain=bool(are_slight), are_likely=True)
    return Gaps(gap, 0)


def _telling_gaps(drawing: Drawing) -> tuple[np.ndarray, np.ndarray]:
    """For loose ends: metres to the line that each stops near, and the reach that its junction is likely to need."""
    near = _Neighbours(drawing, _SURVEYED)
    is_to_an_end = ~near.is_passing & (near.node_gap <= _FEW_METRES)
    gap = np.where(is_to_an_end, near.node_gap, near.gap)
    have_both_moved = is_to_an_end & drawing.is_loose[drawing.site[near.node]]
    reach = gap * np.where(have_both_moved, _REACH_IN_GAPS_TO_ENDS, _REACH_IN_GAPS_TO_LINES)

    nearest = least_in_group(near.end, gap)
    end, gap, reach = near.end[nearest], gap[nearest], reach[nearest]
    is_telling = (gap > TOUCH) & (near.road_length[end] > _SHORTEST_TELLING_ROAD)
    is_telling &= ~drawing.is_motorway_approach(near.ends[end], near.segment[nearest])
    if len(near.ends) < len(drawing.lines.tips) / 2:  # among lines that mostly meet, one that meets none is a fence
        is_telling &= ~drawing.is_loose[drawing.site[near.root[end]]]
    return gap[is_telling], reach[is_telling]


def gathered_joins(drawing: Drawing, reach: float, nearest: Joins) -> Joins:
    """Join the loose ends round each junction all together, and to the node or the line that is there.

    Joining each to its nearest would turn a crossroads into two bends. Other ends keep their `nearest` joins.
    """
    near = _Neighbours(drawing, reach)
    hub = _hubs(drawing, near, reach)
    on_lines = _joins_to_passing_lines(drawing, near, hub, reach)

    has_company = (hub != near.ends) | np.isin(near.ends, hub[hub != near.ends])
    rest = has_company & ~np.isin(near.ends, on_lines.end)
    end, hub = near.ends[rest], hub[rest]
    is_last = hub == drawing.lines.offsets[drawing.lines.line[hub] + 1] - 1
    gap = _metres(drawing, end, drawing.lines.xy[hub])
    gathered = on_lines.plus(Joins(end, hub - is_last, is_last.astype(float), gap))

    # What touches the last metres of a gathered end is at the same junction already.
    is_gathered = np.zeros(len(drawing.degree), bool)
    is_gathered[drawing.site[gathered.end]] = True
    is_on_a_tail = drawing.is_near_tip(nearest.segment, nearest.fraction, reach, is_gathered)
    is_settled = is_on_a_tail & ~drawing.is_loose[drawing.site[nearest.end]]
    return gathered.plus(nearest.only(~is_gathered[drawing.site[nearest.end]] & ~is_settled))


class _Neighbours:
    """The loose ends, and a row for each stretch of line that passes within `reach` metres of one."""

    def __init__(self, drawing: Drawing, reach: float) -> None:
        lines, site = drawing.lines, drawing.site
        nodes = np.flatnonzero(drawing.is_node[site])  # vertices, in order along the lines

        # For each loose end: its vertex, the first node behind it, and the metres to that.
        self.ends = ends = drawing.ends[drawing.is_loose[site[drawing.ends]]]
        is_first = ends == lines.offsets[lines.line[ends]]
        self.root = nodes[np.searchsorted(nodes, ends) + np.where(is_first, 1, -1)]
        self.road_length = np.abs(lines.travelled[self.root] - lines.travelled[ends])

        # For each row: the end's place in `ends`, and the nearest point of the stretch.
        end, segment, fraction, gap = drawing.within_reach(ends, np.full(len(ends), reach))
        gap /= drawing.projection.scale(lines.xy[ends[end]])
        # A short stub is near the road that it leaves, and that is no gap.
        turns_back = (self.road_length[end] <= _STUB_IN_GAPS * gap) & ~drawing.is_loose[site[self.root[end]]]
        is_gap = (gap <= reach) & ~turns_back
        self.end, self.segment, self.fraction, self.gap = end[is_gap], segment[is_gap], fraction[is_gap], gap[is_gap]

        # And of the two nodes that the stretch lies between, the nearer.
        following = np.searchsorted(nodes, self.segment, "right")
        before, after, vertex = nodes[following - 1], nodes[following], ends[self.end]
        to_before, to_after = _metres(drawing, vertex, lines.xy[before]), _metres(drawing, vertex, lines.xy[after])
        to_before[site[before] == site[vertex]] = to_after[site[after] == site[vertex]] = np.inf
        self.node, self.node_gap = np.where(to_before <= to_after, before, after), np.minimum(to_before, to_after)
        # A line that ends close by may have overshot, or be an arm of the junction. Any other runs past the end.
        along = lines.travelled[self.segment] + self.fraction * lines.step[self.segment]
        is_tip = (lines.tips.reshape(-1, 2)[lines.line[self.node]] == self.node[:, None]).any(axis=1)
        self.is_passing = ~is_tip | (np.abs(lines.travelled[self.node] - along) > reach)


class _Group(NamedTuple):
    """Nodes that become one junction."""

    sites: set[int]
    barred: set[int]  # the sites at the other end of its short roads, which must not shrink to nothing
    hub: int  # the vertex that the others join
    is_fixed: bool  # whether lines already meet at the hub


def _hubs(drawing: Drawing, near: _Neighbours, reach: float) -> np.ndarray:
    """For each loose end, the vertex that it joins; itself if none. The narrowest gaps are closed first."""
    site = drawing.site
    passing_gap = np.full(len(near.ends), np.inf)
    np.minimum.at(passing_gap, near.end[near.is_passing], near.gap[near.is_passing])
    # An end that is far nearer to a line than to a junction on it makes a junction of its own.
    is_its_junction = ~near.is_passing | (near.node_gap <= 2 * passing_gap[near.end] + ROUNDING)
    is_close = is_its_junction & (near.node_gap <= reach)
    end, node = near.ends[near.end[is_close]], near.node[is_close]
    order = np.lexsort((site[node], site[end], near.node_gap[is_close].round(3)))

    groups = {int(site[vertex]): _Group({int(site[vertex])}, set(), vertex, True) for vertex in node.tolist()}
    for vertex, root, length in zip(near.ends.tolist(), site[near.root].tolist(), near.road_length.tolist()):
        barred = {root} if length <= _SHORT_ROAD_IN_REACHES * reach else set()
        groups[int(site[vertex])] = _Group({int(site[vertex])}, barred, vertex, False)
    paired = np.append(end, node)
    position = dict(zip(site[paired].tolist(), (drawing.lines.xy[paired] @ [1, 1j]).tolist()))  # x + yi, by site
    for one_site, other_site in zip(site[end[order]].tolist(), site[node[order]].tolist()):
        one, other = groups[one_site], groups[other_site]
        if one is other or (one.is_fixed and other.is_fixed) or one.barred & other.sites or other.barred & one.sites:
            continue
        if max(abs(position[a] - position[b]) for a in one.sites for b in other.sites) > _WIDEST_JUNCTION * reach:
            continue
        leader = one if one.is_fixed else other
        merged = _Group(one.sites | other.sites, one.barred | other.barred, leader.hub, leader.is_fixed)
        groups.update(dict.fromkeys(merged.sites, merged))
    return np.array([groups[own].hub for own in site[near.ends].tolist()], np.int64)


def _joins_to_passing_lines(drawing: Drawing, near: _Neighbours, hub: np.ndarray, reach: float) -> Joins:
    """Ends that found no junction, alone or in a group, join the nearest line that runs past them, at one point."""
    lines, level = drawing.lines, drawing.level
    group = np.unique(hub, return_inverse=True)[1]  # for each loose end
    centre = np.stack([group_mean(group, axis, np.ones(len(group))) for axis in lines.xy[near.ends].T], axis=1)

    end, row_group = near.ends[near.end], group[near.end]
    start = lines.xy[near.segment]
    course = lines.xy[near.segment + 1] - start
    fraction = nearest_fraction(*(centre[row_group] - start).T, *course.T)
    foot = start + course * fraction[:, None]
    gap = norm(foot - centre[row_group]) / drawing.projection.scale(foot)

    hub_of_site = np.full(len(drawing.degree), -1)
    hub_of_site[drawing.site[near.ends]] = hub
    is_of_the_group = hub_of_site[drawing.site[near.node]] == hub[near.end]
    passed_level = level[lines.line[near.segment]]
    allowed = drawing.is_loose[drawing.site[hub[near.end]]] & ~is_of_the_group
    allowed &= (passed_level == 0) | (passed_level == level[lines.line[end]])  # never the middle of a flyover
    allowed &= gap <= _REACH_TO_A_LINE * reach
    rows = np.flatnonzero(allowed)
    rows = rows[least_in_group(row_group[rows], gap[rows])]

    row_of_group = np.full(len(centre), -1)
    row_of_group[row_group[rows]] = rows
    row = row_of_group[group]
    end, row = near.ends[row >= 0], row[row >= 0]
    is_at_corner = np.minimum(fraction[row], 1 - fraction[row]) * lines.step[near.segment[row]] <= TOUCH
    along = np.where(is_at_corner, fraction[row].round(), fraction[row])
    return Joins(end, near.segment[row], along, _metres(drawing, end, foot[row]))


def _metres(drawing: Drawing, vertex: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return norm(drawing.lines.xy[vertex] - xy) / drawing.projection.scale(xy)
