"""Unflagged hot and dead pixels. Unlike a small object, such a pixel stands alone and stays put in every exposure."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csc4d._backend.arrays import like, to_numpy, zeros
from csc4d.methods.smooth import fit_means
from csc4d.sensors.protocol import sums_of
from csc4d.solver.normalised import NormalisedData
from csc4d.solver.solve import Problem


def without_hot_pixels(problem: Problem, units: tuple[float, float] | None) -> tuple[Problem, np.ndarray]:
    """Return the problem with no weight on its hot pixels, and the ``(row, col)`` of each."""
    y, weights = problem.measurements, problem.weights
    hot = np.zeros(y.shape[-2:] if y.ndim == 4 else (0, 0), bool)
    # The grossest pixels inflate the scale by which the others are judged, so look again.
    for _ in range(3 if y.ndim == 4 and sums_of(problem.sensor) in ("bands", "frames") else 0):
        if not (found := _find(NormalisedData(problem.sensor, y, problem.weights, 0, units, share=0))).any():
            break
        hot |= found
        problem = replace(problem, weights=weights * like(~hot, y))
    return problem, np.argwhere(hot)


def _find(data: NormalisedData) -> np.ndarray:
    """Return the ``(row, col)`` detector pixels whose residual under a flat video no scene would explain."""
    seen, fit = data.seen, data.fit()
    residual = to_numpy(fit.residual(fit_means(fit, data.shape)))
    level, wobble = _over_exposures(residual, seen)
    around = _neighbours(level)
    low, high = around[..., 1], around[..., -2]  # one neighbour on each side is set aside, since it may be hot too
    excess = np.maximum(level - high, low - level)
    count = seen.sum(axis=(0, 1))
    ratio = excess / np.maximum(high - low, max(float(np.median(high - low)), 1e-3))

    usual_wobble = _neighbours(wobble)[..., -2]
    steady = (wobble < 0.25 * excess + 1.5 * usual_wobble) & (excess * np.sqrt(count) > 3 * usual_wobble)

    if _spreads_points(data):
        apart = ratio > 3
    else:
        # A white glint looks much the same, but optics spill some of it into the four nearest pixels.
        wide = np.pad(level, 2, mode="reflect")
        near = (wide[1:-3, 2:-2] + wide[3:-1, 2:-2] + wide[2:-2, 1:-3] + wide[2:-2, 3:-1]) / 4
        spill = (near - (around.sum(axis=-1) - 4 * near) / 4) * np.sign(level - near)
        apart = (ratio > 10) | ((ratio > 1.5) & (excess > 1.2) & (spill < 0.15 * excess))
    readings = to_numpy(data.measurements).std(axis=(0, 1))
    stuck = (count >= 4) & (readings < 0.02 * _neighbours(readings)[..., 1]) & (excess > 0)
    return (count > 0) & (stuck | (apart & steady))


def _over_exposures(values: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each detector pixel's mean and deviation over frames and shots."""
    count = np.maximum(seen.sum(axis=(0, 1)), 1).astype(values.dtype)
    mean = np.sum(values * seen, axis=(0, 1)) / count
    return mean, np.sqrt(np.sum((values - mean) ** 2 * seen, axis=(0, 1)) / count)


def _neighbours(image: np.ndarray) -> np.ndarray:
    """Return each pixel's eight neighbours, sorted."""
    windows = sliding_window_view(np.pad(image, 1, mode="reflect"), (3, 3)).reshape(*image.shape, 9)
    return np.sort(np.delete(windows, 4, axis=-1), axis=-1)


def _spreads_points(data: NormalisedData) -> bool:
    """Say whether a white point of the scene lights a streak of the detector, as it does behind a prism."""
    point = zeros(data.shape, data.measurements)
    point[:, :, data.shape[2] // 2, data.shape[3] // 2] = 1
    return int(to_numpy(data.sensor.forward(point)).any(axis=(0, 1)).sum()) > 3
