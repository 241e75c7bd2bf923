"""What the tests in real QGIS share."""

import json
import os
import subprocess
import time
from pathlib import Path

from qgis import processing
from qgis.core import (
    NULL,
    QgsFeature,
    QgsGeometry,
    QgsProcessingFeedback,
    QgsVectorLayer,
)

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "resources" / "sample"
TEMPORARY = "TEMPORARY_OUTPUT"


class Log(QgsProcessingFeedback):
    """Keeps what an algorithm says."""

    def __init__(self):
        super().__init__()
        self.lines = []
        self.steps = []
        self.progressChanged.connect(self.steps.append)

    def pushInfo(self, text):
        self.lines.append(text)

    pushWarning = pushConsoleInfo = pushInfo

    def at(self, percent, action):
        """Do something once, when the progress bar gets that far."""
        pending = [action]
        self.progressChanged.connect(lambda done: done >= percent and pending and pending.pop()())
        return self


def run(algorithm, feedback=None, context=None, **parameters):
    parameters = {name: str(value) if isinstance(value, Path) else value for name, value in parameters.items()}
    name = f"roadselector:{algorithm}" if isinstance(algorithm, str) and ":" not in algorithm else algorithm
    return processing.run(name, parameters, feedback=feedback or Log(), context=context)


def select(roads, **parameters):
    defaults = {"CLASS_FIELDS": ["type"], "KEEP_PERCENT": 40, "OUTPUT": TEMPORARY}
    return layer(run("selectroads", INPUT=roads, **{**defaults, **parameters})["OUTPUT"])


def layer(source):
    opened = source if isinstance(source, QgsVectorLayer) else QgsVectorLayer(str(source), Path(source).stem)
    assert opened.isValid(), source
    return opened


def values(source, field):
    return [None if feature[field] == NULL else feature[field] for feature in layer(source).getFeatures()]


def decisions(source):
    return dict(zip(map(int, values(source, "road")), map(int, values(source, "sel_keep"))))


def geometries(source):
    return [bytes(feature.geometry().asWkb()) for feature in layer(source).getFeatures()]


def memory_layer(definition, rows):
    """From rows of (WKT, attribute, ...)."""
    made = QgsVectorLayer(definition, "drawn", "memory")
    for wkt, *attributes in rows:
        feature = QgsFeature(made.fields())
        feature.setGeometry(QgsGeometry.fromWkt(wkt))
        feature.setAttributes(attributes)
        assert made.dataProvider().addFeature(feature)
    return made


def calculated(source, field, formula, text=False):
    kind = 2 if text else 1
    parameters = {"FIELD_NAME": field, "FIELD_TYPE": kind, "FIELD_LENGTH": 0, "FORMULA": formula}
    return run("native:fieldcalculator", INPUT=source, OUTPUT=TEMPORARY, **parameters)["OUTPUT"]


def legend(source):
    opened = layer(source)
    return [item.label() for item in opened.renderer().legendSymbolItems()]


def is_styled_as_a_selection(source):
    labels = legend(source)
    return (labels[0], labels[-1]) == ("Kept", "Dropped")


def command_line(algorithm, **parameters):
    return ["--json", "run", algorithm, "--", *(f"{name}={value}" for name, value in parameters.items())]


def qgis_process(arguments, program=ROOT / "tools" / "qgis-process", **variables):
    return subprocess.run([program, *arguments], capture_output=True, text=True, env={**os.environ, **variables})


def results_of(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["results"]


def children(parent=None, containing="worker.py"):
    """The ids of a process's live children."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_child = int((process / "stat").read_text().rpartition(")")[2].split()[1]) == (parent or os.getpid())
            if is_child and containing.encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return answer
