"""Compilation of the graph walks that array operations cannot express."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and keep the result on disk. Kernels release the GIL, so threads can share work."""
    compiled: Callable[..., Any] = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    return compiled


def formula(function: Callable[..., Any]) -> Callable[..., Any]:
    """Arithmetic that kernels may call with numbers, and other code with whole arrays."""
    shared: Callable[..., Any] = register_jitable(error_model="numpy")(function)
    return shared
