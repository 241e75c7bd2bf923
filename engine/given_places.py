"""From the user's layer of places, and its field of sizes, to places on the network."""

from __future__ import annotations

import numpy as np
import shapely

from ..jobs import Column, Feedback, Refusal, SelectRoads, Shapes, TrainSelector
from ..models.encoding import Encoding
from ..roads.core import values
from ..roads.core.aliases import Indices, Points
from ..roads.core.projection import layer_name, normals, parse
from ..roads.topology.network import Network
from ..roads.topology.places import Places

_FEWEST_TO_TELL = 20  # places: the sizes of fewer do not show which way a rank runs
_HIGHEST_CLASS = 30  # a field with higher values holds no classes
_OUTNUMBERING = 3  # small places outnumber large ones at least so many times


def check_places(job: SelectRoads | TrainSelector, model: Encoding | None) -> None:
    """`model` is the encoding of the model that the job applies or starts from."""
    if job.place_weight and job.places is None:
        raise Refusal("PLACE_WEIGHT is a field of the places. Choose their layer as PLACES, or leave it empty.")
    if not model or not model.reads_places:
        return
    weight = f', and a field such as "{model.place_weight_field}" as PLACE_WEIGHT' if model.place_weight_field else ""
    if job.places is None or (model.place_weight_field and not job.place_weight):
        raise Refusal(f"The model was trained with places, and needs them. Choose a layer of towns as PLACES{weight}.")


def places_to_learn_from(
    job: TrainSelector, network: Network, start: Encoding | None, preset: str, feedback: Feedback
) -> Places | None:
    """`start` is the start model's encoding."""
    if job.places is None:
        return None
    if preset == "Paper":
        feedback.warn("The Paper preset does not read places. Choose Recommended to learn from them.")
    if start and not start.general and not start.reads_places:
        feedback.warn("The start model was trained without places, so it does not read them.")
        return None
    return places_of(job.places, job.place_weight, network, feedback)


def places_of(layer: Shapes, weight: Column | None, network: Network, feedback: Feedback) -> Places:
    xy, row = points_of(layer)
    if not len(row):
        raise Refusal(f"{layer_name(layer)} has no places. Choose a layer that has some.")
    size = sizes_of(weight, feedback)[row] if weight else np.zeros(len(row))
    in_plane = network.projection.project(normals(xy, layer))
    places = Places.of(network, in_plane, size, np.ones(len(network.edges), bool))
    if network.whole.own_rows is None:  # a region may have none
        report_far_places(len(places), len(row), feedback)
    return places


def report_far_places(near: int, total: int, feedback: Feedback) -> None:
    if not near:
        raise Refusal("None of the places is near a road. Check that they lie in the roads' area, and their CRS.")
    if near < total:
        feedback.warn(f"{total - near:,} places lie far from every road, and are left out.")


def points_of(layer: Shapes) -> tuple[Points, Indices]:
    """In the layer's CRS, with their rows. Each point of a multipoint is a place, and an area is one place."""
    geometries = parse(layer)
    xy, row = shapely.get_coordinates(geometries, return_index=True)
    geometries[row[~np.isfinite(xy).all(axis=1)]] = None
    is_area = shapely.get_dimensions(geometries) > 0
    geometries[is_area] = shapely.point_on_surface(geometries[is_area])
    xy, row = shapely.get_coordinates(geometries, return_index=True)
    return xy, row


def sizes_of(weight: Column, feedback: Feedback) -> np.ndarray:
    """By row: higher is larger, and a place with no value is the smallest."""
    value = values.numbers(weight)
    known = value[~np.isnan(value)]
    if not len(known):
        raise Refusal(f'The field "{weight.name}" is empty for every place. Choose one with their population or rank.')
    size, end = (-value, "lowest") if _counts_down(weight.name, known) else (value, "highest")
    largest = int(np.nanargmax(size))
    example = f"{value[largest]:,.10g}, as in row {largest + 1}"
    report = f'The largest places are those with the {end} "{weight.name}": {example}.'
    if empty := len(value) - len(known):
        report += f" {empty:,} places have no value, and count as the smallest."
    if end == "lowest":
        feedback.warn(f"{report} Its values look like a rank. If that is wrong, give a field with their population.")
    else:
        feedback.info(report)
    return np.where(np.isnan(size), -np.inf, size)


def _counts_down(name: str, known: np.ndarray) -> bool:
    """Whether the values are a rank whose first is the largest. They are whole numbers from 0 or 1, and either:

    1. a few classes, of which the high ones hold most places, as only classes of small places do; or
    2. a place in a list: 1, 2, 3 and so on, each once, or any such numbers in a field that is named for a rank.
    """
    if len(known) < _FEWEST_TO_TELL or known.min() < 0 or (known % 1).any():
        return False
    steps, count = np.unique(known, return_counts=True)
    is_each_once = len(steps) == len(known)
    if steps[-1] <= _HIGHEST_CLASS and not is_each_once:  # 1
        middle = (steps[0] + steps[-1]) / 2
        is_top_heavy = count[steps > middle].sum() >= _OUTNUMBERING * count[steps < middle].sum()
        return bool(is_top_heavy and count[-1] >= _OUTNUMBERING * count[0])
    return "rank" in name.casefold() or bool(is_each_once and steps[-1] <= len(steps))  # 2
