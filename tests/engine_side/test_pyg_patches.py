"""The patches in models/pyg.py. Each test needs a new process, in which PyG has not been imported."""

import subprocess
import sys

import pytest
import torch

needs_torch_without_jit_script = pytest.mark.skipif(hasattr(torch.jit, "script"), reason="torch has jit.script")


def run_script(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@needs_torch_without_jit_script
def test_jit_script_patch_is_still_needed():
    result = run_script("import torch_geometric")
    assert "has no attribute 'script'" in result.stderr, "Delete _provide_jit_script from models/pyg.py."


@pytest.mark.skipif(sys.version_info < (3, 15), reason="type_params is optional before Python 3.15")
def test_eval_type_patch_is_still_needed():
    result = run_script(
        "import torch; torch.jit.script = lambda definition: definition\n"
        "from torch_geometric.nn import GCNConv; GCNConv(2, 2)"
    )
    assert "type_params" in result.stderr, "Delete _evaluate_annotation from models/pyg.py."


def test_patched_import_leaves_torch_jit_unchanged():
    result = run_script(
        "import torch; original = getattr(torch.jit, 'script', None)\n"
        "from road_selector.models.pyg import GCNConv; GCNConv(2, 2)\n"
        "print(getattr(torch.jit, 'script', None) is original)"
    )
    assert result.stdout.strip() == "True", result.stderr
