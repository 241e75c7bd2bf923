"""Builds the engine's own Python environment."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import QLockFile

from ..jobs import CheckEngine, Refusal, Result
from . import base_python, environment
from .computer import answer_of, this_computer
from .connection import certificate_variables, proxy_variables
from .engine_process import borrow_engine, close_idle_engine
from .environment import engine_home, installed_python, recipe_of
from .install_plan import TorchBuild, check_disk_space, plan_for
from .install_steps import pip_install, run_step
from .launching import clean_environment
from .progress import Stage
from .translation import tr

TORCH_INDEX = "https://download.pytorch.org/whl/"
_OURS = "road-selector.txt"  # marks an engine's folder, since the user may keep other things beside it


def check(python: str, device: str, feedback: QgsProcessingFeedback) -> Result:
    feedback.pushInfo(tr("Checking the engine in {}").format(python))
    with borrow_engine(python) as engine:
        return engine.run(CheckEngine(device), Stage(feedback, 75, 100))


def set_up(device: str, wheels: Path | None, feedback: QgsProcessingFeedback) -> tuple[str, Result]:
    """Give a working interpreter and its check. The earlier engine stays in use until a new one has passed."""
    if wheels and not any(wheels.glob("*.whl")):
        raise Refusal(tr("The folder {} holds no wheels (.whl files). Choose another, or none.").format(wheels))
    with _sole_set_up():
        computer = this_computer(engine_home())
        plan = plan_for(computer, "CPU" if wheels else device)  # a folder of wheels brings its own build
        if plan.note:
            feedback.pushWarning(plan.note)
        *preferred, last_resort = plan.builds[:1] if wheels else plan.builds

        def provide_engine(build: TorchBuild) -> tuple[str, Result]:
            if not wheels and (kept := _working_engine(build.index, device, feedback)):
                return kept
            check_disk_space(computer, build)
            python = install(_new_folder(), plan.python, build, wheels, feedback)
            result = check(python, device, feedback)
            environment.record_engine(python, build.index)
            return python, result

        for build in preferred:
            try:
                return provide_engine(build)
            except Refusal as failure:
                Stage(feedback).stop_if_cancelled()
                if build.has_cuda:
                    text = tr("PyTorch's CUDA build could not be installed, so its CPU build is used. {}")
                    feedback.pushWarning(text.format(failure))
                else:
                    feedback.pushConsoleInfo(str(failure))
                    feedback.pushInfo(tr("PyTorch's CPU build is unavailable, so PyPI's is used. It needs no GPU."))
                _remove_unused()
        return provide_engine(last_resort)


@contextmanager
def _sole_set_up() -> Iterator[None]:
    engine_home().mkdir(parents=True, exist_ok=True)
    lock = QLockFile(str(engine_home() / "set-up.lock"))
    lock.setStaleLockTime(0)  # stale only once its process has gone
    if not lock.tryLock(0):
        if lock.error() == QLockFile.LockError.LockFailedError:
            raise Refusal(tr("Set up engine is already running. Wait for it to finish."))
        text = tr("{} cannot be written. Choose another folder under Processing > Providers > Road Selector.")
        raise Refusal(text.format(engine_home()))
    try:
        close_idle_engine()
        _remove_unused()
        yield
    finally:
        _remove_unused()
        lock.unlock()


def _working_engine(build: str, device: str, feedback: QgsProcessingFeedback) -> tuple[str, Result] | None:
    """The installed engine, if it is the one that would be built, and passes its check."""
    python = installed_python()
    if not python:
        return None
    installed_build, is_up_to_date = recipe_of(python)
    if not is_up_to_date:
        feedback.pushInfo(tr("The engine is from another release of Road Selector, so it is being rebuilt."))
    elif not Path(python).is_relative_to(engine_home()):
        feedback.pushInfo(tr("The engine is being rebuilt in {}.").format(engine_home()))
    elif installed_build == build:
        try:
            return python, check(python, device, feedback)
        except Refusal as failure:
            Stage(feedback).stop_if_cancelled()
            feedback.pushWarning(tr("The installed engine failed its check, and is being replaced. {}").format(failure))
    return None


def _new_folder() -> Path:
    """With a very short name, for the sake of Windows."""
    folder = next(folder for number in count() if not (folder := engine_home() / f"e{number}").exists())
    folder.mkdir()
    (folder / _OURS).write_text("Road Selector's Set up engine made this folder, and removes it once it is replaced.\n")
    return folder


def _remove_unused() -> None:
    in_use = Path(installed_python())
    made = [mark.parent for mark in engine_home().glob(f"e*/{_OURS}")]
    for folder in [*made, *environment.profile_home().glob("engine-*")]:  # the last are those of version 1.0
        if folder not in in_use.parents:
            shutil.rmtree(folder, ignore_errors=True)


def install(
    folder: Path, python_build: str, torch_build: TorchBuild, wheels: Path | None, feedback: QgsProcessingFeedback
) -> str:
    """Fill the folder with an environment that has the requirements, and give its interpreter."""
    scratch = folder / "tmp"  # inside the folder, so that an interrupted set-up leaves nothing elsewhere
    scratch.mkdir()
    connection = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    connection |= {} if wheels else proxy_variables(TORCH_INDEX)

    feedback.pushInfo(tr("Making a Python environment in {}").format(folder))
    stage, bundle = Stage(feedback, 0, 10), scratch / "certificates.pem"
    if wheels:
        base = base_python.offline_python(wheels, folder / "base")
    elif system := base_python.find_system_python():
        base = system
    else:
        trusting = connection | certificate_variables(bundle)
        base = base_python.downloaded_python(python_build, folder / "base", scratch, trusting, stage)
    run_step([base, "-I", "-m", "venv", str(folder)], clean_environment() | connection, stage)

    python = str(folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    pips_certificates = answer_of([python, "-I", "-m", "pip", "config", "get", "global.cert"])
    variables = clean_environment() | connection | certificate_variables(bundle, pips_certificates)
    pip, requirements = pip_install(python, "-I"), environment.REQUIREMENTS
    if wheels:
        pip += ["--no-index", "--find-links", wheels.as_uri()]
    else:
        text = tr("Downloading about {:g} GB. The engine will take about {:g} GB on disk.")
        feedback.pushInfo(text.format(torch_build.download_gb, torch_build.disk_gb))
        if torch_build.index:
            index = TORCH_INDEX + torch_build.index
            feedback.pushInfo(tr("Installing PyTorch from {}").format(index))
            torch = [line for line in environment.requirements() if line.startswith("torch>")]
            command = [*pip, "--no-deps", "--retries=2", "--index-url", index, *torch]
            run_step(command, variables, Stage(feedback, 10, 40))
    feedback.pushInfo(tr("Installing the engine's packages. This can take several minutes."))
    run_step([*pip, "-r", str(requirements)], variables, Stage(feedback, 40, 75))
    shutil.rmtree(scratch, ignore_errors=True)
    return python
