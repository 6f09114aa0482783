"""The signal that atoms and sparse codes stand for."""

from typing import Any

import numpy as np

from csc4d._backend.arrays import Shape
from csc4d._backend.fourier import signal, spectrum
from csc4d._backend.separable import dct_matrix, transform
from csc4d.data.encoding import Coded
from csc4d.sensors.compose import corner

_COARSE = 6  # a stored smooth part keeps one cosine for this many rows or columns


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


def to_cosines(smooth: np.ndarray) -> np.ndarray:
    """Return the leading DCT coefficients of a smooth part, over rows and columns."""
    return transform(smooth, [None, None, *(dct_matrix(size)[: -(-size // _COARSE)] for size in smooth.shape[2:])])


def from_cosines(cosines: np.ndarray, shape: Shape) -> np.ndarray:
    """Return the smooth part with those coefficients."""
    matrices = (dct_matrix(size)[:count].T for size, count in zip(shape[2:], cosines.shape[2:], strict=True))
    return transform(cosines, [None, None, *matrices])


def decoded(coded: Coded) -> np.ndarray:
    """Return the video, scaled to a peak of 1."""
    shape = tuple(coded.header["shape"])
    return from_cosines(coded.cosines, shape) + synthesise(coded.atoms, coded.codes)[corner(shape)]
