"""Runs inside the QGIS window that test_desktop.py opens. It writes engine.pid only if every step passed."""

import contextlib
import os
import shutil
import sys
import time
import traceback
from pathlib import Path

import processing
import pyplugin_installer
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.modeler.ModelerUtils import ModelerUtils
from processing.tools.dataobjects import createContext
from qgis.core import QgsApplication, QgsProcessingException, QgsProject, QgsVectorLayer
from qgis.gui import QgsFieldComboBox, QgsProcessingAlgorithmDialogBase
from qgis.PyQt.QtCore import QEvent, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QMessageBox, QProgressBar, QTextEdit
from qgis.utils import iface, loadPlugin, plugins, startPlugin, unloadPlugin
from qgis_kit import children, decisions, is_styled_as_a_selection, legend, values

FOLDER = Path(os.environ["WALK_FOLDER"])
PROJECT = QgsProject.instance()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        QTest.qWait(50)


def photograph(widget, name):
    QTest.qWait(300)
    wait_until(lambda: not iface.mapCanvas().isDrawing())
    widget.grab().save(str(Path(os.environ["WALK_PICTURES"], f"{name}.png")))


def open_dialog(algorithm, **parameters):
    dialog = processing.createAlgorithmDialog(algorithm, parameters)
    dialog.resize(900, 860)
    dialog.show()
    photograph(dialog, dialog.algorithm().name())
    return dialog


def finish(dialog):
    """Wait for a running dialog, close it, and give its log."""
    wait_until(dialog.runButton().isEnabled, seconds=400)
    log = dialog.findChild(QTextEdit, "txtLog").toPlainText()
    print(log, file=sys.__stdout__, flush=True)
    assert "Traceback" not in log
    dialog.close()
    return log


def press_run(dialog):
    dialog.runButton().click()
    return finish(dialog)


def named(name):
    (layer,) = PROJECT.mapLayersByName(name)
    return layer


def drawn_roads():
    return [layer for layer in PROJECT.mapLayers().values() if layer.name().startswith("roads - Generalized roads 1:")]


def show_only(name, *layers):
    for node in PROJECT.layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(node.layer() in layers)
        node.setExpanded(node.layer() in layers)
    iface.messageBar().clearWidgets()
    iface.setActiveLayer(layers[0])
    iface.zoomToActiveLayer()
    photograph(iface.mainWindow(), name)


def showing(kind):
    return [widget for widget in QApplication.topLevelWidgets() if isinstance(widget, kind) and widget.isVisible()]


def the_offer():
    wait_until(lambda: showing(QMessageBox))
    (box,) = showing(QMessageBox)
    assert QApplication.activeModalWidget() is box
    return box


def click(box, label):
    (button,) = (button for button in box.buttons() if button.text() == label)
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def accept_offer(reason):
    """Click Set up engine, and give the dialog in which it runs."""
    box, earlier = the_offer(), showing(QgsProcessingAlgorithmDialogBase)
    assert reason in box.text()
    click(box, "Set up engine")
    wait_until(lambda: len(showing(QgsProcessingAlgorithmDialogBase)) > len(earlier))
    (dialog,) = (one for one in showing(QgsProcessingAlgorithmDialogBase) if one not in earlier)
    assert dialog.algorithm().name() == "setupengine"
    assert not dialog.runButton().isEnabled()
    return dialog


def photograph_screen(name):
    QTest.qWait(300)
    screen = QApplication.primaryScreen().grabWindow(QApplication.desktop().winId())
    screen.save(str(Path(os.environ["WALK_PICTURES"], f"{name}.png")))


def install():
    pyplugin_installer.instance().installFromZipFile(os.environ["WALK_ZIP"])
    assert "road_selector" in plugins


def decline_the_offer_after_a_batch(roads):
    dialog = open_batch([roads] * 3)
    dialog.runAlgorithm()
    click(the_offer(), "Not now")
    QTest.qWait(1500)
    assert not showing(QMessageBox)
    assert showing(QgsProcessingAlgorithmDialogBase) == [dialog]
    assert finish(dialog).count("not installed yet") >= 3


