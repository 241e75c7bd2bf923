"""The rule for which input values a generalized line carries. Both sides import this file."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .jobs import Column, SourceRows

MIN_DOMINANT_SHARE = 0.95  # of a line's length
# Overture's ranges are fractions of one input row, so they are false of any other line.
_LINEAR_REFERENCE = re.compile(r'"between\\*":\s*\[')


def find_dominant_rows(sources: SourceRows, column: Column) -> np.ndarray:
    """Return for each line of `sources` a row that has the value of `column` for that line, or -1 for NULL.

    That value covers at least MIN_DOMINANT_SHARE of the line. `column` is indexed by input row.
    """
    keys = Column.of("", map(_create_key, column.values))
    code = keys.codes[column.codes[sources.row]]
    _, first, group = np.unique(sources.line * len(keys.values) + code, return_index=True, return_inverse=True)
    is_dominant = np.bincount(group, sources.share, len(first)) >= MIN_DOMINANT_SHARE
    is_dominant &= np.array([key is not None for key in keys.values], bool)[code[first]]
    rows = np.full(sources.line.max(initial=-1) + 1, -1)
    rows[sources.line[first[is_dominant]]] = sources.row[first[is_dominant]]
    return rows


def may_vary_along_line(field_name: str, sources: SourceRows) -> bool:
    """Return whether `field_name` needs `find_dominant_rows`. The class fields in `sources` do not."""
    # Without a class field the style reads sel_rank, which therefore keeps the main row's value.
    return field_name.casefold() not in ["sel_rank", *(name.casefold() for name in sources.class_fields)]


def _create_key(value: Any) -> Any:
    if isinstance(value, (str, tuple)) and _LINEAR_REFERENCE.search(str(value)):
        return None
    return " ".join(value.split()) if isinstance(value, str) else value
