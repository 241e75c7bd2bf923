"""GeoDataFrames to the engine's arrays, and back."""

from __future__ import annotations

import json
import struct
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import shapely
from geopandas import GeoDataFrame, GeoSeries

from .api_feedback import warn
from .jobs import INTEGER_FIELDS, Column, Refusal, Shapes, SourceRows, Table, Values
from .line_values import find_dominant_rows, may_vary_along_line
from .schemes import SAMPLED_ROWS, is_named, worth_reading

POINT, LINE = 1, 2  # WKB types
_WITH_Z, _WITH_M = 1000, 2000  # added to a WKB type
_ROW_FIELDS = json.loads((Path(__file__).parent / "resources" / "row-fields.json").read_text("utf-8"))


def shapes_of(layer: GeoDataFrame | GeoSeries, argument: str) -> Shapes:
    if not isinstance(layer, (GeoDataFrame, GeoSeries)):
        raise Refusal(
            f"{argument} must be a GeoDataFrame or a GeoSeries, not {type(layer).__name__}. "
            "Read a file with geopandas.read_file, or wrap geometries in geopandas.GeoSeries with their crs."
        )
    if isinstance(layer, GeoDataFrame) and layer.active_geometry_name not in layer.columns:
        raise Refusal(f"{argument} has no active geometry column. Choose one with set_geometry.")
    if layer.crs is None:
        raise Refusal(f"{argument} has no CRS. Give it the one that its coordinates are in, with set_crs.")
    rows = shapely.to_wkb(layer.geometry.to_numpy(), flavor="iso")
    return Shapes.of([row or b"" for row in rows], layer.crs.to_wkt(), argument)


def plain(value: Any) -> Any:
    """A cell as the engine takes it: text, a number, a tuple of those, or None for every kind of missing value."""
    if isinstance(value, str):
        return value
    if isinstance(value, (list, tuple, set, np.ndarray)):
        return tuple(map(plain, value))
    if isinstance(value, dict):
        return json.dumps({str(key): item for key, item in value.items()}, default=plain, ensure_ascii=False)
    if pd.isna(value):
        return None
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, (int, float)) else str(value)


def with_lists_averaged(column: Column) -> Column:
    """OSMnx gives a merged road a list of its parts' numbers. Anything else is left for the engine to judge."""

    def mean(items: tuple[Any, ...]) -> Any:
        present = pd.Series([item for item in items if item is not None], dtype=object)
        numbers = pd.to_numeric(present, errors="coerce")
        return plain(numbers.mean()) if numbers.notna().all() else items

    return replace(column, values=[mean(value) if isinstance(value, tuple) else value for value in column.values])


