"""What to install, decided from the facts of a computer before anything is downloaded. Needs no QGIS."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..jobs import Refusal

LONGEST_PACKAGE_PATH = 126  # characters below site-packages, in the Windows wheels
WINDOWS_PATH_LIMIT = 259
PYTHON_VERSION = "3.15"
_GB = 1e9
_OLDEST_MACOS, _OLDEST_GLIBC = (14, 0), (2, 28)
# Of CUDA 13.2, from the support matrix in PyTorch's RELEASE.md.
_MIN_COMPUTE_CAPABILITY, _MIN_DRIVER_VERSION = 7.5, 580
_PYTHON_BUILDS = {
    ("win32", "x86_64"): "windows-x86_64-none",
    ("win32", "aarch64"): "windows-x86_64-none",  # emulated: numba has no build for Windows on Arm
    ("darwin", "aarch64"): "macos-aarch64-none",  # even for an Intel build of QGIS
    ("linux", "x86_64"): "linux-x86_64-gnu",
    ("linux", "aarch64"): "linux-aarch64-gnu",
}


@dataclass(frozen=True)
class Card:
    name: str
    capability: float  # NVIDIA's compute capability; 0 where the driver is too old to tell
    driver: int  # its major version


@dataclass(frozen=True)
class Computer:
    system: str  # as sys.platform
    processor: str  # of the hardware, whatever QGIS was built for: x86_64, aarch64 or another
    version: tuple[int, ...] = ()  # of macOS, or of glibc on Linux; empty with another C library
    card: Card | None = None
    engine_home: str = ""
    free_bytes: float = float("inf")  # in `engine_home`
    has_long_paths: bool = False  # Windows only
    has_runtime: bool = True  # Windows only: Microsoft's Visual C++ runtime


@dataclass(frozen=True)
class TorchBuild:
    """A build of PyTorch. The sizes are those of the whole engine."""

    index: str  # a directory of PyTorch's package index, or "" for PyPI
    has_cuda: bool

    @property
    def download_gb(self) -> float:
        return 3.3 if self.has_cuda else 0.3

    @property
    def disk_gb(self) -> float:
        return 6.5 if self.has_cuda else 1.5

    @property
    def required_gb(self) -> int:
        """During the installation, pip holds each download twice: in its cache and as a temporary file."""
        return math.ceil(self.disk_gb + 2 * self.download_gb)


@dataclass(frozen=True)
class Plan:
    python: str  # the standalone Python that suits, as uv names it
    builds: list[TorchBuild]  # in order of preference
    note: str = ""  # why a card is not used


def plan_for(computer: Computer, device: str) -> Plan:
    """Refuses, with its remedy, whatever cannot work."""
    _refuse_unsupported(computer)
    python = f"cpython-{PYTHON_VERSION}-{_PYTHON_BUILDS[computer.system, computer.processor]}"
    # PyPI's build has CUDA on Linux only. It also runs on the CPU, so it serves where PyTorch's index is unreachable.
    is_linux = computer.system == "linux"
    cpu, cuda = TorchBuild("cpu" if is_linux else "", False), TorchBuild("" if is_linux else "cu132", True)
    cpu_builds = [cpu, cuda] if is_linux else [cpu]
    if device == "CPU" or (device == "Auto" and computer.card is None):
        return Plan(python, cpu_builds)
    if obstacle := _find_cuda_obstacle(computer):
        if device == "CUDA":
            raise Refusal(f"CUDA was asked for. {obstacle} Or choose the device Auto or CPU.")
        return Plan(python, cpu_builds, f"The engine will use the CPU. {obstacle}")
    return Plan(python, [cuda, cpu] if device == "Auto" else [cuda])


def check_disk_space(computer: Computer, build: TorchBuild) -> None:
    """Refuse if `build` does not fit. It is no part of the plan, because an installed engine needs no more space."""
    if computer.free_bytes < build.required_gb * _GB:
        raise Refusal(
            f"Installing the engine needs {build.required_gb} GB, and the disk of {computer.engine_home} has "
            f"{computer.free_bytes / _GB:.1f} GB free. Free some space, or choose another folder under {_SETTINGS}."
        )


def longest_path(engine_home: str) -> int:
    """Characters, on Windows."""
    return len(engine_home + "\\e0\\Lib\\site-packages\\") + LONGEST_PACKAGE_PATH


_SETTINGS = "Settings > Options > Processing > Providers > Road Selector"


def _refuse_unsupported(computer: Computer) -> None:
    system = computer.system
    if (system, computer.processor) not in _PYTHON_BUILDS:
        kind = "Macs with an Intel processor" if system == "darwin" else f"{system} on {computer.processor}"
        raise Refusal(
            f"PyTorch is not published for {kind}. Use 64-bit Windows or Linux, or a Mac with Apple silicon; or name "
            f"an interpreter that has the packages of requirements.txt under {_SETTINGS}."
        )
    if system == "darwin" and computer.version < _OLDEST_MACOS:
        raise Refusal(f"The engine's packages need macOS {_OLDEST_MACOS[0]} or later. Update macOS.")
    if system == "linux" and computer.version < _OLDEST_GLIBC:
        raise Refusal("PyTorch needs a Linux with glibc 2.28 or later, such as Debian 10, Ubuntu 20.04 or RHEL 8.")
    if system == "win32" and not computer.has_runtime:
        raise Refusal(
            "PyTorch needs the Microsoft Visual C++ Redistributable (x64), which this computer lacks. Install it from "
            "https://aka.ms/vs/17/release/vc_redist.x64.exe, then run Set up engine again."
        )
    if system == "win32" and not computer.has_long_paths and longest_path(computer.engine_home) > WINDOWS_PATH_LIMIT:
        raise Refusal(
            f"In {computer.engine_home}, the engine's files would have longer paths than Windows allows. Choose a "
            f"short folder, such as C:\\RoadSelector, under {_SETTINGS}."
        )


def _find_cuda_obstacle(computer: Computer) -> str:
    """Return why the CUDA build cannot use this computer's GPU, or "" if it can."""
    card = computer.card
    if card is None:
        return "No NVIDIA GPU with a working driver was found. If there is one, install its driver."
    if 0 < card.capability < _MIN_COMPUTE_CAPABILITY:
        return f"The {card.name} is too old for PyTorch, which needs the GTX 16 or RTX 20 series, or newer."
    if card.driver < _MIN_DRIVER_VERSION:
        return (
            f"The NVIDIA driver has version {card.driver}. To use the {card.name}, update it to "
            f"{_MIN_DRIVER_VERSION} or later."
        )
    return ""
