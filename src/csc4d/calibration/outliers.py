"""Readings that no light explains. Light spills into neighbouring pixels, and passes through the code."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csc4d._backend.arrays import like, to_numpy, zeros
from csc4d.methods.smooth import fit_means
from csc4d.sensors.protocol import sums_of
from csc4d.solver.normalised import NormalisedData
from csc4d.solver.solve import Problem

_MOST_SUSPECTS, _REACH = 20_000, 3
_ALONE = 10  # times anything else nearby. A star as sharp as optics allow puts an eighth into each neighbour


@dataclass(frozen=True, eq=False)
class Outliers:
    """The ``(row, col)`` of each `hot` pixel, and the ``(frame, shot, row, col)`` of each hit of cosmic `rays`."""

    hot: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))
    rays: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), int))

    def moved(self, frame: int, row: int, col: int) -> "Outliers":
        """Return them as counted from a corner that lies that far back."""
        return Outliers(self.hot + np.array([row, col]), self.rays + np.array([frame, 0, row, col]))

    @classmethod
    def of(cls, parts: Sequence["Outliers"]) -> "Outliers":
        """Return all those that any of the parts holds."""
        hot, rays = zip(*((part.hot, part.rays) for part in (cls(), *parts)), strict=True)
        return cls(np.unique(np.concatenate(hot), axis=0), np.unique(np.concatenate(rays), axis=0))


def without_outliers(problem: Problem, units: tuple[float, float] | None) -> tuple[Problem, Outliers]:
    """Return the problem with no weight on hot pixels and cosmic rays, and where those are."""
    y, weights = problem.measurements, problem.weights
    if y.ndim != 4 or sums_of(problem.sensor) not in ("bands", "frames"):
        return problem, Outliers()
    hot, rays, spread = np.zeros(y.shape[-2:], bool), np.zeros(y.shape, bool), 0
    # The grossest pixels inflate the scale by which the others are judged, so look again.
    for _ in range(3):
        data = NormalisedData(problem.sensor, y, problem.weights, 0, units)
        # Measurements that are not an image have no neighbours to be judged by.
        if (spread := spread or _spread_of_a_point(data)) > 25 + 6 * data.shape[1]:
            break
        fit = data.fit()
        residual = to_numpy(fit.residual(fit_means(fit, data.shape)))
        stuck, hit = _hot(data, residual, streaks=spread > 3), _rays(residual, data.seen)
        if not (stuck.any() or hit.any()):
            break
        hot, rays = hot | stuck, rays | hit
        problem = replace(problem, weights=weights * like(~(hot | rays), y))
    return problem, Outliers(np.argwhere(hot), np.argwhere(rays & ~hot))


def _rays(residual: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Return the readings that stand far above all near them in the other shots, and in the frames before and after."""
    frames, shots = residual.shape[:2]
    wide = np.pad(residual, ((0, 0), (0, 0), (_REACH, _REACH), (_REACH, _REACH)))
    windows = sliding_window_view(wide, (2 * _REACH + 1,) * 2, axis=(2, 3))
    corners = [windows[..., i, j] for i in (0, -1) for j in (0, -1)]
    rise = residual - np.minimum(np.maximum(*corners[:2]), np.maximum(*corners[2:]))
    usual = max(float(np.median(np.abs(rise[::2, :, ::3, ::3]))), 1e-3)
    suspects = np.flatnonzero((rise > 2 * _ALONE * usual) & seen)
    if not len(suspects):
        return np.zeros(residual.shape, bool)
    suspects = suspects[np.argsort(-rise.flat[suspects])[: _MOST_SUSPECTS // shots]]
    (frame, shot, row, col), count = np.unravel_index(suspects, residual.shape), np.arange(len(suspects))
    near = windows[np.clip(frame[:, None] + (-1, 0, 1), 0, frames - 1), :, row[:, None], col[:, None]]
    near -= np.median(near, axis=(3, 4), keepdims=True)
    excess, unrest = near[count, 1, shot, _REACH, _REACH], np.median(np.abs(near), axis=(1, 2, 3, 4))
    # A ray may leave a short track. With one shot, nothing tells that from light, so it may hit two pixels.
    own = np.zeros(near.shape, bool)
    track: Any = _REACH if shots == 1 else slice(None)
    own[count, :, shot, track, track] = True
    own[:, 0] &= (frame == 0)[:, None, None, None]
    own[:, 2] &= (frame == frames - 1)[:, None, None, None]
    inner = slice(None) if shots == 1 else slice(1, -1)
    # The second highest, since the highest may be another ray.
    witness = np.sort(np.where(own, 0, near)[..., inner, inner].reshape(len(near), -1))[:, -2]
    hit = np.zeros(residual.shape, bool)
    hit.flat[suspects] = excess > _ALONE * np.maximum(witness - 3 * unrest, 1.5 * np.maximum(unrest, usual))
    return hit


def _hot(data: NormalisedData, residual: np.ndarray, *, streaks: bool) -> np.ndarray:
    """Return the ``(row, col)`` pixels that stand alone, and stay put in every exposure. A prism makes `streaks`."""
    seen = data.seen
    level, wobble = _over_exposures(residual, seen)
    around = _neighbours(level)
    low, high = around[..., 1], around[..., -2]  # one neighbour on each side is set aside, since it may be hot too
    excess = np.maximum(level - high, low - level)
    count = seen.sum(axis=(0, 1))
    ratio = excess / np.maximum(high - low, max(float(np.median(high - low)), 1e-3))

    usual_wobble = _neighbours(wobble)[..., -2]
    steady = (wobble < 0.25 * excess + 1.5 * usual_wobble) & (excess * np.sqrt(count) > 3 * usual_wobble)

    wide = np.pad(level, 2, mode="reflect")
    near = (wide[1:-3, 2:-2] + wide[3:-1, 2:-2] + wide[2:-2, 1:-3] + wide[2:-2, 3:-1]) / 4
    spill = (near - (around.sum(axis=-1) - 4 * near) / 4) * np.sign(level - near)
    apart = ratio > 3 if streaks else (ratio > 10) | ((ratio > 1.5) & (excess > 1.2) & (spill < 0.15 * excess))
    # A star or a glint looks much the same, but lights the four nearest pixels by more than the scene around varies.
    ring = np.pad(np.zeros((3, 3), bool), 1, constant_values=True)
    unrest = np.ptp(np.sort(sliding_window_view(wide, (5, 5))[apart][:, ring])[:, 3:-3], axis=1)
    apart[apart] = spill[apart] < np.maximum(0.06 * excess[apart], unrest)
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


def _spread_of_a_point(data: NormalisedData) -> int:
    """Return how many pixels of the detector a white point of the scene lights."""
    point = zeros(data.shape, data.measurements)
    point[:, :, data.shape[2] // 2, data.shape[3] // 2] = 1
    return int(to_numpy(data.sensor.forward(point)).any(axis=(0, 1)).sum())
