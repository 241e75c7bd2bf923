"""Tells one version of the engine from another, whether it came as a QGIS plugin or through pip."""

from __future__ import annotations

import hashlib
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_DECIDE_RESULTS = (
    "jobs.py",
    "schemes.py",
    "field_priors.py",
    "vocabulary.py",
    "resources/*-words.json",
    "engine/**/*.py",
    "models/**/*.py",
    "roads/**/*.py",
    "resources/*.roadmodel",
)


def _checksum() -> str:
    files = [file for pattern in _DECIDE_RESULTS for file in _ROOT.glob(pattern)]
    contents = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files)  # as Git may end lines on Windows
    return hashlib.sha256(b"".join(contents)).hexdigest()[:12]


CODE_VERSION = _checksum()
