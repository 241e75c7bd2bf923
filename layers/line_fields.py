"""The input's fields on generalized lines."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from qgis.core import QgsFeature

from ..jobs import Column, SourceRows
from ..line_values import find_dominant_rows, may_vary_along_line
from .fields import primitive
from .reading import Layer


class LineFields:
    """Each line's value of each field of `layer`: the dominant one among its `sources`, or else NULL."""

    def __init__(self, layer: Layer, sources: SourceRows) -> None:
        indices = [index for index, name in enumerate(layer.fields.names()) if may_vary_along_line(name, sources)]
        rows, source_index = np.unique(sources.row, return_inverse=True)
        codes = np.zeros((len(indices), len(rows)), np.int32)
        # For each field, a value's code and the attribute as QGIS gave it, by its hashable form.
        seen: list[dict[Any, tuple[int, Any]]] = [{} for _ in indices]
        is_source = np.zeros(len(layer.ids), bool)
        is_source[rows] = True
        for batch_rows, features in layer.batches(indices):
            selected = np.flatnonzero(is_source[batch_rows])
            records = [features[position].attributes() for position in selected.tolist()]
            positions = np.searchsorted(rows, batch_rows[selected])
            for index, known, field_codes in zip(indices, seen, codes):
                values = (record[index] for record in records)
                field_codes[positions] = [known.setdefault(primitive(one), (len(known), one))[0] for one in values]

        sources = replace(sources, row=source_index)
        self._columns: dict[int, Column] = {}  # by field index; the code -1 is NULL
        for index, known, field_codes in zip(indices, seen, codes):
            dominant = find_dominant_rows(sources, Column("", list(known), field_codes))
            attributes = [*(attribute for _, attribute in known.values()), None]
            self._columns[index] = Column("", attributes, np.append(field_codes, -1)[dominant])

    def apply_values(self, features: list[QgsFeature], lines: np.ndarray) -> list[QgsFeature]:
        """Return copies of the input's `features` with the values of the lines at the indices `lines`."""
        copies = list(map(QgsFeature, features))
        for index, column in self._columns.items():
            for feature, code in zip(copies, column.codes[lines].tolist()):
                feature.setAttribute(index, column.values[code])
        return copies
