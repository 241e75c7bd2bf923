"""Builds the report of a partitioned selection from its result, since no single network exists."""

from __future__ import annotations

from typing import cast

import numpy as np

from ...jobs import Column, Result, SelectRoads, Table
from ...roads.core.aliases import Mask
from ...roads.core.arrays import offsets_of, owners
from ...roads.core.projection import normals
from ...roads.topology.linework import read_rows
from ..reports.maps import NetworkMap
from ..reports.selection import MAX_LISTED_STRETCHES, SelectionSummary, draw_selection, render_selection_report
from ..user_rules import lock_flags
from .atlas import Atlas
from .layer_in_parts import LayerInParts
from .overview import build_line_graph
from .regions import narrow_groups
from .survey import taken_shapes

_MAX_ROWS_ON_MAP = 300_000


def build_partitioned_report(
    job: SelectRoads, layer: LayerInParts, row_length: np.ndarray, result: Result, review: Table, warnings: list[str]
) -> str:
    """Return the HTML page for `result`. `row_length` is in metres, and `review` has the stretches to check."""
    keep = np.asarray(result.columns["sel_keep"]) == 1
    reasons = cast(Column, result.columns["sel_why"])
    summary = SelectionSummary(
        roads=layer.roads,
        keep=keep,
        class_names=layer.class_names,
        class_km=np.bincount(layer.row_class, row_length) / 1000,
        class_kept_km=np.bincount(layer.row_class, row_length * keep) / 1000,
        kept_map=_draw_map(layer, keep, review),
        is_map_sampled=bool(layer.is_in_a_region.sum() > _MAX_ROWS_ON_MAP),
        review=review,
        legibility=None,
        rule_rows={
            "Features kept by a rule": job.always_keep,
            "Features dropped by a rule": job.never_keep,
            "Features kept for places": np.array([value == "place" for value in reasons.values])[reasons.codes],
            "Locked features": ~np.isnan(lock_flags(job, len(keep), False)),
        },
        warnings=warnings,
    )
    return render_selection_report(job, result, summary)


def _draw_map(layer: LayerInParts, keep: Mask, review: Table) -> NetworkMap:
    """Draw a sample of the rows, and the first stretches of `review`. Distant areas lie side by side."""
    rows = np.flatnonzero(layer.is_in_a_region)
    rows = np.sort(np.random.default_rng(0).choice(rows, min(len(rows), _MAX_ROWS_ON_MAP), replace=False))
    lines = read_rows(taken_shapes(layer.roads.shapes, rows), 0, False, np.ones(len(rows), bool))

    listed_count = cast(np.ndarray, review.lines)[: MAX_LISTED_STRETCHES + 1][-1]
    listed_offsets = cast(np.ndarray, review.offsets)[: listed_count + 1]
    up = np.concatenate([lines.up, normals(cast(np.ndarray, review.xy)[: listed_offsets[-1]], layer.roads.shapes)])
    vertex_counts = np.append(lines.vertex_count, np.diff(listed_offsets))

    groups = narrow_groups(layer.tiles.centre)
    pages = owners(offsets_of(np.array(list(map(len, groups)))))
    atlas = Atlas(layer.tiles.centre[np.concatenate(groups)], pages, up)
    is_listed = np.arange(len(vertex_counts)) >= len(lines.row)
    is_kept = np.append(keep[rows[lines.row]], np.zeros(listed_count, bool))
    return draw_selection(build_line_graph(atlas.project(up), vertex_counts), is_kept, is_listed)
