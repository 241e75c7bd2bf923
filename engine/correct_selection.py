"""Corrects the selection that the engine holds, so that a click need not wait for the scores and the ordering."""

from __future__ import annotations

from dataclasses import replace

from ..jobs import CorrectSelection, Feedback, Refusal, Result, SelectRoads
from .ranking import Ranking
from .select_options import check_options
from .selecting import select_ranked

_held: list[tuple[SelectRoads, Ranking]] = []  # at most one


def hold(job: SelectRoads, ranking: Ranking) -> None:
    _held[:] = [(replace(job, generalized=False, report=False), ranking)]


def run(job: CorrectSelection, feedback: Feedback) -> Result:
    if not _held:
        raise Refusal("The engine holds no selection to correct. Run Select roads first.")
    held, ranking = _held[0]
    if job.lock and len(job.lock.codes) != len(ranking.rank):
        raise Refusal("The locks are not those of the selection that the engine holds. Run Select roads again.")
    held = replace(held, lock=job.lock, review=job.review)
    if job.keep_percent is not None or job.target_scale:
        previous = held.previous and replace(held.previous, sets_amount=False)
        held = replace(held, keep_percent=job.keep_percent, target_scale=job.target_scale, previous=previous)
    check_options(held)
    return select_ranked(held, ranking, feedback)
