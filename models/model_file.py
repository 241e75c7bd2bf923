"""The .roadmodel file: safetensors, with one JSON description in its header. Reading it runs no code."""

from __future__ import annotations

import dataclasses
import json
import math
import types
import typing
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..jobs import Refusal
from .boosting import are_sound
from .learned_area import LearnedArea
from .model import Model, Weights

FORMAT = 2
BUNDLED = Path(__file__).parents[1] / "resources" / "general.roadmodel"
_HEADER_KEY = "road_selector"
_TABLES_KEY = "rules"  # the decision tables' name in a file
_AREA_KEY = "learned_area"
_MOST_MEMBERS = 64


def to_bytes(model: Model) -> bytes:
    description = dataclasses.asdict(dataclasses.replace(model, members=[], tables={}))
    description |= {_TABLES_KEY: description.pop("tables"), "format": FORMAT}
    del description[_AREA_KEY]
    groups = [*enumerate(model.members), (_TABLES_KEY, model.tables)]
    tensors = {f"{group}.{name}": array for group, weights in groups for name, array in weights.items()}
    tensors[_AREA_KEY] = model.learned_area.packed()
    return safetensors.numpy.save(tensors, {_HEADER_KEY: json.dumps(description)})


def damaged(cause: object) -> Refusal:
    return Refusal(
        f"The model file is damaged, cut short or not a Road Selector model ({cause}). "
        "Choose a .roadmodel file made by Train selector, or train it again."
    )


def read(path: str | Path) -> Model:
    if not Path(path).is_file():
        raise Refusal(f'The model file "{path}" does not exist. Choose a .roadmodel file made by Train selector.')
    try:
        with safetensors.safe_open(path, "numpy") as file:
            if _HEADER_KEY not in (file.metadata() or {}):
                raise ValueError("it has no description")
            description = json.loads(file.metadata()[_HEADER_KEY])
            version = _checked(description["format"], int)
            if version > FORMAT:
                raise Refusal(f"The model file has the newer format {version}. Update Road Selector to open it.")
            keys = set(file.keys())
            has_area = version >= 2 or _AREA_KEY in keys
            area = LearnedArea.unpacked(file.get_tensor(_AREA_KEY)) if has_area else LearnedArea()
            members: dict[str, Weights] = {}
            for key in sorted(keys - {_AREA_KEY}):
                member, _, name = key.partition(".")
                members.setdefault(member, {})[name] = file.get_tensor(key)
        model: Model = _checked(description, Model)
        model.learned_area = area
        model.tables = members.pop(_TABLES_KEY, {})
        model.members = list(members.values())
        _check_values(model)
    except (
        safetensors.SafetensorError,
        OSError,
        ValueError,
        TypeError,
        KeyError,
        OverflowError,
        RecursionError,
    ) as error:
        raise damaged(error) from None
    return model


def _check_values(model: Model) -> None:
    try:
        model.architecture.check()
    except Refusal as refusal:
        raise ValueError(str(refusal).partition(". ")[0]) from None
    encoding = model.encoding
    if not 1 <= len(model.members) <= _MOST_MEMBERS or not encoding.scaling:
        raise ValueError("it holds no usable network")
    if not all(np.isfinite(array).all() for weights in [*model.members, model.tables] for array in weights.values()):
        raise ValueError("its weights are not finite")
    if model.tables and not are_sound(model.tables, len(encoding.scaling)):
        raise ValueError("its decision tables do not fit its inputs")
    if model.temperature <= 0 or any(spread <= 0 for _, spread in encoding.scaling.values()):
        raise ValueError("its scaling is not positive")
    if not all(0 <= strength <= 1 for strength in [encoding.default_strength, *encoding.class_strength.values()]):
        raise ValueError("a class strength is out of range")


def _checked(value: Any, kind: Any) -> Any:
    """A JSON value as the annotated type."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        # A field that the file lacks takes its default, or is a TypeError if it has none.
        hints = typing.get_type_hints(kind)
        return typing.cast(type, kind)(**{name: _checked(value[name], hints[name]) for name in hints if name in value})
    if origin is types.UnionType:
        return None if value is None else _checked(value, arguments[0])
    if origin is list and isinstance(value, list):
        return [_checked(item, arguments[0]) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _checked(item, arguments[1]) for key, item in value.items()}
    if (kind is float and type(value) in (int, float) and math.isfinite(value)) or (
        kind is not float and type(value) is kind
    ):
        return value
    raise ValueError(f"unexpected value {value!r:.40}")
