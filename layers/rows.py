"""Turns the engine's results into features, a batch at a time."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from qgis.core import QgsFeature, QgsFields, QgsGeometry, QgsWkbTypes

from ..jobs import Column, Table
from ..runtime.progress import BATCH
from ..runtime.resources import RESOURCES
from .fields import as_fields, new_field, set_attributes
from .line_fields import LineFields
from .output_fields import OutputFields, stale_fields
from .reading import Layer


@dataclass
class Rows:
    """A layer that is ready to be written."""

    fields: QgsFields
    geometry_type: QgsWkbTypes.Type
    count: int
    batches: Iterator[list[QgsFeature]]
    fid_is_key: bool = True  # False: a GeoPackage that took the field "fid" as its key would lose rows
    has_multipart: bool = False  # whatever `geometry_type` says
    needs_new_key: bool = False  # the input's id fields may be NULL or repeat


def input_rows(output_fields: OutputFields, wanted: np.ndarray | None = None) -> Rows:
    """The input's features, or the wanted ones, with our fields."""
    layer = output_fields.layer
    mask = np.ones(len(layer.ids), bool) if wanted is None else wanted
    batches = (
        output_fields.extend(list(compress(features, mask[rows].tolist())), rows[mask[rows]])
        for rows, features in layer.batches()
    )
    return Rows(
        output_fields.fields,
        layer.source.wkbType(),
        int(mask.sum()),
        batches,
        output_fields.fid_is_key,
        layer.has_multipart,
    )


def table_rows(table: Table, kind: QgsWkbTypes.Type) -> Rows:
    """A new layer."""
    placed = [(index, new_field(name, values), values) for index, (name, values) in enumerate(table.columns.items())]
    fields, first = as_fields(field for _, field, _ in placed), placed[0][2]
    total = len(first.codes if isinstance(first, Column) else first)
    geometries = _Geometries(table, kind)

    def batches() -> Iterator[list[QgsFeature]]:
        for rows in np.split(np.arange(total), range(BATCH, total, BATCH)):
            features = [QgsFeature(fields) for _ in rows]
            set_attributes(features, placed, rows)
            yield geometries.put_on(features, rows)

    return Rows(fields, geometries.kind, total, batches())


def split_rows(table: Table, output_fields: OutputFields, wanted: np.ndarray | None = None) -> Rows:
    """Pieces of the input's lines, or the wanted ones, each with the attributes of the feature that it came from."""
    layer, geometries = output_fields.layer, _Geometries(table, QgsWkbTypes.Type.LineString)
    key = output_fields.fields.lookupField("fid") if output_fields.fid_is_key else -1
    pieces = np.arange(len(np.asarray(table.rows))) if wanted is None else np.flatnonzero(wanted)
    parents = np.asarray(table.rows)[pieces]
    by_parent, counts = pieces[np.argsort(parents, kind="stable")], np.bincount(parents, minlength=len(layer.ids))
    starts = np.cumsum(counts) - counts

    def batches() -> Iterator[list[QgsFeature]]:
        line_fields = table.sources and LineFields(layer, table.sources)
        for rows, originals in layer.batches():
            owners = np.repeat(np.arange(len(rows)), counts[rows])
            places = starts[rows][owners] + np.arange(len(owners)) - np.searchsorted(owners, owners)
            features = [originals[owner] for owner in owners.tolist()]
            if line_fields:
                features = line_fields.apply_values(features, by_parent[places])
            features = output_fields.extend(features, by_parent[places])
            if key >= 0:  # the pieces of one road cannot share its key
                for feature, place in zip(features, by_parent[places].tolist()):
                    feature.setAttribute(key, place + 1)
            yield geometries.put_on(features, by_parent[places])

    return Rows(output_fields.fields, geometries.kind, len(parents), batches(), output_fields.fid_is_key)


def generalized_rows(table: Table, layer: Layer) -> Rows:
    """Lines with the values that hold along them, less those fields of ours that hold for one input row alone."""
    names = json.loads((RESOURCES / "row-fields.json").read_text("utf-8"))
    stale = stale_fields(names["texts"], names["numbers"], table.columns)
    return replace(split_rows(table, OutputFields(layer, table.columns, stale)), needs_new_key=True)


class _Geometries:
    """A table's points or lines, if it has any."""

    def __init__(self, table: Table, kind: QgsWkbTypes.Type) -> None:
        self.is_point = kind == QgsWkbTypes.Type.Point
        kind = kind if table.z is None else QgsWkbTypes.addZ(kind)
        self.part_kind = kind if table.m is None else QgsWkbTypes.addM(kind)
        self.kind = self.part_kind if table.lines is None else QgsWkbTypes.multiType(self.part_kind)
        self.offsets, self.lines = table.offsets, table.lines
        self.axes = [axis for axis in (table.xy, table.z, table.m) if axis is not None]

    @cached_property
    def vertices(self) -> np.ndarray:
        return np.column_stack(self.axes).astype("<f8", copy=False)

    def put_on(self, features: list[QgsFeature], rows: np.ndarray) -> list[QgsFeature]:
        if self.offsets is None:
            return features
        if self.lines is None:
            shapes = self._parts(self.offsets[rows], self.offsets[rows + 1])
        else:
            shapes = [self._multipart(self.offsets[self.lines[row] : self.lines[row + 1] + 1]) for row in rows]
        for feature, wkb in zip(features, shapes):
            geometry = QgsGeometry()
            if wkb:
                geometry.fromWkb(wkb)
            feature.setGeometry(geometry)
        return features

    def _parts(self, starts: np.ndarray, ends: np.ndarray) -> list[bytes]:
        """The WKB of each run of vertices; empty where there is none."""
        header, vertices = struct.pack("<BI", 1, int(self.part_kind)), self.vertices
        return [
            header + (b"" if self.is_point else struct.pack("<I", end - start)) + vertices[start:end].tobytes()
            if end > start
            else b""
            for start, end in zip(starts.tolist(), ends.tolist())
        ]

    def _multipart(self, offsets: np.ndarray) -> bytes:
        parts = self._parts(offsets[:-1], offsets[1:])
        return struct.pack("<BII", 1, int(self.kind), len(parts)) + b"".join(parts)
