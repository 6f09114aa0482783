"""What a sensor is, and what follows from `forward` and `adjoint` alone."""

from collections.abc import Callable
from typing import Literal, Protocol

from csc4d._backend.arrays import Array, floats, namespace
from csc4d._backend.linear import conjugate_gradients
from csc4d.sensors.gram import Gram

Summed = Literal["bands", "frames", "neighbours", "nothing"]


class Sensor(Protocol):
    """A linear camera H.

    Only `forward` and `adjoint` are required. A sensor may also offer:

    ``prox(measurements, guess, rho)``
        See :func:`prox`. Conjugate gradients stand in for it.
    ``gram``
        H Hᵀ as a :class:`Gram`. It gives a quick `prox`, also when pixels are left out.
    ``factor(covariance, weights, rho)``
        A :class:`Factor`, for the data step in a metric over bands.
    ``sums``
        What one detector pixel adds up: ``"bands"`` (the default), ``"frames"``, ``"neighbours"`` or ``"nothing"``.
    ``shared_code``
        True when neighbouring bands pass much the same code, so that only dispersion tells the bands apart.
    """

    def forward(self, video: Array) -> Array:
        """Return the measurements H video."""

    def adjoint(self, measurements: Array) -> Array:
        """Return the video Hᵀ measurements."""


def gram_of(sensor: Sensor) -> Gram | None:
    """Return what the sensor knows of H Hᵀ."""
    return getattr(sensor, "gram", None)


def sums_of(sensor: Sensor) -> Summed:
    """Return what one detector pixel adds up."""
    return getattr(sensor, "sums", "bands")


def shares_code(sensor: Sensor) -> bool:
    """Say whether every band passes the same code."""
    return getattr(sensor, "shared_code", False)


def prox(sensor: Sensor, measurements: Array, guess: Array, rho: float) -> Array:
    """Return the video u that minimises ½‖H u − measurements‖² + rho/2 ‖u − guess‖²."""
    own = getattr(sensor, "prox", None)
    return own(measurements, guess, rho) if own else woodbury_prox(sensor, measurements, guess, rho)


def woodbury_prox(sensor: Sensor, measurements: Array, guess: Array, rho: float) -> Array:
    """Return the video u that minimises ½‖H u − measurements‖² + rho/2 ‖u − guess‖².

    It is guess + Hᵀ (H Hᵀ + rho)⁻¹ (measurements − H guess). CS Eqs. 23 and 33 are the case H Hᵀ = I.
    """
    guess = floats(guess)
    return guess + sensor.adjoint(solve_gram(sensor, floats(measurements) - sensor.forward(guess), rho))


def solve_gram(sensor: Sensor, residual: Array, rho: float) -> Array:
    """Return (H Hᵀ + rho)⁻¹ residual."""
    gram = gram_of(sensor)
    if gram and gram.exact:
        return gram.solve(residual, rho)
    return solve_iteratively(
        lambda y: sensor.forward(sensor.adjoint(y)) + rho * y, residual, lambda y: gram.solve(y, rho) if gram else y
    )


def solve_iteratively(
    apply: Callable[[Array], Array], residual: Array, precondition: Callable[[Array], Array]
) -> Array:
    """Return the inverse of `apply` times a residual, as precisely as a data step needs it."""
    double = residual.dtype == namespace(residual).float64
    return conjugate_gradients(
        apply,
        residual,
        precondition=precondition,
        # Solvers call this at every step, with a residual that shrinks: two digits of each correction serve.
        tolerance=1e-10 if double else 1e-2,
        max_iterations=500 if double else 30,
    )
