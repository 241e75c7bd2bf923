"""How the outputs look that are no road map."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFeatureRenderer,
    QgsFields,
    QgsLineSymbol,
    QgsMarkerSymbol,
    QgsRendererCategory,
    QgsRuleBasedRenderer,
    QgsSingleSymbolRenderer,
    QgsSymbol,
)

from ..jobs import PROBLEM_KINDS
from ..runtime.translation import tr

Style = Callable[[QgsFields], QgsFeatureRenderer]  # from the fields of the layer as it was written

DARK, LIGHT, ORANGE, BLUE, RED = "#3a3a3a", "#b9b9b9", "#f28e1c", "#1f78d1", "#b3261e"


def line(colour: str, millimetres: float, dashes: str = "solid") -> QgsSymbol:
    look = {"line_color": colour, "line_width": str(millimetres), "line_style": dashes}
    return QgsLineSymbol.createSimple({**look, "capstyle": "round", "joinstyle": "round"})


def _dot(colour: str, millimetres: float) -> QgsSymbol:
    look = {"color": colour, "size": str(millimetres), "outline_color": "white", "outline_width": "0.1"}
    return QgsMarkerSymbol.createSimple(look)


def _rules(*rules: tuple[str, str, QgsSymbol]) -> QgsFeatureRenderer:
    """From (label, filter, symbol), the first drawn on top."""
    root = QgsRuleBasedRenderer.Rule(None)
    for position, (label, condition, symbol) in enumerate(rules):
        symbol.symbolLayer(0).setRenderingPass(len(rules) - position)
        root.appendChild(QgsRuleBasedRenderer.Rule(symbol, 0, 0, condition, label))
    return QgsRuleBasedRenderer(root)


def agreement(_: QgsFields) -> QgsFeatureRenderer:
    return _rules(
        (tr("Kept only here (FP)"), "\"sel_result\" = 'FP'", line(ORANGE, 0.6)),
        (tr("Kept only by the expert (FN)"), "\"sel_result\" = 'FN'", line(BLUE, 0.6)),
        (tr("Kept by both (TP)"), "\"sel_result\" = 'TP'", line(DARK, 0.45)),
        (tr("Dropped by both (TN)"), "\"sel_result\" = 'TN'", line(LIGHT, 0.26)),
        (tr("Not scored"), "ELSE", line("#e4dcc8", 0.15)),
    )


def roles(_: QgsFields) -> QgsFeatureRenderer:
    return _rules(
        (tr("Roundabout"), "\"sel_role\" = 'roundabout'", line("#8e44ad", 0.45)),
        (tr("Carriageway of a divided road"), "\"sel_role\" = 'carriageway'", line(RED, 0.35)),
        (tr("Ramp or slip lane"), "\"sel_role\" = 'ramp'", line(ORANGE, 0.35)),
        (tr("Road"), "ELSE", line(DARK, 0.26)),
        (tr("Path"), "\"sel_role\" = 'path'", line("#2e9e5b", 0.2, "dash")),
        (tr("Not a road"), "\"sel_role\" = 'not a road'", line(LIGHT, 0.15)),
    )


def labels(_: QgsFields) -> QgsFeatureRenderer:
    return _rules(
        (tr("On the expert's map"), '"sel_label" = 1', line(DARK, 0.45)),
        (tr("Not on the expert's map"), '"sel_label" = 0', line(LIGHT, 0.26)),
        (tr("Unknown"), "ELSE", line("#e4dcc8", 0.15)),
    )


def review(_: QgsFields) -> QgsFeatureRenderer:
    return _rules(
        (tr("Check first: kept"), '"sel_order" <= 100 AND "sel_keep" = 1', line(ORANGE, 0.8)),
        (tr("Check first: dropped"), '"sel_order" <= 100 AND "sel_keep" = 0', line(BLUE, 0.8)),
        (tr("Later"), "ELSE", line(LIGHT, 0.26)),
    )


def changes(_: QgsFields) -> QgsFeatureRenderer:
    return _rules(
        (tr("Kept"), '"sel_keep" = 1', line(ORANGE, 0.6)),
        (tr("Gone"), '"sel_row" IS NULL', line(RED, 0.6, "dash")),
        (tr("Dropped"), "ELSE", line(BLUE, 0.4)),
    )


def nodes(_: QgsFields) -> QgsFeatureRenderer:
    return QgsSingleSymbolRenderer(_dot(BLUE, 1.4))


def edges(_: QgsFields) -> QgsFeatureRenderer:
    return _rules(
        (tr("Straight on (turns 30° or less)"), 'abs("sel_turn") <= 30', line(BLUE, 0.3)),
        (tr("Turning"), "ELSE", line("#9cc7f0", 0.15)),
    )


def problems(_: QgsFields) -> QgsFeatureRenderer:
    colours = [RED, "#8e44ad", "#2e9e5b", ORANGE, "#e0529c", DARK]
    categories = [
        QgsRendererCategory(kind, _dot(colours[position % len(colours)], 2.4), kind.capitalize())
        for position, kind in enumerate(PROBLEM_KINDS)
    ]
    return QgsCategorizedSymbolRenderer("sel_kind", categories)
