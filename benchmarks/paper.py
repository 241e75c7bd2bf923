"""The paper's recipe on Norway, and its twelve combinations at a size that a CPU gets through."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

from ..jobs import CONVOLUTIONS, DEPTHS, Settings
from .accuracy import HEADS, figures, row, trained_selection, training_job
from .layers import read_column
from .pairs import FOLDS, Pair
from .processes import pair_inputs, process
from .tables import markdown

_SMALL = {"LAYERS": 4, "WIDTH": 64, "EPOCHS": 100}
_SHOWN = {
    "model": "",
    "auc": ".1%",
    "accuracy": ".1%",
    "fn": "",
    "fp": "",
    "density": ".4f",
    "pieces": "",
    "train_s": ".1f",
    "predict_s": ".2f",
}


def run(data: Path) -> str:
    pair = Pair.read(data, "norway")
    jobs = [replace(training_job(pair, fold), settings=Settings("Paper")) for fold in range(FOLDS)]
    full = markdown(HEADS, [row(pair.name, "Paper", figures(pair, list(map(trained_selection, jobs))))])
    inputs = pair_inputs(data, "norway")
    kinds = [CONVOLUTIONS.index(kind) for kind in ("GCN", "SAGE-Mean", "SAGE-Max", "GAT")]
    depths = [DEPTHS.index(depth) for depth in ("JK", "Res", "Dense")]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.gpkg")
        outputs = {"TABLE": table, "MODEL": Path(folder, "best.roadmodel"), "REPORT": Path(folder, "report.html")}
        grid = {"CONVOLUTIONS": ",".join(map(str, kinds)), "DEPTHS": ",".join(map(str, depths))}
        process("comparemodels", **inputs, LABEL_FIELD="train_keep", PRESET=1, **grid, **_SMALL, **outputs)
        columns = [
            [format(value, style) for value in read_column(table, name).tolist()] for name, style in _SHOWN.items()
        ]
    return full + "\n" + markdown(list(_SHOWN), list(zip(*columns)))
