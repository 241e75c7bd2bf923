"""The jobs that QGIS gives the engine, and their results. Both sides import this file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Union

import numpy as np

# The order of these lists is public: Processing models store an option's position.
PRESETS = ["Recommended", "Paper"]
CONVOLUTIONS = ["GCN", "SAGE-Mean", "SAGE-Max", "SAGE-LSTM", "GAT", "MLP", "Road"]
DEPTHS = ["JK", "Res", "Dense", "Plain", "JK-Max", "JK-LSTM"]
SPLITS = ["Auto", "Never", "Always"]
ROLES = ["road", "carriageway", "roundabout", "ramp", "path", "not a road"]
DEVICES = ["Auto", "CPU", "CUDA"]

FOLDS = 5
MOST_TRIALS = 1000
SETTING_LIMITS = {"layers": 64, "width": 2048, "heads": 32, "epochs": 100_000}
MAX_ROADS = 500_000_000
SMALL_LAYER = 400_000  # roads; up to so many are taken on whatever memory and disk are free
SMALLEST_PART = 100  # roads; every part also takes its surroundings, so smaller ones only cost time
LINE_WIDTH = 0.5  # mm
BUNDLED_KEEP_PERCENT = 40.0


class Refusal(Exception):
    """Input that cannot be used. The text names the cause and the remedy."""


@dataclass
class WkbFile:
    """Stands for the bytes of a large layer's geometry, which QGIS has put in a temporary file."""

    path: str

    def __getitem__(self, part: slice) -> bytes:
        return self.joined([part.start], [part.stop])

    def joined(self, starts: Iterable[int], stops: Iterable[int]) -> bytes:
        """Read, not mapped: a map's pages count as memory, and on Windows a mapped file cannot be removed."""
        pieces = []
        with open(self.path, "rb") as file:
            for start, stop in zip(starts, stops):
                file.seek(start)
                pieces.append(file.read(stop - start))
                if len(pieces[-1]) < stop - start:
                    raise Refusal(f"The temporary file {self.path} was cut short during the run. Run again.")
        return b"".join(pieces)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers cannot open the file, so it travels as its bytes."""
        return bytes, (Path(self.path).read_bytes(),)


@dataclass
class Shapes:
    """One geometry for each row: row i is `wkb[offsets[i]:offsets[i + 1]]`, empty when null."""

    wkb: bytes | WkbFile
    offsets: np.ndarray
    crs: str  # WKT or an authority code; x is always easting or longitude
    name: str = ""

    @classmethod
    def of(cls, rows: Sequence[bytes], crs: str, name: str = "") -> Shapes:
        """From the WKB of each row. Curves must already be straight segments."""
        return cls(b"".join(rows), np.cumsum([0, *map(len, rows)]), crs, name)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def run_of_rows(self, first: int, stop: int | None) -> tuple[bytes, np.ndarray]:
        """Their WKB, read at once, and their offsets in it."""
        cuts = self.offsets[min(first, len(self)) : None if stop is None else stop + 1]
        return self.wkb[int(cuts[0]) : int(cuts[-1])], cuts - cuts[0]


@dataclass
class Column:
    """A field's values: row i holds `values[codes[i]]`, a text, number, boolean or None."""

    name: str
    values: list[Any] | np.ndarray  # an array only for scores, with NaN for None
    codes: np.ndarray

    @classmethod
    def of(cls, name: str, rows: Iterable[Any]) -> Column:
        seen: dict[Any, int] = {}
        codes = np.array([seen.setdefault(value, len(seen)) for value in rows], np.int32)
        return cls(name, list(seen), codes)

    def tolist(self) -> list[Any]:
        return [self.values[code] for code in self.codes.tolist()]


@dataclass
class Roads:
    """A road layer, and how to find its junctions."""

    shapes: Shapes
    classes: list[Column] = field(default_factory=list)
    route: Column | None = None
    numbers: list[Column] = field(default_factory=list)
    level: Column | None = None
    snap: float | None = None  # metres; None is estimated
    join_crossings: bool = False
    other_fields: list[Column] = field(default_factory=list)  # may tell class, route, level, or what is no road
    detect_class: bool = True  # take class, route and level from `other_fields` where they are not given
    part_size: int | None = None  # the most rows of a region, where a job works in parts; None follows free memory
    scheduler: str | None = None  # the address of the user's Dask scheduler; None is this computer


def checked_part_size(given: Any) -> int | None:
    """0 is what some of QGIS's widgets make of an empty box."""
    if given and not (isinstance(given, (int, float)) and SMALLEST_PART <= given <= MAX_ROADS):
        raise Refusal(f"PART_SIZE is {given!r}. Give {SMALLEST_PART:,} to {MAX_ROADS:,} roads, or leave it empty.")
    return int(given) if given else None


@dataclass
class Expert:
    """The expert's smaller-scale layer."""

    shapes: Shapes
    tolerance: float | None = None  # metres; None is estimated
    area: Shapes | None = None  # where the layer is complete; None is estimated


Labels = Union[Expert, Column]


