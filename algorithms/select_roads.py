"""Select roads."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingParameterExpression,
    QgsProcessingParameterString,
    QgsVectorLayer,
    QgsWkbTypes,
)

from .. import jobs
from ..layers import symbology
from ..layers.arguments import LINES, POLYGONS, Arguments
from ..layers.output_fields import OutputFields, stale_fields
from ..layers.outputs import Outputs
from ..layers.road_map import RoadMap
from ..layers.rows import generalized_rows, input_rows, split_rows, table_rows
from ..run_settings import select_found_fields
from ..runtime.engine_process import Engine
from ..runtime.translation import tr
from . import parameters as p
from . import remembering
from .base import RoadAlgorithm
from .output_locks import get_lock_flags, hash_run_locks, read_output_locks
from .restored_inputs import hash_input_layers, verify_restored_inputs
from .run import Run


class SelectRoads(RoadAlgorithm):
    def displayName(self) -> str:
        return tr("Select roads")

    def paragraphs(self) -> list[str]:
        return [
            tr("Chooses the roads to keep at a smaller scale. They stay connected, unless your rules cut them apart."),
            tr(
                "Choose the roads and a target scale, and run: the class field is found, and the bundled general model "
                "needs no training. With a model from Train selector, fields left empty are those that it was trained "
                "with."
            ),
            tr(
                "The target scale alone keeps as much as a printed map at that scale has room for. Or give a "
                "percentage of length, or both scales for Töpfer's law. With none of them, a trained model keeps what "
                "its expert would, and the bundled one keeps {:g}%."
            ).format(jobs.BUNDLED_KEEP_PERCENT),
            tr(
                "Generalized roads is the finished map layer. Selection has every road as it was, with sel_keep (1 or "
                "0) and sel_why. One run serves every scale: the filter sel_scale ≥ 250000 gives the selection for "
                "1:250,000, and sel_rank ≤ 25 that for 25%."
            ),
            tr(
                "To correct the result, open the panel Review roads. Or type 1 or 0 into sel_lock and run again on "
                "that layer. Your corrections win over everything else, and are never rewritten. A run that "
                "replaces a selection carries its locks over."
            ),
            tr(
                "A result remembers its settings, and shows them in its metadata. A run on it takes them for whatever "
                "you leave empty or not set, and the log lists them."
            ),
        ]

    def parameters(self) -> list[p.Parameter]:
        def rule(name: str, label: str, help_text: str) -> p.Parameter:
            return p.explained(QgsProcessingParameterExpression(name, label, None, "INPUT", True), help_text)

        definitions = [
            p.roads(),
            p.scale(
                "TARGET_SCALE",
                tr("Target scale"),
                tr(
                    "The scale of the new map. It works alone, with no source scale or percentage. When empty, the "
                    "generalized roads are drawn for the scale that suits the amount kept."
                ),
            ),
            p.number(
                "KEEP_PERCENT",
                tr("Percentage of length to keep"),
                tr("Met within about one point, unless your rules forbid it. It wins over the scales."),
                0,
                100.0,
            ),
            p.model_file(
                "MODEL", tr("Model (empty: the bundled one)"), tr("A .roadmodel file that Train selector wrote.")
            ),
            p.class_fields(),
            *p.advanced(
                p.route_field(),
                p.scale(
                    "SOURCE_SCALE",
                    tr("Source scale"),
                    tr("The scale that the roads were drawn for. Give it only if Töpfer's law is to set the amount."),
                ),
                p.line_width(),
                rule("ALWAYS_KEEP", tr("Always keep"), tr("Roads that match this expression are kept and linked in.")),
                rule(
                    "NEVER_KEEP",
                    tr("Never keep"),
                    tr("Roads that match this expression are never used, even as links."),
                ),
                p.places(
                    tr("Places to keep reachable"),
                    tr("Towns, ports or stations. All are reached, unless they have sizes or the model reads places."),
                ),
                p.omissible(
                    p.place_weight(
                        tr("Each is then served at the scales that its size earns, and large towns by direct routes.")
                    )
                ),
                p.layer(
                    "PREVIOUS",
                    tr("Previous selection"),
                    p.LINE,
                    tr(
                        "Last year's edition, or the neighbouring sheets in one layer. Unchanged roads keep their "
                        "decisions and locks, unless you give another amount, and roads carry on across a seam. A "
                        "layer without sel_keep counts as all kept."
                    ),
                ),
                p.flag(
                    "THIN_WITH_ZOOM",
                    tr("Style the result to thin as you zoom out"),
                    tr("Shows the selection for the map's current scale, in place of kept and dropped roads."),
                ),
                p.explained(
                    QgsProcessingParameterString("CLASS_ORDER", tr("Class order, most important first"), optional=True),
                    tr(
                        "For the bundled model: class values with commas between them, or semicolons if a value has a "
                        "comma. When empty, a known scheme's order is used, and any other is inferred and logged."
                    ),
                ),
                p.layer(
                    "BOUNDARY",
                    tr("Map sheet boundary"),
                    p.POLYGON,
                    tr("Roads that leave the sheet count as connected beyond it."),
                ),
                p.flag(
                    "CONNECT",
                    tr("Keep the network connected"),
                    tr("Closes gaps, and removes fragments and stubs. When off, each road goes by its score alone."),
                    True,
                ),
                p.number(
                    "EXPONENT",
                    tr("Exponent of the radical law"),
                    tr("The share of length kept is (source scale / target scale) to this power, by denominators."),
                    0.01,
                    4.0,
                    0.5,
                ),
                p.flag(
                    "MIN_ZOOM",
                    tr("Add a minimum zoom field"),
                    tr("Adds sel_zoom, the first zoom level of vector tiles at which each road shows."),
                ),
                p.omissible(
                    p.choice(
                        "SPLIT",
                        tr("Split features at junctions"),
                        [tr("Auto"), tr("Never"), tr("Always")],
                        tr(
                            "Auto splits a layer whose features are too long or scattered to be ranked whole, such as "
                            "a dissolved one. Each part then has a row, with its feature's attributes and sel_row."
                        ),
                    )
                ),
                p.numeric_fields(),
                *p.junctions(),
                p.device(),
                *p.parts(),
                p.afresh(),
            ),
            p.sink("OUTPUT", tr("Selection"), p.LINE, tr("Every input feature, with the sel_ fields added.")),
            p.sink("SELECTED", tr("Kept roads"), p.LINE, tr("Only the roads that are kept."), by_default=False),
            p.generalized("GENERALIZED"),
            p.sink(
                "REVIEW",
                tr("Stretches to review"),
                p.LINE,
                tr("Up to 2,000 runs of one route with one decision, most worth checking first: see sel_order."),
                by_default=False,
            ),
            p.sink(
                "CHANGES",
                tr("Changes"),
                p.LINE,
                tr("What differs from the previous selection, with the cause in sel_change."),
                by_default=False,
            ),
            p.report(tr("Report"), tr("The amounts by class, how the map reads, and what to check."), by_default=False),
        ]
        return remembering.clear_defaults(definitions)

    def figures(self) -> list[QgsProcessingOutputDefinition]:
        return [
            QgsProcessingOutputNumber("KEPT_COUNT", tr("Roads kept")),
            QgsProcessingOutputNumber("KEPT_PERCENT", tr("Percentage of length kept")),
            QgsProcessingOutputNumber("SOURCE_SCALE_USED", tr("Source scale, given or estimated")),
            p.target_scale_used(),
        ]

    def completed(self, arguments: Arguments) -> Arguments:
        return remembering.for_selecting(arguments)

    def work(self, run: Run) -> dict[str, Any]:
        arguments, layer = run.arguments, run.layer
        job = _job(run)
        if "CHANGES" in run.outputs and not job.previous:
            text = tr("{} needs {}. Choose that layer, or leave this output out.")
            raise jobs.Refusal(text.format(arguments.label("CHANGES"), arguments.label("PREVIOUS")))
        job.output_locks = read_output_locks(run, job)
        result = run.submit(job)

        parts = result.tables.get("OUTPUT")
        columns = parts.columns if parts else result.columns
        is_kept = np.asarray(columns["sel_keep"]) == 1
        if not job.lock:
            columns.setdefault("sel_lock", np.full(len(is_kept), np.nan))
        output_fields = OutputFields(layer, columns, stale_fields(["sel_result"], ["sel_zoom"], columns))
        rows = partial(split_rows, parts, output_fields) if parts else partial(input_rows, output_fields)
        figures = dict(result.figures)
        road_map = RoadMap.taken_from(result.figures, job.line_width)
        thins = arguments.flag("THIN_WITH_ZOOM")
        amount = _amount(job, result.figures["KEPT_PERCENT"])
        locks = get_lock_flags(columns.get("sel_lock", job.lock))
        locks = locks[parts.rows] if parts and "sel_lock" not in columns else locks
        record = remembering.record_of_run(arguments, job, len(is_kept), parts is not None, hash_input_layers(job))
        record = replace(record, found_fields=select_found_fields(figures, record.settings))
        record, kept_record = (
            replace(record, digests=record.digests | hash_run_locks(run, job, name, written))
            for name, written in (("OUTPUT", locks), ("SELECTED", locks[is_kept]))
        )
        run.write("OUTPUT", rows(), road_map.thinning if thins else road_map.kept_and_dropped, amount, record)
        thins_kept = thins and "OUTPUT" not in run.outputs
        kept_style = road_map.thinning if thins_kept else road_map.all_roads
        run.write("SELECTED", rows(is_kept), kept_style, amount, kept_record)
        if job.generalized:
            lines = result.tables["GENERALIZED"]
            lines.columns["sel_rank"] = _row_ranks(np.asarray(columns["sel_rank"]), parts, len(layer.ids))[lines.rows]
            scale = f"1:{result.figures['TARGET_SCALE_USED']:,.0f}"
            run.write("GENERALIZED", generalized_rows(lines, layer), road_map.all_roads, scale)
        for name, style in ("REVIEW", symbology.review), ("CHANGES", symbology.changes):
            if name in run.outputs:
                run.write(name, table_rows(result.tables[name], QgsWkbTypes.Type.LineString), style, amount)
        return result.figures


def job_for_layer(
    layer: QgsVectorLayer, engine: Engine, context: QgsProcessingContext, feedback: QgsProcessingFeedback
) -> tuple[jobs.SelectRoads, np.ndarray]:
    """The job that Select roads would submit with nothing but INPUT set, and the feature id of each row.

    Like the algorithm, it may run off the main thread, with a context that belongs to that thread.
    """
    algorithm = SelectRoads()
    algorithm.initAlgorithm()
    arguments = algorithm.completed(Arguments(algorithm, {"INPUT": layer}, context, feedback))
    run = Run(arguments, engine, Outputs(arguments), may_work_in_parts=False)
    return _job(run), run.layer.ids


def _job(run: Run) -> jobs.SelectRoads:
    arguments, layer = run.arguments, run.layer
    model = arguments.file("MODEL")
    order = arguments.text("CLASS_ORDER")
    lock = layer.find_field("sel_lock")
    roads = run.roads(jobs.SelectRoads, model, also=[lock])
    places, place_weight = run.places(model)
    job = jobs.SelectRoads(
        roads,
        model,
        class_order=[c.strip() for c in re.split("[;\n]" if re.search("[;\n]", order) else ",", order) if c.strip()],
        keep_percent=arguments.number("KEEP_PERCENT"),
        source_scale=arguments.positive("SOURCE_SCALE"),
        target_scale=arguments.positive("TARGET_SCALE"),
        exponent=arguments.positive("EXPONENT") or 0.5,
        always_keep=arguments.matching("ALWAYS_KEEP", layer),
        never_keep=arguments.matching("NEVER_KEEP", layer),
        lock=layer.column(lock) if lock else None,
        places=places,
        place_weight=place_weight,
        boundary=arguments.shapes("BOUNDARY", POLYGONS),
        connect=arguments.flag("CONNECT"),
        min_zoom=arguments.flag("MIN_ZOOM"),
        device=run.device(),
        split=jobs.SPLITS[arguments.option("SPLIT")],
        line_width=run.line_width(),
        generalized="GENERALIZED" in run.outputs,
        previous=_previous(arguments),
        review="REVIEW" in run.outputs,
        report="REPORT" in run.outputs,
    )
    job = verify_restored_inputs(run, job)
    job.refuse_clashing_rules(layer.describe)
    return job


def _amount(job: jobs.SelectRoads, kept_percent: float) -> str:
    """For a layer's name."""
    if job.keep_percent is not None:
        return f"{job.keep_percent:g}%"
    return f"1:{job.target_scale:,.0f}" if job.target_scale else f"{kept_percent:.0f}%"


def _previous(arguments: Arguments) -> jobs.Previous | None:
    if not arguments.is_set("PREVIOUS"):
        return None
    layer = arguments.layer("PREVIOUS", LINES)
    fields = [layer.find_field("sel_keep"), layer.find_field("sel_lock")]
    shapes = layer.read(filter(None, fields))
    keep, lock = (layer.column(field) if field else None for field in fields)
    return jobs.Previous(shapes, keep, lock)


def _row_ranks(ranks: np.ndarray, parts: jobs.Table | None, row_count: int) -> np.ndarray:
    """By input row. One that was split has the rank of its first part to be kept."""
    if parts is None:
        return ranks
    lowest = np.full(row_count, np.nan)
    np.fmin.at(lowest, np.asarray(parts.rows), ranks)
    return lowest
