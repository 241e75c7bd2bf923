"""The facts about this computer that decide what to install."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess  # nosec B404
import sys
from contextlib import suppress
from pathlib import Path

from .install_plan import Card, Computer
from .launching import clean_environment, launch

_SECONDS_TO_ANSWER = 20  # a broken driver can hang nvidia-smi
_RUNTIME_FILES = ("msvcp140.dll", "msvcp140_atomic_wait.dll", "vcruntime140_1.dll")
_PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}


def this_computer(engine_home: Path) -> Computer:
    processor = _PROCESSORS.get(platform.machine().lower(), platform.machine())
    version, has_long_paths, has_runtime = platform.libc_ver()[1], False, True
    if sys.platform == "darwin":
        # An Intel build of QGIS is told that the processor is Intel's, and an old one that macOS is 10.16.
        processor = "aarch64" if answer_of(["/usr/sbin/sysctl", "-n", "hw.optional.arm64"]) == "1" else processor
        version = answer_of(["/usr/sbin/sysctl", "-n", "kern.osproductversion"]) + ".0"
    if sys.platform == "win32":
        import winreg

        with (
            winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, r"SYSTEM\CurrentControlSet\Control") as control,
            suppress(OSError),
        ):
            has_long_paths = bool(winreg.QueryValueEx(winreg.OpenKey(control, "FileSystem"), "LongPathsEnabled")[0])
        # Not by loading them, which would find the private copies of QGIS.
        system = Path(os.environ["SYSTEMROOT"], "System32")
        has_runtime = all((system / name).exists() for name in _RUNTIME_FILES)
    numbers = tuple(map(int, re.findall(r"\d+", version)))
    free_bytes = shutil.disk_usage(engine_home).free
    return Computer(
        sys.platform, processor, numbers, _card(), str(engine_home), free_bytes, has_long_paths, has_runtime
    )


def _card() -> Card | None:
    """The most capable, which is the one that CUDA puts first."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    for asked in "name,driver_version,compute_cap", "name,driver_version":  # old drivers do not know the last
        answer = answer_of([program, f"--query-gpu={asked}", "--format=csv,noheader"])
        rows = re.findall(r"^(.+?), (\d+)[\d.]*(?:, ([\d.]+))?\s*$", answer, re.MULTILINE)
        if cards := [Card(name, float(capability or 0), int(driver)) for name, driver, capability in rows]:
            return max(cards, key=lambda card: card.capability)
    return None


def answer_of(command: list[str]) -> str:
    """What a program prints; nothing if it fails."""
    with launch(command, clean_environment()) as process:
        try:
            printed = process.communicate(timeout=_SECONDS_TO_ANSWER)[0]
        except subprocess.TimeoutExpired:
            process.kill()
            return ""
    return "" if process.returncode else printed.decode(errors="replace").strip()
