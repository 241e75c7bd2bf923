"""Runs inside the QGIS window that test_panel.py opens. It writes engine.pid only if every step passed."""

import faulthandler
import gc
import math
import os
import sys
import traceback
from pathlib import Path

from panel_kit import (
    CANVAS,
    LEFT,
    RIGHT,
    SHIFT,
    click_road,
    dock,
    drag_slider,
    drawn,
    move_mouse,
    open_from_toolbar,
    photograph,
    pixel_of,
    pixels_between,
    press,
    settle,
    type_key,
    wait_until,
)
from qgis.core import NULL, QgsApplication, QgsFeature, QgsProject, QgsRenderContext, QgsSettings
from qgis.PyQt.QtCore import QEvent, Qt, QTimer
from qgis.PyQt.QtGui import QContextMenuEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDockWidget, QMenu, QMessageBox
from qgis.utils import iface, loadPlugin, plugins, startPlugin, unloadPlugin
from qgis_kit import TEMPORARY, children, decisions, layer, run, select, values

FOLDER = Path(os.environ["WALK_FOLDER"])
FILE = FOLDER / "selection.gpkg"
PROJECT = QgsProject.instance()
HISTORY_FIELDS = ("sel_keep", "sel_lock", "sel_rank", "sel_scale", "sel_why", "sel_note")


def state(roads):
    return [values(roads, field) for field in HISTORY_FIELDS]


def locks(roads):
    return {road.id(): road["sel_lock"] for road in roads.getFeatures() if road["sel_lock"] != NULL}


def remembered(roads):
    from road_selector.layers.remembered_run import read_run

    return {name: value for name, value in read_run(roads).items() if name in ("KEEP_PERCENT", "TARGET_SCALE")}


def is_as_a_new_run_gives(roads):
    return state(run("selectroads", INPUT=roads, OUTPUT=TEMPORARY)["OUTPUT"]) == state(roads)


def stands_alone(roads, feature):
    """Whether a click on its middle can mean no other road."""
    line = feature.geometry()
    around = line.interpolate(line.length() / 2).boundingBox().buffered(line.length() / 20)
    return not any(one.id() != feature.id() and one.geometry().intersects(around) for one in roads.getFeatures(around))


def long_stretches(roads, is_kept):
    """For each stretch of several unlocked features, the longest first: its longest feature, and all of them."""
    session = dock().session
    found = []
    for place in range(1, session.stretches.count + 1):
        features = [roads.getFeature(session.values.ids[row]) for row in session.stretches.at(place)]
        if len(features) > 1 and all(one["sel_keep"] == is_kept and one["sel_lock"] == NULL for one in features):
            longest = max(features, key=lambda one: one.geometry().length())
            if stands_alone(roads, longest):
                found.append((longest.geometry().length(), longest.id(), {one.id() for one in features}))
    return [stretch[1:] for stretch in sorted(found, reverse=True)]


def undo():
    QTest.keyClick(CANVAS, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)


def discard(roads):
    assert roads.rollBack()
    settle()


def open_from_the_layers_menu(roads):
    def choose():
        menu = QApplication.activePopupWidget()
        assert isinstance(menu, QMenu)
        (action,) = (action for action in menu.actions() if action.text() == "Review roads")
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())

    tree = iface.layerTreeView()
    place = tree.visualRect(tree.currentIndex()).center()
    QTimer.singleShot(200, choose)
    QApplication.sendEvent(tree.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place))
    iface.mainWindow().activateWindow()
    settle()
    assert dock().session.layer is roads
    assert "% of the length is kept" in dock().status.text()
    assert not roads.isEditable()


def slide_and_apply(roads):
    unsimplified = roads.simplifyMethod()
    unsimplified.setMaximumScale(1e9)  # as while editing, so that pictures can be compared
    roads.setSimplifyMethod(unsimplified)
    roads.triggerRepaint()
    before, picture, style = state(roads), drawn(), roads.renderer().dump()
    release = drag_slider(0.75)
    wait_until(lambda: drawn() != picture)
    release()
    percent, preview = dock().amount.number.value(), drawn()
    assert 70 < percent < 80
    assert not roads.isEditable() and roads.renderer().dump() == style
    assert PROJECT.write(str(FOLDER / "project.qgs"))
    assert f"= {percent}" not in (FOLDER / "project.qgs").read_text()

    press(dock().amount.apply)
    settle()
    assert not CANVAS.layerStyleOverrides()
    assert pixels_between(drawn(), preview) < 0.02 * pixels_between(picture, preview)
    assert decisions(roads) == decisions(select(os.environ["WALK_ROADS"], KEEP_PERCENT=percent))
    assert (roads.name(), remembered(roads)) == (f"Selection {percent:.0f}%", {"KEEP_PERCENT": percent})
    assert remembered(layer(FILE)) == {"KEEP_PERCENT": 40}  # until it is saved
    for take_back in undo, roads.rollBack:
        take_back()
        settle()
        assert (state(roads), roads.name(), remembered(roads)) == (before, "Selection 40%", {"KEEP_PERCENT": 40})
        assert dock().amount.number.value() == 40
        roads.undoStack().redo()

    QTest.keyClick(dock().amount.measure, Qt.Key.Key_Down)
    drag_slider(0.4)()
    scale = dock().amount.number.value()
    press(dock().amount.apply)
    settle()
    assert (roads.name(), remembered(roads)) == (f"Selection 1:{scale:,.0f}", {"TARGET_SCALE": scale})
    assert state(roads) != before and is_as_a_new_run_gives(roads)
    discard(roads)


