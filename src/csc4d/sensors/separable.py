"""Cameras that act on each axis on its own: a low-resolution camera, and a grey or RGB one."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from csc4d._backend.arrays import Array, like, to_numpy
from csc4d._backend.separable import transform
from csc4d.sensors.gram import Gram
from csc4d.sensors.metric import Factor
from csc4d.sensors.protocol import Summed, woodbury_prox


@dataclass(frozen=True, eq=False)
class Separable:
    """Multiply the band, row and column axes each by a ``(measured, size)`` matrix. None leaves an axis as it is."""

    matrices: tuple[Array | None, Array | None, Array | None]
    sums: ClassVar[Summed] = "neighbours"

    prox = woodbury_prox

    def forward(self, video: Array) -> Array:
        """Return H video."""
        return transform(video, [None, *self.matrices])

    def adjoint(self, measurements: Array) -> Array:
        """Return Hᵀ measurements."""
        return transform(measurements, [None, *(None if matrix is None else matrix.T for matrix in self.matrices)])

    @cached_property
    def gram(self) -> Gram:
        """The diagonal of H Hᵀ, which is all of it unless measurements overlap."""
        diagonal, exact = 1.0, True
        for axis, matrix in enumerate(self.matrices):
            if matrix is not None:
                values = np.abs(to_numpy(matrix))
                exact = exact and bool(np.count_nonzero(values, axis=0).max() <= 1)
                shape = [-1 if i == axis + 1 else 1 for i in range(4)]
                diagonal = diagonal * like((values**2).sum(axis=1).reshape(shape), matrix)
        return Gram(diagonal, None, exact)

    def factor(self, covariance: np.ndarray, weights: Array, rho: float) -> Factor | None:
        """Factor a camera that only mixes bands."""
        if self.matrices[0] is None or any(matrix is not None for matrix in self.matrices[1:]):
            return None
        blocks = (response := to_numpy(self.matrices[0])) @ covariance @ response.T
        gram = Gram(*(like(part[None, ..., None, None], weights) for part in (blocks.diagonal().copy(), blocks)))
        return Factor(partial(gram.weighted(weights).solve, rho=rho), exact=True)
