"""Message passing as one sparse product, which never builds a vector for each edge."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .graph import RELATIONS, RoadGraph

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")


class Pattern:
    """Where a sparse matrix has entries, in order of row and then column."""

    def __init__(self, row: Tensor, column: Tensor, shape: tuple[int, int]) -> None:
        self.order = torch.argsort(row * shape[1] + column)  # from the given entries to the stored ones
        self.row, self.column, self.shape = row[self.order], column[self.order], shape
        self.offsets = torch.bincount(self.row + 1, minlength=shape[0] + 1).cumsum(0)

    @cached_property
    def transposed(self) -> Pattern:
        return Pattern(self.column, self.row, (self.shape[1], self.shape[0]))

    def times(self, values: Tensor, dense: Tensor) -> Tensor:
        """The product of the matrix that has these values and a dense one."""
        return torch.nn.functional.embedding_bag(
            self.column, dense, self.offsets, mode="sum", per_sample_weights=values, include_last_offset=True
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
        context.pattern = pattern
        context.save_for_backward(values, dense)
        return pattern.times(values.detach(), dense.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor]:
        pattern, (values, dense), gradient = context.pattern, context.saved_tensors, gradient.contiguous()
        for_values = None
        if context.needs_input_grad[1]:
            mask = torch.sparse_csr_tensor(pattern.offsets, pattern.column, torch.zeros_like(values), pattern.shape)
            for_values = torch.sparse.sampled_addmm(mask, gradient, dense.T, beta=0.0).values()
        for_dense = pattern.transposed.times(values.detach()[pattern.transposed.order], gradient)
        return None, for_values, for_dense


def product(pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
    result: Tensor = _Product.apply(pattern, values, dense)
    return result


class Strokes(NamedTuple):
    """Strokes as nodes of their own, numbered kind after kind."""

    counts: list[int]  # of each kind
    gather: tuple[Pattern, Tensor]  # each stroke's mean over its roads, by length
    spread: tuple[Pattern, Tensor]  # each road's sum over its strokes


class Batch:
    """A graph on a device, with each form of its edges made when a layer first asks for it."""

    def __init__(self, graph: RoadGraph, core: Any, device: torch.device) -> None:
        self.graph, self.device, self.size = graph, device, len(graph)
        self.x, self.prior, self.core = self._tensor(graph.x), self._tensor(graph.prior), self._tensor(core)
        self._attention: dict[int, Pattern] = {}

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _both_ways(self, pairs: Any) -> tuple[Tensor, Tensor]:
        one, other = self._tensor(pairs).long().T
        return torch.cat([one, other]), torch.cat([other, one])

    @cached_property
    def edge_index(self) -> Tensor:
        """The dual graph as PyTorch Geometric takes it, in order of target."""
        pattern = Pattern(*self._both_ways(self.graph.pairs[self.graph.touching]), (self.size, self.size))
        return torch.stack([pattern.column, pattern.row])

    def attention(self, heads: int) -> Pattern:
        """The dual graph with self loops, once for each head: row and column are node * heads + head."""
        if heads not in self._attention:
            loops, head = torch.arange(self.size, device=self.device), torch.arange(heads, device=self.device)
            source, target = ((torch.cat([nodes, loops])[:, None] * heads + head).ravel() for nodes in self.edge_index)
            self._attention[heads] = Pattern(target, source, (self.size * heads, self.size * heads))
        return self._attention[heads]

    @cached_property
    def relations(self) -> tuple[Pattern, Tensor]:
        """The weighted mean under each relation: the row is node * len(RELATIONS) + relation."""
        pair, relation = self.graph.weight.nonzero()
        target, source = self._both_ways(self.graph.pairs[pair])
        rows = self.size * len(RELATIONS)
        pattern = Pattern(target * len(RELATIONS) + self._tensor(relation).repeat(2), source, (rows, self.size))
        weight = self._tensor(self.graph.weight[pair, relation]).repeat(2)[pattern.order]
        total = torch.segment_reduce(weight, "sum", offsets=pattern.offsets)
        return pattern, weight / total.clamp(min=1)[pattern.row]

    @cached_property
    def strokes(self) -> Strokes:
        renumbered = [np.unique(stroke, return_inverse=True)[1] for stroke in self.graph.stroke.T]
        counts = [int(stroke.max()) + 1 for stroke in renumbered]
        stroke = np.concatenate([own + first for own, first in zip(renumbered, np.cumsum([0, *counts]))])
        node, length = np.tile(np.arange(self.size), len(counts)), np.tile(self.graph.length, len(counts))
        share = self._tensor((length / np.bincount(stroke, length)[stroke]).astype(np.float32))
        gather = Pattern(self._tensor(stroke), self._tensor(node), (sum(counts), self.size))
        return Strokes(counts, (gather, share[gather.order]), (gather.transposed, torch.ones_like(share)))
