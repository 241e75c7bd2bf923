"""TARGET_SCALE alone against what publishers print, and what the downloads keep of their main classes."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .. import engine
from ..engine.preparation import PreparedRoads
from ..jobs import Feedback, Roads, SelectRoads
from ..roads.topology.network import build_network
from .layers import read_roads, read_shapes
from .tables import markdown

# The pair, its class field, the publisher's layer, and that layer's scale.
_PUBLISHED = [
    ("norway", "vegkategori", "expert", 2e6),
    ("finland", "Tieluokka", "expert", 2e6),
    ("finland", "Tieluokka", "expert-8m", 8e6),
    ("finland-ilomantsi", "LUOKKA", "expert", 1e6),
    ("california", "rtt", "expert", 2e6),
    ("salt-lake", "highway", "expert", 1e6),
]
# The layer, its class field, the percentage kept, and the classes to report.
_DOWNLOADS = [
    ("osm-porto", "highway", 10, ["motorway", "motorway_link", "primary"]),
    ("osm-porto", "highway", 25, ["motorway"]),
    ("geofabrik-malta", "fclass", 25, ["trunk"]),
    ("overture-boulder", "class", 25, ["motorway"]),
    ("os-edinburgh", "road_function", 25, ["a road"]),
]


def _against_a_publisher(folder: Path, field: str, expert: str, scale: float) -> list[str]:
    roads = read_roads(folder / "roads.gpkg", [field])
    keep = np.asarray(engine.run(SelectRoads(roads, target_scale=scale)).columns["sel_keep"]) == 1
    ours = PreparedRoads.of(roads, Feedback()).drawn_length(keep)
    theirs = build_network(Roads(read_shapes(folder / f"{expert}.gpkg"))).edges.length.sum()
    return [folder.name, f"1:{scale:,.0f}", f"{ours / 1000:,.0f}", f"{theirs / 1000:,.0f}", f"{ours / theirs:.2f}"]


def _classes_kept(path: Path, field: str, percent: float, names: list[str]) -> list[object]:
    roads = read_roads(path, [field], with_other_fields=True)
    keep = engine.run(SelectRoads(roads, keep_percent=percent)).columns["sel_keep"]
    network = PreparedRoads.of(roads, Feedback()).network
    lengths = [network.row_length * (network.row_class == network.class_names.index(name)) for name in names]
    shares = [f"{name} {100 * np.average(keep, weights=length):.1f}" for name, length in zip(names, lengths)]
    return [path.stem, percent, ", ".join(shares)]


def run(data: Path) -> str:
    amounts = [_against_a_publisher(data / pair, *rest) for pair, *rest in _PUBLISHED]  # type: ignore[arg-type]
    classes = [_classes_kept(data / "unlabelled" / f"{name}.gpkg", *rest) for name, *rest in _DOWNLOADS]  # type: ignore[arg-type]
    first = markdown(["Pair", "Scale", "Drawn km", "The publisher's km", "Ratio"], amounts)
    return first + "\n" + markdown(["Layer", "KEEP_PERCENT", "Percent of each class kept"], classes)
