"""Whole runs, each in a new process, against a copy of the same layer."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from .. import engine
from ..jobs import CheckEngine
from .processes import Run, measured, pair_inputs, process
from .tables import markdown

_REPEATED_UNDER = 10  # seconds: a shorter run is timed twice, and the faster counts
_WITH_GEOPANDAS = (
    "import sys, geopandas, road_selector; roads = geopandas.read_file(sys.argv[1]); {}.to_file(sys.argv[2])"
)


def _cases(data: Path, out: Path, previous: Path) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each with its algorithm and parameters. The outputs go to the folder `out`."""

    def unlabelled(name: str, class_field: str) -> dict[str, Any]:
        return {"INPUT": data / "unlabelled" / f"{name}.gpkg", "CLASS_FIELDS": class_field}

    layer, report = {"OUTPUT": out / "roads.gpkg"}, {"REPORT": out / "report.html"}
    norway, kofu = pair_inputs(data, "norway"), pair_inputs(data, "japan-kofu")
    porto = unlabelled("osm-porto", "highway")
    selections = {
        "norway": norway,
        "Porto": porto,
        "usa": unlabelled("usa", "rtt"),
        "Edinburgh": unlabelled("os-edinburgh", "road_function"),
        "new-zealand": pair_inputs(data, "new-zealand"),
        "Porto, GENERALIZED and REVIEW": porto | {"GENERALIZED": out / "drawn.gpkg", "REVIEW": out / "review.gpkg"},
        "norway, REPORT": norway | report,
        "norway, PLACES and PLACE_WEIGHT": norway | {"PLACES": data / "norway/places.gpkg", "PLACE_WEIGHT": "size"},
        "norway, PREVIOUS": norway | {"PREVIOUS": previous},
    }
    judged = {"INPUT": kofu["INPUT"], "KEEP_FIELD": "ref_keep", "EXPERT": data / "japan-kofu/expert.gpkg"}
    taught = {"LABEL_FIELD": "train_keep"} | report
    return {f"Select roads: {name}": ("selectroads", inputs | layer) for name, inputs in selections.items()} | {
        "Generalize roads: all of norway": ("generalizeroads", norway | {"TARGET_SCALE": 2_000_000} | layer),
        "Build dual graph: norway": ("builddualgraph", norway | layer),
        "Evaluate: japan-kofu": ("evaluate", judged | layer | report),
        "Train selector: japan-kofu": ("trainselector", kofu | taught | {"MODEL": out / "model.roadmodel"}),
        "Compare models: norway": ("comparemodels", norway | taught | {"TABLE": out / "table.gpkg"}),
    }


def _seconds(work: Callable[[], Run], out: Path) -> float:
    def with_no_outputs_yet() -> float:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        return work().seconds

    first = with_no_outputs_yet()
    return min(first, with_no_outputs_yet()) if first < _REPEATED_UNDER else first


def _row(what: str, ours: float, copy: float) -> list[str]:
    return [what, f"{ours:.3g} s", f"{copy:.3g} s", f"{ours / copy:.1f}x"]


def _through_qgis(data: Path, folder: Path) -> Iterator[list[str]]:
    out, previous = folder / "out", folder / "previous.gpkg"
    process("selectroads", **pair_inputs(data, "norway"), KEEP_PERCENT=50, OUTPUT=previous)

    @cache
    def copy(layer: Path) -> float:
        return _seconds(partial(process, "native:addautoincrementalfield", INPUT=layer, OUTPUT=out / "copy.gpkg"), out)

    for what, (algorithm, parameters) in _cases(data, out, previous).items():
        yield _row(what, _seconds(partial(process, algorithm, **parameters), out), copy(parameters["INPUT"]))


def _through_the_api(data: Path, folder: Path) -> Iterator[list[str]]:
    """Here the copy is GeoPandas reading the layer and writing it."""
    out = folder / "out"

    def seconds(layer: str, written: str) -> float:
        script = [sys.executable, "-c", _WITH_GEOPANDAS.format(written), str(data / layer), str(out / "roads.gpkg")]
        return _seconds(partial(measured, script), out)

    for name, layer, field in ("Porto", "unlabelled/osm-porto.gpkg", "highway"), ("usa", "unlabelled/usa.gpkg", "rtt"):
        ours = seconds(layer, f"road_selector.select_roads(roads, class_fields={field!r})")
        yield _row(f"Python API, select_roads: {name}", ours, seconds(layer, "roads"))


def run(data: Path) -> str:
    engine.run(CheckEngine())  # compiles the kernels, as Set up engine does
    with tempfile.TemporaryDirectory() as name:
        rows = [*_through_qgis(data, Path(name)), *_through_the_api(data, Path(name))]
    return markdown(["What", "Ours", "A copy", "Ratio"], rows)
