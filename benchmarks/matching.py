"""How well an expert's layer is matched to the roads: against the reference labels, and against a known truth."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np
import shapely

from road_selector.benchmarks.layers import MAIN_PAIRS, PAIRS, read_column, read_roads, read_shapes
from road_selector.benchmarks.redraw import connected_subset, redrawn
from road_selector.engine.labels import edge_labels
from road_selector.engine.preparation import PreparedRoads
from road_selector.jobs import Expert, Feedback, Roads, Shapes
from road_selector.roads.core.arrays import norm
from road_selector.roads.core.nearby import SegmentIndex
from road_selector.roads.core.values import flags
from road_selector.roads.topology.network import Network, build_network

# Metres of simplification and of displacement.
_REDRAWINGS = {"norway": [(300, 200)], "us-northeast": [(300, 200)], "japan-kofu": [(10, 5), (15, 15)]}
_SEEDS = 3
_CLOSE_IN_SHIFTS = 3


def run(data: Path) -> str:
    real = [
        "| Pair | Tolerance | Agrees with `ref_keep` | Unknown | Matched / expert length | Time |",
        "|---" * 6 + "|",
    ]
    known = ["| Network | Simplified, displaced | Recovered | Precision | Recovered beside a rival |", "|---" * 5 + "|"]
    partial = ["| Pair | Half missing: known, unknown | A hole: known, unknown |", "|---" * 3 + "|"]
    for pair in [*MAIN_PAIRS, "california", "natural-earth"]:
        network = build_network(read_roads(data / pair / "roads.gpkg", *PAIRS.get(pair, ([], None))))
        expert = read_shapes(data / pair / "expert.gpkg")
        partial.append(_row(pair, *_partial_experts(network, expert)))
        reference = flags(read_column(data / pair / "roads.gpkg", "ref_keep")) if pair in PAIRS else None
        real.append(_row(pair, *_real_pair(network, expert, reference)))
        for simplify, shift in _REDRAWINGS.get(pair, []):
            known.append(_row(pair, f"{simplify} m, {shift} m", *_known_truth(network, simplify, shift)))
    return "\n\n".join("\n".join(table) for table in (real, known, partial, _divided_roads(data / "salt-lake")))


def _divided_roads(folder: Path) -> list[str]:
    """Carriageways and ramps against an expert's single lines. Shares that are kept are by length."""
    log = _Warnings()
    prepared = PreparedRoads.of(read_roads(folder / "roads.gpkg", ["highway"]), Feedback())
    network, expert = prepared.network, Expert(read_shapes(folder / "expert.gpkg"))
    labels, tolerance = edge_labels(network, expert, log, prepared.map_roads)
    edge_class = np.array(network.class_names)[network.chain_class[network.edge_chain]]
    kept = [
        f"{np.average(labels == 1, weights=network.edges.length * (edge_class == name)):.1%}"
        for name in ("motorway", "motorway_link", "residential")
    ]
    return [
        "| Pair | Tolerance | Motorway kept | Its ramps | Residential | Unknown | Warnings |",
        "|---" * 7 + "|",
        _row(
            folder.name, f"{tolerance:,g} m", *kept, f"{np.isnan(network.row_mean(labels)).mean():.1%}", f"{log.count}"
        ),
    ]


class _Warnings(Feedback):
    count = 0

    def warn(self, text: str) -> None:
        self.count += 1


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _real_pair(network: Network, expert: Shapes, reference: np.ndarray | None) -> list[str]:
    start = time.perf_counter()
    labels, tolerance = edge_labels(network, Expert(expert), Feedback())
    seconds = time.perf_counter() - start
    rows = np.round(network.row_mean(labels))
    expert_length = build_network(Roads(expert)).edges.length.sum()
    return [
        f"{tolerance:,g} m",
        "no reference" if reference is None else f"{np.mean(rows == reference):.1%}",
        f"{np.isnan(rows).mean():.1%}",
        f"{network.edges.length[labels == 1].sum() / expert_length:.3f}",
        f"{seconds:.1f} s",
    ]


def _known_truth(network: Network, simplify: float, shift: float) -> list[str]:
    figures = []
    for seed in range(_SEEDS):
        random = np.random.default_rng(seed)
        truth = connected_subset(network.edges, random)
        kept = edge_labels(network, Expert(redrawn(network, truth, simplify, shift, random)), Feedback())[0] == 1
        rivalled = truth & _has_rival(network, truth, _CLOSE_IN_SHIFTS * shift)
        figures.append([kept[truth].mean(), truth[kept].mean(), kept[rivalled].mean()])
    return [f"{share:.1%}" for share in np.mean(figures, axis=0)]


def _has_rival(network: Network, truth: np.ndarray, distance: float) -> np.ndarray:
    """The edges, longer than the distance, that have a dropped road this close at each of their quarter points."""
    edges = network.edges
    edge = np.repeat(np.arange(len(edges)), 3)
    points = edges.points_at(edge, edges.length[edge] * np.tile([0.25, 0.5, 0.75], len(edges)))
    point, vertex, *_ = SegmentIndex(edges.xy, edges.offsets).near(points, distance)
    close = np.unique(point[~truth[np.searchsorted(edges.offsets, vertex, "right") - 1]])
    return (np.bincount(edge[close], minlength=len(edges)) == 3) & (edges.length > distance)


def _partial_experts(network: Network, expert: Shapes) -> list[str]:
    """Take from the expert's layer the northern half of the roads, and then a disc that holds a quarter of them."""
    middle = network.edges.midpoints
    centre = np.median(middle, axis=0)
    north = shapely.box(-1e8, centre[1], 1e8, 1e8)
    disc = shapely.Point(centre).buffer(np.quantile(norm(middle - centre), 0.25))
    cells = []
    for missing in (north, disc):
        lines = shapely.transform(
            shapely.difference(network.projection.geometries(expert), missing), network.projection.degrees
        )
        labels = edge_labels(network, Expert(Shapes.of(shapely.to_wkb(lines).tolist(), "EPSG:4326")), Feedback())[0]
        inside = shapely.contains_xy(missing, middle)
        cells.append(f"{np.isfinite(labels[~inside]).mean():.1%}, {np.isnan(labels[inside]).mean():.1%}")
    return cells
