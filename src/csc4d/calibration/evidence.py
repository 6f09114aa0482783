"""How far a sample speaks for one description of its rig over another."""

from dataclasses import replace

import numpy as np

from csc4d._backend.arrays import single
from csc4d._backend.separable import decay_matrix
from csc4d.calibration.local_model import SIDE, LocalModel, cosines, sizes_of
from csc4d.calibration.sample import Sample
from csc4d.data.rig import Rig

_DECOY = 11, 7  # pixels
_BLURS, _FAINTER = (0.0, 1.2), (0.7, 0.04)  # pixels², and shares of the energy that the light suggests


def moved(rig: Rig, down: float, right: float) -> Rig:
    """Return the rig with its mask that many pixels further down and right."""
    numbers = rig.aberration.numbers
    numbers[:4] += down, down, right, right
    return replace(rig, aberration=rig.aberration.of(numbers))


def clear(gains: np.ndarray) -> bool:
    """Say whether the blocks' gains add up to more than chance would, going by the size of their losses."""
    return bool(gains.sum() > 25 + 5 * np.linalg.norm(np.minimum(gains, 0)))


class Evidence:
    """Scores rigs on one sample, under a model that has been fitted to none of them.

    Attributes
    ----------
    stated, decoy
        The `gains` of the rig, and of one whose mask has its statistics and none of its pattern.
    """

    def __init__(self, sample: Sample, rig: Rig) -> None:
        self._sample, self._patterns = sample, cosines(sample.pixels(rig))
        self._weights = 1 / LocalModel.first(sample.measured, self._patterns).variances
        self._weights[:, 0] = 0  # a block's level may be a dark level
        frequency = np.pi / SIDE * np.hypot(*np.indices((SIDE, SIDE))).ravel()
        blurs = np.exp(-0.5 * np.outer(_BLURS, frequency**2), dtype=np.float32)
        self._transfers = np.tile(blurs, self._weights.shape[1] // SIDE**2)
        self.stated, self.decoy = self._gains(self._patterns), self.gains(moved(rig, *_DECOY))

    def gains(self, rig: Rig) -> np.ndarray:
        """Return how much of each block's pattern the rig explains, as twice the log of the evidence."""
        return self._gains(cosines(self._sample.pixels(rig)))

    def _gains(self, patterns: np.ndarray) -> np.ndarray:
        """The pattern may be blurred, and in any block fainter than its light suggests."""
        sizes, bands = sizes_of(self._sample.measured, patterns), patterns.shape[1]
        moments = 0.7 * decay_matrix(bands, bands / 3) + 0.3 * decay_matrix(bands, 1.0)  # it favours no band
        root, options = single(np.linalg.cholesky(moments).T), []
        patterns = root @ patterns
        for transfer in self._transfers:
            weighted = patterns * (transfer * self._weights)[:, None]
            gram, seen = (weighted * transfer) @ patterns.mT, weighted @ self._sample.measured[..., None]
            costs = [np.zeros(len(gram))]  # of a block without light
            for size in np.multiply.outer(_FAINTER, sizes)[..., None, None]:
                precision = np.eye(len(root)) * (1 + 1e-6 * size * gram.max(axis=(1, 2), keepdims=True)) + size * gram
                explained = size * seen.mT @ np.linalg.solve(precision, seen)
                costs.append(np.linalg.slogdet(precision)[1] - explained[:, 0, 0])
            options.append(2 * (np.logaddexp.reduce(-np.array(costs) / 2) - np.log(len(costs))))
        return max(options, key=np.sum)

    def mean_spectrum(self, rig: Rig) -> np.ndarray:
        """Return the one spectrum that, at each block's own brightness, explains the pattern best."""
        patterns = cosines(self._sample.pixels(rig))
        patterns *= single(np.sqrt(sizes_of(self._sample.measured, patterns)))[:, None, None]
        weighted = patterns * self._weights[:, None]
        gram = np.sum(weighted @ patterns.mT, axis=0, dtype=float)
        gram += (1 + 1e-3 * gram.diagonal().mean()) * np.eye(len(gram))
        return np.linalg.solve(gram, np.einsum("wbn,wn->b", weighted, self._sample.measured))

    def shows(self, gains: np.ndarray) -> bool:
        """Say whether a rig with those gains is seen in the sample."""
        return clear(gains) and clear(gains - self.decoy) and (gains - self.decoy).sum() > 0.3 * gains.sum()

    def prefers(self, gains: np.ndarray, others: np.ndarray, factor: float) -> bool:
        """Say whether `gains` are clearly above `others`, and that many times as large."""
        return self.shows(gains) and clear(gains - others) and gains.sum() > factor * others.sum()

    def contradicted(self) -> bool:
        """Say whether light as bright as the sample's must have shown a pattern that is not there."""
        measured, grey = self._sample.measured, self._patterns.sum(axis=1)
        expected = grey * measured[:, :1] / (grey[:, :1] + 1e-3 * grey[:, 0].mean() + 1e-30)
        energy, found = (np.sum(self._weights * expected * part, dtype=float) for part in (expected, measured))
        return bool(found + 8 * np.sqrt(energy) < 0.7 * energy)

    def colour(self) -> float:
        """Return how much the shots differ in their finest detail, over what they share.

        Noise alone gives 1. So does a scene of points, whose blocks cannot show a mask.
        """
        measured = self._sample.measured.reshape(len(self._sample.measured), -1, SIDE, SIDE)
        fine = np.abs(measured[..., SIDE // 2 :, SIDE // 2 :]).mean(axis=(2, 3))
        even = fine.mean(axis=1) < 0.4 * self._sample.levels
        if fine.shape[1] == 1 or not fine[even, 0].any() or even.mean() < 0.25:
            return 1.0
        return float(fine[even, 1:].mean() / fine[even, 0].mean())


def repeats(rig: Rig) -> bool:
    """Say whether the mask is a mosaic. A shift or blur of that only mixes its bands, and looks like another scene."""
    mask = single(rig.mask[:1, :2, :16, :64, :64])
    mask = mask - mask.mean(axis=(3, 4), keepdims=True)
    return all(
        any(
            np.mean((m[..., lag:] - m[..., :-lag]) ** 2) <= 0.1 * mask.var()
            for lag in range(2, min(17, m.shape[4] // 2))
        )
        for m in (mask, mask.mT)
    )
