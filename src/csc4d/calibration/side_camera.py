"""A second camera's grey or RGB video, as extra measurements, and what that camera really sees."""

import math
from dataclasses import dataclass, replace

import numpy as np

from csc4d._backend.arrays import Array, Region, Source, like, single, to_numpy
from csc4d._backend.pieces import Lazy, arranged
from csc4d.data.aberration import Aberration
from csc4d.data.capture import Capture
from csc4d.errors import InputError
from csc4d.methods.metric import smooth_covariance
from csc4d.methods.settings import Settings
from csc4d.sensors.compose import Stacked
from csc4d.sensors.protocol import shares_code
from csc4d.sensors.separable import Separable
from csc4d.solver.solve import Problem, solve

_MOST_SHIFT, _GAMMAS, _MOST_UNEXPLAINED = 4, (0.4, 3.0), 0.4
_RIDGE = 3e-7  # on the response's departure from the stated one
_SMOOTHING = 1.5  # pixels. The main camera alone is right only about coarser detail


@dataclass(frozen=True)
class SideCamera:
    """Channel c reads (Σ `response`[c][b] x band b + `black`[c]) ^ (1 / `gamma`), and lies `shift` down and right.

    It is not `used` if no such camera could have seen the main one's scene.
    """

    response: list[list[float]]
    black: list[float] | None = None
    gamma: float = 1.0
    shift: tuple[float, float] = (0.0, 0.0)
    used: bool = True

    def linear(self, side: Source) -> Source:
        """Return the side video in proportion to the light, and in its place. What it does not show there is NaN."""
        down, right = self.shift
        back = Aberration(down=(-down, -down), right=(-right, -right))
        black = single(self.black or [0] * side.shape[1])

        def light(region: Region) -> np.ndarray:
            values = np.asarray(side[region], np.float32)
            return np.sign(values) * np.abs(values) ** np.float32(self.gamma) - black[region[1], None, None]

        lazy = Lazy(tuple(side.shape), np.dtype(np.float32), light)
        moved = arranged(back.applied(arranged(lazy, "fcij", "fcbij"), 1), "fcbij", "fcij")
        shown = [
            np.abs(np.arange(n) + by - (n - 1) / 2) < n / 2 - 0.25
            for n, by in zip(side.shape[2:], self.shift, strict=True)
        ]

        def read(region: Region) -> np.ndarray:
            return np.where(np.outer(shown[0][region[2]], shown[1][region[3]]), moved[region], np.nan)

        return replace(lazy, read=read)


def with_side(problem: Problem, side: Array, camera: SideCamera) -> Problem:
    """Add the `linear` video of the side camera."""
    y, sensor, response = problem.measurements, problem.sensor, np.array(camera.response)
    scales = math.sqrt(float(sensor.gram.diagonal.mean())) / np.linalg.norm(response, axis=1)  # type: ignore[attr-defined]
    second = Separable((like(response * scales[:, None], y), None, None))
    both = Stacked((sensor, second), (tuple(y.shape), tuple(side.shape)))
    return replace(
        problem,
        sensor=both,
        measurements=both.join([y, side * like(scales[:, None, None], y)]),
        at_least=None if problem.at_least is None else both.join([problem.at_least, side * np.nan]),
        extras={"side": np.nan_to_num(to_numpy(side)).mean(axis=1, keepdims=True)},
    )


def fit_side(sample: Capture, problem: Problem, stated: SideCamera, *, check: bool, free: bool) -> SideCamera:
    """Find the side camera's gains. With `check`, also its place, gamma, black level and, if it is `free`, response.

    They are fitted to a quick run on the main camera's `problem` alone, from which a few pixels are held out.
    """
    assert sample.side is not None
    side, y = np.asarray(sample.side[...], np.float32), problem.measurements
    held = np.isfinite(y) & (np.random.default_rng(0).random(y.shape[1:]) < 0.05)
    problem = replace(problem, measurements=np.where(held, np.float32("nan"), y))

    def recovered(camera: SideCamera | None) -> np.ndarray:
        both = with_side(problem, camera.linear(side)[...], camera) if camera else problem
        return solve(both, Settings(effort="preview")).video

    def miss(video: np.ndarray) -> float:
        return float(np.abs(problem.sensor.forward(video) - y)[held].sum())

    alone = recovered(None)
    if not check:
        return _with_gains(stated, side, alone)
    placed = replace(stated, shift=_shift(side, alone, stated))
    fitted = _fitted(placed, side, alone, free=free)
    if not (fitted.used and shares_code(problem.sensor)):
        return fitted
    # A shared code leaves the spectra unsure, and so the response. The stated one may then be nearer the truth.
    plain = _with_gains(replace(placed, gamma=fitted.gamma), side, alone)
    video = recovered(fitted)
    return _fitted(placed, side, video, free=free) if miss(video) < 0.97 * miss(recovered(plain)) else plain


