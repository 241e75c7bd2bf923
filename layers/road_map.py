"""The style of selections and generalized layers: a road map, with cased lines by class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from qgis.core import QgsExpression, QgsFeatureRenderer, QgsFields, QgsRuleBasedRenderer, QgsSymbol

from ..jobs import LINE_WIDTH
from ..runtime.translation import tr
from .fields import find_name
from .road_classes import RoadClass, tiers_of
from .symbology import line

Rule = QgsRuleBasedRenderer.Rule


class _Look(NamedTuple):
    fill: str
    casing: str
    width: float  # with the casing, as a share of the line width


_MAIN = [
    _Look("#e8384f", "#7d1020", 1.0),
    _Look("#f98f2b", "#8f4708", 1.0),
    _Look("#ffd43b", "#85690a", 1.0),
    _Look("#fff6b0", "#6f6a4a", 0.9),
]
_MINOR = _Look("#ffffff", "#5f5f5f", 0.8)
_PATH_COLOUR, _PATH_WIDTH = "#8a5a3c", 0.35
_DROPPED_COLOUR, _DROPPED_MM = "#d9d9d9", 0.12
_LOCKED_IN_COLOUR, _LOCKED_OUT_COLOUR, _LOCK_MM = "#1f78d1", "#8e44ad", 0.45
_KEEP, _SHOWS_AT_SCALE = '"sel_keep"', '"sel_scale" >= round(@map_scale)'
_FILL_SHARE = 0.6  # of a cased line's width
_RANK_TIERS = [5, 15, 30]  # of sel_rank, for layers without classes
_LABEL_LETTERS = 30

# Symbol levels, from the bottom. Every casing lies under every fill, so that roads open into each other at junctions.
_DROPPED_LEVEL, _LOCK_LEVEL, _PATH_LEVEL, _CASING_LEVEL = 0, 1, 2, 3
_FILL_LEVEL = _CASING_LEVEL + len(_MAIN) + 1


@dataclass
class RoadMap:
    """Its public methods are styles."""

    class_field: str | None
    classes: list[RoadClass]
    line_width: float  # mm

    @classmethod
    def taken_from(cls, figures: dict[str, Any], line_width: float) -> RoadMap:
        """Removes from a job's figures those that are only for styling and for the run's record."""
        del figures["FIELDS_USED"]
        classes = [RoadClass(*one) for one in figures.pop("CLASS_RANKS") or []]
        return cls(figures.pop("CLASS_FIELD"), classes, line_width)

    def all_roads(self, fields: QgsFields) -> QgsFeatureRenderer:
        return QgsRuleBasedRenderer(self._roads("", "", fields))

    def kept_and_dropped(self, fields: QgsFields) -> QgsFeatureRenderer:
        dropped = Rule(line(_DROPPED_COLOUR, _DROPPED_MM), 0, 0, f"{_KEEP} = 0", tr("Dropped"))
        dropped.symbol().symbolLayer(0).setRenderingPass(_DROPPED_LEVEL)
        kept = self._roads(tr("Kept"), f"{_KEEP} = 1", fields)
        return QgsRuleBasedRenderer(_group("", "", [kept, *self._locks(fields), dropped]))

    def thinning(self, fields: QgsFields) -> QgsFeatureRenderer:
        """The selection for the map's current scale."""
        shown = self._roads(tr("Kept at this scale"), _SHOWS_AT_SCALE, fields)
        return QgsRuleBasedRenderer(_group("", "", [shown]))

    def _locks(self, fields: QgsFields) -> list[QgsRuleBasedRenderer.Rule]:
        """A blue edge along roads that are locked in, and purple dots for those that are locked out."""
        if fields.lookupField("sel_lock") < 0:
            return []
        edge, dots = line(_LOCKED_IN_COLOUR, self.line_width + 2 * _LOCK_MM), line(_LOCKED_OUT_COLOUR, _LOCK_MM, "dot")
        for symbol in edge, dots:
            symbol.symbolLayer(0).setRenderingPass(_LOCK_LEVEL)
        return [
            Rule(edge, 0, 0, '"sel_lock" = 1', tr("Locked in")),
            Rule(dots, 0, 0, '"sel_lock" = 0', tr("Locked out")),
        ]

    def _roads(self, label: str, condition: str, fields: QgsFields) -> QgsRuleBasedRenderer.Rule:
        """A rule with a child for each kind of road."""
        main, is_path = self._kinds(fields)
        rules = [
            Rule(self._cased(look, len(_MAIN) - position), 0, 0, is_tier, name)
            for position, (look, (name, is_tier)) in enumerate(zip(_MAIN, main))
        ]
        rules.append(Rule(self._cased(_MINOR, 0), 0, 0, "ELSE", tr("Other roads") if main else tr("Roads")))
        if is_path:
            dashes = line(_PATH_COLOUR, _PATH_WIDTH * self.line_width, "dash")
            dashes.symbolLayer(0).setRenderingPass(_PATH_LEVEL)
            rules.append(Rule(dashes, 0, 0, is_path, tr("Paths")))
        return _group(label, condition, rules)

    def _kinds(self, fields: QgsFields) -> tuple[list[tuple[str, str]], str]:
        """The label and the filter of each tier of main roads, and the filter of paths if there are any."""
        field = self.class_field and find_name(self.class_field, fields.names())  # a shapefile may have cut it short
        if not field:
            return (_rank_tiers() if fields.lookupField("sel_rank") >= 0 else []), ""
        tiers = tiers_of(self.classes, len(_MAIN))
        main = [(_label(tier), _is_one_of(field, tier)) for tier in tiers.main]
        return main, _is_one_of(field, tiers.paths) if tiers.paths else ""

    def _cased(self, look: _Look, importance: int) -> QgsSymbol:
        width = look.width * self.line_width
        symbol, fill = line(look.casing, width), line(look.fill, _FILL_SHARE * width)
        symbol.appendSymbolLayer(fill.symbolLayer(0).clone())
        symbol.symbolLayer(0).setRenderingPass(_CASING_LEVEL + importance)
        symbol.symbolLayer(1).setRenderingPass(_FILL_LEVEL + importance)
        return symbol


