"""A CRS that was created on a worker thread stays usable after that thread exits."""

import pytest
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
)
from qgis.PyQt.QtCore import QCoreApplication, QThreadPool
from qgis.PyQt.QtTest import QTest
from qgis_kit import TEMPORARY, Log, decisions, layer, run, select, wait_for

WKT2 = QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED
CUSTOM = "PROJ:+proj=tmerc +lon_0=-73.3 +x_0=123456 +ellps=GRS80 +units=m"
DEFINITIONS = pytest.mark.parametrize("definition", ["EPSG:32618", "EPSG:4269", CUSTOM], ids=["utm", "nad83", "custom"])


def run_as_task(algorithm_id, **parameters):
    """Return the temporary OUTPUT, after the worker thread that created it has exited."""
    QgsCoordinateReferenceSystem.invalidateCache()
    context, log, results = QgsProcessingContext(), Log(), []
    algorithm = QgsApplication.processingRegistry().algorithmById(algorithm_id)
    task = QgsProcessingAlgRunnerTask(algorithm, {**parameters, "OUTPUT": TEMPORARY}, context, log)
    task.executed.connect(lambda _, outputs: results.append(outputs))
    QgsApplication.taskManager().addTask(task)
    wait_for(lambda: QCoreApplication.processEvents() or results, seconds=150)
    # Idle pool threads exit after 30 seconds, or in waitForDone(). QGIS 3.22's tasks use the global pool.
    getattr(QgsApplication.taskManager(), "threadPool", QThreadPool.globalInstance)().waitForDone()
    QTest.qWait(200)  # thread-local destructors run after waitForDone() returns
    assert results[0], log.textLog()
    return context.takeResultLayer(results[0]["OUTPUT"])


@pytest.fixture
def projected(roads, definition, tmp_path):
    crs = QgsCoordinateReferenceSystem(definition)
    return layer(run("native:reprojectlayer", INPUT=roads, TARGET_CRS=crs, OUTPUT=tmp_path / "roads.gpkg")["OUTPUT"])


@DEFINITIONS
def test_a_temporary_output_keeps_its_crs(projected):
    selection = run_as_task("roadselector:selectroads", INPUT=projected)
    assert selection.crs().toWkt(WKT2) == selection.dataProvider().crs().toWkt(WKT2) == projected.crs().toWkt(WKT2)


@DEFINITIONS
def test_an_input_whose_crs_has_no_wkt_is_read_and_written_in_that_crs(projected, tmp_path):
    copy = run_as_task("native:extractbyexpression", INPUT=projected, EXPRESSION="true")
    if copy.crs().toWkt():
        pytest.skip("This QGIS keeps a CRS's WKT after the thread that created it exits")
    expected = decisions(select(projected))
    for output in TEMPORARY, tmp_path / "selection.gpkg":
        selection = select(copy, OUTPUT=output)
        assert selection.crs().toWkt(WKT2) == projected.crs().toWkt(WKT2)
        assert decisions(selection) == expected
