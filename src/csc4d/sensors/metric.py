"""The data step in a metric over bands, which puts a residual into likely spectra first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csc4d._backend.arrays import Array
from csc4d._backend.separable import transform
from csc4d.sensors.protocol import Sensor, gram_of, solve_iteratively


class Factor(NamedTuple):
    """Applies (W H C Hᵀ W + rho)⁻¹ or, if it is not `exact`, something near enough to precondition with."""

    solve: Callable[[Array], Array]
    exact: bool = False


def factor_of(sensor: Sensor, covariance: np.ndarray, weights: Array, rho: float) -> Factor:
    """Return the sensor's own factor for a ``(band, band)`` covariance C, or else the one for C = I."""
    own = getattr(sensor, "factor", None)
    if factor := own and own(covariance, weights, rho):
        return factor
    gram = (gram := gram_of(sensor)) and gram.weighted(weights)
    return Factor(lambda residual: gram.solve(residual, rho) if gram else residual)


def data_step(sensor: Sensor, like: Array, covariance: np.ndarray, rho: float) -> Callable[[Array, Array], Array]:
    """Return the map from y, which is `like` that, and z to the u that minimises ½‖H u − y‖² + rho/2 ‖u − z‖²_C."""
    factor = factor_of(sensor, covariance, 0 * like + 1, rho)

    def spread(weights: Array) -> Array:
        return transform(sensor.adjoint(weights), [None, covariance, None, None])

    def step(measurements: Array, guess: Array) -> Array:
        residual = measurements - sensor.forward(guess)
        if factor.exact:
            video = spread(factor.solve(residual))
        else:
            video = spread(solve_iteratively(lambda y: sensor.forward(spread(y)) + rho * y, residual, factor.solve))
        video += guess
        return video

    return step
