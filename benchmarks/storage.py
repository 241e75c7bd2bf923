"""How much of the bundled model's selection stays the same when the roads are stored in another way."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from .. import engine
from ..jobs import Column, Roads, SelectRoads, Shapes
from ..roads.core.projection import parse
from .layers import MAIN_PAIRS, PAIRS, read_roads
from .restore import RESTORINGS
from .tables import markdown


def agreement(roads: Roads) -> list[str]:
    clean, found = engine.run(SelectRoads(roads)).columns["sel_keep"], []
    for restoring in RESTORINGS.values():
        lines, crs, row = restoring(parse(roads.shapes), roads.shapes.crs, np.random.default_rng(0))
        *classes, route = (
            column and Column(column.name, column.values, column.codes[row]) for column in [*roads.classes, roads.route]
        )
        stored = replace(roads, shapes=Shapes.of(shapely.to_wkb(lines).tolist(), crs), classes=classes, route=route)
        found.append(f"{100 * np.mean(engine.run(SelectRoads(stored)).columns['sel_keep'] == clean[row]):.2f}")
    return found


def run(data: Path) -> str:
    columns = [agreement(read_roads(data / pair / "roads.gpkg", *PAIRS[pair])) for pair in MAIN_PAIRS]
    return markdown(["Stored as", *MAIN_PAIRS], list(zip(RESTORINGS, *columns)))
