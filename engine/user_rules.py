"""From the user's rules (expressions, locks, places and the map sheet) to constraints on the network."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from ..jobs import Feedback, GeneralizeRoads, Refusal, SelectRoads, Shapes
from ..roads.core import values
from ..roads.selection import cuts
from ..roads.selection.constraints import Constraints, exits, kept_edges, serving_rows, where, with_twins
from ..roads.selection.corrections import Corrected
from ..roads.selection.ordering import Ordering
from ..roads.topology.network import Network
from ..roads.topology.places import is_near
from .given_places import report_far_places
from .preparation import PreparedRoads


def constraints_of(
    job: SelectRoads, prepared: PreparedRoads, score: np.ndarray, runs_out: np.ndarray, feedback: Feedback
) -> Constraints:
    """`score` is by row, and `runs_out` by node of the edges."""
    network = prepared.network
    places = None if prepared.places else job.places  # those that are served by their size lock nothing
    nothing = np.zeros(network.row_count, bool)
    always, never = (nothing if rows is None else np.asarray(rows, bool) for rows in (job.always_keep, job.never_keep))
    locked, banned = with_twins(network, always) & ~never, with_twins(network, never) & ~always

    for_place = _serving_places(places, network, banned, score, feedback) & ~locked if places else nothing
    is_exit = _exits(job, network)
    # Otherwise the amount follows from the scale, and the ordering itself sheds what is too short for each amount.
    shortest_dead_end = cuts.shortest_dead_end(job.target_scale or 0) if job.keep_percent is not None else 0.0
    return Constraints(locked | for_place, banned, for_place, is_exit, runs_out, shortest_dead_end)


def _exits(job: SelectRoads, network: Network) -> np.ndarray:
    """By node of the edges: where roads leave the map sheet, or the region of the layer that this network is."""
    edges, outer_rows = network.edges, network.whole.outer_rows
    is_exit = np.zeros(len(edges.node_xy), bool)
    if job.boundary is not None:
        sheet = network.projection.area(job.boundary)
        if outer_rows is None or shapely.contains_xy(sheet, edges.midpoints).any():
            is_exit = exits(network, sheet)
    if outer_rows is not None:
        tips = edges.ends[kept_edges(network, outer_rows)].ravel()
        is_exit[tips[edges.degree[tips] == 1]] = True
    return is_exit


def lock_flags(job: SelectRoads | GeneralizeRoads, row_count: int, is_whole_layer: bool = True) -> np.ndarray:
    """By row: 1, 0 or NaN."""
    lock = values.flags(job.lock) if job.lock else np.full(row_count, np.nan)
    if job.lock and is_whole_layer and len(lock) > 1 and (lock == 0).all():
        raise Refusal(
            f'The field "{job.lock.name}" is 0 on every road, which would drop them all. Some formats '
            "store an empty value as 0: clear or delete the field, and run again."
        )
    return lock


def with_locks(network: Network, constraints: Constraints, lock: np.ndarray) -> Constraints:
    """Locks win over every other rule."""
    keeps, drops = with_twins(network, lock == 1) & (lock != 0), with_twins(network, lock == 0) & (lock != 1)
    locked, banned = keeps | (constraints.locked & ~drops), drops | (constraints.banned & ~keeps)
    return replace(constraints, locked=locked, banned=banned, for_place=constraints.for_place & ~keeps & ~drops)


def _serving_places(
    layer: Shapes, network: Network, banned: np.ndarray, score: np.ndarray, feedback: Feedback
) -> np.ndarray:
    """By row, whether it is the road nearest to a place."""
    places, serves = network.projection.geometries(layer), np.zeros(network.row_count, bool)
    usable = (network.row_length > 0) & ~banned
    if not len(places) or not usable.any():
        return serves
    on_roads = usable & ~network.row_is_path()
    rows, distance = serving_rows(network, shapely.get_parts(places), on_roads if on_roads.any() else usable, score)
    near = is_near(network, distance)
    if network.whole.own_rows is None:
        report_far_places(int(near.sum()), len(near), feedback)
    serves[rows[near]] = True
    return with_twins(network, serves) & ~banned


def report_breaks(network: Network, order: Ordering | Corrected, feedback: Feedback) -> None:
    if len(order.apart):
        feedback.warn(
            "Connection is impossible: roads that must be kept can only be reached through roads that must not, "
            f"so they stay apart: {where(network, order.apart)}."
        )
    if len(order.stranded):
        feedback.warn(
            f"{len(order.stranded):,} features are reached only through roads that you dropped, and go too: "
            f"{where(network, order.stranded)}. To keep such an area, lock a road or put a place in it."
        )


def cause_of_miss(rank: np.ndarray, keep: np.ndarray, constraints: Constraints, too_much: bool) -> str:
    if too_much and constraints.locked.any() and not (rank[keep] > 0).any():
        return "the rules force more: locked roads, places and the links to them"
    if not too_much and keep[~np.isnan(rank)].all():
        return "the rules allow no more: the rest is banned, cut off by bans, or dead ends too short for the scale"
    return "roads are kept whole and connected, and no such selection comes nearer"
