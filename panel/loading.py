"""For what the panel has only once the engine has scored the layer."""

from __future__ import annotations

from typing import TypeVar

_Value = TypeVar("_Value")


def loaded(value: _Value | None) -> _Value:
    if value is None:
        raise RuntimeError("The layer has not been scored yet.")
    return value
