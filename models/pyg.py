"""Imports PyTorch Geometric with the two patches that release 2.8.1 needs. Import its names only from here.

The import takes about 3 s, so the default path does not import this module.
tests/engine_side/test_pyg_patches.py fails once a release makes a patch unnecessary.
"""

from __future__ import annotations

import typing
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def _provide_jit_script() -> Iterator[None]:
    """Provide `torch.jit.script` as the identity, temporarily: torch 2.16 removed it, and PyG calls it on import."""
    if hasattr(torch.jit, "script"):
        yield
        return
    vars(torch.jit)["script"] = lambda definition: definition
    try:
        yield
    finally:
        del vars(torch.jit)["script"]


def _evaluate_annotation(annotation: Any, namespace: dict[str, Any]) -> Any:
    """Replace `inspector.eval_type`, which omits the argument `type_params` that Python 3.15 requires."""
    if isinstance(annotation, str):
        annotation = typing.ForwardRef(annotation)
    return typing._eval_type(annotation, namespace, None, ())  # type: ignore[attr-defined]


with _provide_jit_script():
    from torch_geometric import inspector
    from torch_geometric.nn import GATConv, GCNConv, JumpingKnowledge, LSTMAggregation, SAGEConv, SimpleConv
    from torch_geometric.utils import scatter

try:
    inspector.eval_type("int", {})
except TypeError:
    inspector.eval_type = _evaluate_annotation

__all__ = ["GATConv", "GCNConv", "JumpingKnowledge", "LSTMAggregation", "SAGEConv", "SimpleConv", "scatter"]
