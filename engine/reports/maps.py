"""A map of a network, as an embedded picture so that its size does not grow with the roads."""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ...roads.core.arrays import offsets_of, owners
from ...roads.core.graph import Graph

_PIXELS = 1600  # about twice the size shown, so that the browser smooths the lines
_MARGIN = 8  # pixels
_FEW_LINES, _MANY_LINES = 2000, 50_000  # the pen narrows at each


class LineGroup(NamedTuple):
    """Lines that are drawn alike, and share an entry in the legend."""

    name: str
    colour: str  # as #rrggbb
    lines: np.ndarray  # by line of the graph: whether it belongs
    bold: bool = True


class NetworkMap(NamedTuple):
    legend: dict[str, str]  # each name's colour
    png_base64: str


def network_map(graph: Graph, groups: Sequence[LineGroup], framed: np.ndarray | None = None) -> NetworkMap:
    """Draw the groups in turn, the last on top. The map spans the `framed` lines (a mask by line), or else all."""
    vertex_line = owners(graph.offsets)
    frame = graph.xy if framed is None else graph.xy[framed[vertex_line]]
    low, high = frame.min(axis=0), frame.max(axis=0)
    zoom = _PIXELS / max((high - low).max(), 1e-9)
    xy = (graph.xy - [low[0], high[1]]) * [zoom, -zoom] + _MARGIN
    width, height = (np.ceil((high - low) * zoom) + 2 * _MARGIN).astype(int)
    pen = 4 if len(graph) < _FEW_LINES else 2 if len(graph) < _MANY_LINES else 1

    picture = np.zeros((height, width), np.uint8)
    segment_start = np.flatnonzero(vertex_line[1:] == vertex_line[:-1])
    for index, group in enumerate(groups, 1):
        first = segment_start[group.lines[vertex_line[segment_start]]]
        picture[_ink(xy[first], xy[first + 1], width, height, pen + group.bold)] = index
    png = _png(picture, ["#ffffff", *(group.colour for group in groups)])
    legend = {group.name: group.colour for group in reversed(groups) if group.lines.any()}
    return NetworkMap(legend, base64.b64encode(png).decode())


def _ink(start: np.ndarray, stop: np.ndarray, width: int, height: int, pen: int) -> np.ndarray:
    """By row and column, the pixels under some segments: all at once, where ImageDraw takes a call for each line."""
    seen = ((np.maximum(start, stop) >= 0) & (np.minimum(start, stop) < [width, height])).all(axis=1)
    start, course = start[seen], (stop - start)[seen]
    dots = np.abs(course).max(axis=1).clip(0, 4 * _PIXELS).astype(np.int64) + 1
    offsets = offsets_of(dots)
    segment = owners(offsets)
    fraction = (np.arange(len(segment)) - offsets[segment]) / dots[segment]
    x, y = (start[segment] + course[segment] * fraction[:, None] - pen // 2).astype(np.int64).T
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    ink = np.zeros((height, width), bool)
    ink[y[inside], x[inside]] = True
    for _ in range(pen - 1):
        ink[1:] |= ink[:-1]
        ink[:, 1:] |= ink[:, :-1]
    return ink


def _png(picture: np.ndarray, palette: list[str]) -> bytes:
    """`picture` has, by row and column, a place in the palette."""
    image = Image.fromarray(picture)
    image.putpalette(bytes.fromhex("".join(colour.removeprefix("#") for colour in palette)))
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
