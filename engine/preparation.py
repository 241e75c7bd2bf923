"""The first step of every job: from a layer to its network."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..jobs import Column, Feedback, Refusal, Roads
from ..models.encoding import Encoding
from ..roads.core.aliases import Mask
from ..roads.core.projection import layer_name
from ..roads.core.whole_layer import PartOfLayer
from ..roads.features.class_order import class_order
from ..roads.selection.constraints import kept_edges
from ..roads.structures.hints import Hints
from ..roads.structures.map_roads import MapRoads, map_roads
from ..roads.topology.dual import DualGraph, dual_graph
from ..roads.topology.network import Network, build_network
from ..roads.topology.places import Places
from ..roads.topology.recognition import Recognition
from .field_detection import recognise_fields
from .parts import sizing

_MOST_CLASSES = 5000


@dataclass
class PreparedRoads:
    """A road layer with its network."""

    roads: Roads
    network: Network
    recognition: Recognition
    places: Places | None = None  # those that a model reads, or that are served by their size

    @classmethod
    def of(
        cls, given: Roads, feedback: Feedback, encoding: Encoding | None = None, with_zm: bool = False
    ) -> PreparedRoads:
        """With a trained model's `encoding`, the layer keeps just the fields that the model reads."""
        sizing.refuse_too_large_for_one_network(len(given.shapes))
        recognition = recognised(given, feedback, encoding)
        roads = recognition.roads
        network = build_network(
            roads, None, with_zm, recognition.is_road, recognition.is_path, is_motorway=recognition.is_motorway
        )
        _log_network(network, feedback)
        return cls(roads, network, recognition)

    def refuse_too_many_classes(self) -> None:
        """For the jobs that give each class a strength."""
        if len(self.network.class_names) > _MOST_CLASSES:
            raise Refusal(
                f"The class fields make {len(self.network.class_names):,} classes, and the limit is {_MOST_CLASSES:,}. "
                "Choose fields that hold a kind of road, not a name, an id or a measurement."
            )

    @cached_property
    def dual(self) -> DualGraph:
        return dual_graph(self.network)

    @cached_property
    def map_roads(self) -> MapRoads:
        return map_roads(self.network, self.dual, Hints.of(self.network, self.recognition))

    @cached_property
    def class_rank(self) -> np.ndarray:
        """By class, from 0 for the most important: a known scheme's order, or else the inferred one."""
        return class_order(self.network, self.dual, self.recognition, []).rank

    def drawn_length(self, keep: Mask) -> float:
        """Metres that a map shows of the kept rows."""
        return self._sum_length(keep, self.map_roads.is_drawn)

    def compute_budgeted_length(self, keep: Mask) -> float:
        """Return the metres that the rows in `keep` count for in the map's amount of road."""
        return self._sum_length(keep, self.map_roads.is_drawn * self.network.budgeted_share)

    def _sum_length(self, keep: Mask, chain_weight: np.ndarray) -> float:
        network = self.network
        return float(network.edges.length @ (kept_edges(network, keep) * chain_weight[network.edge_chain]))


@dataclass
class RegionRoads:
    """The roads of one region of a layer, with their surroundings."""

    recognition: Recognition
    whole: PartOfLayer

    def prepared(self, with_zm: bool = False) -> PreparedRoads:
        known = self.recognition
        network = build_network(known.roads, None, with_zm, known.is_road, known.is_path, self.whole, known.is_motorway)
        return PreparedRoads(known.roads, network, known)


def recognised(given: Roads, feedback: Feedback, encoding: Encoding | None = None) -> Recognition:
    """With a trained model's `encoding`, its roads keep just the fields that the model reads."""
    recognition = recognise_fields(given, encoding)
    if encoding and not encoding.general:
        _warn_of_unread_fields(given, encoding, feedback)
        recognition.roads = _in_model_order(recognition.roads, encoding)
    _log_recognition(given, recognition.roads, recognition, feedback)
    return recognition


def _log_recognition(given: Roads, roads: Roads, recognition: Recognition, feedback: Feedback) -> None:
    taken = {
        "class": roads.classes[0] if roads.classes and not given.classes else None,
        "route": None if given.route else roads.route,
        "level": None if given.level else roads.level,
    }
    if found := [f'{role} field "{column.name}"' for role, column in taken.items() if column]:
        feedback.info(f"Found the {', the '.join(found)}.")
    if others := np.count_nonzero(~recognition.is_road):
        source = "A class, status or access field"
        if recognition.schemes:
            source = f'The scheme of {recognition.schemes[0].name} in "{recognition.scheme_field}", or a status,'
        if not recognition.is_road.any():
            raise Refusal(f"{layer_name(given.shapes)} has no roads. {source} marks every line as no road.")
        feedback.info(f"{source} marks {others:,} features as no roads, closed or not built. They take no part.")


def _log_network(network: Network, feedback: Feedback) -> None:
    feedback.info(
        f"{network.row_is_road.sum():,} features make {len(network.chains):,} roads between junctions, "
        f"{network.chains.length.sum() / 1000:,.1f} km in all. Ends snap within {network.junctions.snap:g} m."
    )
    for note in network.junctions.notes:
        feedback.info(note)
    for doubt in network.junctions.doubts:
        feedback.warn(doubt)
    if unusable := np.count_nonzero(network.row_is_road & (network.row_length == 0)):
        feedback.warn(f"{unusable:,} features have no usable line, and take no part.")


def _warn_of_unread_fields(given: Roads, encoding: Encoding, feedback: Feedback) -> None:
    unread = [
        *([] if encoding.class_fields else given.classes),
        *([] if encoding.numeric_fields else given.numbers),
        *([given.route] if given.route and not encoding.route_field else []),
    ]
    if unread:
        names = ", ".join(f'"{column.name}"' for column in unread)
        feedback.warn(f"The model was trained without such fields, so it does not read {names}.")


def _in_model_order(roads: Roads, encoding: Encoding) -> Roads:
    """The layer with just the fields that a trained model reads, in its order. Other names match by position."""

    def arranged(columns: list[Column], names: list[str], kind: str) -> list[Column]:
        if not names:
            return []
        if len(columns) != len(names):
            raise Refusal(f"The model reads the {kind} fields {', '.join(names)}. Choose {len(names)} such fields.")
        by_name = {column.name.strip().casefold(): column for column in columns}
        wanted = [name.strip().casefold() for name in names]
        return [by_name[name] for name in wanted] if set(wanted) == set(by_name) else columns

    if encoding.route_field and not roads.route:
        raise Refusal(f"The model reads the route field {encoding.route_field}. Choose such a field.")
    return replace(
        roads,
        classes=arranged(roads.classes, encoding.class_fields, "class"),
        numbers=arranged(roads.numbers, encoding.numeric_fields, "numeric"),
        route=roads.route if encoding.route_field else None,
    )
