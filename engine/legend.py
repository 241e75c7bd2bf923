"""What a style needs to know of a layer's classes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..roads.core.aliases import Indices, Metres
from ..roads.core.arrays import group_mean
from ..roads.topology.recognition import Recognition


def legend_figures(
    recognition: Recognition, row_class: Indices, row_length: Metres, class_strength: np.ndarray
) -> dict[str, Any]:
    """The main class field, and for each of its values a rank from 0 and a share of the length.

    `class_strength` is by class; the stronger is the more important.
    """
    classes = recognition.roads.classes
    if not classes:
        return {"CLASS_FIELD": None, "CLASS_RANKS": [], "FIELDS_USED": _list_fields_used(recognition)}
    column = next((one for one in classes if one.name == recognition.scheme_field), classes[0])
    strength = group_mean(column.codes, class_strength[row_class], row_length, len(column.values))
    share = np.bincount(column.codes, row_length, len(column.values)) / row_length.sum()
    present = np.flatnonzero(share > 0)
    rank = np.unique(-strength[present].round(6), return_inverse=True)[1]
    rows = [[column.values[i], int(place), float(share[i])] for i, place in zip(present, rank)]
    return {
        "CLASS_FIELD": column.name,
        "CLASS_RANKS": sorted(rows, key=lambda row: row[1]),
        "FIELDS_USED": _list_fields_used(recognition),
    }


def _list_fields_used(recognition: Recognition) -> dict[str, str]:
    """By parameter name, the class and route fields of a layer that no scheme describes."""
    columns = {"CLASS_FIELDS": next(iter(recognition.roads.classes), None), "ROUTE_FIELD": recognition.roads.route}
    return {parameter: column.name for parameter, column in columns.items() if column and not recognition.schemes}
