"""The benchmark data as the engine's types, read without QGIS."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pyogrio.raw

from road_selector.jobs import Column, Roads, Shapes
from road_selector.schemes import worth_reading

# Class fields and route field.
PAIRS: dict[str, tuple[list[str], str | None]] = {
    "norway": (["vegkategori", "typeVeg"], "vegnummer"),
    "us-northeast": (["rtt"], None),
    "japan-kofu": (["rdCtg", "rnkWidth", "ftCode"], None),
    "finland": (["Tieluokka"], "Tienumero"),
    "finland-ilomantsi": (["LUOKKA", "PAALLY"], "TIENUM"),
    "new-zealand": ([], None),
    "salt-lake": (["highway"], None),
}
MAIN_PAIRS = ("norway", "us-northeast", "japan-kofu")  # enough where no model is judged


def read_shapes(path: Path) -> Shapes:
    meta, _, wkb, _ = pyogrio.raw.read(path, columns=[])
    return Shapes.of([row or b"" for row in wkb], meta["crs"], Path(path).stem)


def read_column(path: Path, name: str) -> Column:
    rows = pyogrio.raw.read(path, layer=0, columns=[name], read_geometry=False)[3][0].tolist()
    return Column.of(name, (value if value == value else None for value in rows))


def read_roads(
    path: Path, classes: Sequence[str] = (), route: str | None = None, with_other_fields: bool = False
) -> Roads:
    columns = [read_column(path, name) for name in classes]
    names = worth_reading({name: [] for name in pyogrio.read_info(path)["fields"]}) if with_other_fields else []
    others = [read_column(path, name) for name in names if name not in classes]
    return Roads(read_shapes(path), columns, read_column(path, route) if route else None, other_fields=others)
