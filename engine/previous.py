"""An earlier selection: what it asks of this one, and what has changed since."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..jobs import Column, Feedback, Previous, Shapes, Table, Values
from ..roads.core import values
from ..roads.core.aliases import Indices, Mask
from ..roads.core.arrays import spans
from ..roads.matching import editions
from ..roads.selection.readings import length_so_far
from ..roads.topology.linework import Linework, read_linework
from ..roads.topology.network import Network

_AN_EDITION = 0.5  # of the rows are found in an earlier edition, and far fewer in a neighbouring sheet
_AMOUNT_TOLERANCE = 0.025  # of the layer's length
_SCALE_TOLERANCE = 0.25  # of the length that a scale keeps


@dataclass
class Earlier:
    lines: Linework
    was_kept: Mask  # by earlier row
    row: Indices  # by row: the earlier one that it is, or -1
    lock: np.ndarray  # by row: 1, 0 or NaN, as that one had it
    seams: editions.Seams
    is_an_edition: bool  # it has most of this layer's rows
    covers_layer: bool  # it is an edition, or an edition's kept roads; else it is a neighbouring sheet

    @classmethod
    def of(cls, previous: Previous, network: Network, rank: np.ndarray, feedback: Feedback) -> Earlier:
        count = len(previous.shapes)
        lines, _ = read_linework(previous.shapes, network.projection, False)
        was_kept = values.flags(previous.keep) == 1 if previous.keep else np.ones(count, bool)
        locks = values.flags(previous.lock) if previous.lock else np.full(count, np.nan)
        row, nothing = np.full(network.row_count, -1), np.zeros(network.row_count, bool)
        seams = editions.Seams(nothing, nothing)
        if len(lines.row):
            row = editions.earlier_rows(network, lines, was_kept)
        is_an_edition = bool(np.mean(row[network.row_length > 0] >= 0) > _AN_EDITION)
        is_found = np.isin(lines.row, row)  # by earlier line
        # The dead ends of a layer's own kept roads, such as SELECTED, are no seams.
        is_kept_subset = bool(was_kept.all() and len(is_found) and is_found.mean() > _AN_EDITION)
        if len(lines.row) and not is_kept_subset:
            seams = editions.seams(network, lines, was_kept, row < 0, rank)
        at_seams = np.count_nonzero(seams.goes_on | seams.stays_dropped)
        if (row < 0).all() and not at_seams:
            feedback.warn("The previous selection neither shares a road with this layer nor meets one. Check its CRS.")
        else:
            feedback.info(
                f"The previous selection has {np.sum(row >= 0):,} of these features, and meets {at_seams:,} more."
            )
        covers_layer = is_an_edition or is_kept_subset
        lock = _carry_locks(network, lines, row, locks, feedback if covers_layer else Feedback())
        return cls(lines, was_kept, row, lock, seams, is_an_edition, covers_layer)

    @property
    def decision(self) -> np.ndarray:
        """By row: 1 or 0 as the earlier selection had it, and NaN for a road that it lacked."""
        return np.append(self.was_kept, np.nan)[self.row]


def _carry_locks(network: Network, lines: Linework, row: Indices, locks: np.ndarray, feedback: Feedback) -> np.ndarray:
    """Return each row's lock: 1, 0 or NaN. `row` is by row, as in `Earlier`, and `locks` is by earlier row."""
    locked_lines = np.flatnonzero(~np.isnan(locks[lines.row]))
    if len(locked_lines):
        row = np.where(row >= 0, row, editions.find_reshaped_rows(network, lines, locked_lines))
        is_lost = ~np.isin(lines.row[locked_lines], row) & _is_in_area(network, lines)[locked_lines]
        if lost := np.unique(lines.row[locked_lines[is_lost]] + 1).tolist():
            feedback.warn(
                f"{len(lost):,} values of sel_lock in PREVIOUS match no road of this layer, and are lost. "
                f"The first are in its rows {', '.join(map(str, lost[:5]))}."
            )
    return np.asarray(np.append(locks, np.nan)[row])


