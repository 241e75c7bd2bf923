"""The report of Select roads."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from ...jobs import Column, Result, Roads, SelectRoads, Table
from ...roads.core.aliases import Mask
from ...roads.core.graph import Graph
from ...roads.selection.constraints import kept_edges
from ...roads.selection.legibility import Legibility, legibility
from ...roads.selection.scale_law import USUAL_LINE_WIDTH
from ..review import review_tables
from .maps import LineGroup, NetworkMap, network_map
from .page import class_label, render
from .plots import OURS

if TYPE_CHECKING:
    from ..selecting import Selection

MAX_LISTED_STRETCHES = 10
_MOST_CLASSES, _MOST_NOTES = 20, 6
_PRINTED_DENSITY = np.array([0.14, 0.20])  # mm of road to a mm², in lines of the usual width


class ClassAmount(NamedTuple):
    name: str
    km: float
    kept_km: float


class Stretch(NamedTuple):
    order: int
    is_kept: bool
    road: str
    km: float
    note: str


class SelectionSummary(NamedTuple):
    """What the report shows besides the result, from a whole or a partitioned run."""

    roads: Roads  # with the fields that were detected
    keep: Mask  # by row
    class_names: list[str]
    class_km: np.ndarray  # by class
    class_kept_km: np.ndarray  # by class
    kept_map: NetworkMap
    is_map_sampled: bool
    review: Table
    legibility: Legibility | None  # it needs the whole network
    rule_rows: dict[str, Mask | None]  # by the label of each kind of rule, the rows that it applies to
    warnings: list[str]


def selection_report(job: SelectRoads, selection: Selection, result: Result, warnings: list[str]) -> str:
    """`warnings` are those of the cut and the corrections."""
    ranking, rules, scale = selection.ranking, selection.constraints, result.figures["TARGET_SCALE_USED"]
    network, edge_kept = ranking.prepared.network, kept_edges(ranking.prepared.network, selection.keep)
    review = result.tables if "REVIEW" in result.tables else review_tables(selection, result.columns, True)
    is_listed = np.asarray(review["STRETCHES"].columns["sel_order"]) <= MAX_LISTED_STRETCHES
    edge_class, edge_km = network.chain_class[network.edge_chain], network.edges.length / 1000
    may_end, given_rules = rules.exits | rules.runs_out, ranking.constraints
    summary = SelectionSummary(
        roads=ranking.prepared.roads,
        keep=selection.keep,
        class_names=network.class_names,
        class_km=np.bincount(edge_class, edge_km),
        class_kept_km=np.bincount(edge_class, edge_km * edge_kept),
        kept_map=draw_selection(network.edges, edge_kept, kept_edges(network, is_listed)),
        is_map_sampled=False,
        review=review["REVIEW"],
        legibility=legibility(network, ranking.prepared.map_roads, edge_kept, may_end, scale, job.line_width),
        rule_rows={
            "Features kept by a rule": given_rules.locked & ~given_rules.for_place,
            "Features dropped by a rule": given_rules.banned,
            "Features kept for places": given_rules.for_place,
            "Locked features": ~np.isnan(selection.lock),
        },
        warnings=[*network.junctions.doubts, *ranking.warnings, *warnings],
    )
    return render_selection_report(job, result, summary)


def render_selection_report(job: SelectRoads, result: Result, summary: SelectionSummary) -> str:
    """Return the HTML page for the `result` of `job`, with the figures in `summary`."""
    notes = cast(Column, result.columns["sel_note"])
    return render(
        "selection.html",
        figures=result.figures,
        row_count=len(summary.keep),
        kept_km=summary.class_kept_km.sum(),
        kept_map=summary.kept_map,
        is_map_sampled=summary.is_map_sampled,
        classes=_class_amounts(summary),
        reading=summary.legibility,
        line_width=f"{job.line_width:g}",
        printed_density=_PRINTED_DENSITY * 1000 * USUAL_LINE_WIDTH / job.line_width,
        warnings=summary.warnings,
        stretches=_first_stretches(summary.review),
        notes={"Kept": _commonest(notes, summary.keep), "Dropped": _commonest(notes, ~summary.keep)},
        settings=_settings(job, summary),
    )


def draw_selection(graph: Graph, is_kept: Mask, is_listed: Mask) -> NetworkMap:
    """Draw the lines of `graph`. `is_kept` and `is_listed` (among the stretches to check) are by line."""
    groups = [
        LineGroup("Dropped", "#dcdad3", ~is_kept, bold=False),
        LineGroup("Kept", OURS, is_kept),
        LineGroup("To check first", "#d9541b", is_listed),
    ]
    return network_map(graph, groups)


def _class_amounts(summary: SelectionSummary) -> list[ClassAmount]:
    """The longest classes, with the most fully kept first, and then the rest as one."""
    names, km, kept_km = summary.class_names, summary.class_km, summary.class_kept_km
    if names == [""]:
        return []
    longest, rest = np.split(np.argsort(-km, kind="stable")[: np.count_nonzero(km)], [_MOST_CLASSES])
    amounts = [ClassAmount(class_label(names[one]), km[one], kept_km[one]) for one in longest]
    amounts.sort(key=lambda amount: -amount.kept_km / amount.km)
    return amounts + [ClassAmount("All other classes", km[rest].sum(), kept_km[rest].sum())] * bool(len(rest))


def _commonest(notes: Column, rows: np.ndarray) -> dict[str, float]:
    """Each note's share of these rows."""
    counts = np.bincount(notes.codes[rows])
    return {
        notes.values[code]: counts[code] / rows.sum()
        for code in np.argsort(-counts, kind="stable")[:_MOST_NOTES]
        if counts[code]
    }


def _first_stretches(review: Table) -> list[Stretch]:
    names = "sel_order", "sel_keep", "sel_class", "sel_route", "sel_km", "sel_note"
    rows = zip(*(review.columns[name].tolist()[:MAX_LISTED_STRETCHES] for name in names))
    return [
        Stretch(int(order), bool(keep), ", ".join(filter(None, [kind and class_label(kind), route])), km, note)
        for order, keep, kind, route, km, note in rows
    ]


def _settings(job: SelectRoads, summary: SelectionSummary) -> dict[str, str]:
    """Those that were given."""
    roads = summary.roads
    settings = {
        "Roads": roads.shapes.name,
        "Model": Path(job.model).name if job.model else "The bundled model",
        "Class fields": ", ".join(column.name for column in roads.classes),
        "Size of each place": job.place_weight.name if job.place_weight else "",
        "Class order": ", ".join(job.class_order),
        "Route field": roads.route and roads.route.name,
        "Numeric fields": ", ".join(column.name for column in roads.numbers),
        "Percentage to keep": job.keep_percent is not None and f"{job.keep_percent:g}%",
        "Source scale": job.source_scale and f"1:{job.source_scale:,.0f}",
        "Target scale": job.target_scale and f"1:{job.target_scale:,.0f}",
        "Kept connected": "Yes" if job.connect else "No",
        "Map boundary": job.boundary and job.boundary.name,
        "Previous selection": job.previous and job.previous.shapes.name,
        **{
            name: f"{np.count_nonzero(rows):,}"
            for name, rows in summary.rule_rows.items()
            if rows is not None and np.any(rows)
        },
    }
    return {name: str(value) for name, value in settings.items() if value}
