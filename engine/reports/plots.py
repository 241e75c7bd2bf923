"""Where the marks of each plot go, in pixels. resources/templates/plots.html draws them as SVG."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .page import shortened

# The paper's colours for the four outcomes.
OUTCOME_COLOURS = {"TP": "#404040", "FP": "#f28e1c", "FN": "#1f78d1", "TN": "#cfcfcf"}
OUTCOME_NAMES = {"TP": "Correctly kept", "FP": "Wrongly kept", "FN": "Wrongly dropped", "TN": "Correctly dropped"}
OURS, THEIRS = "#1f8a7d", "#9aa1a9"
HALF_WIDTH, FULL_WIDTH = 450, 930
_HEIGHT = 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 66, 16, 10, 44  # the margins round a plot's axes
_BAR_THICKNESS, _ROW_GAP = 14, 10
_FIGURE_WIDTH = 62  # room for the figure at the end of the longest bar
_FIRST_WIDE_LETTER = 0x2E80  # East Asian letters are twice as wide
_MOST_POINTS = 400
_LETTER_WIDTH = 7.8


@dataclass
class Series:
    """Values of one colour. Series that share a name share an entry in the legend."""

    name: str
    colour: str
    y: Sequence[float] | np.ndarray
    x: Sequence[float] | np.ndarray = ()
    dot: int | None = None  # the point to mark, on a line


class Axis:
    """Round ticks that span some values, placed between two pixels."""

    def __init__(self, values: np.ndarray, start: float, stop: float, whole: bool = False) -> None:
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        if high - low <= 1e-9 * max(abs(high), 1):
            high = low + max(abs(low), 1)
        rough = max((high - low) / 5, whole)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)
        self.ticks = np.arange(math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6) + 1) * step
        self.start, self.stop = start, stop

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.ticks[[0, -1]], [self.start, self.stop])

    @property
    def labels(self) -> list[tuple[str, float]]:
        """Each tick's text and pixel."""
        return [(f"{tick:,g}", pixel) for tick, pixel in zip(self.ticks, self(self.ticks))]


class Curve(NamedTuple):
    colour: str
    points: np.ndarray  # by point: x and y
    dot: tuple[float, float] | None


class Bar(NamedTuple):
    colour: str
    x: float
    y: float
    width: float
    height: float
    figure: str = ""  # written at its end


@dataclass
class Plot:
    """Curves or upright bars on two axes."""

    legend: dict[str, str]  # each name's colour
    titles: tuple[str, str]  # of x and y
    x: Axis
    y: Axis
    width: int
    height: int = _HEIGHT
    curves: list[Curve] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)


class BarRow(NamedTuple):
    label: str
    middle: float
    bars: list[Bar]


class BarChart(NamedTuple):
    legend: dict[str, str]
    width: int
    height: int
    left: float  # where the bars start
    rows: list[BarRow]


def _legend(series: Sequence[Series]) -> dict[str, str]:
    return {one.name: one.colour for one in series if one.name}


def _axes(x: np.ndarray, y: np.ndarray, width: int, whole_x: bool) -> tuple[Axis, Axis]:
    return Axis(x, _LEFT, width - _RIGHT, whole_x), Axis(y, _HEIGHT - _BOTTOM, _TOP)


def line_plot(series: Sequence[Series], titles: tuple[str, str], width: int = HALF_WIDTH) -> Plot:
    xs, ys = np.concatenate([line.x for line in series]), np.concatenate([line.y for line in series])
    x, y = _axes(xs, ys, width, whole_x=len(xs) > 0 and xs.max() > 1)
    curves = []
    for line in series:
        points = np.stack([x(np.asarray(line.x, float)), y(np.asarray(line.y, float))], axis=1)
        known = np.isfinite(line.y)
        dot = tuple(points[line.dot]) if line.dot is not None and known[line.dot] else None
        curves.append(Curve(line.colour, _thinned(points[known]), dot))
    return Plot(_legend(series), titles, x, y, width, curves=curves)


def _thinned(points: np.ndarray) -> np.ndarray:
    if len(points) <= _MOST_POINTS:
        return points
    travelled = np.append(0, np.cumsum(np.abs(np.diff(points, axis=0)).sum(axis=1)))
    return points[np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_POINTS)))]


def histogram(cuts: np.ndarray, series: Sequence[Series], titles: tuple[str, str]) -> Plot:
    """Each series has a count for each bin between `cuts`, and the series stand side by side."""
    x, y = _axes(cuts, np.concatenate([[0, 5], *(counts.y for counts in series)]), HALF_WIDTH, whole_x=False)
    lefts = x(cuts)
    width = max(lefts[1] - lefts[0] - 2, 0) / len(series)
    bars = [
        Bar(counts.colour, left + 1 + place * width, top, width, y.start - top)
        for place, counts in enumerate(series)
        for left, top in zip(lefts, y(np.asarray(counts.y, float)))
    ]
    return Plot(_legend(series), titles, x, y, HALF_WIDTH, bars=bars)


def bar_chart(
    labels: Sequence[str], series: Sequence[Series], written: Callable[[float], str], width: int = FULL_WIDTH
) -> BarChart:
    """A row of horizontal bars for each label. A negative or missing value has its figure, and no bar."""
    labels = [shortened(label, int(width * 0.4 / _LETTER_WIDTH)) for label in labels]
    letters = max((sum(1 + (ord(letter) >= _FIRST_WIDE_LETTER) for letter in label) for label in labels), default=0)
    left = min(letters * _LETTER_WIDTH + 14, width * 0.6)
    row_height = _BAR_THICKNESS * len(series) + _ROW_GAP
    lengths = np.nan_to_num(np.array([one.y for one in series], float), posinf=0).clip(0)
    lengths *= (width - left - _FIGURE_WIDTH) / (lengths.max(initial=0) or 1)
    rows = []
    for row, label in enumerate(labels):
        bars = []
        for place, one in enumerate(series):
            top = row * row_height + _ROW_GAP // 2 + place * _BAR_THICKNESS
            bars.append(Bar(one.colour, left, top, lengths[place, row], _BAR_THICKNESS - 1, written(one.y[row])))
        rows.append(BarRow(label, (row + 0.5) * row_height, bars))
    return BarChart(_legend(series), width, row_height * len(labels), left, rows)
