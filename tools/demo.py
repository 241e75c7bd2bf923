"""Draws the sample at three scales, trains and scores a model on it, and leaves a project, maps and the reports.

Usage: tools/qgis-python tools/demo.py FOLDER
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from map_page import MapPage
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFillSymbol,
    QgsProject,
    QgsReferencedRectangle,
    QgsVectorLayer,
)

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "resources" / "sample"
CRS = "EPSG:32618"
CREDIT = "Made with Natural Earth"
SCALES = (2_000_000, 4_000_000, 8_000_000)
SERIES_MAP_MM, TRAINING_MAP_MM = (110, 130), (126, 110)


def run(algorithm: str, **parameters: object) -> dict[str, Any]:
    print(f"Running {algorithm}", flush=True)
    values = [f"{name}={value}" for name, value in parameters.items()]
    command = [str(ROOT / "tools" / "qgis-process"), "--json", "run", f"roadselector:{algorithm}", "--", *values]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return dict(json.loads(done.stdout)["results"])


def run_training(folder: Path) -> None:
    expert, held_out, classes = SAMPLE / "expert.gpkg", SAMPLE / "test_area.gpkg", "class;type"
    split, model, selection = folder / "split_roads.gpkg", folder / "sample.roadmodel", folder / "selection.gpkg"
    graph = run(
        "builddualgraph",
        INPUT=SAMPLE / "roads.gpkg",
        CLASS_FIELDS=classes,
        ROUTE_FIELD="number",
        EXPERT=expert,
        OUTPUT=split,
        **{name: folder / f"{name.lower()}.gpkg" for name in ("NODES", "EDGES", "PROBLEMS")},
    )
    trained = run(
        "trainselector",
        INPUT=split,
        EXPERT=expert,
        CLASS_FIELDS=classes,
        ROUTE_FIELD="number",
        TEST_AREA=held_out,
        MODEL=model,
        REPORT=folder / "training.html",
    )
    selected = run("selectroads", INPUT=split, MODEL=model, OUTPUT=selection)
    run("selectroads", INPUT=split, CLASS_FIELDS="class", KEEP_PERCENT=20, OUTPUT=folder / "bundled.gpkg")
    score = run(
        "evaluate",
        INPUT=selection,
        EXPERT=expert,
        CLASS_FIELDS=classes,
        AREA=held_out,
        OUTPUT=folder / "evaluation.gpkg",
        REPORT=folder / "evaluation.html",
    )
    print(f"""
Dual graph     {graph["NODE_COUNT"]:,} roads, {graph["EDGE_COUNT"]:,} edges
Validation     accuracy {trained["ACCURACY"]:.1%}, AUC {trained["AUC"]:.1%}
Selection      {selected["KEPT_COUNT"]:,} roads, {selected["KEPT_PERCENT"]:.1f}% of the length
Held-out area  accuracy {score["ACCURACY"]:.1%}, AUC {score["AUC"]:.1%}
               TP {score["TP"]}, FP {score["FP"]}, FN {score["FN"]}, TN {score["TN"]}
               pieces {score["PIECES"]} (expert {score["EXPERT_PIECES"]}), \
dead ends {score["DEAD_ENDS"]} (expert {score["EXPERT_DEAD_ENDS"]})
""")


def run_series(folder: Path) -> None:
    for scale in SCALES:
        run("selectroads", INPUT=SAMPLE / "roads.gpkg", TARGET_SCALE=scale, GENERALIZED=folder / f"map_{scale}.gpkg")


def make_project(folder: Path) -> None:
    project = QgsProject.instance()
    project.setCrs(QgsCoordinateReferenceSystem(CRS))

    def add(path: Path, name: str, visible: bool = False) -> QgsVectorLayer:
        layer = project.addMapLayer(QgsVectorLayer(str(path), name), False)
        project.layerTreeRoot().addLayer(layer).setItemVisibilityChecked(visible)
        return layer

    series = {scale: add(folder / f"map_{scale}.gpkg", f"1:{scale:,}", scale == SCALES[0]) for scale in SCALES}
    held_out = add(SAMPLE / "test_area.gpkg", "Held-out area")
    held_out.renderer().setSymbol(QgsFillSymbol.createSimple({"style": "no", "outline_style": "dash"}))
    evaluation = add(folder / "evaluation.gpkg", "Evaluation")
    selection = add(folder / "selection.gpkg", "Selection")
    untrained = add(folder / "bundled.gpkg", "The bundled model at 20%")
    add(SAMPLE / "expert.gpkg", "Expert")
    for name in ("problems", "nodes", "edges", "split_roads"):
        add(folder / f"{name}.gpkg", name.replace("_", " ").capitalize())

    project_extent = QgsCoordinateTransform(selection.crs(), project.crs(), project).transformBoundingBox
    whole = project_extent(selection.extent())
    project.viewSettings().setDefaultViewExtent(QgsReferencedRectangle(whole, project.crs()))

    series_page = MapPage("Series", 3, *SERIES_MAP_MM)
    for column, (scale, layer) in enumerate(series.items()):
        series_page.add_map(column, layer.name(), layer, whole, scale)
    series_page.add_legend(0, series[SCALES[0]], 3)
    series_page.add_credit(2, CREDIT)

    training_page = MapPage("Training", 3, *TRAINING_MAP_MM)
    training_page.add_map(0, "With no training: 20% of the length", untrained, whole)
    training_page.add_map(1, "Learned from an expert's map", selection, whole)
    unseen = project_extent(held_out.extent())
    training_page.add_map(2, "Against the expert, where training never looked", evaluation, unseen)
    training_page.add_legend(0, untrained, 4)
    training_page.add_legend(2, evaluation, 3)
    training_page.add_credit(1, CREDIT)

    pages = {"series.png": series_page, "map.png": training_page}
    has_pictures = all(page.picture(dpi=150).save(str(folder / name)) for name, page in pages.items())
    if not has_pictures or not project.write(str(folder / "demo.qgz")):
        sys.exit(f"Could not write the maps and the project in {folder}")
    project.clear()


if __name__ == "__main__":
    output = Path(sys.argv[1]).absolute()
    output.mkdir(parents=True, exist_ok=True)
    run_series(output)
    run_training(output)
    application = QgsApplication([], False)
    application.initQgis()
    make_project(output)
    application.exitQgis()
    print(f"In {output}: demo.qgz (open it in QGIS), series.png, map.png, evaluation.html and training.html")
