"""A pair of maps with its reference: what the expert did with each road."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio

from ..engine.labels import edge_labels
from ..engine.preparation import PreparedRoads
from ..jobs import Column, Expert, Feedback, Roads, Shapes
from ..roads.core.blocks import spatial_blocks
from ..roads.core.values import flags
from .layers import PAIRS, read_column, read_roads, read_shapes

# Every pair, and its country. Finland has a second expert map.
COUNTRIES = {
    "norway": "Norway",
    "us-northeast": "US",
    "japan-kofu": "Japan",
    "finland": "Finland",
    "finland-8m": "Finland",
    "finland-ilomantsi": "Finland",
    "new-zealand": "New Zealand",
    "salt-lake": "US",
}
FOLDS, _BLOCKS = 4, 20


@dataclass
class Pair:
    """The arrays are by row."""

    name: str
    folder: Path
    roads: Roads
    prepared: PreparedRoads
    truth: np.ndarray  # 1, 0, or NaN where the expert's map does not reach
    fold: np.ndarray  # from 0 to FOLDS - 1, by spatial block
    is_test: np.ndarray  # no default may be chosen by looking at these roads

    @classmethod
    def read(cls, data: Path, name: str) -> Pair:
        folder = data / name.removesuffix("-8m")
        path = folder / "roads.gpkg"
        roads = read_roads(path, *PAIRS[folder.name], with_other_fields=name == "salt-lake")
        prepared = PreparedRoads.of(roads, Feedback())
        network, is_labelled = prepared.network, "ref_keep" in pyogrio.read_info(path)["fields"]
        if is_labelled and name == folder.name:
            truth = flags(read_column(path, "ref_keep"))
        else:
            expert = Expert(read_shapes(folder / f"expert{name.removeprefix(folder.name)}.gpkg"))
            truth = network.row_mean(edge_labels(network, expert, Feedback(), prepared.map_roads)[0]).round()

        block = np.empty(len(network.chains))
        for number, chains in enumerate(spatial_blocks(network.chains.midpoints, _BLOCKS)):
            block[chains] = number
        row_block = np.zeros(network.row_count, int)
        row_block[network.use_row] = block[network.edge_chain[network.use_edge]]
        is_test = np.array(read_column(path, "split").tolist()) == "test" if is_labelled else row_block % FOLDS == 1
        return cls(name, folder, roads, prepared, truth, (row_block + row_block // FOLDS) % FOLDS, is_test)

    @property
    def places(self) -> tuple[Shapes, Column] | None:
        path = self.folder / "places.gpkg"
        return (read_shapes(path), read_column(path, "size")) if path.exists() else None

    def labels(self, given: np.ndarray) -> Column:
        """The reference on the rows in a mask, as a label field."""
        return Column.of("label", np.where(given & ~np.isnan(self.truth), self.truth, None).tolist())

    @property
    def kept_percent(self) -> float:
        """Of the length that the expert's map covers."""
        known = ~np.isnan(self.truth)
        return float(100 * np.average(self.truth[known], weights=self.prepared.network.row_length[known]))
