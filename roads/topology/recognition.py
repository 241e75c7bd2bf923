"""What a layer's fields say: which of them hold class, route and level, and which lines are no roads."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...field_priors import is_placeholder, is_street_suffix_field, matches_value
from ...jobs import Column, Roads
from ...schemes import Scheme, is_named, known_schemes
from ...vocabulary import count_class_levels, get_level, parse_class_values
from ..core.aliases import Indices, Mask
from ..core.values import canonical, count_texts
from .closures import find_closures, is_unused_status
from .overture import is_nested
from .row_attributes import RowAttributes, find_unbuilt_rows, read_row_attributes, unpack_tags

# The share of the rows with a value that a scheme must know...
_KNOWN_UNDER_ITS_NAME = 0.5
_KNOWN_UNDER_ANY_NAME = 0.7
_MAX_CLASS_TEXTS = 1000  # a field with more holds names or ids

MOTORWAY, MAIN_ROAD, STREET, LESSER_ROAD, NO_TIER = range(5)  # the tiers of a scheme's classes


@dataclass
class Recognition:
    roads: Roads  # with the fields that were found
    is_road: Mask  # for each row; paths and ferries are roads
    is_path: Mask  # for each row
    schemes: list[Scheme] = field(default_factory=list)  # several where publishers use the same codes differently
    scheme_field: str = ""
    forms: dict[str, Mask] = field(default_factory=dict)  # for each row, by the kinds in `Scheme.forms` that occur
    tier: Indices | None = None  # for each row; None without a scheme or class words
    attributes: RowAttributes = field(default_factory=RowAttributes)

    @property
    def is_motorway(self) -> Mask | None:
        """For each row; None if no field tells."""
        return None if self.tier is None else self.tier == MOTORWAY


def recognise(roads: Roads, reads_class_words: bool = True) -> Recognition:
    """Fields that the user chose stay. With `detect_class`, those of known schemes are looked for in `other_fields`.

    Without `reads_class_words`, class words and route placeholders leave the network as older models learned it.
    """
    fields = [*roads.classes, *roads.numbers, *filter(None, [roads.route, roads.level]), *roads.other_fields]
    recognition = _recognise_classes(roads, fields)
    if reads_class_words and recognition.roads.classes:
        _apply_class_words(recognition)
    _apply_closures(recognition, fields)
    recognition.is_road &= ~find_unbuilt_rows(fields, len(roads.shapes))
    recognition.is_path &= recognition.is_road
    found = recognition.roads
    attributes = recognition.attributes = read_row_attributes(fields, found.route, found.level)
    if is_nested(found.route) if found.route else roads.detect_class:
        found.route = attributes.route
    if found.route and reads_class_words:
        found.route = _clear_placeholders(found.route)
    if found.level and is_nested(found.level):
        found.level = attributes.level
    if roads.detect_class and not roads.level:
        found.level = attributes.complete_levels(found.level)
    return recognition


def _recognise_classes(roads: Roads, fields: list[Column]) -> Recognition:
    searched = roads.classes or (roads.other_fields if roads.detect_class else [])
    found = _best_schemes(searched, fields)
    if found is None:
        everything = np.ones(len(roads.shapes), bool)
        return Recognition(replace(roads), everything, ~everything)

    column, schemes = found
    scheme = schemes[0]
    fields = [*fields, *unpack_tags(fields, scheme.companion_fields)]
    is_road, is_path, is_ferry = _kinds(column, fields, scheme)
    classes = [_with_ferries(one, is_ferry) if one is column else one for one in roads.classes or [column]]
    roads = replace(roads, classes=classes)
    if roads.detect_class:
        roads.route = roads.route or _filled(fields, scheme.route_fields)
        roads.level = roads.level or _filled(fields, scheme.level_fields)
    forms, tier = _forms(column, fields, scheme), _tiers(column, scheme)
    return Recognition(roads, is_road, is_path & is_road, schemes, column.name, forms, tier)


def _best_schemes(searched: list[Column], fields: list[Column]) -> tuple[Column, list[Scheme]] | None:
    """The field that a scheme knows best, with each scheme that fits it as well as any."""
    fits = [(fit, column, scheme) for scheme in known_schemes() for column in searched
            if (fit := _fit(column, scheme, fields))]  # fmt: skip
    if not fits:
        return None
    best_fit, best_column, _ = max(fits, key=lambda found: found[0])
    return best_column, [scheme for fit, column, scheme in fits if column is best_column and fit == best_fit]


def _fit(column: Column, scheme: Scheme, fields: list[Column]) -> tuple[bool, bool, float] | None:
    """How well a scheme explains a field, to be compared in this order; None if it does not."""
    has_its_name = is_named(column.name, scheme.class_fields)
    if scheme.needs_field and not (has_its_name and _named(fields, [scheme.needs_field])):
        return None
    if len(column.values) > _MAX_CLASS_TEXTS and not has_its_name:
        return None
    texts, rows = _texts(column), np.bincount(column.codes, minlength=len(column.values))
    known = np.array([any(map(scheme.knows, text.split(";"))) for text in texts], bool)
    share = rows[known].sum() / max(rows[texts != ""].sum(), 1)
    if share < (_KNOWN_UNDER_ITS_NAME if has_its_name else _KNOWN_UNDER_ANY_NAME):
        return None
    # Under another name, a field such as "waterway" or "footway" can hold nothing but words that we know.
    ranks = {scheme.ranks[text] for text in texts if text in scheme.ranks}
    if not has_its_name and (rows[known].sum() < len(column.codes) / 2 or len(ranks) < 2):
        return None
    if not has_its_name and is_street_suffix_field(texts.tolist()):
        return None
    return has_its_name, bool(scheme.needs_field), round(share, 3)


def _apply_class_words(recognition: Recognition) -> None:
    """Take paths, ramps, tiers and what is no road from the words of the values that no scheme knows."""
    classes = recognition.roads.classes
    columns = [one for one in classes if one.name == recognition.scheme_field] or classes
    candidates = []
    for one in (one for one in columns if len(one.values) <= _MAX_CLASS_TEXTS):
        parsed = parse_class_values(count_texts(one))
        level_count = count_class_levels(parsed.values(), ["class", "qualifier", "authority"])
        if level_count >= 2 or len(columns) == 1:
            candidates.append((level_count, one.name, one, parsed))
    if not candidates:
        return
    *_, column, parsed = max(candidates, key=lambda candidate: candidate[:2])
    texts = _texts(column).tolist()
    is_unknown = [not any(scheme.knows(text) for scheme in recognition.schemes) for text in texts]
    terms = [parsed.get(text) if unknown else None for text, unknown in zip(texts, is_unknown)]
    level = np.array(
        [term.level if term and term.kind not in ("generic", "abbreviation") else np.nan for term in terms]
    )
    is_other_line = [
        unknown and (is_unused_status(text) or (not term and matches_value(text, "not a road")))
        for text, term, unknown in zip(texts, terms, is_unknown)
    ]
    if not all(is_other_line):  # a layer of planned roads alone is taken as it is
        recognition.is_road &= ~np.array(is_other_line, bool)[column.codes]
    recognition.is_path |= (level == get_level("path"))[column.codes]
    if (is_ramp := np.array([bool(term and term.is_ramp) for term in terms], bool)).any():
        recognition.forms["ramp"] = is_ramp[column.codes] | recognition.forms.get("ramp", False)
    tier = np.digitize(level, [get_level(name) for name in ("trunk", "minor", "service")])[column.codes]
    other_tier = NO_TIER if recognition.tier is None else recognition.tier
    recognition.tier = np.where(np.isnan(level)[column.codes], other_tier, tier)


def _apply_closures(recognition: Recognition, fields: list[Column]) -> None:
    """A road that the public cannot drive through ranks with the paths, unless its class is among the last anyway."""
    is_openstreetmap = any(scheme.name == "OpenStreetMap" for scheme in recognition.schemes)
    closures = find_closures(fields, len(recognition.is_road), is_openstreetmap)
    tier = NO_TIER if recognition.tier is None else recognition.tier
    recognition.is_road &= ~closures.is_closed
    recognition.is_path |= (closures.is_closed_to_cars & (tier != LESSER_ROAD)) | (
        closures.is_restricted & (tier <= MAIN_ROAD)
    )


def _clear_placeholders(route: Column) -> Column:
    """Otherwise all the roads with a 0 for no number would be one route."""
    return replace(route, values=[None if is_placeholder(canonical(value)) else value for value in route.values])


def _kinds(column: Column, fields: list[Column], scheme: Scheme) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each row is a road, a path, a ferry. A list of classes is a road if any of them is."""
    lists = [text.split(";") for text in _texts(column)]
    is_road = np.array([not all(map(scheme.is_no_road, items)) for items in lists])[column.codes]
    is_path = np.array([set(items) <= set(scheme.paths) for items in lists])[column.codes]
    is_ferry = np.zeros(len(is_road), bool)
    for mark in scheme.marks:
        # A layer merged from two sources may have an empty "highway" where its class field is filled.
        if (marking := _named(fields, [mark.field])) is None or (mark.values == [""] and marking is not column):
            continue
        marked = np.isin(_texts(marking), mark.values)[marking.codes]
        if mark.kind == "not a road":
            is_road &= ~marked
        elif mark.kind == "path":
            is_path |= marked
        else:
            is_road, is_ferry = is_road | marked, is_ferry | marked
    return is_road, is_path, is_ferry


