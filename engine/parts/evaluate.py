"""Evaluate, in parts. Each region is compared as a network is, and tells what it found of its own rows and edges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ...jobs import Column, Evaluate, Feedback
from ...roads.core.aliases import Indices, Mask
from ...roads.core.values import flags
from ..comparison import Measures, NetworkComparison, RowFacts, Shape
from ..labels import MatchTotals, no_overlap, report_match
from ..preparation import RegionRoads
from .areas import Polygons
from .expert import ExpertInParts, NearExpert
from .layer_in_parts import LayerInParts
from .overview import Overview, hulls_km2, overview_graph
from .pieces import RegionPieces, joined_weights
from .regions import Region
from .workers import Workers

_EDGES_ON_THE_MAP, _FEWEST_FROM_A_REGION = 500_000, 20_000


@dataclass
class _RegionMeasures:
    row_km: np.ndarray  # by own row
    selections: list[tuple[Shape, RegionPieces]]  # ours, and the expert's; a piece has weight if it is counted
    overview: Overview


@dataclass
class _Findings:
    """The arrays are by own row."""

    length: np.ndarray
    is_inside: Mask
    truth: np.ndarray
    match: MatchTotals
    tolerance: float
    # Only the whole layer shows whether the training roads are to be left out, so both cases are measured.
    of_all: _RegionMeasures
    of_unseen: _RegionMeasures
    unseen_pieces: RegionPieces


class ComparisonInParts:
    def __init__(self, job: Evaluate, keep: np.ndarray, is_taught: Mask, part_size: int, feedback: Feedback) -> None:
        self._area = None if job.area is None else Polygons(job.area)
        labels = flags(job.labels) if isinstance(job.labels, Column) else job.labels
        with Workers(job.roads.scheduler, part_size, feedback) as workers:
            layer = LayerInParts(job.roads, part_size, workers, feedback)
            truth = labels if isinstance(labels, np.ndarray) else ExpertInParts(labels, layer)
            layer.settle(find_typical_length)
            if isinstance(truth, ExpertInParts):
                truth.settle()
            most_edges = max(_EDGES_ON_THE_MAP // len(layer.tiles.regions), _FEWEST_FROM_A_REGION)

            def arguments(region: Region) -> tuple[object, ...]:
                near = truth.near(region) if isinstance(truth, ExpertInParts) else truth[region.rows]
                return keep[region.rows], is_taught[region.rows], self._area, near, most_edges

            self._found = [(one.rows[one.is_own], found) for one, found in layer.map(_compare, arguments, (20, 75))]
        self.roads, self.class_names, self.row_class = layer.roads, layer.class_names, layer.row_class
        self.rows = self._row_facts(layer.recognition.is_road, keep)
        self.tolerance = self._report_match(truth) if isinstance(truth, ExpertInParts) else None

    def piece_sizes(self, unseen: Mask) -> np.ndarray:
        return joined_weights([found.unseen_pieces for _, found in self._found])

    def measures(self, scored: Mask) -> Measures:
        is_all = np.array_equal(scored, self.rows.is_scorable)
        regions = [found.of_all if is_all else found.of_unseen for _, found in self._found]
        row_km = np.zeros(len(scored))
        for (rows, _), region in zip(self._found, regions):
            row_km[rows] = region.row_km
        selections = []
        for by_region in zip(*(region.selections for region in regions)):
            shapes, pieces = zip(*by_region)
            count = int(np.count_nonzero(joined_weights(list(pieces))))
            selections.append(Shape(sum(one.km for one in shapes), count, sum(one.dead_ends for one in shapes)))
        overviews = [region.overview for region in regions]
        return Measures(
            row_km,
            selections,
            self._area.km2() if self._area else hulls_km2(overviews),
            any(one.is_training.any() for one in overviews),
            overview_graph(overviews),
            np.concatenate([one.outcome for one in overviews]),
            any(one.is_a_sample for one in overviews),
        )

    def _row_facts(self, is_road: Mask, keep: np.ndarray) -> RowFacts:
        count = len(keep)
        facts = RowFacts(is_road, np.zeros(count), np.zeros(count, bool), np.full(count, np.nan, np.float32), keep)
        for rows, found in self._found:
            facts.length[rows], facts.is_inside[rows], facts.truth[rows] = found.length, found.is_inside, found.truth
        return facts

    def _report_match(self, expert: ExpertInParts) -> float:
        """Gives the tolerance."""
        tolerance, layer = max(found.tolerance for _, found in self._found), expert.layer
        if not tolerance:
            raise no_overlap(expert.expert)
        totals = MatchTotals(*np.sum([found.match for _, found in self._found], axis=0))
        report_match(
            expert.expert, totals, expert.length, tolerance, layer.quantities["typical length"], layer.feedback
        )
        return tolerance


def find_typical_length(region: RegionRoads) -> float:
    return region.prepared().network.typical_length


def _compare(
    region: RegionRoads,
    keep: np.ndarray,
    is_taught: Mask,
    polygons: Polygons | None,
    labels: np.ndarray | NearExpert,
    most_edges: int,
) -> _Findings:
    prepared, own = region.prepared(), region.whole.own_rows
    network = prepared.network
    area: shapely.Geometry | None = polygons.in_plane(network.projection) if polygons else None
    totals, tolerance = MatchTotals(), 0.0
    if isinstance(labels, NearExpert):
        edge_truth, totals, tolerance = labels.edge_labels(prepared)
        compared = NetworkComparison.with_matched(prepared, keep, is_taught, area, edge_truth, tolerance)
    else:
        compared = NetworkComparison.with_field(prepared, keep, is_taught, area, labels)

    def pieces_of(edges: Mask) -> Indices:
        return network.edges.parts(edges & network.own_edges)

    def measured(scored: Mask) -> _RegionMeasures:
        counted, selections = compared.edges_of(scored) & network.own_edges, []
        for kept in compared.kept_by_each:
            piece = pieces_of(kept | compared.is_unknown)
            weight = np.bincount(piece[kept & counted & ~compared.is_unknown], minlength=piece.max() + 1)
            selections.append((compared.shape(kept, counted), RegionPieces.of(network, piece, weight)))
        overview = Overview.of(network, compared.edge_outcomes(scored), compared.training_edges(scored), most_edges)
        return _RegionMeasures(compared.row_km(scored)[own].astype(np.float32), selections, overview)

    rows = compared.rows
    unseen, of_all = rows.is_scorable & ~is_taught, measured(rows.is_scorable)
    unseen_piece = pieces_of(compared.edges_of(unseen))
    return _Findings(
        rows.length[own].astype(np.float32),
        rows.is_inside[own],
        rows.truth[own].astype(np.float16),
        totals,
        tolerance,
        of_all,
        measured(unseen) if is_taught.any() and not polygons else of_all,
        RegionPieces.of(network, unseen_piece, compared.rows_in_pieces(unseen & own, unseen_piece)),
    )
