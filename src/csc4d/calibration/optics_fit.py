"""The aberration and dark level under which the local model explains a sample best."""

from dataclasses import replace
from typing import Any

import numpy as np

from csc4d._backend.arrays import single
from csc4d._backend.threads import parallel
from csc4d.calibration.local_model import SIDE, LocalModel, cosines
from csc4d.calibration.sample import Sample
from csc4d.data.aberration import LEAST_BLUR, MOST_BLUR, MOST_ROTATION, MOST_STRETCH, Aberration
from csc4d.data.rig import Rig

_NUDGE = 0.04
# The unknowns are the shift down, the shift right and the two blurs, each as its mean and its rise from the middle band
# to the last; the rotation and stretch; and each capture's dark level. This gives the numbers of an `Aberration`.
_TO_ENDS = np.block([[np.kron(np.eye(4), [[1, -1], [1, 1]]), np.zeros((8, 2))], [np.zeros((2, 8)), np.eye(2)]])
_FIELD, _DARK = np.arange(8, 10), 10
_EXPECTED = np.array([1.0, 0.5, 1.0, 0.5, 1.0, 0.7, 1.0, 0.7, 1.0, 0.01])  # deviations, before any measurement
# A change counts if it is this many standard errors, and also larger than the model's own bias could make it.
_SIGMAS, _LEAST_OPTICS, _LEAST_FIELD, _LEAST_DARK = 5.0, 0.06, 0.25, 0.02
_ROUNDS, _DOUBTFUL, _LEAST_GREY = 14, 0.28, 0.3


