"""The widget of a boolean parameter that may be left unset, which a check box cannot express.

It is QGIS's own widget for an optional enum, whose values NULL, 0 and 1 a boolean parameter accepts.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from qgis.core import QgsProcessingParameterDefinition, QgsProcessingParameterEnum
from qgis.gui import QgsGui, QgsProcessingModelerParameterWidget, QgsProcessingParameterWidgetFactoryInterface

from ..runtime.translation import tr

_WIDGET_TYPE = "road_selector_optional_boolean"
# QGIS 3.22 reads only "class", and QGIS 4 drops it in favour of "widget_type".
WIDGET_METADATA = {"class": f"{__name__}.OptionalBooleanWidget", "widget_type": _WIDGET_TYPE}
# What the modeler offers for a boolean, beyond what it offers for an enum.
_INPUT_TYPES = ["boolean", "distance", "duration", "scale", "expression", "field", "file"]
_INPUT_TYPES += ["source", "layer", "vector", "raster", "mesh"]
_OUTPUT_TYPES = ["outputBoolean", "outputFile", "outputLayer", "outputVector", "outputRaster"]


class OptionalBooleanFactory(QgsProcessingParameterWidgetFactoryInterface):
    """Creates the widget that the key "widget_type" names."""

    def parameterType(self) -> str:
        return _WIDGET_TYPE

    def createWidgetWrapper(self, parameter: QgsProcessingParameterDefinition, widget_type: Any) -> Any:
        enum = _get_enum(parameter.name(), parameter.description(), parameter.help())
        return QgsGui.processingGuiRegistry().createParameterWidgetWrapper(enum, widget_type)


class OptionalBooleanWidget:
    """Creates the widget that the key "class" names."""

    def __new__(cls, parameter: QgsProcessingParameterDefinition, dialog: Any, row: int, column: int, **_: str) -> Any:
        from processing.gui.wrappers import WidgetWrapperFactory  # exists wherever that key is read

        enum = _get_enum(parameter.name(), parameter.description(), parameter.help())
        wrapper = WidgetWrapperFactory.create_wrapper(enum, dialog, row, column)
        if isinstance(wrapper, QgsProcessingModelerParameterWidget):
            wrapper.populateSources(_INPUT_TYPES, _OUTPUT_TYPES, [])
        return wrapper


@cache  # a widget holds only a pointer to its parameter
def _get_enum(name: str, label: str, help_text: str) -> QgsProcessingParameterEnum:
    enum = QgsProcessingParameterEnum(name, label, [tr("Off"), tr("On")], optional=True)
    enum.setHelp(help_text)
    return enum
