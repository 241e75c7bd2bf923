"""Running pip, uv and venv to their end, and saying why one failed."""

from __future__ import annotations

import os
import queue
import re
import signal
import subprocess  # nosec B404
import sys
import threading
from collections import deque
from contextlib import suppress
from typing import IO, cast

from ..jobs import Refusal
from .connection import without_passwords
from .launching import launch
from .progress import Stage
from .translation import tr

# pip, made to leave when its standard input closes, which it does if QGIS dies.
_PIP = """
import os, runpy, threading
leash = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
threading.Thread(target=lambda: (os.read(leash, 1), os._exit(1)), daemon=True).start()
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""


def pip_install(python: str, *options: str) -> list[str]:
    """Only wheels: users have no compiler."""
    quiet = ["--progress-bar=off", "--no-input", "--disable-pip-version-check", "--no-warn-script-location"]
    return [python, *options, "-u", "-X", "utf8", "-c", _PIP, "install", "--only-binary=:all:", *quiet]


def run_step(command: list[str], variables: dict[str, str], stage: Stage) -> None:
    """Run a program to its end, with its output in the log."""
    lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    last_lines: deque[str] = deque(maxlen=25)

    def read() -> None:
        with suppress(ValueError):
            for line in cast(IO[bytes], process.stdout):
                lines.put(without_passwords(line.decode(errors="replace").rstrip()))
        lines.put(None)

    with launch(command, variables, subprocess.STDOUT) as process:
        threading.Thread(target=read, daemon=True).start()
        count = 0
        try:
            while True:
                stage.advance(count, count + 30)  # pip does not say how much is left
                with suppress(queue.Empty):
                    if (line := lines.get(timeout=0.1)) is None:
                        break
                    stage.feedback.pushConsoleInfo(line)
                    last_lines.append(line)
                    count += 1
        except Refusal:
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            raise
        if process.wait():
            remedy = remedy_for("\n".join(last_lines), offline="--no-index" in command)
            raise Refusal(tr("The engine could not be installed. {}\n{}").format(remedy, "\n".join([*last_lines][-3:])))


def remedy_for(output: str, offline: bool = False) -> str:
    """From the last words of pip or uv. A failed connection also says that no package was found, so it comes first."""
    no_package = tr("The package index has no build of a package for this computer. Check pip's configuration.")
    if offline:
        no_package = tr("The folder of wheels lacks a package for this system and version of Python. Add it.")
    remedies = {
        r"No space left|Errno (28|122)\b|WinError 112\b|os error (28|112)\b": tr("The disk is full. Free some space."),
        r"WinError 206\b|Long Path support": tr(
            "A path is too long for Windows. Choose a short folder under Processing > Providers > Road Selector."
        ),
        r"Permission denied|Access is denied|WinError (5|32|1260|4551)\b": tr(
            "A file could not be written or run. Close other QGIS windows, or choose a folder that your virus scanner "
            "and your administrator allow, under Processing > Providers > Road Selector."
        ),
        r"failed: 407|407 Proxy|proxy auth": tr(
            "The proxy refused the user name or password. Correct them under Settings > Options > Network."
        ),
        r"CERTIFICATE_VERIFY_FAILED|invalid peer certificate": tr(
            "The server's certificate is not trusted, as happens behind a company's proxy. Add the company's "
            "certificate authority to the system, or under Settings > Options > Authentication."
        ),
        r"ProxyError|tunnel error": tr(
            "The proxy did not let the download through. Check Settings > Options > Network."
        ),
        r"NewConnectionError|NameResolutionError|timed out|Connection (reset|aborted)|error sending request": tr(
            "The network could not be reached. Check it and the proxy under Settings > Options > Network, or install "
            "from a folder of wheels."
        ),
        r"No matching distribution|ResolutionImpossible": no_package,
        r"No module named '?pip": tr("QGIS's Python has no pip. Install pip or uv with the tool that installed QGIS."),
    }
    found = (remedy for sign, remedy in remedies.items() if re.search(sign, output, re.IGNORECASE))
    return next(found, tr("The log has the details. Run Set up engine again once their cause is removed."))
