"""Runs inside the QGIS window that test_panel.py opens. It writes engine.pid only if every step passed."""

import os
import sys
import traceback
from pathlib import Path

import processing
from panel_kit import dock, open_from_toolbar, wait_until
from qgis.core import QgsApplication, QgsProject, QgsSettings
from qgis.PyQt.QtCore import QThreadPool, QTimer
from qgis.PyQt.QtWidgets import QTextEdit
from qgis.utils import iface, loadPlugin, startPlugin
from qgis_kit import TEMPORARY, children

PROJECT = QgsProject.instance()


def run_in_dialog(algorithm, **parameters):
    """Return the temporary OUTPUT, after the worker thread that created it has exited."""
    earlier_ids = set(PROJECT.mapLayers())
    dialog = processing.createAlgorithmDialog(f"roadselector:{algorithm}", {**parameters, "OUTPUT": TEMPORARY})
    dialog.show()
    dialog.runButton().click()
    wait_until(dialog.runButton().isEnabled, seconds=150)
    outputs = [layer for layer_id, layer in PROJECT.mapLayers().items() if layer_id not in earlier_ids]
    assert outputs, dialog.findChild(QTextEdit, "txtLog").toPlainText()
    dialog.close()
    # Idle pool threads exit after 30 seconds, or in waitForDone(). QGIS 3.22's tasks use the global pool.
    getattr(QgsApplication.taskManager(), "threadPool", QThreadPool.globalInstance)().waitForDone()
    return max(outputs, key=lambda layer: layer.featureCount())


def fail(*error):
    traceback.print_exception(*error, file=sys.__stderr__)
    os._exit(1)


def walk():
    sys.excepthook = fail  # QGIS would show an error in a slot in a modal dialog
    try:
        iface.mainWindow().resize(1200, 800)
        for toolbar in iface.digitizeToolBar(), iface.dataSourceManagerToolBar():  # to leave room for our button
            toolbar.hide()
        assert loadPlugin("road_selector") and startPlugin("road_selector")
        roads = iface.addVectorLayer(os.environ["WALK_ROADS"], "", "ogr")
        selection = run_in_dialog("selectroads", INPUT=roads, KEEP_PERCENT=40)
        open_from_toolbar(selection)
        assert dock().session.layer is selection and not dock().session.problem, dock().session.problem
        dock().close()
        generalized = run_in_dialog("generalizeroads", INPUT=selection)
        assert selection.crs().toWkt() == generalized.crs().toWkt() == roads.crs().toWkt()
        Path(os.environ["WALK_FOLDER"], "engine.pid").write_text(str(children()[0]))
    except BaseException:
        fail(*sys.exc_info())
    QgsSettings().setValue("askToSaveMemoryLayers", False, QgsSettings.Section.App)
    PROJECT.clear()
    iface.actionExit().trigger()


QTimer.singleShot(0, walk)
