"""The signal that atoms and sparse codes stand for."""

from typing import Any

import numpy as np

from csc4d._backend.fourier import signal, spectrum


def synthesise(atoms: np.ndarray, codes: Any) -> np.ndarray:
    """Return Σ dₘ * xₘ (CS Eq. 11), by cyclic convolution, for sparse ``(atom, frame, band, row, col)`` codes."""
    shape = codes.shape[1:]
    total = spectrum(np.zeros(shape, atoms.dtype), shape)
    for m in np.unique(codes.coords[0]):
        mine, dense = codes.coords[0] == m, np.zeros(shape, atoms.dtype)
        dense[tuple(index[mine] for index in codes.coords[1:])] = codes.data[mine]
        total += spectrum(atoms[m], shape) * spectrum(dense, shape)
    return signal(total, shape)


def fullest_map(codes: Any) -> float:
    """Return the papers' sparsity (CS Eq. 35): the largest share of non-zeros in any one atom's codes."""
    return float(np.bincount(codes.coords[0], minlength=1).max() / np.prod(codes.shape[1:], dtype=float))
