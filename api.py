"""The Python API: GeoDataFrames in and out, over the jobs that QGIS runs.

Arguments are the Processing parameters in lower case. Input that cannot be used raises `Refusal`.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from geopandas import GeoDataFrame, GeoSeries
from pandas import Series

from . import api_frames as frames
from . import jobs
from .api_call import Call, model_path
from .api_feedback import RoadSelectorWarning as RoadSelectorWarning
from .api_feedback import run, warn
from .api_remembering import restore_generalization_arguments, restore_selection_arguments, restore_with, store_run
from .api_results import Comparison, DualGraph, Evaluation, Figures, FilePath, Generalization, Model, Report, Review
from .jobs import Refusal as Refusal
from .run_settings import hash_model, select_found_fields

type Layer = GeoDataFrame | GeoSeries
type Names = str | Sequence[str]
type Rule = str | Series | np.ndarray | Sequence[bool]  # a pandas query, or a boolean for each road


class _Unchosen(str):
    """A default that can be told from the same text given on purpose."""


_OUR_SCORE = _Unchosen("sel_score")
_FOR_STYLES = ("CLASS_FIELD", "CLASS_RANKS", "FIELDS_USED")  # figures that are no part of the API


@restore_with(restore_selection_arguments)
def select_roads(
    input: Layer,
    *,
    class_fields: Names | None = None,
    route_field: str | None = None,
    model: Model | FilePath | None = None,
    keep_percent: float | None = None,
    source_scale: float | None = None,
    target_scale: float | None = None,
    line_width: float = jobs.LINE_WIDTH,
    always_keep: Rule | None = None,
    never_keep: Rule | None = None,
    places: Layer | None = None,
    place_weight: str | None = None,
    previous: Layer | None = None,
    class_order: Names | None = None,
    boundary: Layer | None = None,
    connect: bool = True,
    exponent: float = 0.5,
    min_zoom: bool = False,
    split: str = "Auto",
    numeric_fields: Names | None = None,
    detect_class: bool = True,
    snap: float | None = None,
    join_crossings: bool = False,
    level_field: str | None = None,
    device: str = "Auto",
    part_size: int | None = None,
    scheduler: str | None = None,
) -> GeoDataFrame:
    """Choose the roads to keep at a smaller scale.

    Parameters
    ----------
    input
        The detailed road lines, in any CRS. A column sel_lock of 1, 0 or missing wins over all else. Given
        an earlier result, the arguments that are left out are those that made it. A given value always wins.
    class_fields, route_field, level_field
        The columns that tell the kind of road, its route, and bridges from roads beneath. Found when left out.
    model
        A trained model, or the path of one. By default the bundled general model.
    keep_percent
        The share of length to keep, 0 to 100. It wins over the scales.
    target_scale
        The new map's scale denominator, such as 250000. Alone, it keeps as much as that map has room for.
    source_scale, exponent
        With both scales, the share kept is (source / target) ** exponent.
    line_width
        Millimetres that a road's symbol takes on the map. Wider lines leave room for fewer roads.
    always_keep, never_keep
        A boolean for each road, or a pandas query such as "highway == 'primary'".
    places
        Points to keep reachable: all of them, unless they have sizes or the model reads places.
    place_weight
        The column of `places` with their population, class or rank. Each is then served at the scales that its size
        earns, and large towns are joined by direct routes.
    previous
        An earlier selection: last year's edition, or the neighbouring sheets. Its decisions and locks carry over.
    class_order
        For the bundled model: class values, the most important first.
    boundary
        The map sheet. Roads that leave it count as connected beyond it.
    connect
        Close gaps, and remove fragments and stubs. If False, each road goes by its score alone.
    min_zoom
        Add sel_zoom, the first zoom level of vector tiles at which each road shows.
    split
        "Auto", "Never" or "Always". Auto splits lines at junctions if they are too long to be ranked whole.
    numeric_fields
        Columns of numbers that matter to the choice, such as traffic.
    detect_class
        Look for the class, route and level columns that were left out.
    snap
        Metres within which a loose end joins another road. Estimated when left out; 0 turns snapping off.
    join_crossings
        Make every crossing on one level a junction.
    device
        "Auto", "CPU" or "CUDA".
    part_size
        A layer with more roads is worked on region by region. By default, a layer of over a million roads is.
    scheduler
        The address of your own dask.distributed cluster, to run the regions on. Give only one that you trust.

    Returns
    -------
    GeoDataFrame
        A copy of the input with sel_keep (1 or 0), sel_score, sel_rank, sel_scale, sel_role, sel_why, sel_note,
        sel_taught and sel_lock. If it was split, each part has the index label of its row. `attrs` has kept_count,
        kept_percent, source_scale_used and target_scale_used. `generalize_roads` redraws it for the map.
    """
    return _select(locals(), reviewed=False)[0]


_SELECT_DEFAULTS = inspect.unwrap(select_roads).__kwdefaults__


@restore_with(lambda input, given, _: restore_selection_arguments(input, given, _SELECT_DEFAULTS))
def review_roads(input: Layer, **arguments: Any) -> Review:
    """Select roads, and say what to check. The arguments are those of `select_roads`.

    Returns
    -------
    Review
        The selection as `output`; the `stretches` to check, by sel_order; the `changes` from `previous`, if that was
        given; `figures`; and a `report`.
    """
    bound = inspect.signature(select_roads).bind(input, **arguments)
    bound.apply_defaults()
    output, result = _select(bound.arguments, reviewed=True)
    changes = result.tables.get("CHANGES")
    return Review(
        output=output,
        stretches=frames.new_frame(result.tables["REVIEW"], frames.LINE, output),
        changes=None if changes is None else frames.new_frame(changes, frames.LINE, output),
        figures=_figures(result),
        report=Report(result.report),
    )


def _select(given: dict[str, Any], reviewed: bool) -> tuple[GeoDataFrame, jobs.Result]:
    call = Call(given)
    lock, class_order = call.fields.find("sel_lock"), given["class_order"]
    if isinstance(class_order, str):
        class_order = class_order.split(";" if ";" in class_order else ",")
    with model_path(given["model"]) as path:
        job = jobs.SelectRoads(
            call.roads(path),
            path,
            class_order=[] if class_order is None else [str(value).strip() for value in class_order if value != ""],
            keep_percent=given["keep_percent"],
            source_scale=given["source_scale"],
            target_scale=given["target_scale"],
            exponent=given["exponent"],
            always_keep=frames.matching(call.frame, given["always_keep"], "always_keep"),
            never_keep=frames.matching(call.frame, given["never_keep"], "never_keep"),
            lock=call.fields.column(lock) if lock else None,
            places=call.shapes("places"),
            place_weight=call.place_weight(path),
            boundary=call.shapes("boundary"),
            connect=given["connect"],
            min_zoom=given["min_zoom"],
            device=call.option("device", jobs.DEVICES),
            split=call.option("split", jobs.SPLITS),
            line_width=given["line_width"],
            previous=call.previous(),
            review=reviewed,
            report=reviewed,
        )
        job.refuse_clashing_rules(lambda row: f"index {frames.plain(call.frame.index[row])!r}")
        result = run(job)
        model_sha256 = hash_model(path)

    parts = result.tables.get("OUTPUT")
    columns = parts.columns if parts else result.columns
    if not lock:
        columns.setdefault("sel_lock", np.full_like(columns["sel_keep"], np.nan, float))
    if parts and job.split == "Auto":
        warn('The lines are too long or scattered to be ranked whole, so each part has a row. split="Never" stops it.')
    stale = ["sel_result", "sel_zoom"]
    output = frames.split_frame(call.frame, parts, stale) if parts else frames.with_columns(call.frame, columns, stale)
    output.attrs = output.attrs | _figures(result)
    store_run(output, given, _SELECT_DEFAULTS, job, model_sha256)
    chosen = [name.upper() for name in ("class_fields", "route_field", "model") if given[name] is not None]
    output.attrs["run"]["found_fields"] = select_found_fields(result.figures, chosen)
    return output, result


@restore_with(restore_generalization_arguments)
def generalize_roads(
    input: Layer,
    *,
    target_scale: float | None = None,
    class_fields: Names | None = None,
    route_field: str | None = None,
    keep_field: str | None = None,
    line_width: float = jobs.LINE_WIDTH,
    detect_class: bool = True,
    snap: float | None = None,
    join_crossings: bool = False,
    level_field: str | None = None,
    part_size: int | None = None,
    scheduler: str | None = None,
) -> Generalization:
    """Redraw roads for a smaller scale: centre lines, plain junctions, and long, simplified lines.

    Arguments that are not listed are those of `select_roads`.

    Parameters
    ----------
    input
        The result of `select_roads`, or any road lines. The arguments that are left out are those of that selection.
        A column sel_lock of 1 or 0 wins over `keep_field`.
    target_scale
        The map's scale denominator, such as 250000. By default the selection's, else one that suits the amount.
    keep_field
        The column in which 1 marks the roads to draw. By default sel_keep; without that, all are drawn.

    Returns
    -------
    Generalization
        In `output`, each line has sel_line, sel_name, sel_route, sel_level, and the index label of its main input row.
        An input column is missing where no value covers 95% of the line. `links` pairs each sel_line with every
        sel_row (a position in the input, from 1) that it stands for.
    """
    call = Call(locals())
    keep_field = call.fields.find("sel_keep") if keep_field is None else keep_field
    keep = None if keep_field is None else call.fields.column(keep_field)
    lock = call.fields.column("sel_lock") if call.fields.find("sel_lock") else None
    result = run(
        jobs.GeneralizeRoads(call.roads(with_names=True), target_scale, keep=keep, lock=lock, line_width=line_width)
    )
    output, figures = frames.generalized_frame(call.frame, result.tables["OUTPUT"]), _figures(result)
    output.attrs = dict(figures)  # in place of the selection's
    return Generalization(output, frames.plain_frame(result.tables["LINKS"]), figures)


def train_selector(
    input: Layer,
    expert: Layer | None = None,
    *,
    label_field: str | None = None,
    class_fields: Names | None = None,
    route_field: str | None = None,
    test_area: Layer | None = None,
    preset: str = "Recommended",
    start_model: Model | FilePath | None = None,
    start_bundled: bool = False,
    convolution: str | None = None,
    depth: str | None = None,
    layers: int | None = None,
    width: int | None = None,
    heads: int | None = None,
    dropout: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    numeric_fields: Names | None = None,
    places: Layer | None = None,
    place_weight: str | None = None,
    tolerance: float | None = None,
    expert_area: Layer | None = None,
    detect_class: bool = True,
    snap: float | None = None,
    join_crossings: bool = False,
    level_field: str | None = None,
    device: str = "Auto",
    part_size: int | None = None,
    scheduler: str | None = None,
) -> Model:
    """Learn which roads an expert keeps. Arguments that are not listed are those of `select_roads`.

    Parameters
    ----------
    expert
        A smaller-scale map of the same roads, in any CRS.
    label_field
        In place of `expert`: a column in which 1 keeps, 0 drops, and a missing value is unknown.
    test_area
        Polygons whose labels training never sees. `evaluate` then scores the roads there.
    preset
        "Recommended" or "Paper".
    start_model, start_bundled
        Adapt that model, or the bundled one, to these labels.
    convolution, depth
        One of `jobs.CONVOLUTIONS`, and one of `jobs.DEPTHS`. From the preset when left out.
    layers, width, heads, dropout, epochs
        The network's size, and the most epochs to run. From the preset when left out.
    seed
        Of the random numbers.
    places, place_weight
        Towns, and the column with their population, class or rank. A model that learns from them then needs places.
    tolerance
        Metres that the expert's lines may lie from the roads. Estimated when left out.
    expert_area
        Polygons that the expert's map covers. Estimated when left out.

    Returns
    -------
    Model
        With its `report`, and accuracy and auc on the validation blocks in `figures`.
    """
    call = Call(locals())
    if start_model is not None and start_bundled:
        warn("start_bundled is not used, because start_model is given.")
    with model_path(start_model) as path:
        result = run(call.training(path or ("bundled" if start_bundled else None)))
    return Model(result.model, _figures(result), Report(result.report))


def evaluate(
    input: Layer,
    expert: Layer | None = None,
    *,
    keep_field: str = "sel_keep",
    score_field: str | None = _OUR_SCORE,
    label_field: str | None = None,
    class_fields: Names | None = None,
    area: Layer | None = None,
    tolerance: float | None = None,
    expert_area: Layer | None = None,
    detect_class: bool = True,
    snap: float | None = None,
    join_crossings: bool = False,
    level_field: str | None = None,
    part_size: int | None = None,
    scheduler: str | None = None,
) -> Evaluation:
    """Compare a selection with an expert's. Arguments that are not listed are those of `train_selector`.

    Parameters
    ----------
    input
        The result of `select_roads`, or any roads with a column that says which are kept.
    keep_field
        The column of 1 (kept) and 0 (dropped).
    score_field
        The column in which higher means keep, for the AUC. By default sel_score goes only with sel_keep.
    area
        Polygons: only the roads in them are scored. With none, sel_keep is scored on the roads that its model did not
        learn from, by sel_taught. If too few of those have a label, all are scored, with a warning.

    Returns
    -------
    Evaluation
        `figures`, a `report`, and as `output` a copy of the input with sel_result: TP, FP, FN, TN or missing.
        The figure training_roads counts the scored roads that the model learned from; it is None if unknown.
    """
    call = Call(locals())
    keep = call.fields.column(keep_field, "Run select_roads first, or give another as keep_field.")
    if score_field is _OUR_SCORE:  # our scores say nothing about another tool's selection
        score_field = call.fields.find(_OUR_SCORE) if keep.name.lower() == "sel_keep" else None
    score = None if score_field is None else call.fields.column(score_field)
    taught_field = call.fields.find("sel_taught") if keep.name.lower() == "sel_keep" else None
    taught = call.fields.column(taught_field) if taught_field else None
    result = run(jobs.Evaluate(call.roads(), keep, call.labels(), score, call.shapes("area"), taught=taught))
    return Evaluation(frames.with_columns(call.frame, result.columns), _figures(result), Report(result.report))


def build_dual_graph(
    input: Layer,
    expert: Layer | None = None,
    *,
    class_fields: Names | None = None,
    route_field: str | None = None,
    tolerance: float | None = None,
    expert_area: Layer | None = None,
    detect_class: bool = True,
    snap: float | None = None,
    join_crossings: bool = False,
    level_field: str | None = None,
) -> DualGraph:
    """Split roads at their junctions, and give the network as the model sees it.

    The arguments are those of `train_selector`. With `expert`, the split roads and the nodes have sel_label.

    Returns
    -------
    DualGraph
        `output`, `nodes`, `edges` and `problems` in the input's CRS, and `figures`. Each split road has the index
        label and the attributes of its row. An edge's sel_from and sel_to are values of sel_node.
    """
    call = Call(locals())
    result = run(jobs.BuildDualGraph(call.roads(), call.expert()))
    return DualGraph(
        output=frames.split_frame(call.frame, result.tables["OUTPUT"]),
        nodes=frames.new_frame(result.tables["NODES"], frames.POINT, call.frame),
        edges=frames.new_frame(result.tables["EDGES"], frames.LINE, call.frame),
        problems=frames.new_frame(result.tables["PROBLEMS"], frames.POINT, call.frame),
        figures=_figures(result),
    )


def compare_models(
    input: Layer,
    expert: Layer | None = None,
    *,
    label_field: str | None = None,
    class_fields: Names | None = None,
    route_field: str | None = None,
    test_area: Layer | None = None,
    preset: str = "Recommended",
    convolutions: Names = ("GCN", "GAT"),
    depths: Names = ("JK",),
    trials: int = 0,
    folds: int = 1,
    layers: int | None = None,
    width: int | None = None,
    heads: int | None = None,
    dropout: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    numeric_fields: Names | None = None,
    places: Layer | None = None,
    place_weight: str | None = None,
    tolerance: float | None = None,
    expert_area: Layer | None = None,
    detect_class: bool = True,
    snap: float | None = None,
    join_crossings: bool = False,
    level_field: str | None = None,
    device: str = "Auto",
) -> Comparison:
    """Train several kinds of network, and tell which does best. Other arguments are those of `train_selector`.

    Parameters
    ----------
    convolutions, depths
        From `jobs.CONVOLUTIONS` and `jobs.DEPTHS`. Each convolution is tried with each depth.
    trials
        Random draws of layers, width and dropout to try. 0 uses the preset's.
    folds
        How many sets of blocks to validate on.

    Returns
    -------
    Comparison
        A `table` with a row for each model, the best `model`, `figures` and a `report`.
    """
    call = Call(locals())
    job = jobs.CompareModels(
        call.training(),
        call.options("convolutions", jobs.CONVOLUTIONS),
        call.options("depths", jobs.DEPTHS),
        trials=trials,
        folds=folds,
    )
    result = run(job)
    table = frames.plain_frame(result.tables["TABLE"])
    return Comparison(table, Model(result.model), _figures(result), Report(result.report))


def _figures(result: jobs.Result) -> Figures:
    return {name.lower(): frames.plain(value) for name, value in result.figures.items() if name not in _FOR_STYLES}
