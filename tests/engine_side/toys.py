"""Small networks, drawn in metres."""

import itertools

import numpy as np
import shapely

from road_selector.jobs import Column, Feedback, Roads, Shapes

CRS = "+proj=tmerc +lat_0=45 +lon_0=10 +ellps=WGS84 +units=m +type=crs"


def geometry_of(line):
    return shapely.LineString(line) if isinstance(line, (list, tuple, np.ndarray)) else line


def shapes_of(geometries, crs=CRS):
    return Shapes.of([b"" if item is None else geometry_of(item).wkb for item in geometries], crs, "toy")


def roads_of(lines, classes=None, crs=CRS, **options):
    return Roads(shapes_of(lines, crs), [] if classes is None else [Column.of("class", classes)], **options)


def grid(n, spacing=1000):
    """The streets between n by n junctions, one line for each block."""
    across = [[(i * spacing, j * spacing), ((i + 1) * spacing, j * spacing)] for j in range(n) for i in range(n - 1)]
    return across + [[(y, x) for x, y in line] for line in across]


def country(seed, n=24):
    """A warped grid with gaps and bends: lines, their classes, and the roads that an expert keeps.

    The expert keeps main roads, and the minor roads that run right across. The class alone cannot tell those.
    """
    random = np.random.default_rng(seed)
    corner = np.stack(np.meshgrid(np.arange(n), np.arange(n), indexing="ij"), axis=2) * 1000.0
    corner += random.uniform(-150, 150, corner.shape)
    lines, classes, kept = [], [], []
    for points in corner, corner.transpose(1, 0, 2):
        for i, street in enumerate(points):
            for start, stop in itertools.pairwise(street):
                if i % 3 == 1 or random.random() < 0.55:
                    lines.append(shapely.LineString([start, (start + stop) / 2 + random.uniform(-60, 60, 2), stop]))
                    classes.append("main" if i % 9 == 1 else "minor")
                    kept.append(int(i % 3 == 1))
    return lines, classes, kept


class Log(Feedback):
    def __init__(self):
        self.text = self.warnings = ""

    def info(self, text):
        self.text += text + "\n"

    def warn(self, text):
        self.warnings += text + "\n"
