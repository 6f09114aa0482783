"""Conjugate gradients."""

from collections.abc import Callable

from csc4d._backend.arrays import Array, inner, namespace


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
        if not energy > tolerance**2 * first:
            break
        image = apply(direction)
        curvature = inner(direction, image)
        if not curvature > 0:
            break
        x += (energy / curvature) * direction
        residual = residual - (energy / curvature) * image
        step = precondition(residual)
        energy, previous = inner(residual, step), energy
        direction = step + (energy / previous) * direction
    return x
