"""Which vertices are the same place: shared vertices, ends that touch or nearly touch, and crossings."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...jobs import Refusal
from ..core.aliases import Indices, Mask, Metres
from ..core.arrays import components, norm, owners, spans
from ..core.outliers import OUTLIER_RATIO
from ..core.projection import Projection
from ..core.whole_layer import WholeLayer
from .bridges import Meetings, Verdict
from .crossings import Crossings, find_crossings, with_shared_crossings
from .dead_end_gaps import find_dead_end_joins
from .gaps import Gaps, gathered_joins, survey_gaps
from .linework import Linework
from .near_duplicates import check_near_duplicates
from .sites import distinct_segments, segment_keys, site_degree
from .snapping import ROUNDING, TOUCH, Drawing, Joins, nearest_joins

MAX_ROADS_AT_A_JUNCTION = 100
MAX_SNAP_IN_ROAD_LENGTHS = 3
_SHORTEST_CREDIBLE_ROAD = 0.5  # metres, as a layer's mean
_SNAP_IN_ROAD_LENGTHS = 0.01
_LARGEST_DEFAULT_SNAP = 50.0


@dataclass
class Junctions:
    lines: Linework  # with a vertex added wherever another line joins
    site: Indices  # for each vertex, a number shared by vertices at the same coordinates and level
    place: Indices  # for each site, a number shared by the sites that are joined
    snap: float  # metres
    snapped: Indices  # the end vertices that were joined across a gap
    gap: Metres  # for each of those, how wide it was
    notes: list[str] = field(default_factory=list)  # for the log: what was mended in the way the layer is drawn
    doubts: list[str] = field(default_factory=list)  # warnings: what may need mending, and the parameter that does it


def find_junctions(
    lines: Linework,
    projection: Projection,
    level: np.ndarray,
    snap: float | None,
    crossings: bool,
    whole: WholeLayer,
    is_motorway: Mask | None = None,
) -> Junctions:
    """`level` has a code for each line. Lines join at an end on any level, and elsewhere only on their own.

    With no `snap`, a layer is mended where it plainly has its ends apart, or no vertices at its crossings.
    `is_motorway` has a flag for each line: ends that stop short of one are no sign of gaps.
    """
    drawing = Drawing(lines, projection, level, is_motorway)
    _refuse_crowd(drawing.degree[drawing.site], lines)
    check_near_duplicates(drawing)
    gaps = survey_gaps(drawing)
    if crossings:
        return _join_crossings(drawing, _crossings_to_join(drawing, gaps, snap), gaps, snap, whole)

    junctions = _join_ends(drawing, gaps, snap, whole)
    meetings = Meetings(junctions.lines, junctions.site, junctions.place)
    if not meetings.lack_crossroads():
        return junctions
    found = _crossings_to_join(drawing, gaps, snap)
    verdict = meetings.judge(lines, found)
    count = len(found.segment)
    if verdict is Verdict.JUNCTIONS and snap is None:
        junctions = _join_crossings(drawing, found, gaps, snap, whole)
        junctions.notes.append(
            f"The layer is drawn without vertices where its roads cross, so {count:,} crossings were made junctions. "
            "If some are bridges, give a level field (LEVEL_FIELD). "
            f"If all are, give a snapping distance (SNAP), such as {junctions.snap:g}: then none is joined."
        )
    elif verdict is not Verdict.BRIDGES:
        junctions.doubts.append(
            f"Most roads that cross share no vertex there ({count:,} in all), and were taken for bridges. "
            'If they are junctions, turn on "Join lines that cross without a shared vertex" (JOIN_CROSSINGS).'
        )
    return junctions


def _crossings_to_join(drawing: Drawing, gaps: Gaps, snap: float | None) -> Crossings:
    """Those on one level. An end that overshoots crosses its road too, but is joined as an end, to leave no stub."""
    found = find_crossings(drawing.lines).on_one_level(drawing.lines, drawing.level)
    overshoots = drawing.is_near_tip(found.segment, found.fraction, gaps.reach(snap), drawing.is_loose)
    return found.only(~(overshoots[:, 0] | overshoots[:, 1]))


def _join_crossings(drawing: Drawing, found: Crossings, gaps: Gaps, snap: float | None, whole: WholeLayer) -> Junctions:
    crossed = replace(drawing, lines=with_shared_crossings(drawing.lines, found))
    _refuse_crowd(crossed.degree[crossed.site], crossed.lines)
    check_near_duplicates(crossed)  # each crossing has added segments
    return _join_ends(crossed, gaps, snap, whole)


def _join_ends(drawing: Drawing, gaps: Gaps, given_snap: float | None, whole: WholeLayer) -> Junctions:
    road_length = whole.settled("length between junctions", np.mean, np.array([_typical_length(drawing)]))
    snap = _snapping_distance(float(road_length), given_snap)
    joins = nearest_joins(drawing, snap)
    is_dead_end = np.zeros(len(joins.end), bool)
    if reach := gaps.reach(given_snap):
        joins = gathered_joins(drawing, reach, joins)
    elif given_snap is None:
        is_dead_end = find_dead_end_joins(drawing, joins, snap, whole)
        joins = joins.only(~is_dead_end)
    junctions = _joined(drawing, joins, max(snap, reach))
    if given_snap is not None:
        return junctions
    if reach:
        junctions.notes.append(
            f"The layer is drawn with its ends apart, so loose ends within {reach:g} m of each other or of a road "
            "were joined. The snapping distance (SNAP) sets that distance; 0 joins none."
        )
    elif count := gaps.doubtful_beyond(snap):
        junctions.doubts.append(
            f"{count:,} roads end within {gaps.width:g} m of another, and were taken for dead ends. "
            f"If they are meant to meet it, give {gaps.width:g} as the snapping distance (SNAP)."
        )
    elif is_dead_end.any():
        junctions.notes.append(
            f"Road ends within {snap:g} m of another road that remain dead ends: {is_dead_end.sum():,}. The layer "
            f"shows no pattern of digitizing gaps. To join them, give {snap:g} as the snapping distance (SNAP)."
        )
    return junctions


def _snapping_distance(road_length: float, given: float | None) -> float:
    """The given one if it suits the roads, or else one estimated from their length."""
    if road_length < _SHORTEST_CREDIBLE_ROAD:
        raise Refusal(
            f"The roads are only {road_length:.2g} m long between junctions, so their CRS is probably wrong: "
            "degrees read as metres. Give the layer the CRS that its coordinates are in (Assign projection)."
        )
    if given is None:
        rounding = min(ROUNDING, road_length / 20)
        return float(np.clip(float(f"{road_length * _SNAP_IN_ROAD_LENGTHS:.1g}"), rounding, _LARGEST_DEFAULT_SNAP))
    if not 0 <= given <= MAX_SNAP_IN_ROAD_LENGTHS * road_length:
        raise Refusal(
            f"A snapping distance of {given:g} m does not suit roads that are about {road_length:.0f} m long "
            "between junctions. Give a smaller one, or leave it empty."
        )
    return given


def _typical_length(drawing: Drawing) -> float:
    """Mean metres between junctions and dead ends, however the lines are cut or copied."""
    step = drawing.lines.step[distinct_segments(drawing.lines, drawing.site)]
    road_count = max(drawing.degree[drawing.degree != 2].sum() / 2, 1)
    # A segment as long as dozens of roads is a ferry, or leads to a stray vertex.
    return float(step.sum(where=step <= OUTLIER_RATIO * step.sum() / road_count) / road_count)


def _joined(drawing: Drawing, joins: Joins, snap: float) -> Junctions:
    """Add a vertex where an end joins the middle of a segment, and make each end one place with what it joins."""
    lines, site, site_count = drawing.lines, drawing.site, len(drawing.degree)
    if not len(joins.end):
        return Junctions(lines, site, np.arange(site_count), snap, joins.end, joins.gap)

    is_midway = (joins.fraction > 0) & (joins.fraction < 1)
    cuts = _on_every_copy(lines, site, _Cuts(joins.segment[is_midway], joins.fraction[is_midway]))
    cut_lines, moved, _ = lines.with_vertices(cuts.segment, cuts.fraction)

    # The old vertices keep their sites. The added ones get new sites, one for the same cut in all copies of a line.
    cut_site = np.full(len(cut_lines.xy), -1)
    cut_site[moved] = site
    added = np.flatnonzero(cut_site < 0)
    cut_site[added] = site_count + np.unique(np.round(cut_lines.xy[added] @ [1, 1j], 5), return_inverse=True)[1]

    place = components(cut_site.max() + 1, site[joins.end], cut_site[_joined_vertices(lines, cut_lines, moved, joins)])
    _refuse_crowd(np.bincount(place, site_degree(cut_lines, cut_site))[place[cut_site]], cut_lines)
    snapped = joins.only(joins.gap > TOUCH)
    return Junctions(cut_lines, cut_site, place, snap, moved[snapped.end], snapped.gap)


def _joined_vertices(lines: Linework, cut_lines: Linework, moved: np.ndarray, joins: Joins) -> np.ndarray:
    """The vertex of `cut_lines` at which each join arrives. `moved` has the new number of each vertex of `lines`."""
    segment, fraction = joins.segment, joins.fraction
    vertex = moved[segment + (fraction >= 1)]
    foot = lines.xy[segment] + (lines.xy[segment + 1] - lines.xy[segment]) * fraction[:, None]
    for row in np.flatnonzero((fraction > 0) & (fraction < 1)):
        first_added, stop = moved[segment[row]] + 1, moved[segment[row] + 1]
        vertex[row] = first_added + norm(cut_lines.xy[first_added:stop] - foot[row]).argmin()
    return vertex


class _Cuts(NamedTuple):
    segment: np.ndarray  # for each cut, the first vertex of its segment
    fraction: np.ndarray  # and how far along that it is


def _on_every_copy(lines: Linework, site: np.ndarray, cuts: _Cuts) -> _Cuts:
    """A line that is stored twice must be cut twice, so that its copies stay twins."""
    # Sort the segments that start where a cut one does, or ends, so that copies lie side by side.
    cut_sites = site[np.append(cuts.segment, cuts.segment + 1)]
    candidates = lines.segments[np.isin(site[lines.segments], cut_sites)]
    candidates = candidates[np.argsort(segment_keys(site, candidates))]
    keys, cut_keys = segment_keys(site, candidates), segment_keys(site, cuts.segment)

    # Repeat each cut for the run of candidates that have its segment's key. That segment is one of them.
    position, offsets = spans(np.searchsorted(keys, cut_keys), np.searchsorted(keys, cut_keys, "right") - 1)
    copy, cut = candidates[position], owners(offsets)
    runs_the_same_way = site[copy] == site[cuts.segment[cut]]
    return _Cuts(copy, np.where(runs_the_same_way, cuts.fraction[cut], 1 - cuts.fraction[cut]))


def _refuse_crowd(degree_at_vertex: np.ndarray, lines: Linework) -> None:
    worst = degree_at_vertex.argmax()
    if degree_at_vertex[worst] > MAX_ROADS_AT_A_JUNCTION:
        x, y = lines.source[worst, :2]
        raise Refusal(
            f"{degree_at_vertex[worst]:,.0f} lines meet at {x:.8g}, {y:.8g}, and the limit is "
            f"{MAX_ROADS_AT_A_JUNCTION}. Remove the lines that are not roads, or give a smaller snapping distance."
        )
