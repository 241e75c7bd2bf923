"""Select roads: score, order, and cut."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..jobs import BUNDLED_KEEP_PERCENT, Column, Feedback, Result, SelectRoads, Table
from ..models import model_file
from ..models.model import Model
from ..roads.topology import overture, splitting
from ..roads.topology.linework import has_z_or_m
from .correct_selection import hold
from .given_places import check_places
from .legend import legend_figures
from .locks import merge_output_locks
from .parts.sizing import USUAL_PART, is_too_wide, part_size
from .preparation import PreparedRoads
from .ranking import Scores, rank_roads
from .scoring import scored
from .select_options import check_options, warn_of_unused_options
from .selecting import select_ranked
from .tables import parts_table

_MOST_DISSOLVED_ROWS = 50_000


def run(job: SelectRoads, feedback: Feedback) -> Result:
    check_options(job)
    job.refuse_clashing_rules(lambda row: f"row {row + 1}")
    model = model_file.read(job.model or model_file.BUNDLED)
    check_places(job, model.encoding)
    warn_of_unused_options(job, model.encoding.general, feedback)
    if job.keep_percent is None and job.target_scale is None:
        job = replace(job, previous=job.previous and replace(job.previous, sets_amount=True))
        if model.encoding.general:
            job = replace(job, keep_percent=BUNDLED_KEEP_PERCENT)

    roads = job.roads
    size = part_size(len(roads.shapes), roads.part_size, roads.scheduler)
    if job.hold and not (roads.part_size or roads.scheduler):
        size = None  # the panel needs one network, which is refused if it does not fit
    if size and not _may_need_splitting(job):
        job, lock_column = merge_output_locks(job, feedback)
        result = _in_parts(job, model, size, feedback)
        return replace(result, columns=lock_column | result.columns)

    may_split_heights = job.split != "Never" and has_z_or_m(job.roads.shapes)
    prepared = PreparedRoads.of(job.roads, feedback, model.encoding, with_zm=may_split_heights)
    prepared.refuse_too_many_classes()
    parts = None
    if job.split == "Always" or (job.split == "Auto" and splitting.needs_splitting(prepared.network)):
        parts = splitting.parts_of(prepared.network, job.roads.shapes)
        job = _job_of_parts(job, parts, feedback)
        prepared = PreparedRoads.of(job.roads, Feedback(), model.encoding)
    job, lock_column = merge_output_locks(job, feedback)  # after splitting, since those locks are on the parts
    feedback.progress(20)
    if size or is_too_wide(prepared.network):
        del prepared
        result = _in_parts(job, model, size or USUAL_PART, feedback)
    else:
        prepared, scores = scored(job, prepared, model, feedback)
        result = _select(job, prepared, scores, feedback)
        network = prepared.network
        result.figures |= legend_figures(
            prepared.recognition, network.row_class, network.row_length, scores.class_strength
        )
    result.columns = lock_column | result.columns
    return _with_parts(job, parts, result) if parts else result


def _may_need_splitting(job: SelectRoads) -> bool:
    """Splitting takes the whole network. A layer that is dissolved has few rows, so Auto spares a large one that."""
    return job.split == "Always" or (job.split == "Auto" and len(job.roads.shapes) <= _MOST_DISSOLVED_ROWS)


def _in_parts(job: SelectRoads, model: Model, size: int, feedback: Feedback) -> Result:
    from .parts.select_roads import select_in_parts

    return select_in_parts(job, model, size, feedback)


def _select(job: SelectRoads, prepared: PreparedRoads, scores: Scores, feedback: Feedback) -> Result:
    ranking = rank_roads(job, prepared, scores, feedback)
    if job.hold:
        hold(job, ranking)
    return select_ranked(job, ranking, feedback)


def _job_of_parts(job: SelectRoads, parts: splitting.Parts, feedback: Feedback) -> SelectRoads:
    """As if the layer had come split, so that a run on the result finds the same network."""
    cause = "As asked," if job.split == "Always" else "The features are too long or scattered to be ranked whole, so"
    feedback.info(
        f"{cause} the layer is split at its junctions. The output has a row for each of {len(parts.parent):,} parts, "
        "with its feature's attributes, and that feature's row in sel_row."
    )

    def by_part(column: Column) -> Column:
        return overture.clip_rules(replace(column, codes=column.codes[parts.parent]), parts.fractions)

    roads = replace(
        job.roads,
        shapes=parts.shapes(job.roads.shapes),
        classes=list(map(by_part, job.roads.classes)),
        numbers=list(map(by_part, job.roads.numbers)),
        other_fields=list(map(by_part, job.roads.other_fields)),
        route=job.roads.route and by_part(job.roads.route),
        level=job.roads.level and by_part(job.roads.level),
    )
    return replace(
        job,
        roads=roads,
        always_keep=None if job.always_keep is None else np.asarray(job.always_keep)[parts.parent],
        never_keep=None if job.never_keep is None else np.asarray(job.never_keep)[parts.parent],
        lock=job.lock and by_part(job.lock),
    )


def _with_parts(job: SelectRoads, parts: splitting.Parts, result: Result) -> Result:
    tables = result.tables | {"OUTPUT": parts_table(parts, result.columns | {"sel_row": parts.parent + 1})}
    if changes := tables.get("CHANGES"):
        part = np.nan_to_num(np.asarray(changes.columns["sel_row"])).astype(int)
        changes.columns["sel_row"] = np.append(np.nan, parts.parent + 1)[part]
    if job.generalized:  # from parts back to the input's rows
        lines, links = result.tables["GENERALIZED"], result.tables["LINKS"].columns
        pairs = np.unique([links["sel_line"], parts.parent[np.asarray(links["sel_row"]) - 1] + 1], axis=1)
        sources = lines.sources and replace(lines.sources, row=parts.parent[lines.sources.row])
        tables["GENERALIZED"] = replace(lines, rows=parts.parent[lines.rows], sources=sources)
        tables["LINKS"] = Table({"sel_line": pairs[0], "sel_row": pairs[1]})
    return replace(result, columns={}, tables=tables)
