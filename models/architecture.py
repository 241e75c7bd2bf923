"""The shape of a graph network, and its limits."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..jobs import CONVOLUTIONS, DEPTHS, PRESETS, SETTING_LIMITS, Refusal, Settings


@dataclass(frozen=True)
class Architecture:
    preset: str  # Paper has batch norm and the fusion block; Recommended an input layer and the class prior
    convolution: str
    depth: str
    layers: int
    width: int
    heads: int
    dropout: float
    pools_strokes: bool = False  # for the Road convolution; files of format 1 lack it

    def check(self) -> None:
        for name, known in ("preset", PRESETS), ("convolution", CONVOLUTIONS), ("depth", DEPTHS):
            if getattr(self, name) not in known:
                raise Refusal(f'"{getattr(self, name)}" is not a known {name}. Choose one of {", ".join(known)}.')
        for name in "layers", "width", "heads":
            check_limit(name, getattr(self, name))
        if not 0 <= self.dropout < 1:
            raise Refusal(f"A dropout of {self.dropout} is out of range. Give at least 0 and less than 1.")
        if self.convolution == "GAT" and self.width % self.heads:
            raise Refusal(
                f"A width of {self.width} cannot be shared among {self.heads} heads. Give a multiple of them."
            )

    def with_settings(self, settings: Settings) -> Architecture:
        given = {name: value for name, value in vars(settings).items() if name in vars(self) and value is not None}
        architecture = replace(self, **given)
        architecture.check()
        return architecture


def check_limit(name: str, value: int) -> None:
    if not (isinstance(value, int) and 1 <= value <= SETTING_LIMITS[name]):
        remedy = f"Give a whole number from 1 to {SETTING_LIMITS[name]:,}."
        raise Refusal(f"The setting {name} = {value} is out of range. {remedy}")
