"""Refuses a large layer that the memory or a disk cannot hold, before it is read."""

from __future__ import annotations

import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median

from qgis.core import QgsProcessingUtils

from .. import jobs
from ..layers.destinations import Destination
from ..layers.reading import Layer
from ..layers.spool import FOLDER_SETTING
from ..runtime.engine_process import Engine
from ..runtime.translation import tr

# Bytes for each road besides its geometry, at the least: in an output file, and in a temporary layer.
_ROW_IN_A_FILE, _ROW_IN_MEMORY = 100, 600


def refuse_what_will_not_fit(layer: Layer, engine: Engine, check: jobs.CheckRoom, output: Destination | None) -> None:
    """`output` is the one that takes every road, if there is one."""
    # The median, so that a few long lines at the start do not refuse a layer that would fit.
    wkb_size = median([len(feature.geometry().asWkb()) for feature in layer.first_features()] or [0])
    needs = [(Path(QgsProcessingUtils.tempFolder()), check.row_count * wkb_size)]
    if output and output.place.path:
        needs.append((output.place.path.parent, check.row_count * (wkb_size + _ROW_IN_A_FILE)))
    elif output and output.final.startswith(("TEMPORARY_OUTPUT", "memory:")):
        check.output_bytes = round(check.row_count * (wkb_size + _ROW_IN_MEMORY))
    engine.run(check, layer.stage)

    by_disk: dict[int, float] = defaultdict(float)
    for folder, size in needs:
        by_disk[folder.stat().st_dev] += size
    for folder, _ in needs:
        if (needed := by_disk[folder.stat().st_dev]) > (free := shutil.disk_usage(folder).free):
            text = tr(
                'The {:,} features of "{}" need about {:,.1f} GB on the disk of {}, which has {:,.1f} GB free. Free '
                "some space, or use another disk: for the output, and for temporary files under {}."
            )
            raise jobs.Refusal(
                text.format(check.row_count, layer.name, needed / 1e9, folder, free / 1e9, FOLDER_SETTING)
            )
