"""Checks that the layers and expressions restored from a stored run still mean what they meant in that run."""

from __future__ import annotations

import hashlib
from dataclasses import replace

import numpy as np
from qgis.core import QgsExpression

from .. import jobs
from ..layers.run_record import RULE_SETTINGS
from ..runtime.progress import BATCH
from ..runtime.translation import tr
from .run import Run

# These give other values on a result than on its input, since a new layer numbers its features anew.
_VOLATILE_FUNCTIONS = {"$id", "rand", "randf", "uuid", "now"}
_VOLATILE_VARIABLES = {"id", "layer", "layer_id", "layer_name"}
# Values of sel_note: those that say which rule matched, and those that take precedence over them.
_RULE_NOTES = {"ALWAYS_KEEP": "kept by a rule", "NEVER_KEEP": "dropped by a rule"}
_MASKING_NOTES = ("kept by a lock", "dropped by a lock", "not a road", "no usable line")


def hash_input_layers(job: jobs.SelectRoads) -> dict[str, str]:
    """Return a digest of each of PLACES, BOUNDARY and PREVIOUS that `job` has, by parameter."""
    digests = {}
    for name, shapes in ("PLACES", job.places), ("BOUNDARY", job.boundary):
        if shapes is not None:
            digests[name] = _hash_rows(shapes)
    if job.place_weight and job.places is not None:
        digests["PLACE_WEIGHT"] = _hash_rows(job.places, job.place_weight)
    if job.previous:
        digests["PREVIOUS"] = _hash_rows(job.previous.shapes, job.previous.keep, job.previous.lock)
    return digests


def verify_restored_inputs(run: Run, job: jobs.SelectRoads) -> jobs.SelectRoads:
    """Return `job`, corrected where a setting that `run` restored would no longer give the stored run's result."""
    arguments, layer, restored = run.arguments, run.layer, run.arguments.restored
    if job.places is not None and not job.place_weight and restored.model_place_weight:
        places = arguments.layer("PLACES", None)
        remedy = tr("The layer's own run read it: choose a field under {}.").format(arguments.label("PLACE_WEIGHT"))
        field = places.field(restored.model_place_weight, remedy)
        places.read([field])
        job = replace(job, place_weight=places.column(field))

    digests = hash_input_layers(job) if restored.settings else {}
    changed = [name for name in restored.settings if restored.digests.get(name, digests.get(name)) != digests.get(name)]
    for name in [name for name in ("PLACES", "BOUNDARY") if name in changed] or {"PLACE_WEIGHT"}.intersection(changed):
        text = tr("{} has changed since the layer was made, so the selection may differ.")
        arguments.feedback.pushWarning(text.format(arguments.label(name)))
    if "PREVIOUS" in changed or ("PREVIOUS" in restored.settings and not job.previous):
        text = tr(
            "The previous selection has changed or is gone since the layer was made, so the layer's own sel_keep "
            "replaces it. To follow a layer as it is now, give it under {}."
        )
        arguments.feedback.pushWarning(text.format(arguments.label("PREVIOUS")))
        own_keep = layer.column(layer.field("sel_keep"))
        job = replace(job, previous=jobs.Previous(job.roads.shapes, own_keep, sets_amount=True))

    always_keep, never_keep = (
        _restore_matches(run, name, matches) if matches is not None and name in restored.settings else matches
        for name, matches in zip(RULE_SETTINGS, (job.always_keep, job.never_keep))
    )
    return replace(job, always_keep=always_keep, never_keep=never_keep)


def _restore_matches(run: Run, name: str, matches: np.ndarray) -> np.ndarray:
    """By row: `matches`, or the rows that the rule `name` matched in the stored run, if it is volatile and differs."""
    arguments, layer = run.arguments, run.layer
    expression = QgsExpression(arguments.text(name))
    terms = sorted(expression.referencedFunctions() & _VOLATILE_FUNCTIONS)
    terms += sorted(f"@{variable}" for variable in expression.referencedVariables() & _VOLATILE_VARIABLES)
    terms += sorted(one for one in expression.referencedColumns() if one.lower() == "fid" or one.lower()[:4] == "sel_")
    if expression.needsGeometry() and layer.find_field("sel_row"):  # the rows are parts of the input's features
        terms.append("$geometry")
    if not terms:
        return matches
    cause = tr("{} uses {}, which can differ between the layer and its input.")
    cause = cause.format(arguments.label(name), ", ".join(terms))
    notes = layer.column(layer.field("sel_note", f"{cause} {tr('Give that expression again.')}"))
    stored = np.array([note == _RULE_NOTES[name] for note in notes.values], bool)[notes.codes]
    is_masked = np.array([note in (*_MASKING_NOTES, None, "") for note in notes.values], bool)[notes.codes]
    if (matches == stored)[~is_masked].all():
        return matches
    text = tr("It is applied to the {:,} roads that it matched then. To evaluate it on this layer, give it again.")
    arguments.feedback.pushWarning(f"{cause} {text.format(stored.sum())}")
    return np.asarray(stored)


def _hash_rows(shapes: jobs.Shapes, *columns: jobs.Column | None) -> str:
    """The sum of the rows' hashes, since a database promises no order."""
    values, total = [column.tolist() for column in columns if column], 0
    for first in range(0, len(shapes), BATCH):
        wkb, offsets = shapes.run_of_rows(first, first + BATCH)
        cuts = offsets.tolist()
        for row, (start, stop) in enumerate(zip(cuts, cuts[1:]), first):
            content = bytes(wkb[start:stop]) + repr([column[row] for column in values]).encode()
            total += int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), "big")
    return f"{total % 2**64:016x}"
