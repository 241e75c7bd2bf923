"""One layer of each kind. Every layer is called with the nodes' vectors and their batch."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .architecture import Architecture
from .graph import RELATIONS, STROKE_KINDS
from .sparse import Batch, product


class RoadConvolution(nn.Module):
    """Hears apart the roads that go straight on, those that turn off, and those further along the stroke.

    Whole strokes are nodes too: each takes the mean of its roads and speaks to them all, so they decide together.
    """

    def __init__(self, inputs: int, outputs: int, pools_strokes: bool) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, outputs)
        self.heard = nn.Linear(inputs * len(RELATIONS), outputs, bias=False)
        self.strokes = nn.Linear(inputs * len(STROKE_KINDS), outputs, bias=False) if pools_strokes else None

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        output: Tensor = self.own(x)
        output.addmm_(product(*batch.relations, x).view(len(x), -1), self.heard.weight.T)
        if self.strokes:
            means = product(*batch.strokes.gather, x).split(batch.strokes.counts)
            said = [mean @ weight.T for mean, weight in zip(means, self.strokes.weight.split(x.shape[1], 1))]
            output.add_(product(*batch.strokes.spread, torch.cat(said)))
        return output


class NoConvolution(nn.Module):
    """A layer of the MLP baseline, which sees no graph."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = nn.Linear(inputs, outputs)

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        own: Tensor = self.own(x)
        return own


def convolution(architecture: Architecture, inputs: int) -> nn.Module:
    kind, outputs = architecture.convolution, architecture.width
    if kind == "Road":
        return RoadConvolution(inputs, outputs, architecture.pools_strokes)
    if kind == "MLP":
        return NoConvolution(inputs, outputs)
    from . import geometric  # takes seconds, so only when one of its layers is wanted

    return geometric.convolution(kind, inputs, outputs, architecture.heads)
