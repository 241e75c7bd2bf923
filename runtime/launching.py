"""Starts a program that inherits nothing from QGIS."""

from __future__ import annotations

import os
import subprocess  # nosec B404
import sys
from pathlib import Path
from typing import Any

from ..jobs import Refusal
from .translation import tr

_QGIS_VARIABLES = ("PYTHON", "__PYVENV", "VIRTUAL_ENV", "GDAL_", "GEOTIFF_", "PROJ_", "QT_", "QGIS_", "DYLD_")
_INSTALL_ELSEWHERE = ("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_REQUIRE_VIRTUALENV")


def clean_environment() -> dict[str, str]:
    """The user's variables, less those that lead to QGIS's Python and libraries."""
    from qgis.core import QgsApplication  # the rest of this module runs without QGIS

    return environment_without(Path(os.environ.get("OSGEO4W_ROOT") or QgsApplication.prefixPath()).resolve())


def environment_without(qgis: Path) -> dict[str, str]:
    """The clean environment, given the folder that QGIS is installed in."""
    variables = {k: v for k, v in os.environ.items() if not k.startswith(_QGIS_VARIABLES + _INSTALL_ELSEWHERE)}
    if qgis != Path("/usr"):  # where QGIS shares its folders with the system
        for name in {"PATH", "LD_LIBRARY_PATH"} & set(variables):
            folders = variables[name].split(os.pathsep)
            variables[name] = os.pathsep.join(f for f in folders if not Path(f).resolve().is_relative_to(qgis))
    return variables


def launch(command: list[str], variables: dict[str, str], errors: int = subprocess.PIPE) -> subprocess.Popen[bytes]:
    """Start a program on pipes, with no console window, and out of reach of the terminal's Ctrl+C."""
    options: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        options = {"creationflags": subprocess.CREATE_NO_WINDOW}
    try:
        return subprocess.Popen(  # nosec B603
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=variables, **options
        )
    except OSError as error:
        raise Refusal(tr("Could not start {}: {}. Run Set up engine.").format(command[0], error.strerror)) from None
