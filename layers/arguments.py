"""The values that the user gave to one run. What was left empty is None."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProperty,
    QgsVectorLayer,
    QgsWkbTypes,
)

from ..jobs import Refusal, Shapes
from ..runtime.progress import Stage
from ..runtime.translation import tr
from .crs import has_lost_definition, rebuild_crs
from .reading import Layer
from .run_record import RunRecord
from .sublayers import source_of_lines

LINES, POLYGONS = QgsWkbTypes.GeometryType.LineGeometry, QgsWkbTypes.GeometryType.PolygonGeometry
_LINE_SOURCE = QgsProcessing.SourceType.TypeVectorLine


@dataclass
class Arguments:
    algorithm: QgsProcessingAlgorithm
    values: dict[str, Any]
    context: QgsProcessingContext
    feedback: QgsProcessingFeedback
    clean_up: ExitStack | None = None  # ends with the run; with one, a large layer's geometry waits in a file
    restored: RunRecord = field(default_factory=lambda: RunRecord({}))  # the part of INPUT's stored run that is used
    _sources: dict[str, Any] = field(default_factory=dict, init=False)  # what `_source` found, by parameter

    def with_values(self, more: dict[str, Any]) -> Arguments:
        extended = replace(self, values={**self.values, **more})
        extended._sources = {name: source for name, source in self._sources.items() if name not in more}
        return extended

    def label(self, name: str) -> str:
        """A parameter, for those who know it from the dialog and those who know it from a script."""
        return f'"{self.algorithm.parameterDefinition(name).description()}" ({name})'

    def text(self, name: str) -> str:
        if self.algorithm.parameterDefinition(name) is None:
            return ""
        return str(self.algorithm.parameterAsString(self.values, name, self.context))

    def flag(self, name: str) -> bool:
        return bool(self.algorithm.parameterAsBoolean(self.values, name, self.context))

    def number(self, name: str) -> float | None:
        return self.algorithm.parameterAsDouble(self.values, name, self.context) if self.text(name) else None

    def positive(self, name: str) -> float | None:
        """For numbers where 0 means nothing, and is what some of QGIS's widgets make of an empty box."""
        return self.number(name) or None

    def count(self, name: str) -> int | None:
        return round(self.number(name) or 0) or None

    def option(self, name: str) -> int:
        return int(self.algorithm.parameterAsEnum(self.values, name, self.context))

    def options(self, name: str) -> list[int]:
        return list(self.algorithm.parameterAsEnums(self.values, name, self.context))

    def field_names(self, name: str) -> list[str]:
        if self.algorithm.parameterDefinition(name) is None:
            return []
        read = getattr(self.algorithm, "parameterAsStrings", None) or self.algorithm.parameterAsFields  # before 3.32
        return [text for text in read(self.values, name, self.context) if text.strip()]

    def file(self, name: str) -> str | None:
        path = self.algorithm.parameterAsFile(self.values, name, self.context)
        return str(Path(path).absolute()) if path else None

    def layer(self, name: str, geometry: QgsWkbTypes.GeometryType | None) -> Layer:
        source = self.algorithm.parameterAsSource({name: self._source(name)}, name, self.context)
        if source is None:
            raise Refusal(tr("Could not open the layer under {}. Check its path.").format(self.label(name)))
        if geometry is not None and QgsWkbTypes.geometryType(source.wkbType()) not in (
            geometry,
            QgsWkbTypes.GeometryType.UnknownGeometry,
        ):
            text = tr('{} needs a layer of lines, and "{}" is not one. Choose another layer.')
            if geometry == POLYGONS:
                text = tr('{} needs a layer of polygons, and "{}" is not one. Choose another layer.')
            raise Refusal(text.format(self.label(name), source.sourceName()))
        stage = Stage(self.feedback, 0, 10) if name == "INPUT" else Stage(self.feedback, 10, 10)
        if has_lost_definition(crs := source.sourceCrs()):
            crs = rebuild_crs(crs, self.whole_layer(name))
        return Layer(source, crs, stage, geometry == LINES, self.clean_up)

    def is_set(self, name: str) -> bool:
        return isinstance(self.values.get(name), (QgsVectorLayer, QgsProcessingFeatureSourceDefinition)) or bool(
            self.text(name)
        )

    def shapes(self, name: str, geometry: QgsWkbTypes.GeometryType | None) -> Shapes | None:
        return self.layer(name, geometry).read() if self.is_set(name) else None

    def matching(self, name: str, layer: Layer) -> np.ndarray | None:
        """The features for which an expression parameter holds."""
        text = self.text(name)  # parameterAsExpression would silently drop one that does not parse
        if not text.strip():
            return None
        context = self.algorithm.createExpressionContext(self.values, self.context, layer.source)
        return layer.matching(text, context, self.label(name))

    def output_file(self, name: str) -> str:
        return str(self.algorithm.parameterAsFileOutput(self.values, name, self.context))

    def output_text(self, name: str) -> str:
        value = self.values.get(name)
        if isinstance(value, QgsProcessingOutputLayerDefinition):
            value = value.sink
        if isinstance(value, QgsProperty):
            value = value.valueAsString(self.context.expressionContext())[0]
        return str(value) if value else ""

    def whole_layer(self, name: str) -> QgsVectorLayer | None:
        """Even if only its selected features are read."""
        return self._whole_layer(name, self._source(name))

    def input_layers(self) -> dict[str, QgsVectorLayer]:
        """The layers that are really read, by parameter."""
        layers = {name: self.whole_layer(name) for name in self._given("source")}
        return {name: layer for name, layer in layers.items() if layer is not None}

    def input_files(self) -> dict[str, str]:
        return {name: self.file(name) or "" for name in self._given("file")}

    def _given(self, kind: str) -> list[str]:
        return [p.name() for p in self.algorithm.parameterDefinitions() if p.type() == kind and self.is_set(p.name())]

    def _source(self, name: str) -> Any:
        """The value of a layer parameter. One that takes lines is pointed at the lines of its file."""
        if name not in self._sources:
            takes_lines = self.algorithm.parameterDefinition(name).dataTypes() == [_LINE_SOURCE]
            value = self.values.get(name)
            self._sources[name] = self._pointed_at_lines(name, value) if takes_lines else value
        return self._sources[name]

    def _pointed_at_lines(self, name: str, value: Any) -> Any:
        has_options = isinstance(value, QgsProcessingFeatureSourceDefinition)
        if has_options and value.selectedFeaturesOnly:  # a selection belongs to the layer as it was opened
            return value
        layer = self._whole_layer(name, value)
        if layer is None or (lines := source_of_lines(layer, self.label(name))) is None:
            return value
        self.feedback.pushInfo(tr("The lines for {} are read from {}").format(self.label(name), lines))
        if not has_options:
            return lines
        with_options = QgsProcessingFeatureSourceDefinition(value)
        with_options.source = QgsProperty.fromValue(lines)
        return with_options

    def _whole_layer(self, name: str, value: Any) -> QgsVectorLayer | None:
        source = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
        return self.algorithm.parameterAsVectorLayer({name: source}, name, self.context)
