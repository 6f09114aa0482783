"""Check a rig against its own measurements: a wrong description predicts held-out pixels worse than a right one."""

import itertools
import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from csc4d._backend.arrays import pick
from csc4d._backend.threads import parallel, use_threads
from csc4d.calibration.moved_mask import moved_mask
from csc4d.data.capture import Capture
from csc4d.data.recording import busiest_first
from csc4d.data.rig import Direction, Rig
from csc4d.errors import MismatchError
from csc4d.methods.smooth import fit_means, fit_smooth
from csc4d.solver.normalised import NormalisedData
from csc4d.solver.search import clearly_above

_MOST_OFFSET, _GLARE = 2, 30
_SAMPLE_VOXELS, _HELD_SHARE, _LEAST_HELD = 150_000, 0.15, 150
_OPPOSITE: dict[Direction, Direction] = {"right": "left", "left": "right", "up": "down", "down": "up"}
_ADVICE = "If the description is right after all, pass --no-check."


@dataclass(frozen=True)
class RigCheck:
    """What the measurements say of their rig.

    Attributes
    ----------
    offset
        How many pixels down and right the mask really lay.
    doubt
        Why the result should not be trusted, if there is a reason.
    """

    offset: tuple[float, float] = (0.0, 0.0)
    doubt: str | None = None


class _Judge:
    """Scores rigs on one sample of a capture, with the same held-out pixels."""

    def __init__(self, sample: Capture) -> None:
        self.rig, self._measurements = sample.rig, sample.measurements[...]
        # The smooth fit rings around a highlight, and that would hide the mask's pattern everywhere else.
        sizes = np.abs(np.nan_to_num(self._measurements))
        glare = sizes > _GLARE * (np.percentile(sizes, 90) or np.inf)
        self._measurements, self.glares = np.where(glare, np.float32("nan"), self._measurements), bool(glare.any())
        self._data = NormalisedData(self.rig.operator(), self._measurements, 1.0, share=_HELD_SHARE)
        self.values = pick(self._data.measurements, self._data.held)
        # A smooth spectrum cannot show the mask in a laser's light, nor can independent bands in a textured scene.
        smooth, lines = parallel(lambda lines: self.errors(self.rig, lines), (False, True))
        self._lines = bool(lines.sum() < smooth.sum())
        self.stated = lines if self._lines else smooth

    def errors(self, rig: Rig, lines: bool | None = None) -> np.ndarray:
        """Return the held-out pixels' absolute errors, which hot pixels sway less than squares, after a smooth fit."""
        data = copy(self._data)
        data.sensor = rig.operator()
        fit = data.fit(hold=True)
        means = fit_means(fit, rig.video_shape(len(self._measurements)))
        video = fit_smooth(fit, means, rough=True, lines=self._lines if lines is None else lines)
        return np.abs(pick(data.predict(video), data.held) - self.values)

    def shows_on_grey(self) -> bool:
        """Say whether the measurements are of light, and the mask would pattern even a flat grey scene."""
        flat = self.rig.operator().forward(np.ones(self.rig.video_shape(len(self._measurements)), np.float32))
        patterned = np.abs(np.diff(flat)).mean() > 0.02 * flat.mean()
        return bool(patterned and self.values.mean() > 0.5 * np.abs(self.values).mean())

    def colour(self) -> float:
        """Return how much the shots differ, over the finest detail of their sum. Noise alone gives at most 1."""
        y = self._measurements[..., : self._measurements.shape[2] // 2 * 2, : self._measurements.shape[3] // 2 * 2]
        if y.shape[1] < 2:
            return 1.0
        total = y.sum(axis=1) / math.sqrt(y.shape[1])
        fine = (total[:, ::2, ::2] - total[:, 1::2, ::2] - total[:, ::2, 1::2] + total[:, 1::2, 1::2]) / 2
        between, within = (np.abs(v[np.isfinite(v)]) for v in ((y[:, 1:] - y[:, :-1]) / math.sqrt(2), fine))
        return float(between.mean() / within.mean()) if between.size and within.any() else 1.0

    def moved(self, offset: tuple[float, float]) -> Rig:
        """Return the rig with its mask moved."""
        return replace(self.rig, mask=moved_mask(self.rig.mask, offset)[...])


def _beats(errors: np.ndarray, others: np.ndarray, share: float) -> bool:
    return bool(errors.mean() < share * others.mean()) and clearly_above(others, errors, sigmas=4)


def check_rig(capture: Capture) -> RigCheck:
    """Find the mask's offset. Raise `MismatchError` if another dispersion, or no rig like this one, explains more."""
    with use_threads():
        judge = _Judge(_sample(capture))
        if len(judge.values) < _LEAST_HELD or not judge.values.any():
            return RigCheck()
        # A decoy has the mask's statistics and none of its pattern.
        decoy = replace(judge.rig, mask=np.roll(judge.rig.mask[...], (11, 7), axis=(3, 4)))
        rivals = dict(_other_dispersions(judge.rig))
        # Fewer bands always suit a laser better, so a rival must win with smooth spectra.
        trials = [(decoy, None), *((rival, False) for rival in rivals.values())]
        stated, (blind, *others) = judge.stated, parallel(lambda trial: judge.errors(*trial), trials)
        offset, best = _find_offset(judge, stated, blind)

    for change, errors in zip(rivals, others, strict=True):
        if _beats(errors, best, 0.8):
            raise MismatchError(
                f"The measurements do not fit the stated dispersion: with {change}, held-out pixels are missed by "
                f"{errors.mean():.1%} rather than {best.mean():.1%}. Import them again with that. {_ADVICE}"
            )
    traced = clearly_above(blind, best, sigmas=3.5) or best.mean() < 0.9 * blind.mean()
    if traced or best.mean() < 0.01 or np.array_equal(decoy.mask[...], judge.rig.mask[...]):
        return RigCheck(offset)
    # A mask that passes the same light to every pixel leaves no trace on a grey scene, nor on static.
    patterned, colour = judge.shows_on_grey(), judge.colour()
    if not patterned and colour < 0.3:
        return RigCheck(offset)
    if len(best) >= 1000 and not judge.glares and (patterned or colour > 1.4):
        raise MismatchError(
            f"The measurements show no trace of this mask: it misses held-out pixels by {best.mean():.1%}, and a "
            f"scrambled mask by {blind.mean():.1%}. Check that the mask belongs to them, is the right way up, and "
            f"lies within {_MOST_OFFSET} pixels of its place. {_ADVICE}"
        )
    return RigCheck(
        offset, "A scrambled mask fits as well as this one: it is wrong, or noise hides the colours. Distrust them."
    )


def _find_offset(judge: _Judge, stated: np.ndarray, blind: np.ndarray) -> tuple[tuple[float, float], np.ndarray]:
    """Return the offset that predicts best, to a quarter of a pixel, and its errors."""
    scores = {(0.0, 0.0): stated}

    def best_of(offsets: list[tuple[float, float]]) -> tuple[float, float]:
        new = [offset for offset in offsets if offset not in scores]
        scores.update(zip(new, parallel(lambda offset: judge.errors(judge.moved(offset)), new), strict=True))
        return min(offsets, key=lambda offset: scores[offset].mean())

    def around(centre: tuple[float, float], step: float) -> list[tuple[float, float]]:
        return [(centre[0] + step * i, centre[1] + step * j) for i, j in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))]

    # Most rigs are right, and show it at once.
    if _beats(stated, blind, 0.8) and best_of(around((0.0, 0.0), 0.5)) == (0, 0):
        return (0.0, 0.0), stated
    whole = [float(step) for step in range(-_MOST_OFFSET, _MOST_OFFSET + 1)]
    offset = best_of(list(itertools.product(whole, whole)))
    if not clearly_above(blind, scores[offset], sigmas=4):
        return (0.0, 0.0), stated
    for step in (0.5, 0.5, 0.25, 0.25):
        # Interpolating softens a mask, which alone can flatter it a little.
        if _beats(scores[near := best_of(around(offset, step))], scores[offset], 0.97):
            offset = near
    return (offset, scores[offset]) if _beats(scores[offset], stated, 0.95) else ((0.0, 0.0), stated)


