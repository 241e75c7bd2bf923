"""Whether the NVIDIA card can run our networks, and if not, why."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import torch

_SET_UP = "run Set up engine with the device CUDA"


@dataclass(frozen=True)
class CardFault:
    cause: str  # a clause
    remedy: str  # a sentence
    is_ordinary: bool = False  # no GPU can be used on this computer, so nothing is broken


# By substrings of CUDA's error message. PyPI's Linux build has CUDA even on a computer with no usable GPU.
_KNOWN_ERRORS = {
    ("no kernel image", "arch_mismatch"): CardFault(
        "the engine's PyTorch does not support this GPU",
        "It needs the GTX 16 or RTX 20 series, or newer.",
        is_ordinary=True,
    ),
    ("too old", "driver version is insufficient", "unsupported toolchain"): CardFault(
        "the NVIDIA driver is too old for the engine's PyTorch", "Update the driver."
    ),
    ("out of memory", "alloc_failed", "busy or unavailable"): CardFault(
        "the GPU is full or busy", "Close the other programs that use it."
    ),
    ("no nvidia driver", "no cuda gpus"): CardFault(
        "no NVIDIA GPU was found",
        "If this computer has one, install its driver, and see that CUDA_VISIBLE_DEVICES does not hide it.",
        is_ordinary=True,
    ),
}


def card_fault() -> CardFault | None:
    """None if the card works. torch.cuda.is_available() is also true of cards on which every kernel fails."""
    if not torch.backends.cuda.is_built():
        remedy = f"If this computer has an NVIDIA graphics card, {_SET_UP}."
        return CardFault("the engine was installed without CUDA", remedy, is_ordinary=True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch warns of what the error will say
            _run_kernels()
    except Exception as error:  # torch raises several kinds, and whatever the kind, the card is of no use
        return _explained(str(error).strip().partition("\n")[0])
    return None


def _run_kernels() -> None:
    """One of torch's own and one of cuBLAS's, which are built apart. Reading the result waits for their errors."""
    ones = torch.ones(8, 8, device="cuda")
    (ones @ ones).sum().item()


def _explained(error: str) -> CardFault:
    for words, fault in _KNOWN_ERRORS.items():
        if any(word in error.lower() for word in words):
            return fault
    remedy = f"Restart QGIS. If that does not help, update the NVIDIA driver and {_SET_UP}."
    return CardFault(f'the graphics card failed a trial calculation ("{error}")', remedy)
