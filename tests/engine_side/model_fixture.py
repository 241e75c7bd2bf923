"""Run in the engine's Python, this writes the fixture of today's model format, with its scores.

Do that once, before the format is released. A released format's fixture is never written again.
"""

from pathlib import Path

import numpy as np
from toys import country, roads_of

from road_selector import engine
from road_selector.jobs import Column, SelectRoads, Settings, TrainSelector
from road_selector.models import model_file

FIXTURES = Path(__file__).parents[1] / "fixtures"


def scores_of(path):
    return engine.run(SelectRoads(roads_of(*country(seed=1)[:2]), str(path))).columns["sel_score"]


def write_fixture():
    lines, classes, kept = country(seed=1)
    labels = Column.of("kept", [keep if line.centroid.x < 16_000 else None for line, keep in zip(lines, kept)])
    path = FIXTURES / f"format-{model_file.FORMAT}.roadmodel"
    job = TrainSelector(roads_of(lines, classes), labels, Settings(width=8, epochs=10), report=False)
    path.write_bytes(engine.run(job).model)
    np.savetxt(FIXTURES / f"{path.stem}-scores.txt", scores_of(path), "%.4f")


if __name__ == "__main__":
    write_fixture()
