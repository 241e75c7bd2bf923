"""New layers in the form in which a job gives them back."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..jobs import Column, Table, Values
from ..roads.topology.splitting import Parts


def parts_table(parts: Parts, columns: dict[str, Values]) -> Table:
    """Each column has a value for each part."""
    extra = [None if np.isnan(axis).all() else axis for axis in parts.vertices.T[2:]]
    z, m = extra or (None, None)
    return Table(columns, parts.vertices[:, :2], parts.offsets, z, m, parts.parent)


def values_at(values: Values, rows: np.ndarray) -> Values:
    """Those of some rows, given as a mask or by number."""
    return replace(values, codes=values.codes[rows]) if isinstance(values, Column) else values[rows]