def unload_while_the_offer_shows(roads):
    press_run(open_dialog("roadselector:builddualgraph", INPUT=roads))
    the_offer()
    assert unloadPlugin("road_selector")
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not iface.mainWindow().findChildren(QMessageBox)
    assert not [child for child in iface.mainWindow().children() if type(child).__name__ == "SetUpOffer"]
    assert loadPlugin("road_selector") and startPlugin("road_selector")


def set_up_with_one_click(roads):
    refused = open_dialog("roadselector:selectroads", INPUT=roads)
    refused.setModal(True)  # as the model designer's is
    refused.hide()
    refused.show()
    refused.runButton().click()
    the_offer()
    photograph_screen("offer")
    dialog = accept_offer("not installed yet")
    assert QApplication.activeModalWidget() is dialog
    photograph_screen("setupengine")
    with contextlib.suppress(QgsProcessingException):  # no second offer while it runs
        processing.run("roadselector:builddualgraph", {"INPUT": roads})
    QTest.qWait(1000)
    assert not showing(QMessageBox)
    assert "The engine is ready" in finish(dialog)
    assert "Set up engine" in finish(refused)


def is_setting_up():
    return any("Set up engine" in task.description() for task in QgsApplication.taskManager().activeTasks())


def update_the_requirements(roads, plugin):
    """The offer comes again. Unloading the plugin then stops the set-up that it started."""
    with (plugin / "requirements.txt").open("a") as requirements:
        requirements.write("\npip\n")
    press_run(open_dialog("roadselector:selectroads", INPUT=roads))
    accept_offer("must be updated")
    assert is_setting_up()
    assert unloadPlugin("road_selector")
    wait_until(lambda: not is_setting_up() and not children(containing=""), seconds=15)
    wait_until(lambda: not showing(QgsProcessingAlgorithmDialogBase), seconds=5)
    (plugin / "requirements.txt").write_text((plugin / "requirements.txt").read_text().removesuffix("\npip\n"))
    assert loadPlugin("road_selector") and startPlugin("road_selector")


def select_with_defaults(roads):
    dialog = open_dialog("roadselector:selectroads", INPUT=roads, CLASS_FIELDS=["type"])
    assert all(box.layer() is roads for box in dialog.findChildren(QgsFieldComboBox))
    given = dialog.createProcessingParameters()
    assert [given[name] for name in ("KEEP_PERCENT", "SNAP", "SOURCE_SCALE", "TARGET_SCALE")] == [None] * 4
    press_run(dialog)
    selection = named("roads - Selection 40%")
    assert is_styled_as_a_selection(selection)
    assert set(values(selection, "sel_keep")) == {0, 1}
    show_only("selection", selection)
    assert "Other roads" in legend(drawn_roads()[0])
    return selection


def generalize(selection):
    assert 'CLASS_FIELDS = ["type"]' in press_run(open_dialog("roadselector:generalizeroads", INPUT=selection))
    assert len(drawn_roads()) == 2
    press_run(open_dialog("roadselector:generalizeroads", INPUT=selection, TARGET_SCALE=4e6))
    lines = named("roads - Generalized roads 1:4,000,000")
    road_ids = set(values(lines, "road")) - {None}  # a line that joins several roads has none
    assert road_ids and road_ids <= {road for road, keep in decisions(selection).items() if keep}
    assert lines.featureCount()
    assert "Other roads" in legend(lines)
    show_only("generalized", lines)


def train_and_evaluate(roads, selection, expert):
    model = FOLDER / "mine.roadmodel"
    data = {"EXPERT": expert, "CLASS_FIELDS": ["type"]}
    dialog = open_dialog("roadselector:trainselector", INPUT=roads, MODEL=str(model), **data)
    assert dialog.createProcessingParameters()["DROPOUT"] is None
    press_run(dialog)
    assert model.exists()
    press_run(open_dialog("roadselector:evaluate", INPUT=selection, **data))
    evaluation = named("roads - Selection 40% - Evaluation")
    assert "Kept by both (TP)" in legend(evaluation)
    show_only("evaluation", evaluation)
    press_run(open_dialog("roadselector:builddualgraph", INPUT=roads, **data))
    names = ("Split roads", "Dual graph nodes", "Dual graph edges", "Problems")
    show_only("dual_graph", *(named(f"roads - {name}") for name in names))


