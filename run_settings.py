"""Which settings of a stored run a later run restores. QGIS and the Python API both import this file.

Settings are named as the Processing parameters are. A given value always wins, even if it equals the default.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# The last three describe the computer. A scheduler named by a layer would also get the roads, and could run code here.
NEVER_STORED = ("INPUT", "AFRESH", "DEVICE", "PART_SIZE", "SCHEDULER")
_AMOUNT = ("KEEP_PERCENT", "TARGET_SCALE", "SOURCE_SCALE", "EXPONENT")
_MODEL_FIELDS = ("CLASS_FIELDS", "CLASS_ORDER", "NUMERIC_FIELDS", "ROUTE_FIELD")
_DATA_SETTINGS = (*_MODEL_FIELDS, "LEVEL_FIELD", "DETECT_CLASS", "SNAP", "JOIN_CROSSINGS")


@dataclass(frozen=True)
class StoredRun:
    """What a result stores of the run of Select roads that made it."""

    settings: dict[str, Any]  # by parameter name, without those that equal their default
    row_count: int = 0  # of the whole selection, kept and dropped
    model_sha256: str = ""  # empty for the bundled model
    model_place_weight: str = ""  # the field of PLACES that was read although PLACE_WEIGHT was empty
    # By parameter name, the fields that were found by their values. A subset of the rows may not show them again.
    found_fields: dict[str, str] = field(default_factory=dict)


@dataclass
class Restoration:
    """What a run restores from a stored one."""

    settings: dict[str, Any]  # the stored values to use
    omitted: list[str] = field(default_factory=list)  # stored settings that conflict with the given ones
    model_place_weight: str = ""  # the field of PLACES to read if neither PLACE_WEIGHT nor the model names one
    needs_kept_percent: bool = False  # the stored amount would thin a subset of the selection a second time
    warnings: list[str] = field(default_factory=list)


def restore_selection(
    stored: StoredRun, given: Mapping[str, Any], model_sha256: str, row_count: int, resupplied: Collection[str] = ()
) -> Restoration:
    """Choose the settings that Select roads restores.

    `given` has the values that the user gave, `model_sha256` the checksum of its MODEL, and `row_count` the number of
    input rows. `resupplied` names the given parameters whose values the result could not store.
    """
    settings, warnings = stored.settings, []
    has_amount = any(given.get(name) is not None for name in ("KEEP_PERCENT", "TARGET_SCALE"))
    has_new_model = "MODEL" in given and model_sha256 != stored.model_sha256
    is_subset = row_count < stored.row_count
    is_next_in_series = is_subset and (has_amount or has_new_model)  # such a step has its own rules

    excluded = set(settings).difference(_DATA_SETTINGS) if is_next_in_series else set()
    if has_amount:
        uses_radical_law = "TARGET_SCALE" in settings and {**settings, **given}.get("KEEP_PERCENT") is None
        uses_radical_law &= "KEEP_PERCENT" not in settings
        if not uses_radical_law:
            excluded.update(_AMOUNT)
        if any(given.get(name) != settings.get(name) for name in ("KEEP_PERCENT", "TARGET_SCALE")):
            excluded.add("PREVIOUS")  # its decisions belong to the stored amount
    if has_new_model:
        excluded.update(_MODEL_FIELDS)
    if given.get("CLASS_FIELDS", settings.get("CLASS_FIELDS")) != settings.get("CLASS_FIELDS"):
        excluded.add("CLASS_ORDER")

    has_stored_places = "PLACES" not in excluded and ("PLACES" not in given or "PLACES" in resupplied)
    if not has_stored_places:
        excluded.add("PLACE_WEIGHT")  # it is a field of the stored layer
    weight = settings.get("PLACE_WEIGHT") or (stored.model_place_weight if has_new_model else "")
    if weight and given.get("PLACES") is not None and "PLACE_WEIGHT" not in given and not is_next_in_series:
        if not has_stored_places:
            warnings.append(f'PLACES is given, so the stored PLACE_WEIGHT = "{weight}" is not used. Give it to use it.')
        elif "PLACE_WEIGHT" in settings:
            warnings.append(f'The stored PLACE_WEIGHT = "{weight}" is applied to PLACES. Give PLACE_WEIGHT to choose.')

    names = [name for name in settings if name not in given and name not in NEVER_STORED]
    is_scale_alone = "TARGET_SCALE" in settings and not settings.keys() & {"KEEP_PERCENT", "SOURCE_SCALE"}
    return Restoration(
        {name: settings[name] for name in names if name not in excluded},
        [name for name in names if name in excluded],
        stored.model_place_weight if has_stored_places and "PLACE_WEIGHT" not in given else "",
        is_subset and not is_next_in_series and not is_scale_alone,
        warnings,
    )


def restore_generalization(stored: StoredRun, given: Mapping[str, Any], parameters: Collection[str]) -> Restoration:
    """Choose the settings that Generalize roads restores: those of its `parameters` that are not `given`."""
    names = [name for name in parameters if name in stored.settings and name not in (*given, *NEVER_STORED)]
    return Restoration({name: stored.settings[name] for name in names})


def select_found_fields(figures: dict[str, Any], given: Collection[str]) -> dict[str, str]:
    """Return the `StoredRun.found_fields` of a run with these `figures`, whose parameters `given` were set."""
    fields = {} if "MODEL" in given else figures["FIELDS_USED"]
    return {parameter: name for parameter, name in fields.items() if parameter not in given}


def hash_model(path: str | None) -> str:
    """Return the SHA-256 of the model file at `path`, or an empty string if there is no such file."""
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if path and os.path.isfile(path) else ""
