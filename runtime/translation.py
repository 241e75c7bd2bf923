"""Translatable text. Qt is imported only with the translator, so that modules which need no QGIS can use tr()."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qgis.PyQt.QtCore import QTranslator

_translate: Callable[[str, str], str] | None = None


def tr(text: str) -> str:
    # "@default" is the context under which pylupdate files a plain tr() call.
    return _translate("@default", text) if _translate else text


def install_translator() -> QTranslator:
    """Use resources/i18n/road_selector_<language>.qm for as long as the result is kept."""
    from qgis.core import QgsApplication
    from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

    from .resources import RESOURCES

    global _translate
    _translate = QCoreApplication.translate
    translator = QTranslator()
    if translator.load(QLocale(QgsApplication.locale()), "road_selector", "_", str(RESOURCES / "i18n")):
        QCoreApplication.installTranslator(translator)
    return translator