def open_batch(layers):
    dialog = BatchAlgorithmDialog(QgsApplication.processingRegistry().createAlgorithmById("roadselector:selectroads"))
    dialog.show()
    panel = dialog.mainWidget()
    panel.checkLoadLayersOnCompletion.setChecked(True)
    panel.addRow(len(layers) - 1)
    for row, layer in enumerate(layers):
        panel.wrappers[row][panel.parameter_to_column["INPUT"]].setParameterValue(layer.id(), createContext())
        panel.tblParameters.cellWidget(row + 1, panel.parameter_to_column["OUTPUT"]).setValue(
            str(FOLDER / f"b{row}.gpkg")
        )
    return dialog


def batch_of_three(roads):
    parts = [PROJECT.addMapLayer(QgsVectorLayer(roads.source(), f"part {row}")) for row in range(3)]
    for row, part in enumerate(parts):
        part.setSubsetString(f"fid > {50 * row}")
    dialog = open_batch(parts)
    engines = children()
    dialog.runAlgorithm()
    wait_until(lambda: PROJECT.mapLayersByName("part 2 - Selection 40%"))
    photograph(dialog, "batch")
    dialog.close()
    for row in range(3):
        assert values(FOLDER / f"b{row}.gpkg", "fid") == values(named(f"part {row}"), "fid")
        assert is_styled_as_a_selection(named(f"part {row} - Selection 40%"))
    assert children() == engines


def run_a_model(roads, plugin):
    shutil.copy(plugin / "resources" / "models" / "three_scale_series.model3", ModelerUtils.modelsFolders()[0])
    QgsApplication.processingRegistry().providerById("model").refreshAlgorithms()
    scales = {"large_scale": 2e6, "medium_scale": 5e6, "small_scale": 12e6}
    press_run(open_dialog("model:Three-scale series", roads=roads, classes=["type"], **scales))
    assert "Other roads" in legend(named("Small scale"))
    assert named("Large scale").featureCount() > named("Small scale").featureCount() > 0


def cancel_a_long_run(roads, expert):
    layers = PROJECT.count()
    dialog = open_dialog("roadselector:comparemodels", INPUT=roads, EXPERT=expert, TRIALS=100)
    dialog.runButton().click()
    wait_until(lambda: dialog.findChild(QProgressBar, "progressBar").value() >= 10)
    QTest.qWait(1000)
    dialog.cancelButton().click()
    assert "Cancelled" in finish(dialog)
    assert not children()
    assert PROJECT.count() == layers


def fail(*error):
    traceback.print_exception(*error, file=sys.__stderr__)
    os._exit(1)


def walk():
    sys.excepthook = fail  # for errors in slots, which QGIS would show in a dialog that waits for ever
    try:
        iface.mainWindow().resize(1200, 800)
        roads = iface.addVectorLayer(os.environ["WALK_ROADS"], "", "ogr")
        install()
        plugin = Path(sys.modules["road_selector"].__file__).parent
        assert FOLDER in plugin.parents
        decline_the_offer_after_a_batch(roads)
        unload_while_the_offer_shows(roads)
        set_up_with_one_click(roads)
        update_the_requirements(roads, plugin)
        expert = iface.addVectorLayer(str(plugin / "resources" / "sample" / "expert.gpkg"), "", "ogr")
        selection = select_with_defaults(roads)
        generalize(selection)
        train_and_evaluate(roads, selection, expert)
        batch_of_three(roads)
        run_a_model(roads, plugin)
        cancel_a_long_run(roads, expert)
        processing.run("roadselector:builddualgraph", {"INPUT": roads})
        (FOLDER / "engine.pid").write_text(str(children()[0]))
    except BaseException:
        fail(*sys.exc_info())
    PROJECT.clear()
    iface.actionExit().trigger()


QTimer.singleShot(0, walk)
