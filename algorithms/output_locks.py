"""Reads the locks that the user set in a selection which this run is about to replace."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from typing import Any

import numpy as np
from qgis.core import QgsFeature, QgsGeometry, QgsVectorLayer

from .. import jobs
from ..layers import datasets
from ..layers.crs import get_wkt
from ..layers.destinations import Destination, LayerFile, PostgisTable
from ..layers.fields import TEXT, find_name, is_number, primitive
from ..layers.remembered_run import record_of
from ..runtime.translation import tr
from .run import Run

_CARRIED = "carried"  # in place of a digest: no input has these locks, so the next run must carry them too


def read_output_locks(run: Run, job: jobs.SelectRoads) -> list[jobs.OutputLocks]:
    """Return the locks in the existing OUTPUT and SELECTED of `run`, unless they are only copies of an input's."""
    found = []
    for name in "OUTPUT", "SELECTED":
        layer = _open_existing_layer(run.outputs.destinations.get(name))
        if layer is not None and (locks := _read_locks(run, job, name, layer)):
            found.append(locks)
    has_dropped = any(_to_flag(value) == 0 for locks in found for value in locks.lock.values)
    if has_dropped and not _is_persistent(run, "OUTPUT"):
        text = tr("SELECTED has no dropped roads, so it cannot store sel_lock = 0. Write OUTPUT to a file as well.")
        run.arguments.feedback.pushWarning(text)
    return found


def hash_run_locks(run: Run, job: jobs.SelectRoads, name: str, written: np.ndarray) -> dict[str, str]:
    """Return the digests by which `read_output_locks` tells whether the locks of INPUT or of the output `name` change.

    `written` is that output's sel_lock by row: 1, 0 or NaN.
    """
    is_only_copy = bool(job.output_locks) and (name == "OUTPUT" or not _is_persistent(run, "OUTPUT"))
    digests = {"input_locks": _hash_locks(get_lock_flags(job.lock)), "locks": _hash_locks(written)}
    return {key: digest for key, digest in (digests | ({"locks": _CARRIED} if is_only_copy else {})).items() if digest}


def get_lock_flags(lock: jobs.Values | None) -> np.ndarray:
    """Return `lock` by row as 1, 0 or NaN."""
    if isinstance(lock, jobs.Column):
        return np.array([_to_flag(value) for value in lock.values], float)[lock.codes]
    return np.zeros(0) if lock is None else lock


def _is_persistent(run: Run, name: str) -> bool:
    return isinstance(run.outputs.destinations.get(name), (LayerFile, PostgisTable))


def _open_existing_layer(destination: Destination | None) -> QgsVectorLayer | None:
    options = QgsVectorLayer.LayerOptions(False)
    options.skipCrsValidation = options.forceReadOnly = True
    if isinstance(destination, PostgisTable):
        layer = QgsVectorLayer(destination.uri.uri(False), "", "postgres", options)
    elif isinstance(destination, LayerFile) and destination.path.exists():
        source = str(destination.path)
        if datasets.container_driver(destination.path):
            names = {name.lower(): name for name in datasets.layer_names(destination.path)}
            name = names.get(destination.name.lower())
            if name is None or not datasets.has_field_values(destination.path, name, "sel_lock"):
                return None
            source += f"|layername={name}"
        layer = QgsVectorLayer(source, "", "ogr", options)
    else:
        return None
    return layer if layer.isValid() else None


def _read_locks(run: Run, job: jobs.SelectRoads, name: str, layer: QgsVectorLayer) -> jobs.OutputLocks | None:
    lock_field, keep_field = (find_name(field, layer.fields().names()) for field in ("sel_lock", "sel_keep"))
    if not lock_field or not keep_field:
        return None
    if not any(map(_is_set, layer.uniqueValues(layer.fields().indexOf(lock_field)))):
        return None
    locked = {row: feature for row, feature in enumerate(layer.getFeatures()) if _is_set(feature[lock_field])}
    lock = jobs.Column.of(f"{lock_field} of {name}", (primitive(feature[lock_field]) for feature in locked.values()))
    rows, values, digests = np.array(list(locked), np.int64), get_lock_flags(lock), {}
    with suppress(jobs.Refusal):
        digests = record.digests if (record := record_of(layer)) else {}
    if digests.get("locks") == _hash_locks(values, rows):
        return None

    # A lock that contradicts its own sel_keep was typed after the run, and so is the newest.
    is_newest = values != np.array([_to_flag(feature[keep_field]) for feature in locked.values()])
    is_input_unchanged = digests.get("input_locks", "") == _hash_locks(get_lock_flags(job.lock))
    priority = jobs.OutputLocks.INPUT_PRIORITY + np.where(is_newest, 2, 1 if is_input_unchanged else -1)
    if layer.isSpatial():
        wkb = [_to_wkb(feature.geometry()) for feature in locked.values()]
    else:  # a spreadsheet
        rows = _match_by_attributes(run, layer, locked)
        wkb = [bytes(job.roads.shapes.run_of_rows(row, row + 1)[0]) if row >= 0 else b"" for row in rows.tolist()]
    crs = get_wkt(layer.crs()) if layer.isSpatial() and layer.crs().isValid() else job.roads.shapes.crs
    return jobs.OutputLocks(name, jobs.Shapes.of(wkb, crs), rows, lock, priority)


def _match_by_attributes(run: Run, layer: QgsVectorLayer, locked: dict[int, QgsFeature]) -> np.ndarray:
    """For each locked feature: its own row if INPUT has its attributes there, else the only row that has, else -1."""
    fields = [one.name() for one in run.layer.fields if one.isNumeric() or one.type() == TEXT]
    fields = [name for name in fields if name in layer.fields().names() and not name.lower().startswith("sel_")]

    def get_key(feature: QgsFeature) -> tuple[Any, ...]:
        texts = ("" if (value := primitive(feature[name])) is None else str(value) for name in fields)
        return tuple(f"{float(text):.12g}" if is_number(text) else text.strip().lstrip("'") for text in texts)

    candidates: dict[tuple[Any, ...], set[int]] = {get_key(feature): set() for feature in locked.values()}
    for rows, features in run.layer.batches():
        for row, feature in zip(rows.tolist(), features):
            candidates.get(get_key(feature), set()).add(row)
    is_whole = layer.featureCount() == len(run.layer.ids)
    matches = [(row, candidates[get_key(feature)]) for row, feature in locked.items()]
    return np.array([row if is_whole and row in same else min(same) if len(same) == 1 else -1 for row, same in matches])


def _to_wkb(geometry: QgsGeometry) -> bytes:
    return b"" if geometry.isNull() else bytes(geometry.constGet().segmentize().asWkb())


def _is_set(value: Any) -> bool:
    return primitive(value) not in (None, "")


def _to_flag(value: Any) -> float:
    """For comparisons only: the engine validates the values."""
    text = str(primitive(value)).strip().lower() if _is_set(value) else "nan"
    return float(text) if is_number(text) else float(text[:1] in ("t", "y"))


def _hash_locks(values: np.ndarray, rows: np.ndarray | None = None) -> str:
    """Empty if there is no lock. `values` is by row, or by entry of `rows`."""
    is_set = ~np.isnan(values)
    pairs = np.stack([np.flatnonzero(is_set) if rows is None else rows[is_set], values[is_set]]).astype("<f8")
    return hashlib.sha256(pairs.tobytes()).hexdigest()[:16] if is_set.any() else ""