def previewing(renderer: QgsFeatureRenderer, condition: str, fields: QgsFields) -> QgsFeatureRenderer:
    """A copy that draws the roads which meet the condition as kept. Ours stands in for a style with no selection."""
    copy = renderer.clone()
    rules = copy.rootRule().descendants() if isinstance(copy, QgsRuleBasedRenderer) else []
    rules = [rule for rule in rules if _KEEP in rule.filterExpression() or _SHOWS_AT_SCALE in rule.filterExpression()]
    if not rules:
        return previewing(RoadMap(None, [], LINE_WIDTH).kept_and_dropped(fields), condition, fields)
    for rule in rules:
        text = rule.filterExpression().replace(_SHOWS_AT_SCALE, condition)
        rule.setFilterExpression(text.replace(_KEEP, f"if({condition}, 1, 0)"))
    return copy


def _group(label: str, condition: str, children: list[QgsRuleBasedRenderer.Rule]) -> QgsRuleBasedRenderer.Rule:
    group = Rule(None, 0, 0, condition, label)
    for child in children:
        group.appendChild(child)
    return group


def _rank_tiers() -> list[tuple[str, str]]:
    return [
        (tr("In the top {}% of the length").format(most), f'"sel_rank" > {least} AND "sel_rank" <= {most}')
        for least, most in zip([-1, *_RANK_TIERS], _RANK_TIERS)
    ]


def _is_one_of(field: str, classes: list[RoadClass]) -> str:
    texts = ", ".join(QgsExpression.quotedString(_text(one.value)) for one in classes)
    return f"{QgsExpression.quotedColumnRef(field)} IN ({texts})"


def _label(classes: list[RoadClass]) -> str:
    """The shortest name of each rank, such as motorway for motorway_link too, as far as they fit."""
    ranks = sorted({one.rank for one in classes})
    label = ", ".join(min((_text(one.value) for one in classes if one.rank == rank), key=len) for rank in ranks)
    return label if len(label) <= _LABEL_LETTERS else f"{label[: _LABEL_LETTERS - 1]}…"


def _text(value: Any) -> str:
    """As QGIS would turn it into text."""
    return str(value).lower() if isinstance(value, bool) else str(value)
