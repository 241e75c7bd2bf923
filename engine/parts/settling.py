"""Settles the quantities that all regions share, in one run over a sample of the layer.

The sample's regions do their usual work side by side. Whenever all of them have asked for a quantity, their arrays are
put together and summed up once, and they go on with that answer.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from ...roads.core.whole_layer import PartOfLayer
from ..preparation import RegionRoads
from .freed_memory import release_freed_memory

_AT_WORK_AT_ONCE = 2  # a region at work takes far more memory than one that waits


class _Meeting:
    def __init__(self, members: int) -> None:
        self.quantities: dict[str, Any] = {}
        self._members = members
        self._asked: dict[int, tuple[str, Callable[..., Any], tuple[np.ndarray, ...]]] = {}  # by member
        self._change = threading.Condition()
        self.turns = threading.Semaphore(_AT_WORK_AT_ONCE)

    def settled(self, member: int, name: str, summary: Callable[..., Any], arrays: tuple[np.ndarray, ...]) -> Any:
        """The member gives up its turn to work while it waits."""
        if name not in self.quantities:
            release_freed_memory()
            self.turns.release()
            try:
                self._wait_for(member, name, summary, arrays)
            finally:
                self.turns.acquire()
        return self.quantities[name]

    def _wait_for(self, member: int, name: str, summary: Callable[..., Any], arrays: tuple[np.ndarray, ...]) -> None:
        with self._change:
            if name not in self.quantities:
                self._asked[member] = name, summary, arrays
                self._change.notify_all()
            while name not in self.quantities:
                if len(self._asked) == self._members:
                    self._settle()
                else:
                    self._change.wait()

    def leave(self, member: int) -> None:
        with self._change:
            self._members -= 1
            self._asked.pop(member, None)
            self._change.notify_all()

    def _settle(self) -> None:
        """The first member's question. Regions differ, so some may be waiting with another."""
        name, summary, _ = self._asked[min(self._asked)]
        asking = [member for member in sorted(self._asked) if self._asked[member][0] == name]
        self.quantities[name] = summary(*map(np.concatenate, zip(*(self._asked[member][2] for member in asking))))
        for member in asking:
            del self._asked[member]
        self._change.notify_all()


class _PartOfSample(PartOfLayer):
    meeting: _Meeting
    member: int

    def settled[Quantity](self, name: str, summary: Callable[..., Quantity], *arrays: np.ndarray) -> Quantity:
        found: Quantity = self.meeting.settled(self.member, name, summary, arrays)
        return found


def settled_quantities(work: Callable[..., object], sample: list[tuple[Any, ...]]) -> dict[str, Any]:
    """By name. Each of the sample has the arguments of `work`, of which the first is a RegionRoads."""
    meeting = _Meeting(len(sample))

    def take_part(member: int) -> None:
        region: RegionRoads = sample[member][0]
        whole = _PartOfSample(**vars(region.whole))
        whole.meeting, whole.member = meeting, member
        try:
            with meeting.turns:
                work(replace(region, whole=whole), *sample[member][1:])
        finally:
            meeting.leave(member)

    with ThreadPoolExecutor(len(sample)) as pool:
        list(pool.map(take_part, range(len(sample))))
    return meeting.quantities
