"""Select roads in one region: the work of a task, and what it sends back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...jobs import Feedback, SelectRoads, Table, Values
from ...models.model import Model
from ...roads.core.aliases import Mask
from ...roads.selection import cuts
from ...roads.selection.levels import Levels
from ...roads.selection.links import NEVER
from ...roads.selection.scale_law import ScaleLaw, Squares
from ..preparation import PreparedRoads, RegionRoads
from ..ranking import CountSquares, Scores, Standing, rank_roads, scale_law_of, standing_of
from ..scoring import scored
from ..selecting import Selection, columns_of, selection_of
from ..tables import values_at
from .region_links import RegionLinks, region_links
from .region_tables import region_tables
from .seen_messages import SeenMessages
from .squares import FINE_SIDES, joined_squares


class Task(NamedTuple):
    job: SelectRoads  # with only this region's share of the rules and the other layers
    model: Model
    coarse_squares: Squares  # of the whole layer


@dataclass
class RegionSelection:
    """The arrays are by own row. The columns are for a cut that is only an estimate of the layer's."""

    level: np.ndarray  # the higher, the sooner it comes in
    length: np.ndarray  # metres; roads that are stored twice share them
    drawn_length: np.ndarray  # metres that count in the map's amount of road
    is_path: Mask
    lock: np.ndarray  # 1, 0 or NaN
    wish: np.ndarray  # 1, 0 or NaN: what a lock nearby or an earlier selection decided, whatever the amount
    columns: dict[str, Values]
    links: RegionLinks
    fine_squares: np.ndarray
    binned_length: np.ndarray | None  # as in Ranking
    class_strength: np.ndarray  # by class
    tables: dict[str, Table]
    messages: SeenMessages


class _Scored(NamedTuple):
    prepared: PreparedRoads
    scores: Scores
    standing: Standing
    fine_squares: np.ndarray
    percent: float  # an estimate of the layer's length that the job will keep


def score_region(region: RegionRoads, task: Task, feedback: Feedback | None = None) -> _Scored:
    """Every step that takes something from the whole layer."""
    job, feedback = replace(task.job, roads=region.recognition.roads), feedback or Feedback()
    prepared, scores = scored(job, region.prepared(), task.model, feedback)
    network, whole, fine = prepared.network, region.whole, np.zeros(FINE_SIDES)

    def law_for(count_squares: CountSquares) -> ScaleLaw:
        fine[:] = np.append(count_squares().number, np.ones(FINE_SIDES))[:FINE_SIDES]
        sampled = np.asarray(whole.settled("fine squares", partial(np.sum, axis=0), fine[None]))
        drawn = network.settled("drawn length", np.sum, network.budgeted_length * prepared.map_roads.is_drawn)
        squares = joined_squares(network.typical_length, whole.magnification * sampled, task.coarse_squares)
        return scale_law_of(job, lambda: squares, max(whole.magnification * float(drawn), 1.0))

    standing = standing_of(job, prepared, scores, feedback, law_for)
    percent = cuts.percent_asked(job)
    if percent is None and job.target_scale and standing.levels:
        percent = standing.levels.percent_for(standing.law.length_at(job.target_scale) / whole.magnification)
    if percent is None:
        percent = network.settled("expert's percent", cuts.expected_percent, network.chains.length, scores.score)
    return _Scored(prepared, scores, standing, fine, percent)


def select_in_region(region: RegionRoads, task: Task) -> RegionSelection:
    messages = SeenMessages()
    prepared, scores, standing, fine_squares, percent = score_region(region, task, messages)
    job, network, own = replace(task.job, roads=prepared.roads), prepared.network, region.whole.own_rows
    ranking = rank_roads(job, prepared, scores, Feedback(), standing)
    levels: Levels = standing.levels  # type: ignore[assignment]
    turn = np.where(ranking.constraints.locked, -np.inf, ranking.order.turn)
    level = levels.of_rows(network, turn)

    # With ranks in the whole layer's terms, the cut and the corrections go as they do for any network.
    rank = np.where(turn == NEVER, np.nan, levels.percent_at(level))
    ranking = replace(ranking, rank=rank)
    job = replace(job, keep_percent=percent, min_zoom=False)
    selection = selection_of(job, ranking, Feedback())
    columns = columns_of(job, selection)
    tables = region_tables(job, selection, columns)

    use_length = (network.edges.length / np.bincount(network.use_edge))[network.use_edge]
    drawn_share = (prepared.map_roads.is_drawn * network.budgeted_share)[network.edge_chain[network.use_edge]]
    length, drawn = (
        np.bincount(network.use_row, metres, len(own))[own] for metres in (use_length, use_length * drawn_share)
    )
    return RegionSelection(
        level[own],
        length.astype(np.float32),
        drawn.astype(np.float32),
        network.row_is_path()[own],
        _locks(selection)[own],
        _wishes(selection)[own],
        {name: values_at(values, own) for name, values in columns.items() if name not in ("sel_rank", "sel_scale")},
        region_links(network, own),
        fine_squares,
        ranking.binned_length,
        scores.class_strength,
        tables,
        messages,
    )


def _locks(selection: Selection) -> np.ndarray:
    """With the twins of the locked rows."""
    rules, now = selection.ranking.constraints, selection.constraints
    keeps, drops = (
        (selection.lock == 1) | (now.locked & ~rules.locked),
        (selection.lock == 0) | (now.banned & ~rules.banned),
    )
    return np.select([keeps, drops], [1, 0], np.nan).astype(np.float32)


def _wishes(selection: Selection) -> np.ndarray:
    earlier, is_settled = selection.ranking.earlier, selection.keep != selection.own_keep
    if earlier:
        is_settled |= (earlier.row >= 0) | earlier.seams.goes_on | earlier.seams.stays_dropped
    return np.where(is_settled, selection.keep, np.nan).astype(np.float32)
