"""Select roads on joined tiles of Kofu, from two hundred thousand roads to six million; and two workers against one.

For other sizes, or to keep the layers for the next run:
`python -m road_selector.benchmarks.scale DATA --roads 2000000 20000000 --folder LAYERS`
"""

from __future__ import annotations

import argparse
import math
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
import pyogrio.raw
import shapely

from road_selector import engine
from road_selector.engine.parts.layer_in_parts import LayerInParts
from road_selector.jobs import Roads, SelectRoads

from .layers import PAIRS, read_roads
from .loopback_cluster import LoopbackCluster
from .processes import process
from .tables import markdown

_SIZES = (200_000, 2_000_000, 6_000_000)
_ROADS_FOR_WORKERS, _PARTS = 600_000, 8
_FEWEST_TILES_ACROSS = 4
_CLASS_FIELDS = PAIRS["japan-kofu"][0]


def write_tiles(source: Path, count: int, path: Path) -> None:
    """A tile at a time. Each mirrors its neighbour, so the roads that reach its edge run on into the next."""
    meta, _, wkb, fields = pyogrio.raw.read(source, columns=_CLASS_FIELDS)
    xy, row = shapely.get_coordinates(shapely.from_wkb(wkb), return_index=True)
    # The sheet is slightly askew in its CRS; pressing its margin flat gives the tiles straight edges.
    low, high = np.percentile(xy, [0.5, 99.5], axis=0).round()
    xy = xy.clip(low, high) - low
    middles = xy[np.searchsorted(row, np.arange(len(wkb)))]
    across = max(_FEWEST_TILES_ACROSS, math.isqrt(count // len(wkb)))
    for first in range(0, count, len(wkb)):
        place = np.array(divmod(first // len(wkb), across))[::-1]
        lines = shapely.linestrings(np.where(place % 2, high - low - xy, xy) + place * (high - low) + low, indices=row)
        wanted = np.sort(np.argsort(middles[:, 0] * (1 if place[0] % 2 == 0 else -1))[: count - first])
        columns = [values[wanted] for values in fields]
        options = {"crs": meta["crs"], "geometry_type": "LineString", "layer": "roads", "append": first > 0}
        options |= {} if first else {"layer_options": {"SPATIAL_INDEX": "NO"}}  # which makes appending slow
        pyogrio.raw.write(path, shapely.to_wkb(lines[wanted]), columns, meta["fields"], **options)


def tiled_layer(data: Path, count: int, folder: Path) -> Path:
    """Written only if the folder does not hold it yet."""
    path, unfinished = folder / f"kofu-{count}.gpkg", folder / f"unfinished-{count}.gpkg"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        write_tiles(data / "japan-kofu/roads.gpkg", count, unfinished)
        unfinished.rename(path)
    return path


def by_size(data: Path, sizes: Sequence[int], folder: Path | None) -> str:
    rows, first = [], None
    for count in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            layer, output = tiled_layer(data, count, folder or Path(scratch)), Path(scratch, "out.gpkg")
            found = process("selectroads", weigh=True, INPUT=layer, CLASS_FIELDS=_CLASS_FIELDS, OUTPUT=output)
        first = first or found
        figures = f"{found.seconds:.1f}", f"{found.seconds / first.seconds:.1f}", f"{found.peak_gb:.2f}"
        rows.append([f"{count:,}", *figures, f"{found.peak_gb * 1e6 / count:.1f}"])
    return markdown(["Roads", "Seconds", "Times the first", "Peak GB, QGIS and engine", "kB for each road"], rows)


def by_workers(data: Path, count: int, folder: Path | None) -> str:
    """Each worker has one core, and first runs a small layer, so that loading its libraries is not counted."""
    rows, first = [], None
    with (
        tempfile.TemporaryDirectory() as scratch,
        LoopbackCluster(sys.executable, Path(scratch), os.environ) as cluster,
    ):
        layers = (tiled_layer(data, size, folder or Path(scratch)) for size in (count // 20, count))
        small, roads = (read_roads(layer, _CLASS_FIELDS) for layer in layers)
        for workers, core in enumerate(psutil.Process().cpu_affinity()[:2], 1):
            for thread in psutil.Process(cluster.add_worker().pid).threads():
                os.sched_setaffinity(thread.id, [core])
            _seconds_on(cluster, small)
            seconds = np.array(_seconds_on(cluster, roads))
            first = seconds if first is None else first
            rows.append([workers, *(f"{figure:.2f}" for pair in zip(seconds, first / seconds) for figure in pair)])
    heads = [f"Workers, on {count:,} roads", "Seconds of the regions' work", "Speed", "Seconds in all", "Speed"]
    return markdown(heads, rows)


def _seconds_on(cluster: LoopbackCluster, roads: Roads) -> tuple[float, float]:
    """Of the regions' work, and of the whole job."""
    spans, map_regions = [], LayerInParts.map

    def timed_map(*arguments: Any, **options: Any) -> Iterator[Any]:
        started = time.perf_counter()
        yield from map_regions(*arguments, **options)
        spans.append(time.perf_counter() - started)

    roads = replace(roads, part_size=-(-len(roads.shapes) // _PARTS), scheduler=cluster.address)
    started = time.perf_counter()
    with patch.object(LayerInParts, "map", timed_map):
        engine.run(SelectRoads(roads, device="CPU"))
    return sum(spans), time.perf_counter() - started


def run(data: Path) -> str:
    return f"{by_size(data, _SIZES, None)}\n{by_workers(data, _ROADS_FOR_WORKERS, None)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the benchmark pairs")
    parser.add_argument("--roads", type=int, nargs="+", default=_SIZES, help="the size of each layer")
    parser.add_argument("--folder", type=Path, help="where the layers are kept; by default they are not")
    parser.add_argument("--workers", type=int, metavar="ROADS", help="only two workers against one, on so many roads")
    options = parser.parse_args()
    data, folder = options.data.resolve(), options.folder and options.folder.resolve()
    print(by_workers(data, options.workers, folder) if options.workers else by_size(data, options.roads, folder))
