"""Which interpreter runs the engine."""

from __future__ import annotations

import os
import shutil
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

from qgis.core import QgsApplication, QgsSettings

from ..jobs import Refusal
from .resources import PLUGIN
from .translation import tr

# Each is both a Processing setting and an environment variable.
PYTHON_SETTING, HOME_SETTING = "ROAD_SELECTOR_PYTHON", "ROAD_SELECTOR_HOME"
REQUIREMENTS = PLUGIN / "requirements.txt"


class SetUpNeeded(Refusal):
    """There is no engine, or not the one that this version needs."""


def profile_home() -> Path:
    return Path(QgsApplication.qgisSettingsDirPath()) / "road_selector"


def engine_home() -> Path:
    if chosen := _setting(HOME_SETTING):
        return Path(chosen).absolute()
    if sys.platform != "win32":
        return profile_home()
    # There the profile roams, and its path is too long for torch's files.
    profile_mark = f"{zlib.crc32(os.fsencode(profile_home())):08x}"[:4]
    return Path(os.environ["LOCALAPPDATA"], "RoadSelector", profile_mark)


def installed_record() -> Path:
    """Holds the path of the interpreter that Set up engine made, once that has passed its check."""
    return engine_home() / "python.txt"


def installed_python() -> str:
    """An engine in the profile stays in use until one is built in its new place."""
    records = installed_record(), profile_home() / installed_record().name
    return next((record.read_text("utf-8") for record in records if record.exists()), "")


def requirements() -> list[str]:
    return _requirements_in(REQUIREMENTS.read_text("utf-8"))


def record_engine(python: str, torch_build: str) -> None:
    """Put an engine to use."""
    _recipe_file(python).write_text("\n".join([torch_build, *requirements()]), "utf-8")
    record = installed_record().with_suffix(".part")
    record.write_text(python, "utf-8")
    record.replace(installed_record())


class InstalledBuild(NamedTuple):
    torch_build: str
    is_up_to_date: bool  # made from today's requirements


def recipe_of(python: str) -> InstalledBuild:
    text = _recipe_file(python).read_text("utf-8") if _recipe_file(python).exists() else ""
    build, _, listed = text.partition("\n")
    return InstalledBuild(build.rpartition("/")[2], _requirements_in(listed) == requirements())


def _recipe_file(python: str) -> Path:
    return Path(python).parents[1] / "recipe.txt"


def _requirements_in(text: str) -> list[str]:
    return sorted(filter(None, (line.partition("#")[0].strip() for line in text.splitlines())))


def _setting(name: str) -> str:
    return str(os.environ.get(name) or QgsSettings().value(f"Processing/Configuration/{name}", "", str))


def chosen_python() -> str:
    """The interpreter that the user named, if any."""
    name = _setting(PYTHON_SETTING)
    if name and not shutil.which(name):
        raise Refusal(
            tr(
                "The engine's interpreter {} is not a program that can be run. Correct or clear the variable "
                "ROAD_SELECTOR_PYTHON or the setting under Processing > Providers > Road Selector, "
                "then run Set up engine."
            ).format(name)
        )
    return str(name)


def engine_python() -> str:
    if python := chosen_python():
        return python
    python = installed_python()
    remedy = tr(
        "Run Road Selector > Set up engine in the Processing Toolbox (qgis_process run roadselector:setupengine), "
        "then try again."
    )
    if not shutil.which(python):
        raise SetUpNeeded(tr("The engine is not installed yet. {}").format(remedy))
    if not recipe_of(python).is_up_to_date:
        raise SetUpNeeded(
            tr("The engine must be updated, because it was installed by another release of Road Selector. {}").format(
                remedy
            )
        )
    return python
