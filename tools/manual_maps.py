"""Makes the manual's maps from a city's raw OpenStreetMap roads, in a projected CRS.

Usage: tools/qgis-python tools/manual_maps.py ROADS [--centre X Y] [--folder docs/images]
"""

from __future__ import annotations

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from demo import ROOT, run
from map_page import MapPage
from osgeo import gdal
from qgis.core import QgsApplication, QgsLineSymbol, QgsPointXY, QgsProject, QgsRectangle, QgsVectorLayer

SCALES = (50_000, 100_000, 250_000)
CREDIT = "© OpenStreetMap contributors"
DPI = 190


def add_layer(source: Path | str) -> QgsVectorLayer:
    return QgsProject.instance().addMapLayer(QgsVectorLayer(str(source), Path(source).stem))


def save(page: MapPage, path: Path, scratch: Path) -> None:
    """In 256 colours, which makes the file a third of the size."""
    page.picture(DPI).save(str(scratch / path.name))
    full = gdal.Open(str(scratch / path.name))
    bands, palette = [full.GetRasterBand(band) for band in (1, 2, 3)], gdal.ColorTable()
    gdal.ComputeMedianCutPCT(*bands, 256, palette)
    lightest = max(range(palette.GetCount()), key=lambda entry: sum(palette.GetColorEntry(entry)))
    palette.SetColorEntry(lightest, (255, 255, 255))  # GDAL rounds the paper down to grey
    small = gdal.GetDriverByName("MEM").Create("", full.RasterXSize, full.RasterYSize)
    small.GetRasterBand(1).SetRasterColorTable(palette)
    gdal.DitherRGB2PCT(*bands, small.GetRasterBand(1), palette)
    gdal.GetDriverByName("PNG").CreateCopy(str(path), small)


def make_maps(roads: str, centre: list[float] | None, folder: Path, scratch: Path) -> None:
    raw, selections, maps = add_layer(roads), {}, {}
    raw.renderer().setSymbol(QgsLineSymbol.createSimple({"line_color": "#3a3a3a", "line_width": "0.12"}))
    QgsProject.instance().setCrs(raw.crs())
    for scale in SCALES:
        files = {"OUTPUT": scratch / f"selection_{scale}.gpkg", "GENERALIZED": scratch / f"map_{scale}.gpkg"}
        run("selectroads", INPUT=roads, TARGET_SCALE=scale, **files)
        selections[scale], maps[scale] = map(add_layer, files.values())
    around = QgsRectangle.fromCenterAndSize(QgsPointXY(*centre) if centre else raw.extent().center(), 1, 1)

    series = MapPage("Series", 3, 80, 100)
    for column, scale in enumerate(SCALES):
        series.add_map(column, f"1:{scale:,}", maps[scale], around, scale)
    series.add_legend(0, maps[SCALES[0]], 3)
    series.add_credit(2, CREDIT)
    save(series, folder / "map.png", scratch)

    steps, scale = MapPage("Steps", 3, 80, 70), SCALES[1]
    layers = {"The raw roads": raw, "Selection": selections[scale], "Generalized roads": maps[scale]}
    for column, (title, layer) in enumerate(layers.items()):
        steps.add_map(column, f"{title}, at 1:{scale:,}", layer, around, scale)
    steps.add_credit(0, CREDIT)
    save(steps, folder / "selection.png", scratch)
    QgsProject.instance().clear()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roads")
    parser.add_argument("--centre", nargs=2, type=float, help="in the layer's CRS; by default that of its extent")
    parser.add_argument("--folder", type=Path, default=ROOT / "docs" / "images")
    options = parser.parse_args()
    gdal.UseExceptions()
    application = QgsApplication([], False)
    application.initQgis()
    with TemporaryDirectory() as temporary:
        make_maps(options.roads, options.centre, options.folder, Path(temporary))
    application.exitQgis()
