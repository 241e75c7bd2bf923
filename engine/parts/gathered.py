"""What the regions found, as arrays by row of the whole layer."""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from ...jobs import ROLES, Column, Feedback, Table, Values
from ...roads.core.aliases import Mask
from .layer_in_parts import LayerInParts
from .region_links import LayerLinks
from .region_selection import RegionSelection
from .region_tables import own_changes
from .regions import Region
from .seen_messages import SeenMessages
from .squares import FINE_SIDES

_BY_ROW = ("level", "length", "drawn_length", "is_path", "lock", "wish")
_ORDER = ("sel_keep", "sel_score", "sel_rank", "sel_why", "sel_scale", "sel_role", "sel_note", "sel_taught", "sel_lock")


class Gathered:
    """The arrays are those of RegionSelection. Rows that are in no region never come in."""

    def __init__(self, layer: LayerInParts, feedback: Feedback) -> None:
        is_road, count = layer.recognition.is_road, len(layer.is_in_a_region)
        self.level, self.is_path = np.full(count, -np.inf), np.zeros(count, bool)
        self.length, self.drawn_length = np.zeros((2, count), np.float32)
        self.lock, self.wish = np.full((2, count), np.nan, np.float32)
        self.links, self.fine_squares, self.class_strength = LayerLinks(count), np.zeros(FINE_SIDES), np.zeros(1)
        self.binned_lengths: list[np.ndarray | None] = []  # by region
        self.tables: dict[str, list[Table]] = {"REVIEW": [], "CHANGES": []}
        self.columns: dict[str, Values] = {
            "sel_keep": np.zeros(count, np.int32),
            "sel_why": Column("sel_why", ["not a road", "unusable"], is_road.astype(np.int16)),
            "sel_role": Column("sel_role", [ROLES[-1], None], is_road.astype(np.int16)),
            "sel_note": Column("sel_note", ["not a road", "no usable line"], is_road.astype(np.int16)),
        }
        self._layer, self._feedback, self._said = layer, feedback, SeenMessages()

    @property
    def total(self) -> float:
        """Metres."""
        return float(self.length.sum(dtype=float))

    def percent_of(self, rows: Mask) -> float:
        return float(100 * self.length.sum(dtype=float, where=rows) / self.total)

    def add(self, region: Region, found: RegionSelection) -> None:
        rows = region.rows[region.is_own]
        for name in _BY_ROW:
            getattr(self, name)[rows] = getattr(found, name)
        for name, values in found.columns.items():
            if isinstance(values, Column):
                codes = np.array([self._code(name, value) for value in values.values])
                cast(Column, self.columns[name]).codes[rows] = codes[values.codes]
            else:
                if name not in self.columns:
                    self.columns[name] = np.full(len(self.length), np.nan)
                cast(np.ndarray, self.columns[name])[rows] = values
        self.links.add(region.rows, found.links)
        self.fine_squares, self.class_strength = self.fine_squares + found.fine_squares, found.class_strength
        self.binned_lengths.append(found.binned_length)
        for name, table in found.tables.items():
            self.tables[name].append(own_changes(table, region, self._layer) if name == "CHANGES" else table)
        self._said.pass_on_new(found.messages, self._feedback)

    def columns_for(self, keep: Mask, is_link: Mask, rank: np.ndarray, scale: np.ndarray) -> dict[str, Values]:
        """A region gave its reasons for an estimate of the cut. Where the real one differs, so does the reason."""
        differs = keep != self.columns["sel_keep"]
        for rows, why, note in (
            (differs & ~keep, "model", "just beyond the amount"),
            (differs & keep, "model", "just within the amount"),
            (differs & keep & is_link, "link", "a link that joins kept roads"),
        ):
            cast(Column, self.columns["sel_why"]).codes[rows] = self._code("sel_why", why)
            cast(Column, self.columns["sel_note"]).codes[rows] = self._code("sel_note", note)
        columns = self.columns | {"sel_keep": keep.astype(np.int32), "sel_rank": rank, "sel_scale": scale}
        return {name: columns[name] for name in _ORDER if name in columns}

    def _code(self, name: str, value: Any) -> int:
        values = cast(list[Any], cast(Column, self.columns[name]).values)
        if value not in values:
            values.append(value)
        return values.index(value)
