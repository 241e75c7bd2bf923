"""Train selector: fit a model to an expert's choices."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..jobs import Feedback, Result, TrainSelector
from ..models import model_file
from ..models.graph import RoadGraph
from ..models.recipes import recipe_for
from ..roads.features import class_strength
from .labelled_roads import LabelledRoads
from .reports.page import percent
from .reports.training import TrainingSummary, training_report

if TYPE_CHECKING:
    import torch

    from ..models.fitting import Fit


def run(job: TrainSelector, feedback: Feedback) -> Result:
    labelled = LabelledRoads.of(job, feedback)
    feedback.progress(10)
    architecture = recipe_for(job.settings, labelled.start).architecture
    if job.settings.heads and architecture.convolution != "GAT":
        feedback.warn(f"The number of heads is not used: the {architecture.convolution} convolution has no attention.")
    encoded = labelled.encoded(architecture.preset, feedback)

    from ..models import devices

    device = devices.choose_device(job.device, feedback)
    feedback.info(f"Training on {devices.describe(device)}.")
    fit = labelled.fit(job.settings, encoded, device, lambda share: feedback.progress(15 + 80 * share))
    figures, baseline = fit.model.validation, labelled.figures(labelled.class_baseline(len(fit.members)))
    feedback.info(
        f"On the validation blocks: accuracy {percent(figures['ACCURACY'])}, AUC {percent(figures['AUC'])}. "
        f"The class rule has {percent(baseline['ACCURACY'])} and {percent(baseline['AUC'])}."
    )
    report = _report(labelled, fit, encoded[1], baseline, device) if job.report else ""
    return Result(dict(figures), report=report, model=model_file.to_bytes(fit.model))


def _report(
    labelled: LabelledRoads, fit: Fit, graph: RoadGraph, baseline: dict[str, float | None], device: torch.device
) -> str:
    from ..models.devices import describe
    from ..models.importance import importance

    model, network = fit.model, labelled.prepared.network
    architecture, encoding = model.architecture, model.encoding
    groups = [name.partition("/") for name in encoding.scaling]
    names = [encoding.numeric_fields[int(detail)] if group == "Numeric field" else group for group, _, detail in groups]
    facts = {
        "Preset": architecture.preset,
        "Network": f"{architecture.depth}-{architecture.convolution}",
        "Size": f"{architecture.layers} layers, {architecture.width} wide",
        "Networks averaged": str(len(model.members)),
        "Dropout": f"{architecture.dropout:g}",
        "Epochs, at most": str(model.training["epochs"]),
        "Seed": str(labelled.seed),
        "Class fields": ", ".join(encoding.class_fields) or "none",
        "Route field": encoding.route_field or "none",
        "Places": f"{len(places):,}" if encoding.reads_places and (places := labelled.prepared.places) else "none",
        "Roads between junctions": f"{len(labelled.labels):,}",
        "Of those, labelled": f"{np.count_nonzero(labelled.fold >= 0):,}",
        "Trained on": describe(device),
    }
    summary = TrainingSummary(
        facts,
        [member.curve for member in fit.members],
        [member.best_epoch for member in fit.members],
        network.chains,
        labelled.fold,
        list(range(len(fit.members))),
        importance(model, graph, labelled.labels, labelled.fold, names, device),
        model.validation,
        baseline,
        class_strength.keep_rates(network, labelled.labels)[0] if encoding.class_fields else {},
    )
    return training_report(summary)
