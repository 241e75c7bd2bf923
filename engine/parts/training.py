"""For training on a layer in parts: one network of the roads around its labels."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...jobs import Column, Feedback, Labels, Refusal, TrainSelector
from ...models.encoding import Encoding
from ...roads.core.aliases import Indices, Mask
from ...roads.core.projection import Projection
from ...roads.core.values import flags
from ...roads.topology.linework import read_rows
from ...roads.topology.network import build_network
from ..preparation import PreparedRoads, RegionRoads
from . import sizing
from .atlas import Atlas
from .evaluate import find_typical_length
from .expert import ExpertInParts, spread_windows
from .layer_in_parts import LayerInParts, taken_column
from .regions import Region, narrow_groups
from .survey import taken_shapes
from .workers import Workers

_MOST_WINDOWS, _FEWEST_TILES_IN_A_WINDOW = 16, 8
_SHRINKING = 0.85  # of the sample, until it fits


class TrainingRoads(NamedTuple):
    prepared: PreparedRoads
    labels: Labels  # for those roads
    is_outer: Mask  # by row: it lies next to roads that were left out, so it is context only


def roads_around_labels(
    job: TrainSelector, part_size: int, encoding: Encoding | None, feedback: Feedback
) -> TrainingRoads:
    """`encoding` is the start model's."""
    with Workers(job.roads.scheduler, part_size, feedback) as workers:
        layer = LayerInParts(job.roads, part_size, workers, feedback, encoding)
        labels: Labels
        if isinstance(job.labels, Column):
            region = _region_that_fits(layer, _labelled_tiles(layer, job.labels))
            labels = taken_column(job.labels, region.rows)
        else:
            expert = ExpertInParts(job.labels, layer)
            region = _region_that_fits(layer, expert.tiles)
            labels = replace(job.labels, shapes=taken_shapes(job.labels.shapes, expert.lines_in(region.tiles)))
        # The model's inputs are then measured as Select roads will measure them on this layer.
        layer.settle(find_typical_length)
    roads = layer.region_roads(replace(region, is_own=np.ones(len(region.rows), bool)))
    return TrainingRoads(_prepared(roads, layer.tiles.centre[region.tiles]), labels, region.is_outer)


def _labelled_tiles(layer: LayerInParts, labels: Column) -> Indices:
    is_labelled = ~np.isnan(flags(labels))
    tiles = np.flatnonzero([is_labelled[rows].any() for rows in layer.tiles.rows])
    if not len(tiles):
        raise Refusal(f'The field "{labels.name}" is empty on every road. Give 1 to kept roads, and 0 to dropped ones.')
    return tiles


def _region_that_fits(layer: LayerInParts, labelled: Indices) -> Region:
    """The labelled tiles with their surroundings, or a spread sample of them if they are too many for one network."""
    tiles = layer.tiles

    def fits(row_count: int) -> bool:
        is_whole = sizing.part_size(row_count, layer.roads.part_size, None) is None
        return is_whole and row_count <= sizing.MOST_IN_ONE_NETWORK

    taken, count = labelled, len(labelled)
    # Finding the surroundings of very many tiles is slow, so their own rows must fit first.
    while count > 1 and not (fits(len(tiles.rows_of(taken))) and fits(len(tiles.region(taken).rows))):
        count = int(count * _SHRINKING)
        windows = int(np.clip(count // _FEWEST_TILES_IN_A_WINDOW, 1, _MOST_WINDOWS))
        taken = np.concatenate(spread_windows(labelled, count, windows))
    region = tiles.region(taken)
    read = f"{len(region.rows):,} of the {layer.is_in_a_region.sum():,} features"
    if len(taken) == len(labelled):
        layer.feedback.info(f"Training reads the labelled roads and their surroundings: {read}.")
    else:
        layer.feedback.warn(
            f"The labels cover more roads than one network holds, so training reads a spread sample of them: {read}. "
            "Its size follows from the free memory, or from PART_SIZE."
        )
    return region


def _prepared(roads: RegionRoads, tile_centre: np.ndarray) -> PreparedRoads:
    known, groups = roads.recognition, narrow_groups(tile_centre)
    projection: Projection | None = None
    if len(groups) > 1:
        lines = read_rows(known.roads.shapes, 0, False, known.is_road)
        tile_page = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        projection = Atlas(tile_centre[np.concatenate(groups)], tile_page, lines.up)
        # A road that runs from one page onto another is left out.
        row, page = np.repeat(lines.row, lines.vertex_count), projection.page_at(lines.up)
        known.is_road[row[1:][(np.diff(row) == 0) & (np.diff(page) != 0)]] = False
    network = build_network(
        known.roads, projection, False, known.is_road, known.is_path, roads.whole, known.is_motorway
    )
    return PreparedRoads(known.roads, network, known)