@dataclass
class Settings:
    """How to build and train a network. None takes the preset's value."""

    preset: str = "Recommended"
    convolution: str | None = None
    depth: str | None = None
    layers: int | None = None
    width: int | None = None
    heads: int | None = None
    dropout: float | None = None
    epochs: int | None = None
    seed: int = 0


@dataclass
class BuildDualGraph:
    """Tables: OUTPUT (lines, with `rows`), NODES (points), EDGES (lines), PROBLEMS (points).

    OUTPUT has sel_node, the sel_* features and, given an expert, sel_label. NODES has sel_node,
    sel_length, sel_degree and sel_label likewise; EDGES sel_from, sel_to and sel_turn; PROBLEMS
    sel_row (from 1), sel_kind (one of PROBLEM_KINDS) and sel_reason.
    Figures: NODE_COUNT, EDGE_COUNT, PROBLEM_COUNT, SNAP_USED and, given an expert, TOLERANCE_USED.
    """

    roads: Roads
    expert: Expert | None = None
    tables: list[str] = field(default_factory=lambda: ["OUTPUT", "NODES", "EDGES", "PROBLEMS"])


PROBLEM_KINDS = ["unusable", "duplicate", "snapped", "near miss", "crossing", "island"]


@dataclass
class TrainSelector:
    """Gives `model` and `report`. Figures: ACCURACY and AUC on the validation blocks, 0 to 1."""

    roads: Roads
    labels: Labels
    settings: Settings = field(default_factory=Settings)
    test_area: Shapes | None = None
    start_model: str | None = None  # a path, or "bundled"
    device: str = "Auto"
    report: bool = True
    places: Shapes | None = None  # towns, for a Recommended model to learn from; it then asks for them
    place_weight: Column | None = None  # by row of `places`: population, class or rank


@dataclass
class CompareModels:
    """Gives the table TABLE (no geometry), `report` and the best `model`. Figure: BEST (text)."""

    training: TrainSelector
    convolutions: list[str]
    depths: list[str]
    trials: int = 0
    folds: int = 1


@dataclass
class DescribeModel:
    """Figures: CLASS_FIELDS and NUMERIC_FIELDS (lists of names), ROUTE_FIELD and PLACE_WEIGHT (a name or None), and
    READS_PLACES.
    """

    model: str


@dataclass
class Previous:
    """An earlier selection: last year's edition, or the neighbouring sheets."""

    shapes: Shapes
    keep: Column | None = None  # its sel_keep; with None, all its roads were kept
    lock: Column | None = None  # its sel_lock
    sets_amount: bool = False  # its decisions hold whatever the job's amount, which is only a default


@dataclass
class OutputLocks:
    """The locked rows of an earlier selection that the run's output replaces."""

    INPUT_PRIORITY = 1  # that of the input's own locks

    parameter: str  # the output's name, for messages
    shapes: Shapes
    rows: np.ndarray  # each one's row in that selection, which tells duplicates apart
    lock: Column
    priority: np.ndarray  # by locked row: of several locks on one road, the highest wins


@dataclass
class SelectRoads:
    """Columns: sel_keep, sel_score, sel_rank, sel_why, sel_note, sel_scale, sel_role, sel_taught and maybe sel_zoom.

    Figures: KEPT_COUNT, KEPT_PERCENT, SOURCE_SCALE_USED (given, else estimated), TARGET_SCALE_USED (given, else the one
    that the amount suits), and for a legend CLASS_FIELD and CLASS_RANKS (rows of value, rank and share of length).
    `roads.classes` and `roads.numbers` may be in any order if they have the model's names.
    Where the layer is split there are no columns, but the table OUTPUT, which has them and sel_row (from 1).
    """

    roads: Roads
    model: str | None = None  # a path; None is the bundled model
    class_order: list[str] = field(default_factory=list)  # most important first
    keep_percent: float | None = None
    source_scale: float | None = None
    target_scale: float | None = None
    exponent: float = 0.5
    always_keep: np.ndarray | None = None  # a boolean for each row
    never_keep: np.ndarray | None = None
    lock: Column | None = None  # sel_lock, which wins over both
    places: Shapes | None = None
    boundary: Shapes | None = None
    connect: bool = True
    min_zoom: bool = False
    device: str = "Auto"
    split: str = "Never"  # one of SPLITS
    line_width: float = LINE_WIDTH  # mm on the map
    generalized: bool = False  # also give the tables GENERALIZED and LINKS, as GeneralizeRoads does
    previous: Previous | None = None  # also gives the table CHANGES, and the column sel_lock with the earlier locks
    review: bool = False  # also give the tables REVIEW and STRETCHES, which has each row's stretch as its sel_order
    report: bool = False
    hold: bool = False  # the engine keeps the ordering for CorrectSelection, until it is next asked to hold one
    place_weight: Column | None = None  # by row of `places`; each is then served at the scales that its size earns
    output_locks: list[OutputLocks] = field(default_factory=list)  # also gives the column sel_lock, with these merged

    def refuse_clashing_rules(self, describe: Callable[[int], str]) -> None:
        """`describe` names a row as its user would know it."""
        if self.always_keep is None or self.never_keep is None:
            return
        if both := np.flatnonzero(np.logical_and(self.always_keep, self.never_keep)).tolist():
            roads = ", ".join(map(describe, both[:5])) + (f" and {len(both) - 5:,} more" if len(both) > 5 else "")
            raise Refusal(f"A road is to be both always and never kept: {roads}. Change ALWAYS_KEEP or NEVER_KEEP.")


