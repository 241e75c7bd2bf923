"""What the user reads when the engine cannot start. Like tests/windows, this needs the launcher to run without QGIS."""

import pytest

from road_selector.jobs import CheckEngine, Refusal
from road_selector.runtime.engine_process import Engine, Listener

RUNTIME = "Microsoft Visual C++ Redistributable, x64"


@pytest.mark.parametrize(
    ("last_words", "remedy"),
    [
        ('OSError: [WinError 126] Das angegebene Modul wurde nicht gefunden. Error loading "c10.dll"', RUNTIME),
        ('OSError: [WinError 1114] A DLL initialization routine failed. Error loading "c10.dll"', RUNTIME),
        ("ImportError: DLL load failed while importing _typeconv\nImportError: numba could not be imported", RUNTIME),
        ("ModuleNotFoundError: No module named torch", "incomplete"),
        ('OSError: [WinError 1455] The paging file is too small. Error loading "shm.dll"', "out of memory"),
    ],
)
def test_a_failure_names_its_cause_and_its_own_remedy(tmp_path, last_words, remedy):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho '{last_words}' >&2\nexit 1\n")
    python.chmod(0o755)
    with pytest.raises(Refusal) as refusal:
        Engine(str(python), {}).run(CheckEngine(), Listener())
    assert remedy in str(refusal.value)
    assert last_words.splitlines()[0] in str(refusal.value)
