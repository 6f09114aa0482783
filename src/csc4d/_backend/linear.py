"""Conjugate gradients."""

import math
from collections.abc import Callable

from csc4d._backend.arrays import Array, inner, namespace
from csc4d.errors import DivergenceError


def finite(value: float) -> float:
    """Return a number that a solve computed. NaN fails every comparison, and must not pass for convergence."""
    if not math.isfinite(value):
        raise DivergenceError("The solve diverged: it met NaN or infinity. Check what a sensor of your own returns.")
    return value


def conjugate_gradients(
    apply: Callable[[Array], Array],
    target: Array,
    *,
    precondition: Callable[[Array], Array] = lambda residual: residual,
    tolerance: float,
    max_iterations: int,
) -> Array:
    """Solve ``apply(x) = target`` for a positive definite map, until the residual has shrunk by `tolerance`."""
    x, residual = namespace(target).zeros_like(target), target
    direction = precondition(residual)
    energy = first = inner(residual, direction)
    for _ in range(max_iterations):
        if finite(energy) <= tolerance**2 * first:
            break
        image = apply(direction)
        if (curvature := finite(inner(direction, image))) <= 0:
            break
        x += (energy / curvature) * direction
        residual = residual - (energy / curvature) * image
        step = precondition(residual)
        energy, previous = inner(residual, step), energy
        direction = step + (energy / previous) * direction
    return x
