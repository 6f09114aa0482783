"""How wrong a result is, by an equivariant bootstrap (Tachella and Pereyra).

The result is turned by half a circle, filmed again with the same camera and noise, and recovered. Since it lacks what
the first run missed, it is easier to recover than the scene was. A measured `Correction` makes up for that.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csc4d._backend.arrays import Array, beside, like, namespace, rms, single, to_numpy
from csc4d._backend.separable import transform
from csc4d.methods.settings import Settings
from csc4d.solver.solve import Problem, Solution, solve


class Correction(NamedTuple):
    """The dB by which the true error exceeds a bootstrap's. `benchmarks/trust.py` fits and checks them.

    Attributes
    ----------
    base, one_shot
        For every run, and more for one shot.
    harder
        For each dB by which the run's held-out error exceeds the bootstrap's.
    noisy
        For a held-out error that is all noise.
    amplified
        For each dB by which the bootstrap's error exceeds its held-out error.
    """

    base: float
    one_shot: float
    harder: float
    noisy: float
    amplified: float


QUICK = Correction(1.3, 2.3, 1.1, -0.7, -0.1)  # after a preview of a part
FULL = Correction(2.6, 3.1, 0.4, -0.8, -0.05)  # after a run like the first


def bootstrap(
    problem: Problem, video: Array, solution: Solution, settings: Settings, correction: Correction
) -> np.ndarray | None:
    """Return the expected squared error at each ``(frame, row, col)`` of `video`, which `problem` measured.

    That is a part of the `solution`, or all of it. The error is at unit scale.
    """
    xp, shared, y = namespace(video), solution.shared, problem.measurements
    truth, law, scale = xp.flip(video, axis=(2, 3)), shared.choice and shared.choice.noise, shared.units[0]
    again = problem.sensor.forward(truth)
    if law:
        noise = like(np.random.default_rng([settings.seed, 2]).normal(size=y.shape), y)
        again = again + scale * law.deviations(again / scale) * noise
    lost = ~np.isfinite(to_numpy(y))
    if lost.ndim == 4:  # whole lines at a window's cuts are measured by its neighbours
        lost &= ~(lost.all(axis=(0, 1, 2)) | lost.all(axis=(0, 1, 3))[:, None])
    again = xp.where(beside(lost, y), like(np.nan, y), again)
    found = solve(replace(problem, measurements=again, at_least=None), settings, shared=shared)
    if not (solution.held_out_error and found.held_out_error):
        return None
    squares = to_numpy(xp.mean(xp.flip((found.video - truth) / shared.unit, axis=(2, 3)) ** 2, axis=1))
    error = float(np.sqrt(squares.mean(dtype=float))) + 1e-30
    terms = terms_of(solution, error / max(brightness(solution), 1e-3), found.held_out_error)
    return squares * np.float32(10 ** (np.dot(terms, correction) / 10))


def brightness(solution: Solution) -> float:
    """Return the rms of the video at unit scale."""
    return rms(solution.video / solution.shared.unit)


def terms_of(solution: Solution, error: float, held_out_error: float) -> list[float]:
    """Return what each part of a `Correction` multiplies, given a bootstrap's relative and held-out errors."""
    choice, own = solution.shared.choice, solution.held_out_error or held_out_error
    noisy = min(choice.noise.deviation / own, 1.0) if choice and choice.noise else 0.0
    harder, amplified = np.clip(20 * np.log10([own / held_out_error, error / held_out_error]), -20, 30)
    return [1.0, float(solution.shared.statistics.shots < 2), harder, noisy, amplified]


def smoothed(squares: np.ndarray, video: np.ndarray) -> np.ndarray:
    """Return a steadier map with the same mean. A bootstrap is one draw, and detail shows where else errors lie."""

    def blurred(images: np.ndarray, width: float, frames: float = 0.0) -> np.ndarray:
        return transform(
            images, [_gaussian(len(images), frames), None, *(_gaussian(n, width) for n in images.shape[2:])]
        )

    detail = np.mean((video - blurred(video, 1.2)) ** 2, axis=1, keepdims=True)
    parts = blurred(squares[:, None], 1.5, 0.55), blurred(detail, 1.5)
    own, busy = (part / (part.mean(dtype=float) or 1) + 0.02 for part in parts)
    shape = own[:, 0] ** 0.72 * busy[:, 0] ** 0.24
    return single(shape * (squares.mean(dtype=float) / shape.mean(dtype=float)))


def _gaussian(size: int, width: float) -> np.ndarray | None:
    distances = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    weights = np.where(distances <= 4 * width, np.exp(-0.5 * (distances / (width or 1)) ** 2), 0)
    return weights / weights.sum(axis=1, keepdims=True) if width else None