def fit_to_amount(
    network: Network, keep: Mask, own_keep: Mask, rank: np.ndarray, is_free: Mask, is_by_scale: bool
) -> Mask | None:
    """Return `keep`, the previous decisions, changed to the amount of `own_keep`; None if it is near enough already.

    The arrays are by row. The rows of `is_free` leave or enter in order of `rank`.
    """
    length = network.row_length * is_free
    actual, expected = length @ keep, length @ own_keep
    # Publishers differ in what they print at one scale, so a scale gives the amount less exactly than a percentage.
    tolerance = max(_AMOUNT_TOLERANCE * length.sum(), _SCALE_TOLERANCE * expected * is_by_scale)
    if abs(actual - expected) <= tolerance:
        return None
    key = np.where(keep, np.nan_to_num(rank, nan=100), rank + 101)
    return np.asarray(length_so_far(key, length) <= expected)


def changes_table(
    network: Network, shapes: Shapes, earlier: Earlier, keep: Mask, own_keep: Mask, is_ruled: Mask, is_refitted: Mask
) -> Table:
    """A line for each stretch that differs. `own_keep` is what this run would have kept with no earlier one.

    `is_refitted` marks the rows whose previous decision `fit_to_amount` reversed.
    """
    before, seams = earlier.decision, earlier.seams
    differs_from_own = np.isnan(before) & (keep != own_keep)
    cases = {
        "now kept, by a rule or a lock": (before == 0) & keep & is_ruled,
        "now dropped, by a rule or a lock": (before == 1) & ~keep & is_ruled,
        "now kept, for the new amount": (before == 0) & keep & is_refitted,
        "now dropped, for the new amount": (before == 1) & ~keep & is_refitted,
        "now kept, to link roads that a change nearby had parted": (before == 0) & keep,
        "now dropped, since a change nearby cut it off": (before == 1) & ~keep,
        "kept, to carry a road on across the seam": seams.goes_on & keep & differs_from_own,
        "dropped, as it is across the seam": seams.stays_dropped & ~keep & differs_from_own,
    }
    if earlier.is_an_edition:
        cases |= {"new or moved, and kept": np.isnan(before) & keep, "new or moved, and dropped": np.isnan(before)}
    else:
        cases |= {
            "kept, to link a road that crosses the seam": differs_from_own & keep & ~is_ruled,
            "dropped, with a road that stops at the seam": differs_from_own & ~is_ruled,
        }
    change = np.select(list(cases.values()), range(len(cases)), -1)
    uses = np.flatnonzero(change[network.use_row] >= 0)
    rows, lines = network.use_row[uses], network.junctions.lines
    vertex, offsets = spans(*network.use_vertices[uses].T)
    xy = lines.source[vertex, :2]

    gone = _gone_lines(network, earlier) if earlier.is_an_edition else np.zeros(0, np.int64)
    gone_vertex, gone_offsets = spans(*earlier.lines.tips.reshape(-1, 2)[gone].T)
    xy = np.concatenate([xy, network.projection.to_layer(earlier.lines.xy[gone_vertex], shapes)])
    columns: dict[str, Values] = {
        "sel_change": Column(
            "sel_change",
            [*cases, "gone or moved, and was kept"],
            np.append(change[rows], np.full(len(gone), len(cases))),
        ),
        "sel_keep": np.append(keep[rows], np.zeros(len(gone))).astype(np.int32),
        "sel_row": np.append(rows + 1, np.full(len(gone), np.nan)),
    }
    return Table(columns, xy, np.append(offsets, offsets[-1] + gone_offsets[1:]))


def _gone_lines(network: Network, earlier: Earlier) -> Indices:
    """The earlier lines that were kept, lie in this layer's area, and are no longer there."""
    lines = earlier.lines
    return np.flatnonzero(earlier.was_kept[lines.row] & _is_in_area(network, lines) & editions.is_gone(network, lines))


def _is_in_area(network: Network, lines: Linework) -> Mask:
    """For each of `lines`, whether it lies within the convex hull of the network."""
    area = shapely.convex_hull(shapely.linestrings(network.edges.xy))
    shapely.prepare(area)
    return np.asarray(shapely.intersects_xy(area, lines.xy[lines.tips].reshape(-1, 2, 2).mean(axis=1)))