def _with_gains(camera: SideCamera, side: np.ndarray, video: np.ndarray) -> SideCamera:
    """Sums, unlike a least-squares slope, are not biased by the detail that `video` lacks."""
    seen, expected = camera.linear(side)[...], np.einsum("cb,tbij->tcij", camera.response, video)
    ours, theirs = (np.sum(v, axis=(0, 2, 3), where=np.isfinite(seen), dtype=float) for v in (expected, seen))
    if not ours.any() and not theirs.any():
        return camera
    if not (ours * theirs > 0).all():
        raise InputError("The side video's gain cannot be found, since it or the measurements hold no light.")
    return replace(camera, response=((theirs / ours)[:, None] * camera.response).tolist())


def _smoothed(video: np.ndarray, width: float) -> np.ndarray:
    """Return ``(pixel, band)`` values, less the borders."""
    from scipy.ndimage import gaussian_filter

    edge = min(_MOST_SHIFT + 2, min(video.shape[2:]) // 4)
    rows, cols = (slice(edge, size - edge) for size in video.shape[2:])
    return np.moveaxis(gaussian_filter(video, width, axes=(2, 3))[..., rows, cols], 1, -1).reshape(-1, video.shape[1])


def _shift(side: np.ndarray, video: np.ndarray, camera: SideCamera) -> tuple[float, float]:
    """Return the shift at which the detail of some mix of the bands is most like the side video's."""
    from scipy.optimize import minimize

    def detail(values: np.ndarray) -> np.ndarray:
        return _smoothed(values, 0.7) - _smoothed(values, 3)

    vectors, sizes, _ = np.linalg.svd(detail(video), full_matrices=False)
    basis, side = vectors[:, :8][:, sizes[:8] > 0.02 * sizes[0]], np.nan_to_num(side)

    def unexplained(shift: np.ndarray) -> float:
        seen = detail(
            np.nan_to_num(replace(camera, shift=tuple(shift.clip(-_MOST_SHIFT, _MOST_SHIFT))).linear(side)[...])
        )
        return 1 - float(np.sum((basis.T @ seen) ** 2) / (np.sum(seen**2, dtype=float) + 1e-30))

    start = min(
        np.mgrid[-3:4:1.5, -3:4:1.5].reshape(2, -1).T, key=lambda shift: unexplained(shift) + 1e-6 * shift @ shift
    )
    simplex = start + np.array([[0, 0], [0.5, 0], [0, 0.5]])
    best = minimize(unexplained, start, method="Nelder-Mead", options={"initial_simplex": simplex, "xatol": 0.02}).x
    best = best.clip(-_MOST_SHIFT, _MOST_SHIFT)
    down, right = (np.where(np.abs(best - best.round()) < 0.15, best.round(), best.round(2)) + 0.0).tolist()
    return (down, right) if unexplained(best) < 0.93 * unexplained(np.zeros(2)) else (0.0, 0.0)


def _fitted(camera: SideCamera, side: np.ndarray, video: np.ndarray, *, free: bool) -> SideCamera:
    """Return the gamma, black level and response that predict the side video's coarser detail from `video`."""
    from scipy.optimize import minimize_scalar

    unit, top = float(np.sqrt(np.mean(video**2, dtype=float))) or 1.0, float(np.nanmax(np.abs(side))) or 1.0
    bands, placed = _smoothed(video / unit, _SMOOTHING).astype(float), camera.linear(side / top)[...]
    usable = np.isfinite(_smoothed(placed, _SMOOTHING)).all(axis=1)
    bands, root = bands[usable], np.linalg.cholesky(smooth_covariance(video.shape[1], 1.0))

    def regress(gamma: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the share that is unexplained, the responses, and the black levels."""
        seen = _smoothed(SideCamera(camera.response, gamma=gamma).linear(placed)[...], _SMOOTHING)[usable]
        left, rows = 0.0, []
        for channel, stated in zip(seen.T, np.array(camera.response), strict=True):
            shapes = np.column_stack([stated / np.abs(stated).sum(), *(root.T / len(root) if free else ())])
            columns = np.column_stack([bands @ shapes, np.ones(len(bands))])
            ridge = np.r_[1e-12, [_RIDGE] * (shapes.shape[1] - 1), 1e-12] * len(bands)
            weights = np.linalg.solve(columns.T @ columns + np.diag(ridge), columns.T @ channel)
            left += np.var(channel - columns @ weights) / (np.var(channel) + 1e-30) / seen.shape[1]
            rows.append([*shapes @ weights[:-1], weights[-1]])
        return float(left), np.array(rows)[:, :-1], np.array(rows)[:, -1]

    if len(bands) < 4 * video.shape[1]:
        return _with_gains(camera, side, video)
    gamma = float(minimize_scalar(lambda g: regress(g)[0], bounds=_GAMMAS, options={"xatol": 0.005}).x)
    gamma = round(gamma, 2) if abs(gamma - 1) > 0.15 and regress(gamma)[0] < 0.7 * regress(1)[0] else 1.0
    left, response, black = regress(gamma)
    if left > _MOST_UNEXPLAINED or not response.any(axis=1).all():
        return replace(_with_gains(camera, side, video), used=bool(np.std(bands.mean(axis=1)) < 0.05))
    return replace(
        camera, response=(response * top**gamma / unit).tolist(), black=(black * top**gamma).tolist(), gamma=gamma
    )
