"""How far two locks and a new edition reach, and what becomes of the roads that cross a seam."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from .. import engine
from ..jobs import Column, CorrectSelection, Previous, Roads, SelectRoads, Shapes
from .layers import read_roads
from .tables import markdown

_LAYERS = ["osm-porto", "geofabrik-malta"]
_PERCENT = 25
_PAIRS_OF_LOCKS = 20
_EDITED_SHARE = 0.01
_MOVED_BY = 9  # metres


class Download:
    def __init__(self, path: Path) -> None:
        frame = pyogrio.read_dataframe(path, columns=[])
        frame = frame.to_crs(frame.estimate_utm_crs())
        self.lines, self.crs = frame.geometry.to_numpy(), frame.crs.to_wkt()
        self.middles = shapely.get_coordinates(shapely.centroid(self.lines))
        self.fields = read_roads(path, with_other_fields=True).other_fields

    def roads(self, lines: np.ndarray, rows: np.ndarray) -> Roads:
        """These lines, with the fields of these rows."""
        fields = [replace(column, codes=column.codes[rows]) for column in self.fields]
        return Roads(Shapes.of(shapely.to_wkb(lines), self.crs), other_fields=fields)


def _kept(job: SelectRoads | CorrectSelection) -> np.ndarray:
    return np.asarray(engine.run(job).columns["sel_keep"]) == 1


def _as_previous(roads: Roads, keep: np.ndarray) -> Previous:
    return Previous(roads.shapes, Column.of("sel_keep", keep.tolist()))


def _reach(flipped: np.ndarray, causes: np.ndarray) -> tuple[int, float]:
    """How many lines flipped, and the metres from the furthest to its nearest cause."""
    return len(flipped), shapely.distance(flipped, shapely.union_all(causes)).max(initial=0)


def _two_locks(layer: Download, keep: np.ndarray, seed: int) -> tuple[int, float]:
    generator = np.random.default_rng(seed)
    chosen = [generator.choice(np.flatnonzero(rows)) for rows in (~keep, keep)]
    codes = np.zeros(len(keep), np.int32)
    codes[chosen] = 1, 2
    after = _kept(CorrectSelection(Column("sel_lock", [None, 1, 0], codes)))
    return _reach(layer.lines[after != keep], layer.lines[chosen])


def _new_edition(layer: Download, keep: np.ndarray, previous: Previous) -> tuple[int, float]:
    """In the south-east corner, every other road is deleted, and the rest are moved."""
    edited = np.argsort(layer.middles @ [-1, 1])[: round(_EDITED_SHARE * len(keep))]
    lines, rows = layer.lines.copy(), np.setdiff1d(np.arange(len(keep)), edited[::2])
    lines[edited] = shapely.transform(lines[edited], lambda xy: xy + np.array([0, _MOVED_BY]))
    after = _kept(SelectRoads(layer.roads(lines[rows], rows), keep_percent=_PERCENT, previous=previous))
    return _reach(lines[rows][after != keep[rows]], layer.lines[edited])


def _across_a_seam(layer: Download, scale: float) -> list[int]:
    """The western sheet's kept crossings; those of them that stop; and those that only the eastern keeps."""
    west, south, east, north = shapely.total_bounds(layer.lines)
    middle = np.median(layer.middles[:, 0])
    seam, previous, crossings = shapely.LineString([(middle, south), (middle, north)]), None, []
    for sheet in shapely.box(west, south, middle, north), shapely.box(middle, south, east, north):
        rows = np.flatnonzero(shapely.intersects(layer.lines, sheet))
        lines = shapely.intersection(layer.lines[rows], sheet)
        roads = layer.roads(lines, rows)
        keep = _kept(SelectRoads(roads, target_scale=scale, previous=previous))
        previous = _as_previous(roads, keep)
        crossings.append(set(shapely.get_coordinates(shapely.intersection(lines[keep], seam))[:, 1].round()))
    first, second = crossings
    return [len(first), len(first - second), len(second - first)]


def run(data: Path) -> str:
    changes, seams = [], []
    for name in _LAYERS:
        layer = Download(data / "unlabelled" / f"{name}.gpkg")
        roads = layer.roads(layer.lines, np.arange(len(layer.lines)))
        keep = _kept(SelectRoads(roads, keep_percent=_PERCENT, hold=True))
        worst_locks = np.max([_two_locks(layer, keep, seed) for seed in range(_PAIRS_OF_LOCKS)], axis=0)
        edition = _new_edition(layer, keep, _as_previous(roads, keep))
        for change, reach in (f"Two locks, the most in {_PAIRS_OF_LOCKS} tries", worst_locks), ("1% edited", edition):
            changes.append([name, change, *(f"{figure:,.0f}" for figure in reach)])
        seams += [[name, f"1:{scale:,.0f}", *_across_a_seam(layer, scale)] for scale in (1e5, 1e6)]
    first = markdown(["Layer", "Change", "Roads that flip", "The furthest, m"], changes)
    return first + "\n" + markdown(["Layer", "Scale", "Kept crossings", "That stop", "Dropped, but go on"], seams)
