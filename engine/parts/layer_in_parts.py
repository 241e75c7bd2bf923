"""The first step of every job in parts: from a layer to its regions, and to what they share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...jobs import Column, Feedback, Roads
from ...models.encoding import Encoding
from ...roads.core import values
from ...roads.core.aliases import Indices
from ...roads.core.whole_layer import PartOfLayer
from ...roads.topology.linework import no_roads
from ..preparation import RegionRoads, recognised
from .regions import Region, Tiles
from .settling import settled_quantities
from .survey import survey_lines, taken_shapes
from .workers import Workers

Arguments = Callable[[Region], tuple[Any, ...]]  # what a region's work takes after its RegionRoads

_SAMPLE_ROWS, _SAMPLE_WINDOWS = 200_000, 12  # a layer with no more rows is its own sample
_ROWS_IN_A_SAMPLE_REGION = 50_000


class LayerInParts:
    def __init__(
        self, given: Roads, part_size: int, workers: Workers, feedback: Feedback, encoding: Encoding | None = None
    ) -> None:
        self.workers, self.feedback = workers, feedback
        self.recognition = recognised(given, feedback, encoding)
        self.roads = self.recognition.roads
        self.class_names, row_class = values.categories(self.roads.classes, len(given.shapes))
        self.row_class = row_class.astype(np.int32)
        self.survey = survey_lines(given.shapes, workers)
        self.is_in_a_region = self.recognition.is_road & self.survey.is_usable
        if not self.is_in_a_region.any():
            raise no_roads(given.shapes)
        self.tiles = Tiles(self.survey, self.is_in_a_region, part_size)
        self.length = float(self.survey.length.sum(dtype=float, where=self.is_in_a_region))  # metres
        self.quantities: dict[str, Any] = {}
        self._magnification = 1.0
        feedback.info(
            f"{self.is_in_a_region.sum():,} features, {self.length / 1000:,.1f} km in all, are worked on in "
            f"{len(self.tiles.regions):,} parts of at most {part_size:,}, each with its surroundings."
        )
        if unusable := np.count_nonzero(self.recognition.is_road & ~self.survey.is_usable):
            feedback.warn(f"{unusable:,} features have no usable line, and take no part.")

    def settle(self, work: Callable[..., object], arguments: Arguments = lambda region: ()) -> None:
        """Find the quantities that `work` takes from the whole layer. It must ask for all that later work will."""
        sample = [self.tiles.region(own) for own in self._sample()]
        sampled = sum(self.survey.length[region.rows[region.is_own]].sum(dtype=float) for region in sample)
        self._magnification = self.length / sampled
        calls = [(self.region_roads(region), *arguments(region)) for region in sample]
        (self.quantities,) = self.workers.map(settled_quantities, [(work, calls)])

    def map[Outcome](
        self,
        work: Callable[..., Outcome],
        arguments: Arguments = lambda region: (),
        percents: tuple[float, float] = (20, 90),
    ) -> Iterator[tuple[Region, Outcome]]:
        """Each region, with the outcome of its work. `percents` is the stretch of the progress bar that this fills."""
        waiting: list[Region] = []

        def calls() -> Iterator[tuple[Any, ...]]:
            for own in self.tiles.regions:
                waiting.append(region := self.tiles.region(own))
                yield self.region_roads(region), *arguments(region)

        for done, outcome in enumerate(self.workers.map(work, calls()), 1):
            self.feedback.progress(float(np.interp(done, [0, len(self.tiles.regions)], percents)))
            yield waiting.pop(0), outcome

    def region_roads(self, region: Region) -> RegionRoads:
        rows, roads, known = region.rows, self.roads, self.recognition
        roads = replace(
            roads,
            shapes=taken_shapes(roads.shapes, rows),
            classes=[taken_column(column, rows) for column in roads.classes],
            numbers=[taken_column(column, rows) for column in roads.numbers],
            route=roads.route and taken_column(roads.route, rows),
            level=roads.level and taken_column(roads.level, rows),
            other_fields=[],
        )
        recognition = replace(
            known,
            roads=roads,
            is_road=known.is_road[rows],
            is_path=known.is_path[rows],
            forms={kind: marked[rows] for kind, marked in known.forms.items()},
            tier=None if known.tier is None else known.tier[rows],
            attributes=known.attributes.map_columns(lambda column: taken_column(column, rows)),
        )
        whole = PartOfLayer(region.is_own, region.is_outer, self.class_names, self._magnification, self.quantities)
        return RegionRoads(recognition, whole)

    def _sample(self) -> list[Indices]:
        """The tiles of each of its regions. Tiles that follow each other lie together."""
        rows_before = np.cumsum([0, *map(len, self.tiles.rows)])
        if rows_before[-1] <= _SAMPLE_ROWS:
            windows = np.array_split(np.arange(len(self.tiles.rows)), -(-rows_before[-1] // _ROWS_IN_A_SAMPLE_REGION))
        else:
            starts = np.linspace(0, rows_before[-1], 2 * _SAMPLE_WINDOWS + 1)[1::2] - _SAMPLE_ROWS / _SAMPLE_WINDOWS / 2
            bounds = np.searchsorted(rows_before, [starts, starts + _SAMPLE_ROWS / _SAMPLE_WINDOWS])
            windows = [np.arange(first, stop) for first, stop in bounds.T]
        return [part for window in windows for part in self.tiles.lying_together(window)]


def taken_column(column: Column, rows: Indices) -> Column:
    """With only the values that these rows hold."""
    held, codes = np.unique(column.codes[rows], return_inverse=True)
    return Column(column.name, [column.values[code] for code in held.tolist()], codes.astype(np.int32))
