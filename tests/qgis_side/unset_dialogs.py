"""Opens the toolbox, batch and modeler dialogs, and checks that they leave the stored settings unset.

It needs a QGIS with a GUI, so test_restoring.py runs it as a process.
"""

import os

from qgis.core import (
    NULL,
    Qgis,
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelParameter,
    QgsProcessingParameterBoolean,
)
from qgis.gui import QgsGui, QgsProcessingGui
from qgis.PyQt.QtWidgets import QComboBox

application = QgsApplication([], True)
application.initQgis()

from processing.core.Processing import Processing  # noqa: E402
from processing.gui.AlgorithmDialog import AlgorithmDialog  # noqa: E402
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog  # noqa: E402
from processing.modeler.ModelerParametersDialog import ModelerParametersDialog  # noqa: E402

import road_selector  # noqa: E402
from road_selector.algorithms.optional_boolean import OptionalBooleanFactory  # noqa: E402
from road_selector.algorithms.remembering import get_default  # noqa: E402
from road_selector.run_settings import NEVER_STORED  # noqa: E402


def get_stored_names(algorithm):
    definitions = algorithm.parameterDefinitions()
    return [one.name() for one in definitions if one.name() not in NEVER_STORED and get_default(one) is not None]


def assert_unset(algorithm, parameters):
    names = get_stored_names(algorithm)
    assert {"LINE_WIDTH", "DETECT_CLASS", "JOIN_CROSSINGS"} <= set(names)
    assert {name: parameters[name] for name in names if parameters[name] not in (None, NULL)} == {}


def check_toolbox(algorithm):
    dialog = AlgorithmDialog(algorithm.create(), False)
    panel = dialog.mainWidget()
    assert_unset(algorithm, {name: wrapper.parameterValue() for name, wrapper in panel.wrappers.items()})
    for value in True, False:
        panel.setParameters({"DETECT_CLASS": value, "LINE_WIDTH": 0.5})
        assert [panel.wrappers[name].parameterValue() for name in ("DETECT_CLASS", "LINE_WIDTH")] == [value, 0.5]


def check_batch(algorithm):
    dialog = BatchAlgorithmDialog(algorithm.create())
    row = filter(None, dialog.mainWidget().wrappers[0])  # an output has no wrapper
    assert_unset(algorithm, {wrapper.parameterDefinition().name(): wrapper.parameterValue() for wrapper in row})


def check_modeler(algorithm):
    model, sources = QgsProcessingModelAlgorithm("model"), QgsProcessingModelChildParameterSource
    model.addModelParameter(QgsProcessingParameterBoolean("switch"), QgsProcessingModelParameter("switch"))
    dialog = ModelerParametersDialog(algorithm, model)
    step = dialog.createAlgorithm()
    assert_unset(algorithm, {name: found[0].staticValue() for name, found in step.parameterSources().items()})

    step.addParameterSources("DETECT_CLASS", [sources.fromModelParameter("switch")])
    step.addParameterSources("JOIN_CROSSINGS", [sources.fromStaticValue(True)])
    reopened = ModelerParametersDialog(algorithm, model, model.addChildAlgorithm(step))
    saved = reopened.createAlgorithm().parameterSources()
    assert (saved["DETECT_CLASS"][0].parameterName(), saved["JOIN_CROSSINGS"][0].staticValue()) == ("switch", True)


def check_widget_factory(algorithm):
    registry, factory = QgsGui.processingGuiRegistry(), OptionalBooleanFactory()
    registry.addParameterWidgetFactory(factory)
    definition, kind = algorithm.parameterDefinition("DETECT_CLASS"), QgsProcessingGui.WidgetType.Standard
    wrapper = registry.createParameterWidgetWrapper(definition, kind)
    assert isinstance(wrapper.createWrappedWidget(QgsProcessingContext()), QComboBox)
    assert wrapper.parameterValue() in (None, NULL)
    registry.removeParameterWidgetFactory(factory)


Processing.initialize()
plugin = road_selector.classFactory(None)
plugin.initProcessing()
for name in "selectroads", "generalizeroads":
    found = QgsApplication.processingRegistry().algorithmById(f"roadselector:{name}")
    check_toolbox(found)
    check_batch(found)
    check_modeler(found)
    if Qgis.QGIS_VERSION_INT >= 34400:
        check_widget_factory(found)
print("All dialogs passed", flush=True)
os._exit(0)  # QGIS may crash while Python destroys its widgets
