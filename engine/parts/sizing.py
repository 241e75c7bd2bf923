"""Whether a layer is worked on whole or in parts, how large the parts are, and what the memory cannot hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import psutil

from ...jobs import MAX_ROADS, SMALL_LAYER, Refusal

if TYPE_CHECKING:  # QGIS waits for this file to load before it reads a large layer
    from ...roads.topology.network import Network

USUAL_PART = 300_000
MOST_IN_ONE_NETWORK = 5_000_000
_GB = 1e9
# Parts change a result a little, so neither this limit nor their size may depend on the computer.
_DEFAULT_NETWORK_LIMIT = 1_000_000  # rows
_ROW_IN_A_NETWORK = 3500  # bytes
_ROW_OF_A_LAYER_IN_PARTS = 380  # bytes that last through the run, in the engine and in QGIS together
_SETTLING = 2.5 * _GB  # for the sample, whatever the layer's size. So parts save nothing below 700,000 rows
_WITH_SURROUNDINGS = 1.4  # rows in a region, to one of its own
_MOST_STRETCH, _MOST_USUAL_STRETCH = 1.5, 1.2  # metres in the plane to one on the ground: anywhere, and on 99% of roads


def free_memory() -> int:
    """Bytes."""
    return int(psutil.virtual_memory().available)


def part_size(row_count: int, given: int | None, scheduler: str | None) -> int | None:
    """The most rows that a region may own, or None if the layer is small enough to be one network."""
    if given:
        return given if row_count > given or scheduler else None
    return USUAL_PART if scheduler or row_count > _DEFAULT_NETWORK_LIMIT else None


def parts_that_fit(rows: int) -> int:
    """How many parts of so many rows to work on at once. Half of the free memory is left for their outcomes."""
    return max(int(free_memory() / 2 / _bytes_of_a_part(max(rows, 1))), 1)


def refuse_too_large_for_one_network(row_count: int) -> None:
    remedy = "Filter the layer. Select roads, Generalize roads and Evaluate can also work in parts: see PART_SIZE."
    if row_count > MOST_IN_ONE_NETWORK:
        raise Refusal(f"One network holds at most {MOST_IN_ONE_NETWORK:,} features, not {row_count:,}. {remedy}")
    _refuse_too_little_memory(row_count, "as one network", row_count * _ROW_IN_A_NETWORK, remedy)


def refuse_too_large_for_parts(row_count: int, rows_in_a_part_here: int, output_bytes: int) -> None:
    if row_count > MAX_ROADS:
        raise Refusal(f"The layer has more than the limit of {MAX_ROADS:,} features. Filter it.")
    needed = row_count * _ROW_OF_A_LAYER_IN_PARTS + max(_bytes_of_a_part(rows_in_a_part_here), output_bytes)
    needed = max(needed, _SETTLING if rows_in_a_part_here else 0)
    remedy = "Close other programs, filter the layer, or use a computer with more memory."
    if output_bytes:
        remedy = f"Save the output to a file: as a temporary layer it takes {output_bytes / _GB:,.1f} GB of that."
    _refuse_too_little_memory(row_count, "in parts", needed, remedy)


def is_too_wide(network: Network) -> bool:
    """Whether the roads span so much of the globe that one plane distorts some of them."""
    stretch = network.projection.scale(network.chains.node_xy)
    return bool(stretch.max() > _MOST_STRETCH or np.mean(stretch > _MOST_USUAL_STRETCH) > 0.01)


def _bytes_of_a_part(rows: int) -> float:
    return rows * _WITH_SURROUNDINGS * _ROW_IN_A_NETWORK


def _refuse_too_little_memory(row_count: int, how: str, needed: float, remedy: str) -> None:
    if row_count > SMALL_LAYER and needed > (free := free_memory()):
        raise Refusal(
            f"{row_count:,} features need about {needed / _GB:,.1f} GB of memory {how}, and {free / _GB:,.1f} GB is "
            f"free. {remedy}"
        )
