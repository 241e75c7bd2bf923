"""The class and route fields that are found in real layers whose fields are renamed and mixed with decoys."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from scipy.spatial import KDTree

from ..engine.field_detection import recognise_fields
from ..jobs import Column, Roads, Shapes
from ..roads.core.projection import parse
from ..schemes import SAMPLED_ROWS, worth_reading
from .layers import read_column, read_shapes
from .tables import markdown

# The fields that hold a class, the main one first, and the route field.
_LAYERS: dict[str, tuple[list[str], str | None]] = {
    "norway/roads.gpkg": (["vegkategori"], "vegnummer"),
    "finland/roads.gpkg": (["Tieluokka"], "Tienumero"),
    "finland-ilomantsi/roads.gpkg": (["LUOKKA"], "TIENUM"),
    "us-northeast/roads.gpkg": (["rtt"], None),
    "japan-kofu/roads.gpkg": (["rdCtg", "rnkWidth"], None),
    "natural-earth/roads.gpkg": (["type", "class"], "number"),
    "alpe-dhuez/roads.gpkg": (["class", "importance"], None),
    "salt-lake/roads.gpkg": (["highway"], None),
    "unlabelled/osm-porto.gpkg": (["highway"], "ref"),
    "unlabelled/geofabrik-malta.gpkg": (["fclass", "code"], "ref"),
    "unlabelled/overture-boulder.gpkg": (["class"], None),
    "unlabelled/os-edinburgh.gpkg": (["road_function"], None),
    "new-zealand/roads.gpkg": ([], None),
}


def create_decoys(shapes: Shapes, class_codes: np.ndarray) -> list[Column]:
    """Return fields that hold no class for the rows of `shapes`. Width, surface and owner follow `class_codes`."""
    random, row_count = np.random.default_rng(0), len(shapes)
    xy = np.nan_to_num(shapely.bounds(parse(shapes))[:, :2])
    district = KDTree(xy[random.choice(row_count, 12)]).query(xy)[1]

    def follow_class(values: list[object]) -> np.ndarray:
        by_class = random.integers(0, len(values), class_codes.max() + 1)[class_codes]
        noise = random.integers(0, len(values), row_count)
        return np.array(values, object)[np.where(random.random(row_count) < 0.8, by_class, noise)]

    decoys = {
        "width": follow_class([3.5, 5.0, 7.5, 10.5]),
        "width range": follow_class(["2 - 4 m", "4 - 7 m", "> 7 m"]),
        "speed": follow_class([30, 50, 80, 100]),
        "surface": follow_class(["asphalt", "concrete", "gravel"]),
        "owner": np.array(["State", "County", "City", "Private"])[random.integers(0, 4, row_count)],
        "district": district,
        "year": 1990 + (district + random.integers(0, 3, row_count)),
        "date": np.array([f"2020-{month:02}-01" for month in range(1, 13)])[district],
        "id": random.permutation(row_count),
        "random": random.integers(1, 6, row_count),
    }
    return [Column.of(f"decoy {name}", values.tolist()) for name, values in decoys.items()]


def find_fields(shapes: Shapes, columns: list[Column], rename: bool) -> tuple[str | None, str | None]:
    """Return the original names of the class and route fields found in `columns`, which `rename` makes anonymous."""
    names = {f"f{index}" if rename else column.name: column.name for index, column in enumerate(columns)}
    renamed = {name: Column(name, column.values, column.codes) for name, column in zip(names, columns)}
    step = len(shapes) // SAMPLED_ROWS + 1
    samples = {name: [column.values[code] for code in column.codes[::step]] for name, column in renamed.items()}
    roads = recognise_fields(Roads(shapes, other_fields=[renamed[name] for name in worth_reading(samples)])).roads
    return names[roads.classes[0].name] if roads.classes else None, names[roads.route.name] if roads.route else None


def run(data: Path) -> str:
    rows = []
    for name, (class_fields, route_field) in _LAYERS.items():
        shapes = read_shapes(data / name)
        columns = [read_column(data / name, field) for field in pyogrio.read_info(data / name)["fields"]]
        main = next((one for one in columns if one.name in class_fields[:1]), None)
        decoys = create_decoys(shapes, main.codes if main else np.zeros(len(shapes), int))
        start = time.process_time()
        published = find_fields(shapes, columns, False)
        seconds = time.process_time() - start
        # Without their words, the classes have only the network to speak for them.
        recoded = [
            Column(one.name, [f"k{code}q" if value else None for code, value in enumerate(one.values)], one.codes)
            if one.name in class_fields and any(isinstance(value, str) for value in one.values)
            else one
            for one in columns
        ]
        others = [one for one in columns if one.name not in class_fields]
        variants = [find_fields(shapes, [*decoys, *fields], True) for fields in (columns, recoded, others)]
        found = [published[0], *(class_field for class_field, _ in variants), published[1], variants[0][1]]
        rows.append([name, *(field or "none" for field in found), route_field or "none", f"{seconds:.1f}"])
    heads = ["Layer", "Class, as published", "Renamed", "Also recoded", "Class removed"]
    return markdown([*heads, "Route, as published", "Renamed", "Expected route", "CPU s"], rows)