@dataclass
class CorrectSelection:
    """The selection that the engine holds, with other locks or another amount. It gives what SelectRoads would."""

    lock: Column | None = None
    keep_percent: float | None = None  # with neither this nor a scale, the amount stays
    target_scale: float | None = None
    review: bool = False


@dataclass
class GeneralizeRoads:
    """Tables: OUTPUT (lines, with `sources`, and `rows`: each line's main parent) and LINKS (no geometry).

    OUTPUT has sel_line (from 1), sel_name, sel_route and sel_level. LINKS has a row for each sel_line and each sel_row
    (from 1) that it stands for.
    Figure: LINE_COUNT.
    """

    roads: Roads
    target_scale: float | None = None  # the denominator; None is the one that suits the amount of road
    keep: Column | None = None  # only the rows with 1 are drawn; None draws all
    line_width: float = LINE_WIDTH  # mm on the map
    lock: Column | None = None  # sel_lock, which wins over `keep`


@dataclass
class Evaluate:
    """Column: sel_result (None where a road is not scored). Gives `report` and EVALUATION_FIGURES."""

    roads: Roads
    keep: Column
    labels: Labels
    score: Column | None = None
    area: Shapes | None = None
    report: bool = True
    taught: Column | None = None  # the sel_taught that belongs to `keep`; with no area, those roads are left out


_RATES = ["ACCURACY", "AUC", "PRECISION", "RECALL", "F1"]  # 0 to 1
_COUNTS = ["TP", "FP", "FN", "TN"]
EVALUATION_FIGURES = [
    *_RATES,
    *_COUNTS,
    *(f"{name}_LENGTH" for name in _RATES),
    *(f"{name}_KM" for name in _COUNTS),
    *(f"{who}{name}" for name in ("KEPT_KM", "DENSITY", "PIECES", "DEAD_ENDS") for who in ("", "EXPERT_")),
    "TRAINING_ROADS",  # among the scored roads; None if unknown
]


@dataclass
class CheckEngine:
    """Runs every step on a toy network, which also compiles them. Figures: INSTALLED, DEVICE_FOUND."""

    device: str = "Auto"


@dataclass
class CheckRoom:
    """Refuses a job on so many roads if the free memory will not hold it. It gives nothing."""

    row_count: int
    may_work_in_parts: bool
    part_size: int | None = None
    scheduler: str | None = None
    output_bytes: int = 0  # of outputs that stay in memory


Job = Union[
    CheckRoom,
    BuildDualGraph,
    TrainSelector,
    CompareModels,
    DescribeModel,
    SelectRoads,
    CorrectSelection,
    GeneralizeRoads,
    Evaluate,
    CheckEngine,
]

# Text is a Column. Numbers are an integer or a float array; NaN is NULL.
Values = Union[Column, np.ndarray]


@dataclass
class SourceRows:
    """The input rows whose values may hold for each generalized line. The arrays are indexed by pair of the two."""

    line: np.ndarray  # from 0; every line occurs
    row: np.ndarray
    share: np.ndarray  # of the line's length; those of one line sum to 1
    class_fields: list[str]  # no line has two classes


@dataclass
class Table:
    """A new layer in the CRS of the roads. Row i has the vertices `offsets[i]:offsets[i + 1]`."""

    columns: dict[str, Values]
    xy: np.ndarray | None = None  # None for a plain table; a row with no vertex has no geometry
    offsets: np.ndarray | None = None
    z: np.ndarray | None = None
    m: np.ndarray | None = None
    rows: np.ndarray | None = None  # the input row whose attributes each row carries
    lines: np.ndarray | None = None  # for multi-part rows: `offsets` is by line, and row i has `lines[i]:lines[i + 1]`
    sources: SourceRows | None = None  # of generalized lines, for `line_values.find_dominant_rows`


@dataclass
class Result:
    """What a job gives back. The engine writes no file."""

    figures: dict[str, Any] = field(default_factory=dict)  # None where a figure is undefined
    columns: dict[str, Values] = field(default_factory=dict)  # one value for each input row
    tables: dict[str, Table] = field(default_factory=dict)
    report: str = ""  # a self-contained HTML page
    model: bytes = b""  # the contents of a .roadmodel file


# Whole numbers that may be NULL, and so travel as floats.
INTEGER_FIELDS = {"sel_label", "sel_zoom", "sel_row", "sel_order", "sel_scale", "sel_node", "sel_degree", "sel_cutoff"}
INTEGER_FIELDS |= {"sel_taught"}


class Feedback:
    """Where a running job reports. This one is silent."""

    def progress(self, percent: float) -> None:
        pass

    def info(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        pass
