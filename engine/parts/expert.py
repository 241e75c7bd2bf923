"""An expert's layer beside a layer in parts: which of its lines each region needs, and the labels that they give."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ...jobs import Expert, Roads, Shapes
from ...roads.core.aliases import Indices, Mask
from ...roads.core.arrays import norm
from ...roads.matching.coverage import covered_edges
from ...roads.matching.matcher import Match, match
from ...roads.topology.linework import no_roads
from ...roads.topology.network import build_network
from ..labels import MatchTotals, check_expert, match_totals, no_overlap
from ..preparation import PreparedRoads, RegionRoads
from .areas import Polygons
from .layer_in_parts import LayerInParts
from .regions import WIDEST_REGION, Region
from .settling import settled_quantities
from .survey import survey_lines, taken_shapes

_LINES_BEYOND = 5000  # the nearest of the others, which show whether a region lies in one of the expert's meshes
_SAMPLE_TILES, _SAMPLE_WINDOWS = 200, 4


@dataclass
class NearExpert:
    """What a region gets of the expert's layer."""

    lines: Shapes
    tolerance: float | None
    area: Polygons | None

    def edge_labels(self, prepared: PreparedRoads) -> tuple[np.ndarray, MatchTotals, float]:
        """1, 0 or NaN for each edge; the totals; and the tolerance, which is 0 if no line follows a road."""
        network, shown = prepared.network, prepared.map_roads
        lines = build_network(Roads(self.lines), network.projection).chains if len(self.lines) else None
        nothing = np.zeros(len(network.edges), bool)
        found = (lines and match(network, shown, lines, self.tolerance)) or Match(nothing, 0.0, 0.0)
        if self.area:
            known = shapely.intersects_xy(self.area.in_plane(network.projection), network.edges.midpoints)
        else:
            known = covered_edges(network, lines, found.kept, found.tolerance) if lines else nothing
        return np.where(known, found.kept, np.nan), match_totals(network, shown, found, known), found.tolerance


class ExpertInParts:
    def __init__(self, expert: Expert, layer: LayerInParts) -> None:
        check_expert(expert)
        self.expert, self.layer = expert, layer
        self.area = None if expert.area is None else Polygons(expert.area)
        self.survey = survey_lines(expert.shapes, layer.workers)
        self.usable = np.flatnonzero(self.survey.is_usable)
        if not len(self.usable):
            raise no_roads(expert.shapes)
        self.length = float(self.survey.length.sum(dtype=float))  # metres
        self.tiles = self._reached_tiles()
        if not len(self.tiles):
            raise no_overlap(expert)

    def settle(self) -> None:
        """The tolerance and the width of the expert's meshes, from where the expert is. The layer is settled first."""
        layer, tiles = self.layer, self.layer.tiles
        windows = spread_windows(self.tiles, _SAMPLE_TILES, _SAMPLE_WINDOWS)
        sample = [tiles.region(own) for window in windows for own in tiles.lying_together(window)]
        calls = [(layer.region_roads(region), self.near(region)) for region in sample]
        (found,) = layer.workers.map(settled_quantities, [(_label, calls)])
        layer.quantities = found | layer.quantities

    def near(self, region: Region) -> NearExpert:
        tiles = self.layer.tiles
        is_wanted = self._reach(region.tiles)
        distance = norm(self.survey.centre[self.usable] - tiles.centre[region.tiles].mean(axis=0).astype(np.float32))
        beyond = np.flatnonzero(~is_wanted & (distance < WIDEST_REGION))
        is_wanted[beyond[np.argsort(distance[beyond], kind="stable")[:_LINES_BEYOND]]] = True
        return NearExpert(taken_shapes(self.expert.shapes, self.usable[is_wanted]), self.expert.tolerance, self.area)

    def lines_in(self, tiles: Indices) -> Indices:
        """The rows of those that lie in these tiles, or are long and may pass through."""
        all_tiles, near = self.layer.tiles, self.usable[self._reach(tiles)]
        nearest = all_tiles.tile_at(self.survey.centre[near])
        return near[np.isin(nearest, tiles) | (self.survey.radius[near] > all_tiles.radius[nearest] / 2)]

    def _reach(self, tiles: Indices) -> Mask:
        """For each usable line, whether it may reach into one of these tiles."""
        return self.layer.tiles.is_near(tiles, self.survey, self.usable)

    def _reached_tiles(self) -> Indices:
        tiles, centre, radius = self.layer.tiles, self.survey.centre[self.usable], self.survey.radius[self.usable]
        nearest = tiles.tile_at(centre)
        # A tile's radius takes in its rows' centres. Their ends, and the expert's lines, lie a little farther out.
        is_near = norm(centre - tiles.centre[nearest]) <= radius + 2 * tiles.radius[nearest]
        is_long = radius > tiles.radius[nearest]
        return np.union1d(nearest[is_near], tiles.touching(centre[is_long], radius[is_long]))


def spread_windows(tiles: Indices, most_tiles: int, count: int) -> list[Indices]:
    """Runs of the tiles, evenly spread. Tiles that follow each other lie together."""
    count = min(count, most_tiles, len(tiles))
    size = -(-most_tiles // count)
    return [run[max(len(run) - size, 0) // 2 :][:size] for run in np.array_split(tiles, count)]


def _label(region: RegionRoads, expert: NearExpert) -> None:
    expert.edge_labels(region.prepared())
