"""Build dual graph: the roads cut at their junctions, and the graph that the models see."""

from __future__ import annotations

import numpy as np

from ..jobs import ROLES, BuildDualGraph, Column, Feedback, Result, Table, Values
from ..roads.core.arrays import offsets_of
from ..roads.features.structural import readable, structural_features
from ..roads.structures.map_roads import NOT_A_ROAD
from ..roads.topology.problems import find_problems
from ..roads.topology.splitting import parts_of
from .class_strengths import ordered_strengths
from .labels import edge_labels
from .preparation import PreparedRoads
from .tables import parts_table

# The features that read well in a table.
_SHOWN = {
    "sel_stroke": "Strokes by route/length",
    "sel_betwn": "Through traffic/fast betweenness 4096",
    "sel_detour": "Detour/all length",
    "sel_mesh": "Meshes/all smaller",
}


def run(job: BuildDualGraph, feedback: Feedback) -> Result:
    prepared = PreparedRoads.of(job.roads, feedback, with_zm=True)
    prepared.refuse_too_many_classes()
    network, chains = prepared.network, prepared.network.chains
    feedback.progress(25)
    result = Result({"NODE_COUNT": len(chains), "SNAP_USED": network.junctions.snap})
    pairs, turn = prepared.dual.edges()
    per_chain = {
        "sel_node": np.arange(1, len(chains) + 1),
        "sel_length": chains.length,
        "sel_degree": np.bincount(pairs.ravel(), minlength=len(chains)),
    }
    per_edge = {}
    if job.expert:
        per_edge["sel_label"], result.figures["TOLERANCE_USED"] = edge_labels(
            network, job.expert, feedback, prepared.map_roads
        )
    feedback.progress(50)

    middles = network.projection.to_layer(chains.midpoints, job.roads.shapes)
    if "OUTPUT" in job.tables:
        features = per_chain | _features(prepared, feedback)
        columns = {name: values[network.edge_chain] for name, values in features.items()}
        result.tables["OUTPUT"] = _split_roads(prepared, columns | {"sel_length": network.edges.length} | per_edge)
    if "NODES" in job.tables:
        labels = {name: np.floor(network.chain_mean(values) + 0.5) for name, values in per_edge.items()}
        result.tables["NODES"] = Table({**per_chain, **labels}, middles, np.arange(len(chains) + 1))
    if "EDGES" in job.tables:
        links: dict[str, Values] = {"sel_from": pairs[:, 0] + 1, "sel_to": pairs[:, 1] + 1, "sel_turn": turn.round(1)}
        result.tables["EDGES"] = Table(links, middles[pairs.ravel()], 2 * np.arange(len(pairs) + 1))
    feedback.progress(75)
    problems = _problems(prepared, feedback)
    if "PROBLEMS" in job.tables:
        result.tables["PROBLEMS"] = problems
    result.figures |= {"EDGE_COUNT": len(pairs), "PROBLEM_COUNT": len(problems.columns["sel_row"].tolist())}
    return result


def _features(prepared: PreparedRoads, feedback: Feedback) -> dict[str, np.ndarray]:
    strengths = ordered_strengths(prepared, [], feedback)
    features = structural_features(
        prepared.network, prepared.dual, np.array(list(strengths.values()))[prepared.network.chain_class]
    )
    shown = {field: readable(prepared.network, name, features[name]) for field, name in _SHOWN.items()}
    is_bridge = features["Cut off/all at all"] > 0
    shown["sel_detour"][is_bridge] = np.nan
    return shown | {"sel_cutoff": is_bridge.astype(np.int32)}


def _split_roads(prepared: PreparedRoads, per_edge: dict[str, np.ndarray]) -> Table:
    parts = parts_of(prepared.network, prepared.roads.shapes)
    edge, is_road = prepared.network.use_edge[parts.use], parts.use >= 0
    columns: dict[str, Values] = {name: np.where(is_road, values[edge], np.nan) for name, values in per_edge.items()}
    role = np.where(is_road, prepared.map_roads.role[prepared.network.edge_chain[edge]], NOT_A_ROAD)
    return parts_table(parts, columns | {"sel_role": Column("sel_role", list(ROLES), role.astype(np.int32))})


def _problems(prepared: PreparedRoads, feedback: Feedback) -> Table:
    found = list(find_problems(prepared.network))
    if counts := [f"{len(group.row):,} {group.kind}" for group in found if len(group.row)]:
        feedback.info(f"Oddities: {', '.join(counts)}.")
    columns: dict[str, Values] = {
        "sel_row": np.concatenate([group.row for group in found]) + 1,
        "sel_kind": Column.of("sel_kind", (group.kind for group in found for _ in group.row)),
        "sel_reason": Column.of("sel_reason", (reason for group in found for reason in group.reasons)),
    }
    has_place = np.concatenate([np.full(len(group.row), group.xy is not None) for group in found])
    return Table(columns, np.concatenate([group.xy for group in found if group.xy is not None]), offsets_of(has_place))
