"""The network: a stack of convolutions, the fusion block and the prediction block."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from .architecture import Architecture
from .convolutions import convolution
from .model import Weights
from .model_file import damaged
from .sparse import Batch

_CONCATENATING = ("JK", "Dense")  # the depths whose prediction reads every layer
_JUMPING = ("JK-Max", "JK-LSTM")  # the depths that PyTorch Geometric provides


class GraphNetwork(nn.Module):
    def __init__(self, architecture: Architecture, inputs: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.generator: torch.Generator | None = None  # of its dropout
        kind, depth, width = architecture.convolution, architecture.depth, architecture.width
        is_paper = architecture.preset == "Paper"
        self.encoder = None if is_paper else nn.Linear(inputs, width)
        self.convolutions, self.norms = nn.ModuleList(), nn.ModuleList()
        size = inputs if is_paper else width
        for layer in range(architecture.layers):
            self.convolutions.append(convolution(architecture, size))
            self.norms.append(nn.BatchNorm1d(width) if is_paper else nn.Identity())
            size = width * (layer + 1) if depth == "Dense" else width
        self.jump = None
        if depth in _JUMPING:
            from .pyg import JumpingKnowledge

            self.jump = JumpingKnowledge(depth[3:].lower(), width, architecture.layers)
        local = width * architecture.layers if depth in _CONCATENATING else width
        self.fusion_hidden = nn.Linear(local, width) if is_paper and kind != "MLP" else None
        # The prediction block is one linear map of the local and the global features, held as its two halves.
        self.predict_local = nn.Linear(local, 2)
        self.predict_global = (
            nn.Sequential(nn.Linear(width, width), nn.Linear(width, 2)) if self.fusion_hidden else None
        )
        if not is_paper:  # start as the prior
            nn.init.zeros_(self.predict_local.weight)
            nn.init.zeros_(self.predict_local.bias)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """For the batch's core: each road's own share of its logit, and the sum of the fusion block's hidden layer."""
        linears = [self.predict_local, self.fusion_hidden] if self.fusion_hidden else [self.predict_local]
        two, *hidden = _linears_of_concatenation(linears, self._local_features(batch), self.architecture.width)
        logit = two[:, 1] - two[:, 0] + (batch.prior if self.encoder else 0)
        return logit[batch.core], hidden[0][batch.core].relu_().sum(0) if hidden else logit.new_zeros(0)

    def fuse(self, logit: Tensor, hidden_sum: Tensor) -> Tensor:
        """Add the graph's global feature. The sigmoid of the result is the softmax of the two outputs."""
        if self.predict_global is None:
            return logit
        two: Tensor = self.predict_global(hidden_sum / len(logit))
        return logit + two[1] - two[0]

    def _local_features(self, batch: Batch) -> Iterator[Tensor]:
        """Each part as soon as it is ready, so that prediction need not hold every layer's output."""
        depth = self.architecture.depth
        x = self._drop(self.encoder(self._drop(batch.x, copy=True))).relu_() if self.encoder else batch.x
        outputs: list[Tensor] = []
        for layer, norm in zip(self.convolutions, self.norms):
            output = layer(x, batch)
            output = norm(output)
            output = self._drop(output)
            output = output.relu_()  # after dropout, so that one tensor serves both
            if depth == "Res" and (outputs or self.encoder):
                output = output + x
            outputs = [*outputs, output] if depth == "Dense" or self.jump else [output]
            x = torch.cat(outputs, 1) if depth == "Dense" and len(outputs) < len(self.norms) else output
            if depth in _CONCATENATING:
                yield output
        if depth not in _CONCATENATING:
            yield self.jump(outputs) if self.jump else x

    def _drop(self, x: Tensor, copy: bool = False) -> Tensor:
        """Dropout from random bytes, eight to a draw: torch's own takes most of a small network's time on a CPU."""
        cut = round(self.architecture.dropout * 255)
        if not (self.training and cut):
            return x
        draws = torch.empty(x.numel() // 8 + 1, dtype=torch.int64, device=x.device)
        draws.random_(-(2**63), None, generator=self.generator)
        stays = (draws.view(torch.uint8)[: x.numel()].view(x.shape) >= cut).view(torch.uint8)
        return (x * stays if copy else x.mul_(stays)).mul_(256 / (256 - cut))

    def weights(self) -> Weights:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    @classmethod
    def restored(cls, architecture: Architecture, inputs: int, weights: Weights) -> GraphNetwork:
        # Shapes are compared before anything is allocated, since a file may claim any size.
        expected = {
            name: tuple(tensor.shape) for name, tensor in cls.outline(architecture, inputs).state_dict().items()
        }
        if expected != {name: array.shape for name, array in weights.items()}:
            raise damaged("its weights do not fit its settings")
        network = cls(architecture, inputs)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network

    @classmethod
    def outline(cls, architecture: Architecture, inputs: int) -> GraphNetwork:
        """A network with shapes but no values."""
        with torch.device("meta"):
            return cls(architecture, inputs)


def _linears_of_concatenation(linears: list[nn.Linear], parts: Iterator[Tensor], width: int) -> list[Tensor]:
    """The same as linear(torch.cat(parts, 1)) for each, without the copy."""
    sums: list[Tensor] = []
    for part, *weights in zip(parts, *(linear.weight.split(width, 1) for linear in linears)):
        if sums:
            sums = [total.addmm_(part, weight.T) for total, weight in zip(sums, weights)]
        else:
            sums = [torch.addmm(linear.bias, part, weight.T) for linear, weight in zip(linears, weights)]
    return sums
