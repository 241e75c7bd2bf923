"""The Python that the engine's environment is made from. QGIS's own cannot be trusted with PyTorch."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..jobs import Refusal
from .computer import answer_of
from .install_plan import PYTHON_VERSION
from .install_steps import pip_install, run_step
from .launching import clean_environment
from .progress import Stage
from .translation import tr

_MIN_UV_VERSION = (0, 14)  # earlier releases may know no Python 3.15, or only a pre-release
# Prints the interpreter's path if the engine's wheels run in it.
_PROBE_SCRIPT = f"""
import ensurepip, platform, ssl, sys, sysconfig
if (
    platform.python_implementation() == "CPython"
    and sysconfig.get_python_version() == "{PYTHON_VERSION}"
    and sys.version_info.releaselevel == "final"
    and not sysconfig.get_config_var("Py_GIL_DISABLED")
    and sys.maxsize > 2**32
    and (sys.platform != "win32" or sysconfig.get_platform() == "win-amd64")
    and (sys.platform != "darwin" or platform.machine() == "arm64")
):
    print(sys.executable)
"""
_PROGRAM = "python.exe" if sys.platform == "win32" else "bin/python3"
# Homebrew's and python.org's. An application that the Finder starts does not have them on its PATH.
_MACOS_DIRECTORIES = ["/opt/homebrew/bin", f"/Library/Frameworks/Python.framework/Versions/{PYTHON_VERSION}/bin"]


def find_system_python() -> str | None:
    """Return the path of an installed Python that can run the engine, or None."""
    paths = (answer_of([python, "-I", "-X", "utf8", "-c", _PROBE_SCRIPT]) for python in _list_interpreters())
    return next(filter(None, paths), None)


def _list_interpreters() -> Iterator[str]:
    directories = clean_environment().get("PATH", "").split(os.pathsep)
    if sys.platform == "darwin":
        directories += _MACOS_DIRECTORIES
    if sys.platform == "win32":
        import winreg

        key = rf"Software\Python\PythonCore\{PYTHON_VERSION}\InstallPath"  # PEP 514
        for hive in winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE:
            with suppress(OSError):
                directories.append(winreg.QueryValue(hive, key))
    for name in ["python.exe"] if sys.platform == "win32" else [f"python{PYTHON_VERSION}", "python3"]:
        for directory in directories:
            # The Microsoft Store's aliases may start a download, and its Python redirects writes to AppData.
            if "WindowsApps" not in directory and (python := shutil.which(name, path=directory)):
                yield python


def offline_python(wheels: Path, folder: Path) -> str:
    """A standalone Python whose archive lies among the wheels, unpacked into the folder; else the system's."""
    if archive := max(wheels.glob(f"cpython-{PYTHON_VERSION}.*install_only*.tar.gz"), default=None):
        shutil.unpack_archive(archive, folder)
        return str(folder / "python" / _PROGRAM)
    if python := find_system_python():
        return python
    text = tr(
        "This computer has no Python {0} besides QGIS's. Put an archive of python-build-standalone "
        "(cpython-{0}.…-install_only.tar.gz) into {1} too."
    )
    raise Refusal(text.format(PYTHON_VERSION, wheels))


def downloaded_python(request: str, folder: Path, scratch: Path, connection: dict[str, str], stage: Stage) -> str:
    """Have uv fetch a standalone Python into the folder, and leave no trace of it elsewhere."""
    uv = _find_current_uv() or _fetch_uv(scratch / "uv", connection, stage)
    no_trace = {"UV_PYTHON_INSTALL_BIN": "0", "UV_PYTHON_INSTALL_REGISTRY": "0", "UV_PYTHON_DOWNLOADS": "manual"}
    variables = {**clean_environment(), **connection, **no_trace, "UV_PYTHON_INSTALL_DIR": str(folder)}
    run_step([uv, "python", "install", "--no-cache", request], variables, stage)
    # By its full version: Windows may refuse to follow the link that uv makes for the short one.
    return str(max(folder.glob(f"cpython-*.*.*-*/{_PROGRAM}")))


def _find_current_uv() -> str | None:
    """Return the path of the uv on the PATH, or None if there is none or it is older than `_MIN_UV_VERSION`."""
    uv = shutil.which("uv")
    version = re.findall(r"\d+", answer_of([uv, "--version"]))[:2] if uv else []
    return uv if tuple(map(int, version)) >= _MIN_UV_VERSION else None


def _fetch_uv(target: Path, connection: dict[str, str], stage: Stage) -> str:
    """Unpack uv into a folder of ours, with QGIS's Python in QGIS's own environment."""
    # Not sys.executable, which is QGIS itself on Windows and macOS.
    places = os.pathsep.join([sys.prefix, str(Path(sys.prefix, "bin")), str(Path(sys.executable).parent)])
    python = shutil.which("python3", path=places) or shutil.which("python", path=places) or "python3"
    variables = {**os.environ, **connection, "PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
    run_step([*pip_install(python), "--target", str(target), "uv>={}.{}".format(*_MIN_UV_VERSION)], variables, stage)
    return str(target / "bin" / "uv")
