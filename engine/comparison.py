"""A selection beside the expert's, on one network: what is known of each row, and what is measured on the edges."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import shapely

from ..jobs import Roads
from ..roads.core.aliases import Indices, Mask, Metres
from ..roads.core.graph import Graph
from ..roads.evaluation.density import hull_km2, polygon_km2
from ..roads.evaluation.metrics import OUTCOMES, outcomes, pieces_and_dead_ends
from .labels import edge_flags
from .preparation import PreparedRoads


@dataclass
class RowFacts:
    is_road: Mask
    length: Metres
    is_inside: Mask  # the area to evaluate, if there is one
    truth: np.ndarray  # 1, 0 or NaN
    keep: np.ndarray  # likewise

    @property
    def is_scorable(self) -> Mask:
        return np.asarray(self.is_road & (self.length > 0) & self.is_inside & ~np.isnan(self.truth + self.keep))

    def outcomes(self, scored: Mask) -> Indices:
        """Each row's place in OUTCOMES, or the place after them."""
        return np.where(scored, outcomes(self.truth, self.keep), len(OUTCOMES)).astype(np.int32)


class Shape(NamedTuple):
    """Of a selection, where it is scored."""

    km: float
    pieces: int
    dead_ends: int


@dataclass
class Measures:
    row_km: np.ndarray  # rows that lie on the same edge share its length
    selections: list[Shape]  # ours, and the expert's
    km2: float
    skips_training: bool  # the ground of training roads is not in `km2`
    edges: Graph  # for the map
    edge_outcome: Indices  # a place in OUTCOMES; -1 where the edge is not scored
    is_a_sample: bool = False  # `edges` leaves some out


class Comparison(Protocol):
    """Of a whole layer, be it one network or many regions. The masks are by row."""

    roads: Roads
    rows: RowFacts
    class_names: list[str]
    row_class: Indices
    tolerance: float | None  # metres, if an expert's layer was matched

    def piece_sizes(self, unseen: Mask) -> np.ndarray:
        """How many of the scorable rows that the model did not learn from lie in each piece that they form."""

    def measures(self, scored: Mask) -> Measures:
        """`scored` has all the scorable rows, or those of them that the model did not learn from."""


class NetworkComparison:
    def __init__(
        self,
        prepared: PreparedRoads,
        keep: np.ndarray,
        is_taught: Mask,
        area: shapely.Geometry | None,
        truth: np.ndarray,
        edge_truth: np.ndarray,
        tolerance: float | None = None,
    ) -> None:
        self.roads, self.network, self.is_taught, self.area = prepared.roads, prepared.network, is_taught, area
        network = self.network
        self.class_names, self.row_class, self.tolerance = network.class_names, network.row_class, tolerance
        is_inside = np.ones(network.row_count, bool)
        if area is not None:
            is_inside = network.row_mean(shapely.intersects_xy(area, network.edges.midpoints).astype(float)) >= 0.5
        self.rows = RowFacts(network.row_is_road, network.row_length, is_inside, truth, keep)
        edge_keep = edge_flags(network, keep)
        # By edge. Where either side is unknown, both get the benefit of the doubt: their roads may run on.
        self.is_unknown = np.isnan(edge_keep) | np.isnan(edge_truth)
        self.kept_by_each = [edge_keep == 1, edge_truth == 1]

    @classmethod
    def with_field(
        cls,
        prepared: PreparedRoads,
        keep: np.ndarray,
        is_taught: Mask,
        area: shapely.Geometry | None,
        truth: np.ndarray,
    ) -> NetworkComparison:
        """It is scored row by row, just as the user gave it."""
        return cls(prepared, keep, is_taught, area, truth, edge_flags(prepared.network, truth))

    @classmethod
    def with_matched(
        cls,
        prepared: PreparedRoads,
        keep: np.ndarray,
        is_taught: Mask,
        area: shapely.Geometry | None,
        edge_truth: np.ndarray,
        tolerance: float | None,
    ) -> NetworkComparison:
        """A row takes the label of most of its length."""
        known = prepared.network.row_mean(np.isfinite(edge_truth).astype(float)) >= 0.5
        truth = np.where(known, prepared.network.row_mean(edge_truth) >= 0.5, np.nan)
        return cls(prepared, keep, is_taught, area, truth, edge_truth, tolerance)

    def piece_sizes(self, unseen: Mask) -> np.ndarray:
        return self.rows_in_pieces(unseen, self.network.edges.parts(self.edges_of(unseen)))

    def measures(self, scored: Mask) -> Measures:
        projection, edges = self.network.projection, self.network.edges
        scored_edges, training_edges = self.edges_of(scored), self.training_edges(scored)
        km2 = (
            polygon_km2(projection, self.area)
            if self.area
            else hull_km2(projection, edges, scored_edges, training_edges)
        )
        shapes = [self.shape(kept, scored_edges) for kept in self.kept_by_each]
        return Measures(self.row_km(scored), shapes, km2, bool(training_edges.any()), edges, self.edge_outcomes(scored))

    def edges_of(self, rows: Mask) -> Mask:
        return np.asarray(edge_flags(self.network, rows.astype(float)) == 1)

    def training_edges(self, scored: Mask) -> Mask:
        """Test blocks lie among training roads, whose ground is not theirs."""
        return self.edges_of(self.is_taught & ~scored) & ~self.edges_of(scored)

    def rows_in_pieces(self, rows: Mask, edge_piece: Indices) -> np.ndarray:
        """By piece, how many of the rows lie in it. `edge_piece` is -1 for an edge in none."""
        network, row_piece = self.network, np.full(self.network.row_count, -1)
        row_piece[network.use_row] = edge_piece[network.use_edge]
        return np.bincount(row_piece[rows & (row_piece >= 0)], minlength=edge_piece.max() + 1)

    def row_km(self, scored: Mask) -> np.ndarray:
        network = self.network
        row, edge = (uses[scored[network.use_row]] for uses in (network.use_row, network.use_edge))
        return np.bincount(row, network.edges.length[edge] / np.bincount(edge)[edge], network.row_count) / 1000

    def shape(self, kept: Mask, counted: Mask) -> Shape:
        """Both masks are by edge."""
        edges, unknown = self.network.edges, self.is_unknown
        km = float(edges.length[kept & counted].sum() / 1000)
        return Shape(km, *pieces_and_dead_ends(edges, kept | unknown, counted & ~unknown))

    def edge_outcomes(self, scored: Mask) -> Indices:
        network = self.network
        edge_outcome = np.full(len(network.edges), len(OUTCOMES), np.int32)
        np.minimum.at(edge_outcome, network.use_edge, self.rows.outcomes(scored)[network.use_row])
        return np.where(edge_outcome < len(OUTCOMES), edge_outcome, -1)
