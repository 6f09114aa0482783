"""First estimates: each band's mean, and a smooth video."""

import math

from csc4d._backend.arrays import Array, Shape, like, namespace, rms, zeros
from csc4d._backend.linear import conjugate_gradients
from csc4d._backend.separable import decay_matrix, transform
from csc4d.methods.protocol import DataTerm, Statistics
from csc4d.sensors.protocol import shares_code, sums_of

FLOOR = 1e-5
"""The least value of any scale, since all-zero and flat input are valid."""


def fit_means(fit: DataTerm, shape: Shape) -> Array:
    """Return the video, flat in each band, that best explains the measurements."""
    xp, blank = namespace(fit.measurements), zeros(shape, fit.measurements)

    def refit(start: Array, axes: tuple[int, ...]) -> Array:
        def means(measurements: Array) -> Array:
            return xp.mean(fit.sensor.adjoint(measurements), axis=axes, keepdims=True)

        return start + conjugate_gradients(
            lambda spectrum: means(fit.sensor.forward(blank + spectrum)),
            means(fit.residual(start)),
            tolerance=1e-3,
            max_iterations=10 if shares_code(fit.sensor) else 6,
        )

    grey = refit(blank, (0, 1, 2, 3))
    coloured = refit(grey, (0, 2, 3))
    # A shared code hardly tells the bands' means apart, unless they dwarf the scene. A wrong spectrum is worse
    # than a flat one.
    doubtful = shares_code(fit.sensor) and rms(fit.residual(coloured)) > 0.7 * rms(fit.residual(grey))
    return grey if doubtful else coloured


def fit_smooth(fit: DataTerm, means: Array, *, rough: bool = False, lines: bool = False) -> Array:
    """Return the mean of a Gaussian process about `means`, given the measurements. A `rough` one is stiffer.

    With `lines`, the bands are independent, as for a laser, and each is smoother.
    """
    frames, bands, rows, cols = means.shape
    shared, summed_frames = shares_code(fit.sensor), sums_of(fit.sensor) == "frames"
    spectral = decay_matrix(bands, 0.01 if lines else bands * (1.0 if shared else 0.2))
    temporal = decay_matrix(frames, 8.0 if summed_frames else 1.0)
    length = 12.0 if lines else 3.0 if shared else 1.3
    covariance = [like(m, means) for m in (temporal, spectral, decay_matrix(rows, length), decay_matrix(cols, length))]

    def spread(measurements: Array) -> Array:
        return transform(fit.sensor.adjoint(measurements), covariance)

    # The gain on the smoothest pattern. The nugget is a fixed share of it, which bounds the condition number.
    gain = rms(fit.sensor.forward(spread(zeros(fit.measurements.shape, means) + 1)))
    weights = conjugate_gradients(
        lambda y: (
            fit.sensor.forward(spread(y)) + (0.001 if lines else 0.002 if shared and not rough else 0.01) * gain * y
        ),
        fit.residual(means),
        tolerance=1e-2,
        max_iterations=20 if lines else 10 if rough else 25 if shared else 14,
    )
    return means + spread(weights)


def statistics_of(fit: DataTerm, smooth: Array, misfit: float) -> Statistics:
    """Describe a job from its sensor and its smooth fit."""
    xp, y = namespace(smooth), fit.measurements
    frames, _, rows, cols = smooth.shape
    steps = rms(xp.diff(smooth, axis=2)), rms(xp.diff(smooth, axis=3))
    contrast = rms(smooth - xp.mean(smooth, axis=(0, 2, 3), keepdims=True))
    coded = sums_of(fit.sensor) == "bands" and y.ndim == 4
    return Statistics(
        shape=tuple(smooth.shape),
        sums=sums_of(fit.sensor),
        shared_code=shares_code(fit.sensor),
        shots=float(y.shape[1]) if coded else math.prod(y.shape) / (frames * rows * cols),
        positive=rms(xp.clip(y, max=0.0)) < 0.1 * rms(y),
        contrast=max(contrast, FLOOR),
        detail=max(sum(steps) / 2, FLOOR),
        misfit=max(misfit, FLOOR),
        peak=float(xp.max(xp.abs(fit.residual(smooth)))),
        dispersed=coded and tuple(y.shape[2:]) != (rows, cols),
    )
