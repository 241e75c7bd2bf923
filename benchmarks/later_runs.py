"""Inside one QGIS: seconds for a first Select roads on 5,000 roads, a later one, and a later one in a model."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsFeatureRequest,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelParameter,
    QgsProcessingParameterVectorLayer,
    QgsVectorLayer,
)

if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    sys.path[0] = str(Path(application.qgisSettingsDirPath(), "python", "plugins"))

    import processing

    import road_selector

    plugin = road_selector.classFactory(None)
    plugin.initProcessing()
    layer = QgsVectorLayer(sys.argv[1]).materialize(QgsFeatureRequest().setLimit(5000))
    settings = {"CLASS_FIELDS": ["vegkategori"], "OUTPUT": "TEMPORARY_OUTPUT"}

    step = QgsProcessingModelChildAlgorithm("roadselector:selectroads")
    step.addParameterSources("INPUT", [QgsProcessingModelChildParameterSource.fromModelParameter("INPUT")])
    for name, value in settings.items():
        step.addParameterSources(name, [QgsProcessingModelChildParameterSource.fromStaticValue(value)])
    model = QgsProcessingModelAlgorithm()
    model.addModelParameter(QgsProcessingParameterVectorLayer("INPUT"), QgsProcessingModelParameter("INPUT"))
    model.addChildAlgorithm(step)

    seconds = []
    for algorithm in "roadselector:selectroads", "roadselector:selectroads", model:
        started = time.perf_counter()
        processing.run(algorithm, {"INPUT": layer, **settings})
        seconds.append(time.perf_counter() - started)
    print(json.dumps(seconds))
    plugin.unload()
