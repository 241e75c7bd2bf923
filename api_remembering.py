"""A selection's frame stores the arguments that made it, so that a later call on that frame restores them."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from geopandas import GeoDataFrame

from . import engine
from .api_call import model_path
from .api_feedback import warn
from .api_frames import Fields, plain
from .jobs import DescribeModel, Refusal, SelectRoads
from .run_settings import NEVER_STORED, Restoration, StoredRun, hash_model, restore_generalization, restore_selection

type Arguments = dict[str, Any]  # by keyword

_KEY = "run"
# Too large for attrs, or code: attrs come back from Parquet files, which anyone may have written.
_NOT_STORED = ("model", "always_keep", "never_keep", "places", "boundary", "previous")
_LISTS = ("class_fields", "numeric_fields", "class_order")


def restore_with[F: Callable[..., Any]](restore: Callable[[Any, Arguments, Arguments], Arguments]) -> Callable[[F], F]:
    """Decorate a function so that it also gets the keywords that `restore(input, given, defaults)` returns.

    Only a wrapper can tell an argument that was left out from one that was given its default value.
    """

    def decorate(function: F) -> F:
        @wraps(function)
        def call(input: Any, **given: Any) -> Any:
            return function(input, **given, **restore(input, given, function.__kwdefaults__ or {}))

        return cast(F, call)

    return decorate


def store_run(
    output: GeoDataFrame, arguments: Arguments, defaults: Arguments, job: SelectRoads, model_sha256: str
) -> None:
    """Store in the attrs of `output` the `model_sha256` and the `arguments` of `job` that differ from `defaults`."""
    names = [
        name
        for name, default in defaults.items()
        if name.upper() not in NEVER_STORED
        and (arguments[name] is not None if default is None else arguments[name] != default)
    ]
    run = {
        "rows": len(output),
        "arguments": {name: _serialize(name, arguments[name]) for name in names if name not in _NOT_STORED},
        "also_given": [name for name in names if name in _NOT_STORED],
        "model_sha256": model_sha256,
        "model_place_weight": job.place_weight.name if job.place_weight and "place_weight" not in names else "",
    }
    output.attrs = output.attrs | {_KEY: run}


def restore_selection_arguments(frame: Any, given: Arguments, defaults: Arguments) -> Arguments:
    """Return the keywords of `select_roads` that `frame` stores and `given` lacks."""
    if not _has_run(frame):
        return {}
    with model_path(given.get("model")) as path:
        model_sha256, also_given = hash_model(path), frame.attrs[_KEY]["also_given"]
        stored = _read_run(frame, defaults, model_sha256)
        settings = {name.upper(): _serialize(name, value) for name, value in given.items()}
        restoration = restore_selection(stored, settings, model_sha256, len(frame), [*map(str.upper, also_given)])
        if restoration.needs_kept_percent or (len(frame) < stored.row_count and "TARGET_SCALE" in restoration.settings):
            return {}  # rows picked from a frame are new input, for which the stored amount says nothing
        weight = restoration.model_place_weight if given.get("places") is not None else ""
        if weight and not (path and engine.run(DescribeModel(path)).figures["PLACE_WEIGHT"]):
            restoration.settings["PLACE_WEIGHT"] = weight
    if missing := [name for name in _NOT_STORED if name.upper() in restoration.settings]:
        raise Refusal(
            f"These roads were selected with {', '.join(missing)}, which a frame cannot hold. Give that again, or "
            f'None to do without it, or start afresh after `del roads.attrs["{_KEY}"]`.'
        )
    if given.get("places") is None:
        restoration.settings.pop("PLACE_WEIGHT", None)
    return _to_arguments(restoration)


def restore_generalization_arguments(frame: Any, given: Arguments, defaults: Arguments) -> Arguments:
    """Return the keywords of `generalize_roads` that `frame` stores and `given` lacks."""
    if not _has_run(frame):
        return {}
    settings, parameters = {name.upper(): value for name, value in given.items()}, [*map(str.upper, defaults)]
    restoration, fields = restore_generalization(_read_run(frame, defaults), settings, parameters), Fields(frame)
    for name, value in list(restoration.settings.items()):
        if "_FIELD" in name and not all(map(fields.find, value if isinstance(value, list) else [value])):
            del restoration.settings[name]  # attrs outlive the columns that a script drops
    return _to_arguments(restoration)


def _has_run(frame: Any) -> bool:
    is_selection = isinstance(frame, GeoDataFrame) and Fields(frame).find("sel_keep") is not None
    return is_selection and isinstance(frame.attrs.get(_KEY), dict)


def _read_run(frame: GeoDataFrame, defaults: Arguments, given_model_sha256: str = "") -> StoredRun:
    """Version 1.1.0 stored no checksum, so a model that is given again counts as the same one."""
    run = frame.attrs[_KEY]
    values = {name: value for name, value in run["arguments"].items() if name not in _NOT_STORED}
    values |= {name: Ellipsis for name in run["also_given"] if name in _NOT_STORED}
    return StoredRun(
        {name.upper(): _serialize(name, value) for name, value in values.items() if name in defaults},
        run["rows"],
        run.get("model_sha256", given_model_sha256 if "model" in values else ""),
        run.get("model_place_weight", ""),
    )


def _to_arguments(restoration: Restoration) -> Arguments:
    for warning in restoration.warnings:
        warn(warning.replace("PLACE_WEIGHT", "place_weight").replace("PLACES", "places"))
    if arguments := {name.lower(): value for name, value in restoration.settings.items()}:
        logging.getLogger(__package__).info("Taken from the run that made these roads: %s", arguments)
    return arguments


def _serialize(name: str, value: Any) -> Any:
    if value is None or name in _NOT_STORED:
        return value
    if name not in _LISTS:
        return plain(value)
    if isinstance(value, (str, int)):
        return value if name == "class_order" else [str(value)]
    return [str(item) for item in value]
