"""The Python API against the manual: its examples run, and its arguments are the algorithms' parameters."""

import inspect
import re
from pathlib import Path

import pytest

import road_selector

DOCS = Path(__file__).parents[2] / "docs"
FUNCTIONS = ["select_roads", "generalize_roads", "train_selector", "evaluate", "build_dual_graph", "compare_models"]
ONLY_IN_QGIS = {"afresh", "thin_with_zoom"}


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "python-api.md").read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert names["quarter"].attrs["kept_percent"] == pytest.approx(25, abs=1)
    assert names["corrected"].attrs["kept_percent"] == pytest.approx(25, abs=2)
    assert len(names["sources"]) and set(names["sources"].index) <= set(names["kept"].index)
    assert names["evaluation"].figures["auc"] > 0.8
    assert {file.name for file in tmp_path.iterdir()} == {"agency.roadmodel", "evaluation.html"}
    result = names["result"]
    assert result.figures["KEPT_PERCENT"] == pytest.approx(30, abs=3)
    assert all(keep for keep, kind in zip(result.columns["sel_keep"], names["highway"]) if kind == "primary")


def as_in_the_manual(default):
    if default is None or default is inspect.Parameter.empty:
        return ""
    if isinstance(default, bool):
        return "on" if default else "off"
    return ", ".join(default) if isinstance(default, tuple) else str(default)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_arguments_are_the_parameters_with_their_defaults(function):
    page = (DOCS / "algorithms.md").read_text("utf-8")
    table = page.split(f"`roadselector:{function.replace('_', '')}`")[1].split("| Output |")[0]
    rows = re.findall(r"^\| `(\w+)`[ *]*\|[^|]*\| ([^|]*) \|", table, re.MULTILINE)
    parameters = {name.lower(): default.replace("From preset", "") for name, default in rows}
    arguments = inspect.signature(getattr(road_selector, function)).parameters
    assert {name: as_in_the_manual(argument.default) for name, argument in arguments.items()} == {
        name: default for name, default in parameters.items() if name not in ONLY_IN_QGIS
    }
