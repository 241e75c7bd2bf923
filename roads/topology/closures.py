"""Roads that are closed or not built, by OpenStreetMap's access tags and by other publishers' status fields."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...field_priors import MAX_CLASS_VALUES, get_status_codes, matches_name, matches_value, may_hold_status
from ...jobs import Column
from ...schemes import CAR_ACCESS_TAGS, OTHER_ACCESS_TAGS, is_named
from ..core.aliases import Mask
from ..core.values import canonical, count_texts
from .row_attributes import unpack_tags

_RESTRICTED = {"private", "military", "emergency", "agricultural", "forestry", "agricultural;forestry"}
_TRUE = {"1", "t", "y", "yes", "j", "ja"}
_MAX_CLOSED_SHARE = 0.5  # of the rows; above it, a field that is not known to mean closures means something else


class Closures(NamedTuple):
    """Each mask is by row."""

    is_closed: Mask  # to all traffic, or not built
    is_closed_to_cars: Mask
    is_restricted: Mask  # open to some cars, but not to the public


def find_closures(fields: list[Column], row_count: int, is_openstreetmap: bool) -> Closures:
    """Return what `fields` say of the use of each of `row_count` rows. `is_openstreetmap` vouches for its tags."""
    closures = _read_access_tags([*fields, *unpack_tags(fields, [*CAR_ACCESS_TAGS, *OTHER_ACCESS_TAGS])], row_count)
    if not is_openstreetmap and closures.is_closed.mean() >= _MAX_CLOSED_SHARE:  # such as "limited access: no"
        closures = Closures(*np.zeros((3, row_count), bool))
    is_closed = closures.is_closed
    for column in fields:
        is_closed = is_closed | _read_status(column)
    return closures._replace(is_closed=is_closed)


def is_unused_status(text: str) -> bool:
    """Return whether `text` says that a road is closed or not built, as "Proposed" does and "Closed in winter" not."""
    return matches_value(text, "not in use") and not any(matches_value(text, one) for one in ("in use", "temporary"))


def _read_access_tags(fields: list[Column], row_count: int) -> Closures:
    """The most specific tag that a row has decides, so `motor_vehicle=yes` overrides `access=no`."""
    is_denied, is_restricted, is_denied_to_all, has_exception = np.zeros((4, row_count), bool)
    for tag in [*CAR_ACCESS_TAGS, *OTHER_ACCESS_TAGS]:
        for column in (one for one in fields if is_named(one.name, [tag])):
            texts = np.array([canonical(value) for value in column.values], str)
            is_set, is_no = ~np.isin(texts, ["", "unknown"])[column.codes], (texts == "no")[column.codes]
            if tag in CAR_ACCESS_TAGS:
                is_denied = np.where(is_set, is_no, is_denied)
                is_restricted = np.where(is_set, np.isin(texts, list(_RESTRICTED))[column.codes], is_restricted)
            if tag == "access":
                is_denied_to_all |= is_no
            else:
                has_exception |= is_set & ~is_no
    return Closures(is_denied_to_all & ~has_exception, is_denied, is_restricted)


def _read_status(column: Column) -> Mask | bool:
    """By row, whether `column` marks it as not in use; False if it is no status field."""
    if len(column.values) > MAX_CLASS_VALUES or not may_hold_status(column.name, count_texts(column)):
        return False
    texts, codes = [canonical(value) for value in column.values], get_status_codes(column.name)
    if matches_name(column.name, "closed"):
        codes = list(_TRUE)
    is_unused = np.array([text in codes or is_unused_status(text) for text in texts], bool)[column.codes]
    # A layer of planned roads alone is taken as it is.
    has_open_roads = any(matches_value(text, "in use") for text in texts)
    return is_unused if has_open_roads or is_unused.mean() < _MAX_CLOSED_SHARE else False