def _other_dispersions(rig: Rig) -> Iterator[tuple[str, Rig]]:
    """Yield the other descriptions that give a detector of the same size, each with the options that state it."""
    span = max(rig.shifts) - min(rig.shifts)
    if not span:
        return
    if rig.mask.shape[2] > 1:
        yield f"--direction {_OPPOSITE[rig.direction]}", replace(rig, direction=_OPPOSITE[rig.direction])
        return
    # Under one code for all bands, the other direction only reverses the bands, which no measurement can tell.
    for step in range(1, 7):
        if span % step == 0 and (bands := int(span // step) + 1) != len(rig.shifts):
            shifts = tuple(float(step * band) for band in range(bands))
            yield f"--step {step} --bands {bands}", replace(rig, shifts=shifts, response=None, wavelengths=None)


def _sample(capture: Capture) -> Capture:
    """Read the busiest of a few small windows."""
    frames, bands, *plane = capture.video_shape
    span = capture.grain[0] if capture.grain[0] > 1 else min(2, frames)  # one snapshot, or two frames
    side = max(24, math.isqrt(_SAMPLE_VOXELS // (bands * span)))
    lengths = [span, *(min(size, side + 2 * reach) for size, reach in zip(plane, capture.reach[1:], strict=True))]
    return capture.window(busiest_first(capture, lengths, most=3)[0])
