"""What the Python API gives back."""

from __future__ import annotations

import html
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from geopandas import GeoDataFrame
from pandas import DataFrame

from . import engine
from .jobs import DescribeModel

type FilePath = str | os.PathLike[str]
Figures = dict[str, Any]  # the algorithm's numeric and text outputs, by their names in lower case


def _write_atomically(path: FilePath, content: bytes) -> None:
    """Replace the file at `path`. A write that fails, as at a file size limit, leaves the earlier file unchanged."""
    file = Path(path).expanduser()
    if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
        file.write_bytes(content)  # a device or a read-only file must not be replaced by a rename
        return
    file = file.resolve()
    with TemporaryDirectory(prefix=".", dir=file.parent) as directory:
        temporary = Path(directory, file.name)
        temporary.write_bytes(content)
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.replace(file)


@dataclass(frozen=True)
class Report:
    """A self-contained HTML page, which a notebook shows."""

    html: str = field(repr=False)

    def save(self, path: FilePath) -> None:
        """Write the page to an .html file."""
        _write_atomically(path, self.html.encode())

    def _repr_html_(self) -> str:
        # A frame of its own keeps the page's styles out of the notebook.
        style = "width: 100%; height: 800px; border: 0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


@dataclass(frozen=True)
class Model:
    """A trained model, for `select_roads`. One that was just trained has `figures` and may have a `report`."""

    contents: bytes = field(repr=False)  # of a .roadmodel file
    figures: Figures = field(default_factory=dict, compare=False)
    report: Report | None = field(default=None, compare=False)

    @classmethod
    def load(cls, path: FilePath) -> Model:
        """Read a .roadmodel file. Raises Refusal if it is missing or damaged."""
        file = Path(path).expanduser()
        engine.run(DescribeModel(str(file)))
        return cls(file.read_bytes())

    def save(self, path: FilePath) -> None:
        """Write a .roadmodel file, which QGIS opens too."""
        _write_atomically(path, self.contents)

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_() if self.report else None


@dataclass(frozen=True, eq=False)
class Generalization:
    """The lines to draw (`output`), and the `links` from each sel_line to the input rows that it stands for."""

    output: GeoDataFrame = field(repr=False)
    links: DataFrame = field(repr=False)
    figures: Figures


@dataclass(frozen=True, eq=False)
class Review:
    """A selection (`output`), the `stretches` to check in it, and its `changes` from a previous one."""

    output: GeoDataFrame = field(repr=False)
    stretches: GeoDataFrame = field(repr=False)
    changes: GeoDataFrame | None = field(repr=False)
    figures: Figures
    report: Report

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`output` is the input with sel_result. `figures` has accuracy, auc, f1, kept_km and the rest."""

    output: GeoDataFrame = field(repr=False)
    figures: Figures
    report: Report

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


@dataclass(frozen=True, eq=False)
class DualGraph:
    """The split roads (`output`), the graph's `nodes` and `edges`, and the `problems` in the data."""

    output: GeoDataFrame = field(repr=False)
    nodes: GeoDataFrame = field(repr=False)
    edges: GeoDataFrame = field(repr=False)
    problems: GeoDataFrame = field(repr=False)
    figures: Figures


@dataclass(frozen=True, eq=False)
class Comparison:
    """`table` has a row for each model. `model` is the best, and `figures["best"]` its name."""

    table: DataFrame = field(repr=False)
    model: Model
    figures: Figures
    report: Report

    def _repr_html_(self) -> str:
        return self.report._repr_html_()
