"""The import rule: imports run down the list of levels and never up, and each side needs only what it has."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
QGIS_SIDE = [["plugin"], ["processing_provider", "panel"], ["algorithms"], ["layers"], ["runtime"]]
PYTHON_API = [["api"], ["api_remembering"], ["api_call"], ["api_frames", "api_results"], ["api_feedback"]]
ENGINE_SIDE = [
    *PYTHON_API,
    ["engine"],
    ["models"],
    # None of these imports another.
    ["roads.selection", "roads.generalization", "roads.matching", "roads.features", "roads.evaluation"],
    ["roads.structures"],
    ["roads.topology"],
    ["roads.core"],
]
BOTH_SIDES = [["wire", "line_values"], ["jobs", "run_settings", "schemes"], ["field_priors"], ["vocabulary"]]
IN_QGIS = {"qgis", "osgeo", "processing", "numpy"}


def files_of(level):
    path = ROOT.joinpath(*level.split("."))
    return sorted(path.rglob("*.py")) if path.is_dir() else [path.with_suffix(".py")]


def imports(level):
    """The full names of what a level imports: our own modules, and the outside packages."""
    own, outside = set(), set()
    for file in files_of(level):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = ["road_selector", *file.relative_to(ROOT).parts[: -node.level]] if node.level else []
                names = [".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names]
            else:
                continue
            own |= {name.removeprefix("road_selector.") for name in names if name.startswith("road_selector.")}
            outside |= {name.split(".")[0] for name in names} - {"road_selector"}
    return own, outside


def levels_of(side):
    return [level for row in side for level in row]


@pytest.mark.parametrize("level", levels_of(QGIS_SIDE + ENGINE_SIDE + BOTH_SIDES))
def test_nothing_imports_upward_or_sideways(level):
    rows = (QGIS_SIDE if level in levels_of(QGIS_SIDE) else ENGINE_SIDE) + BOTH_SIDES
    row = next(number for number, levels in enumerate(rows) if level in levels)
    allowed = tuple(f"{one}." for one in [level, *levels_of(rows[row + 1 :])])
    assert not [name for name in imports(level)[0] if not f"{name}.".startswith(allowed)]


def test_every_file_has_a_level():
    placed = {file for level in levels_of(QGIS_SIDE + ENGINE_SIDE + BOTH_SIDES) for file in files_of(level)}
    packages = {path.parent for path in ROOT.glob("*/__init__.py")} - {ROOT / "benchmarks"}
    source = {*ROOT.glob("*.py"), *(file for package in packages for file in package.rglob("*.py"))}
    assert source - placed == {ROOT / "__init__.py", ROOT / "roads" / "__init__.py"}


@pytest.mark.parametrize("level", levels_of(QGIS_SIDE + BOTH_SIDES))
def test_what_qgis_loads_needs_only_what_qgis_has(level):
    assert imports(level)[1] - sys.stdlib_module_names <= (IN_QGIS if level in levels_of(QGIS_SIDE) else {"numpy"})


@pytest.mark.parametrize("level", levels_of(ENGINE_SIDE))
def test_the_engine_needs_no_qgis_and_the_roads_no_torch(level):
    banned = {"qgis", "processing", "PyQt5", "PyQt6", "pickle"}
    banned |= {"torch", "torch_geometric"} if level.startswith("roads") else set()
    banned |= set() if level in levels_of(PYTHON_API) else {"geopandas", "pandas", "tqdm"}
    banned |= {"shapely", "pyproj"} if level == "models" else set()
    assert not imports(level)[1] & banned
