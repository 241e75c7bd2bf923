"""Filling a report's template, and the ways in which it writes figures."""

from __future__ import annotations

import math
from pathlib import Path

import jinja2
from markupsafe import Markup

from ...roads.core.values import CLASS_SEPARATOR

UNDEFINED = "\N{EN DASH}"
_LONGEST_TEXT = 2000  # letters
_TEMPLATES = Path(__file__).parents[2] / "resources" / "templates"


def shortened(text: str, most: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def number(value: float | None, decimals: int = 0) -> str:
    return UNDEFINED if value is None or not math.isfinite(value) else f"{value:,.{decimals}f}"


def measure(value: float | None) -> str:
    """At least three significant digits, and never an exponent."""
    if not value or not math.isfinite(value):
        return number(value)
    return number(value, min(max(2 - math.floor(math.log10(abs(value))), 0), 6))


def percent(share: float | None, decimals: int = 1) -> str:
    return UNDEFINED if share is None or not math.isfinite(share) else f"{100 * share:.{decimals}f}%"


def class_label(name: str) -> str:
    return CLASS_SEPARATOR.join(value or "(empty)" for value in name.split(CLASS_SEPARATOR))


def _printed(value: object) -> object:
    """What a template prints, before it is escaped. A bare float is a position in a plot."""
    if isinstance(value, float):
        return f"{value:.1f}"
    return shortened(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_printed,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(number=number, measure=measure, percent=percent)


def render(template: str, **values: object) -> str:
    """A whole page, from a file in resources/templates. Every value is escaped, so users' text stays text."""
    return _ENVIRONMENT.get_template(template).render(values, UNDEFINED=UNDEFINED)
