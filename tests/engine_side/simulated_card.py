"""A CUDA device for a computer that has none. Its tensors are the CPU's, marked, and held to CUDA's rules on mixing."""

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from road_selector.models import sparse

CARD = torch.device("cuda")
_MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type"}


class WrongDevice(Exception):
    pass


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def is_on_card(tensor):
    return getattr(tensor, "is_on_card", False)


def is_card(value):
    return isinstance(value, (str, torch.device)) and str(value).startswith("cuda")


def placed(value, on_card):
    for tensor in tensors_in(value):
        tensor.is_on_card = on_card
    return value


class SimulatedCard(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.operations = 0  # those that ran on the card

    def __enter__(self):
        self.patch, backward = pytest.MonkeyPatch(), sparse._Product.backward
        self.patch.setattr(torch.backends.cuda, "is_built", lambda: True)
        self.patch.setattr(torch.cuda, "get_device_name", lambda device: "simulated")
        self.patch.setattr(torch.cuda, "mem_get_info", lambda device: (8e9, 8e9))

        def watched_backward(context, gradient):  # autograd calls it with this mode switched off
            TorchFunctionMode.__enter__(self)
            try:
                return backward(context, placed(gradient, is_on_card(context.pattern.column)))
            finally:
                TorchFunctionMode.__exit__(self, None, None, None)

        self.patch.setattr(sparse._Product, "backward", staticmethod(watched_backward))
        return super().__enter__()

    def __exit__(self, *error):
        self.patch.undo()
        return super().__exit__(*error)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        if function == Tensor.device.__get__ and is_on_card(args[0]):
            return CARD
        if function == Tensor.data.__set__:  # how a module moves its weights
            placed(args[0], is_on_card(args[1]))
        if name in ("to", "cpu"):
            return self._move(name, args[0], args[1:], kwargs)
        given = tensors_in((args, kwargs))
        on_card = any(map(is_on_card, given))
        if on_card:
            self._check(name, given)
            self.operations += 1
        if name in _MAY_MIX:
            return function(*args, **kwargs)
        if kwargs.get("device") is not None:
            on_card = is_card(kwargs["device"])
            kwargs["device"] = "cpu" if on_card else kwargs["device"]
        result = function(*args, **kwargs)
        return placed(result, True) if on_card else result

    @staticmethod
    def _check(name, given):
        if name in ("numpy", "__array__"):
            raise WrongDevice("numpy cannot read a tensor on the card")
        # A lone number may stay on the CPU, except for the fused optimiser.
        strays = [one for one in given if not is_on_card(one) and (one.dim() or name.startswith("_fused"))]
        if strays and name not in _MAY_MIX:
            raise WrongDevice(f"{name} was given tensors of both the card and the CPU")

    @staticmethod
    def _move(name, tensor, args, kwargs):
        on_card, dtype = is_on_card(tensor) and name == "to", tensor.dtype
        for value in (*args, *kwargs.values()):
            if isinstance(value, Tensor):
                on_card, dtype = is_on_card(value), value.dtype
            elif isinstance(value, (str, torch.device)):
                on_card = is_card(value)
            elif isinstance(value, torch.dtype):
                dtype = value
        return placed(tensor.to(dtype, copy=on_card != is_on_card(tensor)), on_card)
