"""REVIEW and CHANGES of a selection in parts: each region makes its own, and they are put together."""

from __future__ import annotations

from typing import cast

import numpy as np

from ...jobs import Column, SelectRoads, Table, Values
from ...roads.core.aliases import Indices
from ...roads.core.arrays import offsets_of, spans
from ...roads.core.projection import normals
from ..review import MOST_TO_REVIEW, review_tables
from ..selecting import Selection, changes_of
from ..tables import values_at
from .layer_in_parts import LayerInParts
from .regions import Region


def region_tables(job: SelectRoads, selection: Selection, columns: dict[str, Values]) -> dict[str, Table]:
    """Of the region's own rows."""
    tables, own = {}, selection.ranking.prepared.network.whole.own_rows
    if job.review or job.report:
        tables["REVIEW"] = review_tables(selection, columns, with_layer=True, among=own)["REVIEW"]
    if selection.ranking.earlier:
        tables["CHANGES"] = changes_of(job, selection)
    return tables


def whole_review(tables: list[Table]) -> Table:
    joined = joined_tables(tables)
    first = np.argsort(-np.asarray(joined.columns.pop("doubt")), kind="stable")[:MOST_TO_REVIEW]
    review = _taken(joined, first)
    review.columns["sel_order"] = np.arange(len(first)) + 1.0
    return review


def own_changes(changes: Table, region: Region, layer: LayerInParts) -> Table:
    """With the layer's row numbers. A road that is gone has no row, and belongs to the region where it began."""
    row = np.nan_to_num(np.asarray(changes.columns["sel_row"])).astype(int)
    changes.columns["sel_row"] = np.append(np.nan, region.rows + 1)[row]
    is_own = np.append(False, region.is_own)[row]
    if (row == 0).any():
        starts = cast(np.ndarray, changes.xy)[cast(np.ndarray, changes.offsets)[:-1][row == 0]]
        is_own[row == 0] = np.isin(layer.tiles.tile_at(normals(starts, layer.roads.shapes)), region.own_tiles)
    return _taken(changes, np.flatnonzero(is_own))


def joined_tables(tables: list[Table]) -> Table:
    def offsets(name: str) -> Indices:
        return offsets_of(np.concatenate([np.diff(getattr(table, name)) for table in tables]))

    columns: dict[str, Values] = {}
    for name, first in tables[0].columns.items():
        parts = [table.columns[name] for table in tables]
        if isinstance(first, Column):
            columns[name] = Column.of(name, (value for part in parts for value in part.tolist()))
        else:
            columns[name] = np.concatenate(cast(list[np.ndarray], parts))
    xy = np.concatenate([cast(np.ndarray, table.xy) for table in tables])
    return Table(columns, xy, offsets("offsets"), lines=None if tables[0].lines is None else offsets("lines"))


def _taken(table: Table, rows: Indices) -> Table:
    columns = {name: values_at(values, rows) for name, values in table.columns.items()}
    line, lines = (rows, None) if table.lines is None else spans(table.lines[rows], table.lines[rows + 1] - 1)
    bounds = cast(np.ndarray, table.offsets)
    vertex, offsets = spans(bounds[line], bounds[line + 1] - 1)
    return Table(columns, cast(np.ndarray, table.xy)[vertex], offsets, lines=lines)
