"""How near Select roads in parts comes to the whole network's result."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import engine
from ..engine.preparation import PreparedRoads
from ..jobs import Feedback, Roads, SelectRoads
from ..roads.selection.constraints import kept_edges
from ..roads.selection.cuts import percent_of_length
from ..roads.topology.network import Network
from .layers import PAIRS, read_roads
from .tables import markdown

_PERCENTS = range(5, 100, 5)


def _pieces_too_many(network: Network, keep: np.ndarray) -> int:
    """Of roads, beyond one for each connected part of them. Paths join no roads."""
    is_road = ~network.chain_is_path[network.edge_chain]
    kept = kept_edges(network, keep) & is_road
    return len(np.unique(network.edges.parts(kept)[kept])) - len(np.unique(network.edges.parts(is_road)[kept]))


def _row(name: str, roads: Roads, part_size: int) -> list[object]:
    network = PreparedRoads.of(roads, Feedback()).network
    whole, parts = (engine.run(SelectRoads(replace(roads, part_size=size))).columns for size in (None, part_size))
    keeps = {percent: parts["sel_rank"] <= percent for percent in _PERCENTS}
    return [
        name,
        f"{part_size:,}",
        f"{100 * np.mean(whole['sel_keep'] == parts['sel_keep']):.2f}",
        f"{min(100 * np.mean(keep == (whole['sel_rank'] <= percent)) for percent, keep in keeps.items()):.2f}",
        f"{max(abs(percent_of_length(network, keep) - percent) for percent, keep in keeps.items()):.2f}",
        max(_pieces_too_many(network, keep) for keep in keeps.values()),
    ]


def run(data: Path) -> str:
    sizes = {"japan-kofu": 40_000, "new-zealand": 12_000}
    rows = [_row(name, read_roads(data / name / "roads.gpkg", *PAIRS[name]), size) for name, size in sizes.items()]
    rows.append(_row("osm-porto", read_roads(data / "unlabelled/osm-porto.gpkg", with_other_fields=True), 15_000))
    rows.append(_row("usa", read_roads(data / "unlabelled/usa.gpkg", ["rtt"]), 50_000))
    heads = ["Equal at 40%, %", "At the worst amount", "Amount missed by, points", "Pieces too many"]
    return markdown(["Layer", "PART_SIZE", *heads], rows)