def _forms(column: Column, fields: list[Column], scheme: Scheme) -> dict[str, Mask]:
    forms: dict[str, Mask] = {}
    for mark in scheme.forms:
        if marking := _named(fields, [mark.field]) if mark.field else column:
            marked = np.array([set(text.split(";")) <= set(mark.values) for text in _texts(marking)], bool)
            if marked.any():
                forms[mark.kind] = marked[marking.codes] | forms.get(mark.kind, False)
    return forms


def _tiers(column: Column, scheme: Scheme) -> Indices:
    street = scheme.ranks[scheme.minor_road]
    rank = np.array([min(scheme.ranks.get(item, street) for item in text.split(";")) for text in _texts(column)])
    return np.select([rank == 0, rank < street, rank == street], [MOTORWAY, MAIN_ROAD, STREET], LESSER_ROAD)[
        column.codes
    ]


def _with_ferries(column: Column, is_ferry: np.ndarray) -> Column:
    """A ferry with no class of its own gets the class "ferry"."""
    classless = is_ferry & (_texts(column) == "")[column.codes]
    return Column(column.name, [*column.values, "ferry"], np.where(classless, len(column.values), column.codes))


def _named(fields: list[Column], names: list[str]) -> Column | None:
    return next((column for name in names for column in fields if is_named(column.name, [name])), None)


def _filled(fields: list[Column], names: list[str]) -> Column | None:
    """The first of these fields that is not empty throughout."""
    return _named([column for column in fields if any(value not in (None, "") for value in column.values)], names)


def _texts(column: Column) -> np.ndarray:
    return np.array([canonical(value) for value in column.values], str)
