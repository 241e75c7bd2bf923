"""The facts that Set up engine goes by."""

import pytest

from road_selector.jobs import Refusal
from road_selector.runtime.computer import this_computer
from road_selector.runtime.install_plan import plan_for


def test_the_runtime_is_looked_for_in_the_systems_own_folder(tmp_path, monkeypatch):
    computer = this_computer(tmp_path)
    assert (computer.system, computer.processor, computer.card) == ("win32", "x86_64", None)
    assert computer.has_runtime and computer.free_bytes > 0

    monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
    with pytest.raises(Refusal, match="Redistributable"):
        plan_for(this_computer(tmp_path), "Auto")