def point_and_click(roads):
    before, tool = state(roads), dock().tool
    (road, stretch), (other, _), *_ = long_stretches(roads, is_kept=1)
    press(dock().correct_button)
    move_mouse(CANVAS.viewport(), pixel_of(roads, road))
    wait_until(tool.note.isVisible)
    assert tool.note.text() == f"Kept: {roads.getFeature(road)['sel_note']}"
    length = sum(roads.getFeature(one).geometry().length() for one in stretch)
    assert math.isclose(tool.highlight.asGeometry().length(), length)

    click_road(roads, road)
    assert locks(roads) == dict.fromkeys(stretch, 0)  # before the engine has answered
    click_road(roads, other, key=SHIFT)
    settle()
    assert locks(roads) == dict.fromkeys([*stretch, other], 0)
    assert is_as_a_new_run_gives(roads)
    renderer, context = roads.renderer().clone(), QgsRenderContext()
    renderer.startRender(context, roads.fields())
    assert "Locked out" in [
        rule.label() for rule in renderer.rootRule().rulesForFeature(roads.getFeature(road), context)
    ]
    renderer.stopRender(context)

    after_two = state(roads)
    assert roads.undoStack().count() == 2
    undo()
    settle()
    assert locks(roads) == dict.fromkeys(stretch, 0) and is_as_a_new_run_gives(roads)
    undo()
    settle()
    assert state(roads) == before
    roads.undoStack().setIndex(2)
    settle()
    assert state(roads) == after_two and not dock().catch_up.isVisible()

    click_road(roads, road, RIGHT)
    settle()
    assert locks(roads) == {other: 0}
    discard(roads)
    assert state(roads) == before


def walk_the_list(roads):
    walk, session, expected = dock().walk, dock().session, {}
    press(walk.next)
    for place, key in enumerate("kda", 1):
        assert walk.label.text().startswith(f"Stretch {place} of")
        features = [roads.getFeature(session.values.ids[row]) for row in walk.rows]
        assert all(CANVAS.extent().contains(one.geometry().boundingBox()) for one in features)
        expected |= {one.id(): {"k": 1, "d": 0, "a": one["sel_keep"]}[key] for one in features}
        type_key(key)
        settle()
    assert locks(roads) == expected
    type_key("p")
    assert walk.label.text().startswith("Stretch 3 of") and "locked by you" in walk.label.text()
    CANVAS.zoomToFullExtent()
    photograph("panel")
    type_key("u")
    settle()
    assert locks(roads) == {road: lock for road, lock in expected.items() if road not in [one.id() for one in features]}
    discard(roads)


def edit_by_other_means(roads):
    (road, _), (doomed, _), *_ = long_stretches(roads, is_kept=1)
    assert roads.startEditing()
    roads.beginEditCommand("As the attribute table does")
    roads.changeAttributeValue(road, roads.fields().lookupField("sel_lock"), 0)
    roads.endEditCommand()
    settle()
    assert roads.getFeature(road)["sel_keep"] == 0 and is_as_a_new_run_gives(roads)
    undo()  # only what followed from the lock; the panel must not write that again by itself
    settle()
    assert roads.getFeature(road)["sel_keep"] == 1
    press(dock().catch_up)
    settle()
    assert roads.getFeature(road)["sel_keep"] == 0

    added, line = QgsFeature(roads.getFeature(doomed)), roads.getFeature(doomed).geometry()
    added["fid"] = None
    assert roads.deleteFeature(doomed) and roads.addFeature(added)
    line.translate(0, 0.001)
    assert roads.changeGeometry(added.id(), line)
    settle()
    click_road(roads, added.id(), key=SHIFT)
    settle()
    assert added.id() in locks(roads) and not dock().session.problem
    discard(roads)


def lose_the_engine(roads):
    road, stretch = long_stretches(roads, is_kept=0)[0]
    dock().session.network.engine.process.kill()
    click_road(roads, road)
    settle()
    assert locks(roads) == dict.fromkeys(stretch, 1)
    assert "stopped" in dock().status.text()
    press(dock().retry)
    settle()
    assert not dock().retry.isVisible() and is_as_a_new_run_gives(roads)


def save(roads):
    QTest.keyClick(dock().amount.slider, Qt.Key.Key_PageDown)
    press(dock().amount.apply)
    settle()
    edited, amount, stretches = state(roads), remembered(roads), dock().session.stretches
    assert roads.commitChanges()
    settle()
    assert (state(layer(FILE)), remembered(layer(FILE))) == (edited, amount) and amount != {"KEEP_PERCENT": 40}
    assert dock().session.stretches is stretches and not dock().catch_up.isVisible()


