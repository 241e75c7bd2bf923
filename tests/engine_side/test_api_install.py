"""The package as pip installs it from a git URL."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The folder that pip filled from a commit of the working tree, and the files of that commit."""
    repository, target = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("target")
    run("git", "init", repository)
    git = ["git", f"--git-dir={repository / '.git'}", f"--work-tree={ROOT}", "-c", "user.name=test"]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.email=", "commit", "--no-gpg-sign", "--no-verify", "--message=test", cwd=ROOT)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, f"git+{repository.as_uri()}")
    return target, run(*git, "ls-files", cwd=ROOT).splitlines()


def python(target, script):
    return run(sys.executable, "-c", script, cwd=target.parent, env=os.environ | {"PYTHONPATH": str(target)})


def test_every_file_of_the_engine_is_installed(installed):
    target, files = installed
    needed = [name for name in files if name.startswith(("api", "py.typed", "engine", "models", "roads", "resources"))]
    assert "resources/general.roadmodel" in needed
    assert not [name for name in needed if not (target / "road_selector" / name).is_file()]
    metadata = next(target.glob("*.dist-info/METADATA")).read_text("utf-8")
    assert all(f"Requires-Dist: {package}" in metadata for package in ("torch", "geopandas", "tqdm"))


def test_the_installed_package_works_outside_the_checkout(installed):
    # Without numba's compiling, which a new folder would have to do afresh.
    script = """
import os; os.environ["NUMBA_DISABLE_JIT"] = "1"
import geopandas, road_selector, shapely
lines = [[(x, y), (x + 100, y)] for x in range(0, 400, 100) for y in range(0, 500, 100)]
lines += [[(y, x) for x, y in line] for line in lines]
roads = geopandas.GeoDataFrame({"label": [1, 0] * 20}, geometry=shapely.linestrings(lines), crs=32633)
selection = road_selector.select_roads(roads, keep_percent=50)
report = road_selector.evaluate(selection, label_field="label").report
print(road_selector.__file__, selection.sel_keep.sum(), "<style>" in report.html, sep="\\n")
"""
    file, kept, has_styles = python(installed[0], script).splitlines()
    assert Path(file).is_relative_to(installed[0])
    assert int(kept) == pytest.approx(20, abs=4) and has_styles == "True"


def test_importing_the_package_loads_nothing_else(installed):
    script = (
        "import __future__, sys, typing; old = set(sys.modules); import road_selector; print(*{*sys.modules} - old)"
    )
    assert python(installed[0], script).split() == ["road_selector"]
