"""sel_note: the main reason for each decision, in a cartographer's words. docs/notes.md lists them.

The notes are tried in the order of who had the last word on a road: the user, the ordering, the model.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..jobs import Column, SelectRoads
from ..roads.core.aliases import Mask
from ..roads.core.arrays import least_in_group
from ..roads.selection.constraints import kept_edges
from ..roads.selection.cuts import shortest_dead_end
from ..roads.selection.ramps import VISIBLE_LENGTH
from ..roads.selection.surroundings import bridges, parallel_distances, ways_in
from ..roads.structures.map_roads import RAMP
from .note_facts import Facts

if TYPE_CHECKING:
    from .selecting import Selection

_PARALLEL_REACH = 10  # line widths
_LEAST_PUSH = 0.05  # log odds: a part of the score that is smaller explains nothing

Cases = Iterator[tuple[str, Mask]]  # a note, and by row where it holds


class _Trait(NamedTuple):
    part: np.ndarray  # by row: what it adds to the score
    for_kept: str
    for_dropped: str


def notes(job: SelectRoads, selection: Selection, why: np.ndarray) -> Column:
    """`why` is by row, a position in REASONS."""
    facts = Facts(job, selection, why)
    ordering = chain(_by_structure(facts), _by_connection(facts), _by_crowding(facts)) if job.connect else ()
    words: list[str] = []
    codes = np.full(len(why), -1, np.int32)
    for note, holds in chain(_by_the_user(facts), ordering, _by_score(facts)):
        if (rows := holds & (codes < 0)).any():
            words += [] if note in words else [note]
            codes[rows] = words.index(note)
    return Column("sel_note", words, codes)


def _by_the_user(facts: Facts) -> Cases:
    selection, network, keep = facts.selection, facts.network, facts.keep
    now, rules, earlier = selection.constraints, facts.ranking.constraints, facts.ranking.earlier
    yield "not a road", ~network.row_is_road & ~keep
    yield "no usable line", network.row_is_road & (network.row_length == 0)
    yield "the nearest road to a kept town", now.for_place
    yield "on the route to a town that is large enough for this scale", facts.is_for_place
    yield "kept by a lock", now.locked & ((selection.lock == 1) | ~rules.locked | rules.for_place)
    yield "dropped by a lock", now.banned & ((selection.lock == 0) | ~rules.banned)
    yield "kept by a rule", now.locked
    yield "dropped by a rule", now.banned

    is_changed = keep != selection.own_keep
    if earlier:
        yield "kept, as in the previous selection", is_changed & keep & (earlier.decision == 1)
        yield "dropped, as in the previous selection", is_changed & ~keep & (earlier.decision == 0)
        yield "carries a kept road on across the seam", is_changed & keep & earlier.seams.goes_on
        yield "dropped, as it is across the seam", is_changed & ~keep & earlier.seams.stays_dropped
    cause = "a lock or the previous selection" if earlier else "a lock"
    yield f"a link that is needed because of {cause}", is_changed & keep
    yield f"cut off because of {cause}", is_changed
    is_stranded = np.zeros(len(keep), bool)
    is_stranded[facts.ranking.order.stranded] = True
    yield "reached only through roads that a rule drops", is_stranded


def _by_structure(facts: Facts) -> Cases:
    """Lines that the ordering does not judge on their own."""
    network, roads, keep = facts.network, facts.roads, facts.keep
    is_path = network.row_is_path()
    if not is_path[network.row_length > 0].all():
        yield "a path, and roads come first", is_path & ~keep
        if keep[~is_path & ~np.isnan(facts.selection.rank)].all():
            yield "a path, with room left after the roads", is_path & keep

    follows, leader_kept = roads.leader != np.arange(len(roads.leader)), facts.chain_kept[roads.leader]
    yield "follows the other carriageway", keep & facts.most_chains(follows & leader_kept)
    yield "follows the other carriageway", ~keep & facts.most_chains(follows & ~leader_kept)
    in_junction = facts.most_chains(roads.is_in_junction)
    yield "part of a junction on a kept road", in_junction & keep
    yield "part of a junction that the kept roads do not need", in_junction

    chain_is_ramp = roads.role == RAMP
    if not (is_ramp := facts.most_chains(chain_is_ramp)).any():
        return
    yield "a ramp between kept roads", keep & facts.most_edges(facts.contacts_of(is_ramp & keep).nodes > 1)
    yield (
        "a ramp that would not join two kept roads",
        is_ramp & ~keep & facts.most_edges(facts.contacts_of(is_ramp).nodes < 2),
    )
    if facts.crowding:
        whole_length = np.bincount(roads.way, network.chains.length * chain_is_ramp)[roads.way]
        is_small = facts.most_chains(whole_length < VISIBLE_LENGTH * facts.line_metres)
        yield "a ramp too small to see", is_ramp & is_small & ~keep & ~facts.is_fragment


def _by_connection(facts: Facts) -> Cases:
    """Roads that their own priority would have decided the other way."""
    network, rules = facts.network, facts.selection.constraints
    if facts.is_link.any():
        ends, kept = facts.edge_ends, facts.edge_kept
        only_link, loose_end = bridges(ends, kept, kept_edges(network, facts.keep & ~facts.is_link))
        priority = facts.chain_priority[network.edge_chain].round(9)
        to_a_town = ways_in(ends, network.edges.length, kept, priority, kept_edges(network, rules.for_place))
        meetings = facts.contacts_of(facts.is_link).nodes
        yield "the only link to a kept town", facts.is_link & facts.most_edges(to_a_town & only_link)
        yield "the only link between kept roads", facts.is_link & facts.most_edges(only_link)
        yield "a link that joins kept roads", facts.is_link & facts.most_edges((meetings > 1) & ~loose_end)
        yield "the end of a stronger kept road", facts.is_link & facts.most_edges(meetings > 0)

    if rules.shortest_dead_end:
        yield "a dead end too short for this scale", np.isnan(facts.ranking.rank) & ~facts.keep
    if facts.is_fragment.any():
        found = facts.contacts_of(facts.is_fragment)
        is_short = found.length < shortest_dead_end(facts.scale)
        yield "cut off from the kept roads", facts.is_fragment & facts.most_edges(found.nodes == 0)
        yield (
            "would be a dead end too short for this scale",
            facts.is_fragment & facts.most_edges((found.nodes == 1) & is_short),
        )
        yield "would be a dead end", facts.is_fragment & facts.most_edges(found.nodes == 1)


def _by_crowding(facts: Facts) -> Cases:
    """Roads that the score of their way would have decided the other way, had there been no map to fit."""
    if not facts.crowding:
        return
    network, way, keep = facts.network, facts.roads.way, facts.keep
    way_score, bar = facts.chain_way_score, facts.way_bar

    is_crowded = facts.chain_is_road & (way_score > bar) & ~facts.chain_kept
    rivals, reach = facts.chain_is_road & facts.chain_kept, _PARALLEL_REACH * facts.line_metres
    metres = parallel_distances(network, is_crowded, rivals, facts.chain_priority, reach)
    crowded_out = ~keep & ~facts.is_fragment & facts.most_chains(is_crowded)
    metres = np.where(
        crowded_out & facts.most_chains(metres >= 0), network.row_mean(metres[network.edge_chain]), np.nan
    )
    rounded = _to_one_digit(metres)
    for distance in np.unique(rounded[rounded > 0]):
        words = f"{distance:.0f} m" if distance < 1000 else f"{distance / 1000:.0f} km"
        yield f"a stronger parallel road {words} away", rounded == distance
    yield "crowded by stronger roads at this scale", crowded_out

    is_raised = keep & ~facts.is_link & facts.most_chains(facts.chain_is_road & (way_score < bar))
    own = facts.crowding.priority
    yield "closes a gap in a kept route", is_raised & facts.most_chains(facts.chain_priority > own + 1e-6)
    # A road that completes a route has been given exactly that route's priority.
    level = np.unique(own, return_inverse=True)[1]
    completes = way != way[least_in_group(level, ~facts.chain_is_road, -way_score)][level]
    yield "carries a kept route on to the next road", is_raised & facts.most_chains(completes & (own > 0))
    yield "has room, where stronger roads are crowded", is_raised


def _to_one_digit(metres: np.ndarray) -> np.ndarray:
    """At least 10."""
    metres = np.maximum(metres.round(2), 10)
    step = 10 ** np.floor(np.log10(metres))
    return np.asarray(np.round(metres / step) * step)


def _by_score(facts: Facts) -> Cases:
    """The parts of the score that put it on its side of the bar: its class, and the trait that did most."""
    parts, keep = facts.parts, facts.keep
    bar, side = facts.bar(parts.whole), np.where(keep, 1, -1)
    is_overruled = side * (parts.whole - bar) < 0
    if facts.crowding:
        yield "part of a stronger route", is_overruled & keep & facts.most_chains(facts.chain_way_score > facts.way_bar)
        yield "part of a weaker route", is_overruled & ~keep & facts.most_chains(facts.chain_way_score < facts.way_bar)
    yield "kept with the roads around it, despite its score", is_overruled & keep
    yield "dropped with the roads around it, despite its score", is_overruled

    by_class = (side * (parts.of_class - bar) > _LEAST_PUSH) & _class_stands_out(facts)
    among = " for its class" if len(facts.network.class_names) > 1 else ""
    traits = [
        _Trait(parts.traffic, f"much through traffic{among}", f"little through traffic{among}"),
        _Trait(parts.route_length, "a long continuous route", "a short route"),
        _Trait(parts.dead_end, "", "a dead end"),
    ]
    push = side * np.stack([trait.part for trait in traits])
    strongest = np.where(push.max(axis=0) > _LEAST_PUSH, push.argmax(axis=0), -1)
    for index, trait in enumerate(traits):
        kept, dropped = (strongest == index) & keep, (strongest == index) & ~keep
        yield f"a major class, and {trait.for_kept.removesuffix(among)}", kept & by_class
        yield f"a minor class, and {trait.for_dropped.removesuffix(among)}", dropped & by_class
        yield trait.for_kept, kept
        yield trait.for_dropped, dropped
    yield "a major class", by_class & keep
    yield "a minor class", by_class
    yield "a high score, for no single reason", keep
    yield "a low score, for no single reason", ~keep


def _class_stands_out(facts: Facts) -> Mask:
    """Whether a kept road's class is above that of some dropped road, or a dropped road's below some kept one's."""
    network, keep = facts.network, facts.keep
    strength = np.broadcast_to(facts.ranking.scores.class_strength, len(network.class_names))[network.row_class]
    weakest_dropped = strength[~keep & (network.row_length > 0)].min(initial=np.inf)
    return np.where(keep, strength > weakest_dropped, strength < strength[keep].max(initial=-np.inf))
