"""Options of Select roads that cannot be used, or that have no effect."""

from __future__ import annotations

from ..jobs import SPLITS, Feedback, Refusal, SelectRoads

_WIDEST_LINE = 10  # mm


def check_options(job: SelectRoads) -> None:
    if job.split not in SPLITS:
        raise Refusal(f'"{job.split}" is no way to split. Choose one of {", ".join(SPLITS)}.')
    if job.keep_percent is not None and not 0 <= job.keep_percent <= 100:
        raise Refusal(f"{job.keep_percent:g}% cannot be kept. Give a percentage from 0 to 100.")
    if not job.exponent > 0 or any(
        scale is not None and not scale > 0 for scale in (job.source_scale, job.target_scale)
    ):
        raise Refusal("The scales and the exponent must be above 0. For 1:50,000 give 50000.")
    if not 0 < job.line_width <= _WIDEST_LINE:
        raise Refusal(
            f"A line cannot be {job.line_width:g} mm wide. Give a width above 0, and up to {_WIDEST_LINE} mm."
        )
    if job.source_scale and job.target_scale and job.target_scale < job.source_scale and job.keep_percent is None:
        raise Refusal(
            f"The target scale 1:{job.target_scale:,.0f} is more detailed than the source scale "
            f"1:{job.source_scale:,.0f}. Give the larger number as the target."
        )


def warn_of_unused_options(job: SelectRoads, is_general: bool, feedback: Feedback) -> None:
    unused = {
        "The class order is for the bundled model. This model learned its own, so it is not used.": (
            job.class_order and not is_general
        ),
        "The percentage sets the amount, in place of the two scales.": (
            job.keep_percent is not None and job.source_scale and job.target_scale
        ),
        "Without a target scale, the source scale sets only sel_scale and the zoom levels, not the amount.": (
            job.source_scale and not job.target_scale and not job.min_zoom
        ),
        "The exponent is not used, because Töpfer's law needs a source scale.": (
            job.exponent != SelectRoads.exponent and not job.source_scale
        ),
        "The boundary is not used, because the network is not being kept connected.": (
            job.boundary is not None and not job.connect
        ),
        "Short dead ends stay whatever the target scale, because the network is not being kept connected.": (
            job.target_scale and not job.connect
        ),
    }
    for warning, applies in unused.items():
        if applies:
            feedback.warn(warning)
