"""Whether this computer's memory will hold a job, asked before its layer is read."""

from __future__ import annotations

from ..jobs import CheckRoom, Feedback, Result
from .parts import sizing


def run(job: CheckRoom, feedback: Feedback) -> Result:
    size = sizing.part_size(job.row_count, job.part_size, job.scheduler) if job.may_work_in_parts else None
    if size is None:
        sizing.refuse_too_large_for_one_network(job.row_count)
    else:
        sizing.refuse_too_large_for_parts(job.row_count, 0 if job.scheduler else size, job.output_bytes)
    return Result()