class Fields:
    """A frame's attribute columns, by their names as text."""

    def __init__(self, frame: GeoDataFrame, contents: str = "roads") -> None:
        self._contents = contents
        self._series = {str(name): series for name, series in frame.items() if series.dtype.name != "geometry"}

    def find(self, wanted: object) -> str | None:
        """The frame's spelling of a name, allowing for letter case and a shapefile's ten letters."""
        if str(wanted) in self._series:
            return str(wanted)
        found = [name for name in self._series if is_named(name, [str(wanted).strip().casefold()])]
        return found[0] if len(found) == 1 else None

    def column(self, wanted: object, remedy: str = "Choose another.") -> Column:
        if (name := self.find(wanted)) is None:
            names = ", ".join(self._series) or "none"
            raise Refusal(f'The {self._contents} have no column "{wanted!s:.80}". {remedy} Their columns are: {names}.')
        return Column.of(str(wanted), map(plain, self._series[name].tolist()))

    def worth_reading(self, left_out: Sequence[str | None], with_names: bool, find_class: bool) -> list[str]:
        """Those that may tell class, route or level, with the options of `schemes.worth_reading`."""
        samples = {
            name: list(map(plain, series.iloc[:: len(series) // SAMPLED_ROWS + 1].tolist()))
            for name, series in self._series.items()
            if name not in left_out
        }
        return worth_reading(samples, with_names, find_class)


def matching(frame: GeoDataFrame, rule: Any, argument: str) -> np.ndarray | None:
    """Whether a rule holds, for each row. `@name` is a variable of the user's code, which must be four calls up."""
    if rule is None or (isinstance(rule, str) and not rule.strip()):
        return None
    remedy = "Give True or False for each road, or a query such as \"highway == 'primary'\"."
    if isinstance(rule, str):
        try:
            rule = frame.eval(rule, engine="python", level=4)
        except Exception as error:  # a query can raise whatever Python can
            hint = "A column's name goes in backticks if it has spaces or is a word of Python's, such as `class`."
            raise Refusal(f"The query in {argument} cannot be used: {error}. {remedy} {hint}") from error
    if isinstance(rule, pd.Series) and not rule.index.equals(frame.index):
        if not rule.index.is_unique or not frame.index.isin(rule.index.tolist()).all():
            raise Refusal(f"The index of {argument} does not match that of the roads. Make it from the same frame.")
        rule = rule.reindex(frame.index)
    if np.shape(rule) == (len(frame),):
        answers = Column.of(argument, map(plain, rule))
        if set(answers.values) <= {True, False, None}:
            return np.array(list(map(bool, answers.values)), bool)[answers.codes]
    raise Refusal(f"{argument} does not say which roads it holds for. {remedy}")


def with_columns(frame: GeoDataFrame, columns: dict[str, Values], stale: Sequence[str] = ()) -> GeoDataFrame:
    """A copy with our columns. An earlier run's are refreshed, or removed if `stale`. The user's own all stay."""
    output = frame.copy()
    for name, series in frame.items():
        ours = str(name).lower()
        if ours in columns and not _could_be_ours(series, isinstance(columns[ours], Column)):
            names = (f"usr{number or '_'}{name[4:]}" for number in count())
            free = next(new for new in names if new not in output.columns)
            warn(f'The column "{name}" holds other data than Road Selector writes there, so it is now "{free}".')
            output = output.rename(columns={name: free})
        elif ours in columns:
            output = output.rename(columns={name: ours})
        elif ours in stale and _could_be_ours(series, ours in _ROW_FIELDS["texts"]):
            output = output.drop(columns=name)
    for name, values in columns.items():
        output[name] = _array(name, values)
    return output


def split_frame(frame: GeoDataFrame, table: Table, stale: Sequence[str] = ()) -> GeoDataFrame:
    """Parts of the frame's lines, each with the index label and the attributes of the row that it came from."""
    parts = with_columns(frame.iloc[table.rows], table.columns, stale)
    parts[frame.active_geometry_name] = _geometries(table, LINE, frame).array
    return parts


def generalized_frame(frame: GeoDataFrame, table: Table) -> GeoDataFrame:
    """Lines with the values that hold along them, less those columns of ours that hold for one input row alone."""
    lines, sources = frame.iloc[table.rows].copy(), cast(SourceRows, table.sources)
    rows, source_index = np.unique(sources.row, return_inverse=True)
    sources = replace(sources, row=source_index)
    for position, (name, series) in enumerate(frame.iloc[rows].items()):
        if name != frame.active_geometry_name and may_vary_along_line(str(name), sources):
            dominant = find_dominant_rows(sources, Column.of("", map(plain, series.tolist())))
            if series.dtype.kind in "biu" and (dominant < 0).any():
                series = series.convert_dtypes()  # a nullable type, so that integers do not become floats
            lines.isetitem(position, series.array.take(dominant, allow_fill=True))
    stale = [*_ROW_FIELDS["texts"], *_ROW_FIELDS["numbers"]]
    return split_frame(lines, replace(table, rows=np.arange(len(lines))), stale)


def plain_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame({name: _array(name, values) for name, values in table.columns.items()})


def new_frame(table: Table, kind: int, roads: GeoDataFrame) -> GeoDataFrame:
    geometries = _geometries(table, kind, roads)
    if table.lines is not None:
        row = np.repeat(np.arange(len(table.lines) - 1), np.diff(table.lines))
        geometries = GeoSeries(shapely.multilinestrings(geometries.to_numpy(), indices=row), crs=roads.crs)
    return GeoDataFrame(plain_frame(table), geometry=geometries)


def _could_be_ours(series: pd.Series, is_text: bool) -> bool:
    """By its values. Numbers that have been through a CSV file may have come back as text."""
    present = [value for value in set(map(plain, series.tolist())) if value not in (None, "")]
    if is_text:
        return all(isinstance(value, str) for value in present)
    return bool(pd.to_numeric(pd.Series(present, dtype=object), errors="coerce").notna().all())


def _array(name: str, values: Values) -> Any:
    """Without an index, so that pandas places it by position."""
    if isinstance(values, Column):
        return pd.Series(values.values).take(values.codes).array
    return pd.array(values, dtype="Int32") if name in {*INTEGER_FIELDS, "sel_lock"} else values


def _geometries(table: Table, kind: int, roads: GeoDataFrame) -> GeoSeries:
    """By way of WKB, since shapely has no other way to make M values."""
    vertices = np.column_stack([axis for axis in (table.xy, table.z, table.m) if axis is not None]).astype("<f8")
    header = struct.pack("<BI", 1, kind + _WITH_Z * (table.z is not None) + _WITH_M * (table.m is not None))

    def wkb(start: int, end: int) -> bytes | None:
        size = struct.pack("<I", end - start) if kind == LINE else b""
        return header + size + vertices[start:end].tobytes() if end > start else None

    offsets = np.asarray(table.offsets).tolist()
    return GeoSeries.from_wkb(np.array(list(map(wkb, offsets, offsets[1:])), object), crs=roads.crs)