class _Fit:
    """Gauss–Newton steps on the evidence, with a round of EM before each."""

    def __init__(self, sample: Sample, rig: Rig) -> None:
        self._sample, self._rig = sample, rig
        self._model: Any = None
        self.unknowns = np.r_[np.linalg.solve(_TO_ENDS, rig.aberration.numbers), rig.dark_level / sample.scales]
        self.stated = self.unknowns.copy()
        # If the bands' patterns cancel in grey light, a dark level cannot be told from a grey haze.
        # What is left of them is then only the error in the recorded mask.
        patterns = np.moveaxis(sample.pixels(rig), 1, 0)[:, sample.seen]
        dark = 3.0 if patterns.sum(axis=0).var() > _LEAST_GREY * patterns.var(axis=1).sum() else 1e-9
        self._firmness = np.r_[_EXPECTED, np.full(len(sample.scales), dark)] ** -2.0
        # The field is judged by how far it moves the outermost block.
        reach = (np.abs(sample.places).max() + SIDE) * np.array([np.radians(1), 1])
        self._least = np.r_[[_LEAST_OPTICS] * 8, _LEAST_FIELD / reach, [_LEAST_DARK] * len(sample.scales)]
        self.linearise()

    def linearise(self) -> None:
        """Take in the present unknowns."""
        self._scores, self._curvature, self._model = _slopes(self._sample, self._rig, self.unknowns, self._model)

    def newton(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the step of the `free` unknowns, and their standard errors."""
        scores, firmness = self._scores[:, free], self._firmness.copy()
        # Light of few bands leaves the rises open, and the model's own bias would then choose them.
        firmness[1:8:2] += 0.01 * self._curvature.diagonal()[0:8:2]
        firmness = firmness[free]
        inverse = np.linalg.inv(self._curvature[np.ix_(free, free)] + np.diag(firmness))
        step = inverse @ (scores.sum(axis=0) - firmness * (self.unknowns - self.stated)[free])
        # Where blocks disagree more than the model expects, their scatter is the better guide.
        scatter = np.sum(((scores - scores.mean(axis=0)) @ inverse) ** 2, axis=0)
        return step, np.sqrt(np.maximum(scatter, inverse.diagonal()))

    def notable(self, free: np.ndarray, sigmas: float, simple: np.ndarray) -> np.ndarray:
        """Return those of the `free` unknowns that clearly differ from their `simple` values."""
        step, errors = self.newton(free)
        return free[np.abs((self.unknowns - simple)[free] + step) > np.maximum(sigmas * errors, self._least[free])]

    def mismatch(self) -> float:
        """Return the share of the light that the fitted mask probably misplaces.

        That is a part of its pattern, but no more than the quieter of the bright blocks leave unexplained.
        """
        sample, rig = self._sample, replace(self._rig, aberration=_aberration(self.unknowns))
        measured = _less_dark(sample, self.unknowns)[0]
        residual = self._model.fit(measured, cosines(sample.pixels(rig))).residual
        levels = sample.levels - self.unknowns[_DARK + sample.owners]
        bright = levels**2 >= 0.999 * np.mean(levels**2)
        fine = np.tile(np.hypot(*np.indices((SIDE, SIDE))).ravel() > 3, measured.shape[1] // SIDE**2)
        left, pattern = (
            np.percentile(np.sqrt(np.mean(part[bright][:, fine] ** 2, axis=1)) / np.abs(levels[bright]), 30)
            for part in (residual, measured - residual)
        )
        return round(float(min(left, _DOUBTFUL * pattern, 0.2)), 4)

    def descend(self, free: np.ndarray, reserve: np.ndarray) -> np.ndarray:
        """Move the `free` unknowns to their best, with those in `reserve` once one shows. Return all that moved."""
        for _ in range(_ROUNDS):
            if any(len(self.notable(k, 3, self.stated)) for k in reserve[:, None]):
                free, reserve = np.union1d(free, reserve), reserve[:0]
            step, errors = self.newton(free)
            if np.all(np.abs(step) < np.maximum(0.7 * errors, 0.25 * self._least[free])):
                break
            stride = np.max(np.abs(step) / (12 * self._least[free]), where=free < _DARK, initial=1)
            self.unknowns[free] += step / stride
            self.unknowns[:_DARK] = np.linalg.solve(_TO_ENDS, _aberration(self.unknowns).numbers)
            self.linearise()
        return free


def needs_fitting(sample: Sample, rig: Rig) -> bool:
    """Say whether a change of any one unknown would clearly explain the sample better."""
    fit = _Fit(sample, rig)
    return any(len(fit.notable(np.array([k]), _SIGMAS - 1, fit.stated)) for k in range(len(fit.unknowns)))


def fit_optics(sample: Sample, rig: Rig) -> Rig:
    """Return the rig with the parts changed that clearly differ. Its dark level is the least of the captures'."""
    fit = _Fit(sample, rig)
    everything = np.arange(len(fit.unknowns))
    free = fit.descend(np.setdiff1d(everything, _FIELD), _FIELD)  # warping a mask is slow, and seldom needed
    simple, whole = fit.stated.copy(), np.round(fit.unknowns[[0, 2]])
    simple[[0, 2]] = np.where(np.abs(fit.unknowns[[0, 2]] - whole) < _LEAST_OPTICS, whole, simple[[0, 2]])
    kept = fit.notable(free, 2.5, simple) if len(fit.notable(free, _SIGMAS, fit.stated)) else free[:0]
    fit.unknowns = np.where(np.isin(everything, kept), fit.unknowns, simple)
    if 0 < len(kept) < len(free):
        fit.linearise()
        fit.descend(kept, kept[:0])
    darkest = [np.min(sample.levels[sample.owners == i], initial=np.inf) for i in range(len(sample.scales))]
    levels = np.minimum(fit.unknowns[_DARK:], np.maximum(darkest, fit.stated[_DARK:])) * sample.scales
    change = (fit.unknowns - fit.stated)[:_DARK]
    change[[0, 2]] %= 1  # a mask that only lay whole pixels off is known as well as before
    mismatch = fit.mismatch() if change.round(6).any() else rig.mismatch
    return replace(
        rig, aberration=_aberration(fit.unknowns), mismatch=mismatch, dark_level=float(f"{levels.min():.6g}")
    )


def _aberration(unknowns: np.ndarray) -> Aberration:
    """Return the nearest aberration that is allowed."""
    numbers = _TO_ENDS @ unknowns[:_DARK]
    numbers[4:8] = numbers[4:8].clip(LEAST_BLUR, MOST_BLUR - 2 * _NUDGE)
    numbers[8:] = numbers[8:].clip([-MOST_ROTATION, -MOST_STRETCH], [MOST_ROTATION, MOST_STRETCH])
    return Aberration.of(numbers.round(6))


def _less_dark(sample: Sample, unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the measurements less their dark levels, and what a level of 1 adds to them."""
    level = cosines(single(sample.seen))
    return sample.measured - single(unknowns[_DARK:])[sample.owners, None] * level, level


def _slopes(
    sample: Sample, rig: Rig, unknowns: np.ndarray, model: LocalModel | None
) -> tuple[np.ndarray, np.ndarray, LocalModel]:
    """Return each block's gradient of the log evidence, the curvature of their sum, and the model after EM."""
    here = _aberration(unknowns).numbers
    nudges = [np.zeros(_DARK), *(_NUDGE * _TO_ENDS[:, k] for k in range(0, 8, 2))]
    pixels, *nudged = parallel(lambda by: sample.pixels(replace(rig, aberration=Aberration.of(here + by))), nudges)
    patterns, (measured, level) = cosines(pixels), _less_dark(sample, unknowns)
    model = (model or LocalModel.first(measured, patterns)).learned(measured, patterns, 1 if model else 3)
    found = model.fit(measured, patterns)
    weighted, pull = patterns / model.variances[:, None], found.residual / model.variances
    # The second term is the change of the log determinant. Without it, a sharper mask would always seem better.
    spectra = single(found.spectra)
    gradient = cosines(spectra[..., None] * pull[:, None] - single(found.covariance) @ weighted, inverse=True)
    bands = single([np.ones(pixels.shape[1]), np.linspace(-1, 1, pixels.shape[1])]) / np.float32(_NUDGE)
    changes = [np.subtract(other, pixels, out=other) for other in nudged]
    scores = np.concatenate([np.einsum("wbn,wbn->wb", gradient, change) @ bands.T for change in changes], axis=1)
    columns = cosines(np.concatenate([(spectra[:, None] * bands) @ change for change in changes], axis=1))
    columns = np.concatenate([columns, level[:, None]], axis=1)
    plain, curvature = model.slopes(patterns, found, columns)
    scores = np.column_stack([scores, plain[:, -1]])
    # Within a block, the field is a shift, and only one capture's dark level counts.
    spread = np.zeros((len(scores), 9, len(unknowns)))
    spread[:, :8, :8] = np.eye(8)
    spread[:, (0, 2), 8], spread[:, (0, 2), 9] = sample.places[:, ::-1] * np.radians([1, -1]), sample.places
    spread[np.arange(len(scores)), 8, _DARK + sample.owners] = 1
    return (scores[:, None] @ spread)[:, 0], (spread.mT @ curvature @ spread).sum(axis=0), model
