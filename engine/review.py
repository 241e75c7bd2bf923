"""The stretches of a selection, in the order in which checking them pays most."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
import shapely

from ..jobs import Column, Table, Values
from ..models.logits import logit_of, sigmoid
from ..roads.core.aliases import Indices, Mask, Metres
from ..roads.core.arrays import least_in_group, offsets_of, owners, renumber, spans
from ..roads.selection import cuts
from ..roads.selection.stretches import main_chains, row_stretches
from ..roads.topology.network import Network

if TYPE_CHECKING:
    from .selecting import Selection

MOST_TO_REVIEW = 2000  # stretches in the REVIEW layer: a day's work or more
_DOUBT_FALLS = 3  # log odds of being kept, for each log odds of rank from the cut
_SURE = 1e-4  # no chance is nearer than this to 0 or 1


def review_tables(
    selection: Selection, columns: dict[str, Values], with_layer: bool, among: Mask | None = None
) -> dict[str, Table]:
    """STRETCHES and, `with_layer`, REVIEW. `columns` are the selection's.

    `among` has a region's own rows. REVIEW then also has each stretch's `doubt`, by which regions are merged.
    """
    prepared, constraints = selection.ranking.prepared, selection.constraints
    network, is_settled = prepared.network, constraints.locked | constraints.banned
    row_chain = main_chains(network)
    stretch = row_stretches(network, prepared.map_roads, row_chain, selection.keep, is_settled)
    if among is not None:
        stretch[~among] = -1
        stretch[stretch >= 0] = renumber(stretch[stretch >= 0])
    rows = np.flatnonzero(stretch >= 0)

    # By row, the metres that are likely to be wrong. Below 0 for settled rows, which so come last.
    wrong_length = network.row_length * np.where(is_settled, -1, _doubt(selection))
    wrong_in_stretch = np.bincount(stretch[rows], wrong_length[rows]).round(6)
    most_wrong_first = np.argsort(-wrong_in_stretch, kind="stable")
    order = np.full(network.row_count, np.nan)
    order[rows] = np.argsort(most_wrong_first)[stretch[rows]] + 1

    tables = {"STRETCHES": Table({"sel_order": order})}
    if with_layer:
        tables["REVIEW"] = _layer(network, order, row_chain, wrong_length, columns)
        if among is not None:
            tables["REVIEW"].columns["doubt"] = wrong_in_stretch[most_wrong_first[:MOST_TO_REVIEW]]
    return tables


def _doubt(selection: Selection) -> np.ndarray:
    """By row, from 0 to 1: how likely a cartographer is to decide the other way."""
    ranking, network = selection.ranking, selection.ranking.prepared.network
    if ranking.scores.is_general:  # no one expert is behind its scores, so doubt is nearness to the cut
        rank = np.nan_to_num(ranking.rank, nan=100)
        keep_odds = _DOUBT_FALLS * (_logit(rank[selection.own_keep].max(initial=0) / 100) - _logit(rank / 100))
    else:  # its chances are for its expert's amount, and move with the bar that another amount sets
        amounts = [cuts.expected_percent(network.chains.length, ranking.scores.score), selection.kept_percent]
        experts_bar, bar = _logit(_lowest_scores_within(amounts, ranking.scores.score, network.chains.length))
        keep_odds = _logit(ranking.score) + experts_bar - bar
    return sigmoid(np.where(selection.keep, -keep_odds, keep_odds))


def _lowest_scores_within(percents: list[float], score: np.ndarray, length: Metres) -> np.ndarray:
    """The score down to which the best chains make up each percentage of the length."""
    best_first = np.argsort(-score, kind="stable")
    return np.interp(percents, 100 * np.cumsum(length[best_first]) / length.sum(), score[best_first])


def _logit(share: np.ndarray | float) -> np.ndarray:
    return logit_of(np.clip(share, _SURE, 1 - _SURE))


def _layer(
    network: Network, order: np.ndarray, row_chain: Indices, wrong_length: np.ndarray, columns: dict[str, Values]
) -> Table:
    """The first stretches. The row with the most doubt speaks for each."""
    is_listed = order <= MOST_TO_REVIEW
    rows, place = np.flatnonzero(is_listed), np.nan_to_num(order).astype(np.int64) - 1
    main_row = rows[least_in_group(place[rows], -np.abs(wrong_length[rows]))]
    chain, note = row_chain[main_row], cast(Column, columns["sel_note"])
    listed: dict[str, Values] = {
        "sel_order": order[main_row],
        "sel_keep": np.asarray(columns["sel_keep"])[main_row],
        "sel_km": (np.bincount(place[rows], network.row_length[rows]) / 1000).round(3),
        "sel_class": Column("sel_class", [name or None for name in network.class_names], network.chain_class[chain]),
        "sel_route": Column("sel_route", [name or None for name in network.route_names], network.chain_route[chain]),
        "sel_note": replace(note, codes=note.codes[main_row]),
    }
    lines, line_place = _merged_lines(network, is_listed, place)
    offsets = offsets_of(shapely.get_num_coordinates(lines))
    return Table(listed, shapely.get_coordinates(lines), offsets, lines=offsets_of(np.bincount(line_place)))


def _merged_lines(network: Network, is_listed: Mask, place: Indices) -> tuple[np.ndarray, Indices]:
    """The listed rows as few lines in the layer's CRS, and each line's place. Both arguments are by row."""
    uses = np.flatnonzero(is_listed[network.use_row])
    uses = uses[np.argsort(place[network.use_row[uses]], kind="stable")]
    vertex, offsets = spans(*network.use_vertices[uses].T)
    lines = shapely.linestrings(network.junctions.lines.source[vertex, :2], indices=owners(offsets))
    merged = shapely.line_merge(shapely.multilinestrings(lines, indices=place[network.use_row[uses]]))
    return shapely.get_parts(merged, return_index=True)
