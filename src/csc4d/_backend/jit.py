"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba.extending

# NaN and infinity keep their meaning, so that divergence is seen.
# Kernels allocate nothing, so they need not count references to arrays, which costs an atomic step in inner loops.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"},
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, without the GIL, and keep the machine code for later runs."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the installation nor the user's cache folder can be written
        return numba.njit(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
    return numba.njit(**options)(function)


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Define a function for kernels by the machine instructions that it stands for."""
    return numba.extending.intrinsic(definition)
