"""The paper's convolutions, from PyTorch Geometric."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from .pyg import GATConv, GCNConv, LSTMAggregation, SAGEConv
from .sparse import Batch, product


class Stock(nn.Module):
    """A PyTorch Geometric layer as it comes."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        result: Tensor = self.layer(x, batch.edge_index)
        return result


class SparseAttention(Stock):
    """GATConv's weights and results, from one sparse product. The tests hold it to Stock(GATConv)."""

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        gat = self.layer
        pattern = batch.attention(gat.heads)
        projected = gat.lin(x)
        attend = torch.cat([torch.block_diag(*vectors[0]) for vectors in (gat.att_src, gat.att_dst)])
        as_source, as_target = (half.reshape(-1) for half in (x @ (attend @ gat.lin.weight).T).split(gat.heads, 1))
        score = as_source.index_select(0, pattern.column) + as_target.index_select(0, pattern.row)
        score = nn.functional.leaky_relu(score, gat.negative_slope)
        highest = torch.segment_reduce(score.detach(), "max", offsets=pattern.offsets, unsafe=True)
        weight = (score - highest.index_select(0, pattern.row)).exp()
        weight = weight / torch.zeros_like(as_target).index_add(0, pattern.row, weight).index_select(0, pattern.row)
        return product(pattern, weight, projected.view(-1, gat.out_channels)).view(len(x), -1).add_(gat.bias)


class UnpaddedLSTM(LSTMAggregation):
    """Stops at each node's last neighbour. The stock layer reads on through padding that depends on the batch."""

    def forward(self, x: Tensor, index: Tensor, ptr: None = None, dim_size: int = 0, dim: int = -2) -> Tensor:
        if not len(index):
            return x.new_zeros(dim_size, self.out_channels)
        neighbours, real = self.to_dense_batch(x, index, ptr, dim_size, dim)
        count = real.sum(1)
        last: Tensor = self.lstm(neighbours)[0][torch.arange(dim_size, device=x.device), count - 1]
        return last * (count > 0)[:, None]


def convolution(kind: str, inputs: int, outputs: int, heads: int) -> nn.Module:
    if kind == "GAT":
        return SparseAttention(GATConv(inputs, outputs // heads, heads))
    if kind == "GCN":
        return Stock(GCNConv(inputs, outputs))
    if kind == "SAGE-LSTM":
        return Stock(SAGEConv(inputs, outputs, UnpaddedLSTM(inputs, inputs)))
    return Stock(SAGEConv(inputs, outputs, "max", project=True) if kind == "SAGE-Max" else SAGEConv(inputs, outputs))