def meet_obstacles(roads):
    press(dock().correct_button)
    before = state(roads)
    roads.setReadOnly(True)
    click_road(roads, long_stretches(roads, is_kept=1)[0][0])
    assert "read-only" in dock().status.text() and state(roads) == before
    roads.setReadOnly(False)
    roads.setSubsetString('"sel_keep" = 1')
    settle()
    assert "Clear the filter" in dock().status.text()
    roads.setSubsetString("")
    settle()
    assert "% of the length is kept" in dock().status.text()


def be_dark_and_small():
    QgsApplication.setUITheme("Night Mapping")
    press(dock().walk.next)
    iface.mainWindow().resize(900, 480)
    photograph("panel-dark")
    assert iface.mainWindow().height() == 480 and dock().widget().verticalScrollBar().isVisible()
    iface.mainWindow().resize(1200, 800)
    CANVAS.zoomToFullExtent()
    drawn()


def unload_in_mid_click(roads):
    dock().amount.number.setValue(60)
    press(dock().amount.apply)
    settle()
    press(dock().correct_button)
    road, stretch = long_stretches(roads, is_kept=1)[0]
    click_road(roads, road)
    items = len(CANVAS.scene().items())
    assert unloadPlugin("road_selector")
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not iface.mainWindow().findChild(QDockWidget, "RoadSelectorReview")
    assert len(CANVAS.scene().items()) == items - 2 and not children()
    gc.collect()
    assert roads.commitChanges()
    assert dict.fromkeys(stretch, 0).items() <= locks(layer(FILE)).items()
    assert loadPlugin("road_selector") and startPlugin("road_selector")
    assert remembered(layer(FILE)) == {"KEEP_PERCENT": 60}


def have_no_engine(roads):
    python = os.environ.pop("ROAD_SELECTOR_PYTHON")
    open_from_toolbar(roads)
    assert "not installed yet" in dock().status.text()
    wait_until(lambda: isinstance(QApplication.activeModalWidget(), QMessageBox))
    QApplication.activeModalWidget().close()
    os.environ["ROAD_SELECTOR_PYTHON"] = python


def take_the_layer_away(roads):
    press(dock().retry)
    wait_until(lambda: dock().session.network.is_busy)
    PROJECT.removeMapLayer(roads)
    assert dock().session is None


def leave_the_previous_edition():
    """On a temporary layer. A new amount is free of the earlier decisions, and Undo brings them back."""
    roads = PROJECT.addMapLayer(select(os.environ["WALK_ROADS"], PREVIOUS=FILE))
    before = state(roads)
    open_from_toolbar(roads)
    assert not dock().catch_up.isVisible()
    dock().amount.number.setValue(15)
    press(dock().amount.apply)
    settle()
    assert dock().session.figures["KEPT_PERCENT"] < 20 and is_as_a_new_run_gives(roads)
    roads.undoStack().undo()
    settle()
    assert state(roads) == before and not dock().catch_up.isVisible()


def close_the_project():
    drag_slider(0.9)()
    wait_until(CANVAS.layerStyleOverrides)
    PROJECT.clear()
    assert dock().session is None and not CANVAS.layerStyleOverrides()
    open_from_toolbar(PROJECT.addMapLayer(layer(FILE)))


def fail(*error):
    traceback.print_exception(*error, file=sys.__stderr__)
    if "road_selector" in plugins and dock():
        print(dock().status.text(), file=sys.__stderr__, flush=True)
    os._exit(1)


def walk():
    sys.excepthook = fail  # for errors in slots, which QGIS would show in a dialog that waits for ever
    faulthandler.enable(sys.__stderr__)
    faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)  # shows which dialog is waiting
    try:
        iface.mainWindow().resize(1200, 800)
        for toolbar in iface.digitizeToolBar(), iface.dataSourceManagerToolBar():  # to leave room for our button
            toolbar.hide()
        assert loadPlugin("road_selector") and startPlugin("road_selector")
        select(os.environ["WALK_ROADS"], OUTPUT=FILE)
        roads = PROJECT.addMapLayer(layer(FILE))
        roads.setName("Selection 40%")
        iface.setActiveLayer(roads)
        open_from_the_layers_menu(roads)
        slide_and_apply(roads)
        point_and_click(roads)
        walk_the_list(roads)
        edit_by_other_means(roads)
        lose_the_engine(roads)
        save(roads)
        meet_obstacles(roads)
        be_dark_and_small()
        unload_in_mid_click(roads)
        have_no_engine(roads)
        take_the_layer_away(roads)
        leave_the_previous_edition()
        close_the_project()
        (FOLDER / "engine.pid").write_text(str(children()[0]))
    except BaseException:
        fail(*sys.exc_info())
    QgsSettings().setValue("askToSaveMemoryLayers", False, QgsSettings.Section.App)  # it lies in a temporary folder
    PROJECT.setDirty(False)
    iface.actionExit().trigger()


QTimer.singleShot(0, walk)
