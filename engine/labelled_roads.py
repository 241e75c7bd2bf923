"""Labelled roads, the models fitted to them, and how those do on the validation blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import shapely

from ..jobs import Feedback, Labels, Refusal, Settings, TrainSelector
from ..models import model_file
from ..models.encoding import Encoding, road_graph
from ..models.graph import RoadGraph
from ..models.learned_area import LearnedArea
from ..models.logits import logit_of, sigmoid
from ..models.model import Model
from ..models.recipes import recipe_for
from ..roads.core.aliases import Mask
from ..roads.core.blocks import spatial_folds
from ..roads.evaluation import metrics
from ..roads.features import class_strength
from .class_strengths import ordered_strengths
from .given_places import check_places, places_to_learn_from, report_far_places
from .inputs import road_inputs
from .labels import edge_labels
from .preparation import PreparedRoads
from .taught_roads import learned_area
from .whole_or_parts import whole_or_part_size

if TYPE_CHECKING:
    import torch

    from ..models.fitting import Fit

_FEWEST_LABELS = 10


@dataclass
class LabelledRoads:
    prepared: PreparedRoads
    labels: np.ndarray  # by chain: its kept share; NaN where unknown or withheld
    seed: int
    start: Model | None = None
    place_weight_field: str | None = None

    @classmethod
    def of(cls, job: TrainSelector, feedback: Feedback) -> LabelledRoads:
        start = None
        if job.start_model:
            start = model_file.read(model_file.BUNDLED if job.start_model == "bundled" else job.start_model)
        recipe = recipe_for(job.settings, start)  # bad settings are refused before the slow work
        check_places(job, start.encoding if start else None)
        warn_of_unused_settings(job.settings, start, feedback)
        if start and not start.learned_area:
            feedback.info("The start model does not say where it learned, so Evaluate cannot leave out those roads.")
        prepared, given_labels, is_outer = _roads_to_learn_from(job, start.encoding if start else None, feedback)
        prepared.refuse_too_many_classes()
        network = prepared.network
        prepared.places = places_to_learn_from(
            job, network, start.encoding if start else None, recipe.architecture.preset, feedback
        )
        by_edge = edge_labels(network, given_labels, feedback, prepared.map_roads)[0]
        by_edge[network.use_edge[is_outer[network.use_row]]] = np.nan
        labels = network.chain_mean(by_edge)
        if prepared.places is not None and not len(prepared.places):
            report_far_places(0, 0, feedback)
        if job.test_area is not None:
            withheld = shapely.intersects(network.projection.area(job.test_area), network.chains.lines())
            if not withheld.any():
                raise Refusal("No road lies in the test area. Check that it covers some roads, and its CRS.")
            labels[withheld] = np.nan
            feedback.info(f"{withheld.sum():,} roads in the test area are context only.")
        kept, dropped = np.count_nonzero(labels >= 0.5), np.count_nonzero(labels < 0.5)
        if not kept or not dropped or kept + dropped < _FEWEST_LABELS:
            raise Refusal(
                f"The labels give {kept:,} kept and {dropped:,} dropped roads to learn from. Training needs both "
                f"kinds, and at least {_FEWEST_LABELS} roads in all. Check the label field or the expert layer, and "
                "that the test area leaves some roads out."
            )
        feedback.info(f"Learning from {kept:,} kept and {dropped:,} dropped roads.")
        return cls(
            prepared, labels, job.settings.seed % 2**31, start, job.place_weight.name if job.place_weight else None
        )

    @cached_property
    def fold(self) -> np.ndarray:
        return spatial_folds(self.prepared.network.chains.midpoints, self.labels, self.seed)

    @cached_property
    def area(self) -> LearnedArea:
        """Where a model of these labels has learned, with its start model's area."""
        own = learned_area(self.prepared.network, self.labels)
        return own | self.start.learned_area if self.start else own

    def encoded(self, preset: str, feedback: Feedback) -> tuple[Encoding, RoadGraph]:
        prepared, roads = self.prepared, self.prepared.roads
        encoding = Encoding(
            class_fields=[column.name for column in roads.classes],
            route_field=roads.route.name if roads.route else None,
            numeric_fields=[column.name for column in roads.numbers],
            reads_class_words=True,
        )
        if prepared.places and preset != "Paper":
            encoding.reads_places, encoding.place_weight_field = True, self.place_weight_field
        encoding.class_strength, encoding.default_strength = class_strength.keep_rates(prepared.network, self.labels)
        if self.start and self.start.encoding.general:
            ordered = ordered_strengths(prepared, [], feedback)
            encoding.class_strength = class_strength.moved_by_labels(prepared.network, ordered, self.labels)
            encoding.scaling = self.start.encoding.scaling
        elif self.start:
            encoding = replace(
                self.start.encoding, class_strength=encoding.class_strength | self.start.encoding.class_strength
            )
        inputs = road_inputs(prepared, encoding, preset)
        if not self.start or self.start.encoding.general:
            # The start model's inputs come first; the others are added with no weight yet.
            encoding.scaling = encoding.scaling | inputs.scaling()
        return encoding, road_graph(inputs, encoding, preset)

    def fit(
        self,
        settings: Settings,
        encoded: tuple[Encoding, RoadGraph],
        device: torch.device,
        progress: Callable[[float], None],
        bare_folds: int | None = None,
    ) -> Fit:
        """With `bare_folds`, just that many networks and no decision tables, which would hide how networks differ."""
        from ..models.fitting import fit_model, with_epochs_for

        recipe = recipe_for(settings, self.start)
        if settings.epochs is None and recipe.architecture.preset == "Recommended":
            recipe = with_epochs_for(recipe, int(np.count_nonzero(self.fold >= 0)))
        if bare_folds:
            recipe = replace(recipe, members=bare_folds, has_tables=False, stops_early=True)
        fit = fit_model(recipe, encoded, self.labels, self.fold, self.seed, device, progress, self.start)
        fit.model.validation, fit.model.learned_area = self.figures(fit.logits), self.area
        return fit

    def class_baseline(self, folds: int) -> np.ndarray:
        """By chain: the logit of its class's keep rate. Only on the first folds, each from the other folds' labels."""
        network, logits = self.prepared.network, np.full(len(self.labels), np.nan)
        for fold in (self.fold == number for number in range(folds)):
            rates = class_strength.keep_rates(network, np.where(fold, np.nan, self.labels))
            rate = class_strength.look_up(network.class_names, *rates)[0][network.chain_class[fold]].clip(
                1e-6, 1 - 1e-6
            )
            logits[fold] = logit_of(rate)
        return logits

    def agreement(self, logits: np.ndarray) -> metrics.Agreement:
        """By count of features, as Evaluate counts, and before connecting."""
        network = self.prepared.network
        truth, score = (network.row_mean(values[network.edge_chain]) for values in (self.labels, sigmoid(logits)))
        scored = ~np.isnan(score)
        return metrics.agreement(truth[scored] >= 0.5, score[scored] >= 0.5, score[scored])

    def figures(self, logits: np.ndarray) -> dict[str, float | None]:
        agreement = self.agreement(logits)
        return {"ACCURACY": agreement.accuracy, "AUC": agreement.auc}


def _roads_to_learn_from(
    job: TrainSelector, start: Encoding | None, feedback: Feedback
) -> tuple[PreparedRoads, Labels, Mask]:
    """One network, its labels, and by row whether a road lacks its surroundings there."""
    # Training is one network on this computer, so a scheduler alone is no cause for parts.
    prepared = whole_or_part_size(replace(job.roads, scheduler=None), feedback, start)
    if isinstance(prepared, int):
        from .parts.training import roads_around_labels

        return roads_around_labels(job, prepared, start, feedback)
    return prepared, job.labels, np.zeros(prepared.network.row_count, bool)


def warn_of_unused_settings(settings: Settings, start: Model | None, feedback: Feedback) -> None:
    if start and settings.preset not in (Settings.preset, start.architecture.preset):
        feedback.warn(f"The preset is not used: the start model keeps its own, {start.architecture.preset}.")
