"""The noise, estimated from how well held-out and fitted pixels are predicted."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csc4d._backend.arrays import Array, namespace

_BINS = 6
_PATCH, _PLATEAU = 64, 1.5  # numbers in a patch, at least; and how uneven the eigenvalues of noise may be
_FAINTEST = 0.015  # fainter noise is left in, as the scene's own grain

Sample = tuple[np.ndarray, np.ndarray]
"""The prediction and the residual at some pixels."""


@dataclass(frozen=True)
class NoiseLaw:
    """A variance of ``floor + slope × signal``, and its root mean over the detector.

    Attributes
    ----------
    mismatch
        The share of the signal by which the camera's description is wrong.
    """

    deviation: float
    floor: float
    slope: float = 0.0
    mismatch: float = 0.0

    @property
    def kind(self) -> str:
        """The name that users know."""
        return "poisson" if self.slope else "gaussian"

    def scaled(self, share: float) -> "NoiseLaw":
        """Return the law with that share of the variance."""
        return NoiseLaw(math.sqrt(share) * self.deviation, float(share * self.floor), float(share * self.slope))

    def deviations(self, signal: Array) -> Array:
        """Return the deviation at each pixel."""
        light = namespace(signal).clip(signal, min=0.0)
        return (self.floor + self.slope * light + (self.mismatch * light) ** 2) ** 0.5

    def weights(self, signal: Array) -> Array | float:
        """Return the weight of each pixel's residual.

        The squared residual is weighted by one over the deviation, not the variance: the right threshold of a
        sparse prior grows with the deviation, and the threshold is the same everywhere.
        """
        if not (self.slope or self.mismatch):
            return 1.0
        light = namespace(signal).clip(signal, min=0.0)
        variance = self.floor + self.slope * light + 0.05 * self.deviation**2
        return (variance / self.deviation**2) ** -0.25 * (1 + (self.mismatch * light) ** 2 / variance) ** -0.5

    def with_mismatch(self, share: float) -> "NoiseLaw":
        """Return the law of a camera whose description is wrong by that share."""
        # Most of it goes into the weights. A higher threshold would blur the dim parts, where there is little.
        return replace(self.scaled(1 + 0.2 * (share / self.deviation) ** 2), mismatch=share)


def stated_law(kind: str, snr: float, signal: np.ndarray) -> NoiseLaw:
    """Return the law of noise at that SNR in dB, given a sample of the noisy measurements."""
    variance = max(float(np.mean(signal**2)) / (1 + 10 ** (snr / 10)), 1e-20)
    if kind == "poisson" and signal.mean() > 0:
        return NoiseLaw(math.sqrt(variance), 0.0, variance / float(signal.mean()))
    return NoiseLaw(math.sqrt(variance), variance)


def law_of_picture(video: np.ndarray) -> NoiseLaw | None:
    """Return the white noise in a ``(frame, band, row, col)`` video, or None if it shows none.

    Noise lifts every eigenvalue of the patches' covariance alike, while those of a scene keep falling.
    """
    frames, bands = min(2, len(video)), min(8, video.shape[1])
    side = min(7, math.ceil(math.sqrt(_PATCH / (frames * bands))), *video.shape[2:])
    windows, rng = sliding_window_view(video, (frames, bands, side, side)), np.random.default_rng(0)
    places, size = math.prod(windows.shape[:4]), frames * bands * side**2
    if places < 5 * size or size < 16:
        return None
    chosen = rng.choice(places, min(places, 20_000), replace=False)
    patches = windows[np.unravel_index(chosen, windows.shape[:4])].reshape(-1, size)
    lowest = np.maximum(np.linalg.eigvalsh(np.cov(patches.T))[: size // 2], 0)
    # Chance alone spreads the eigenvalues of noise by this much (Marchenko and Pastur).
    spread = math.sqrt(size / len(chosen))
    variance = float(lowest.mean()) / (1 - 0.8 * spread)
    level = lowest[-1] * (1 - spread) ** 2 < _PLATEAU * lowest[0]
    return NoiseLaw(math.sqrt(variance), variance) if level and variance > _FAINTEST**2 else None


def estimate_laws(held: Sample, fitted: Sample) -> tuple[NoiseLaw, NoiseLaw]:
    """Return an estimate of the noise and an upper bound, from held-out pixels and as many fitted ones.

    A fit absorbs some of the noise, by the same factor that a prediction adds error. So the product of the two
    residuals' deviations estimates the variance, and it is taken at each level of the signal.
    """
    (levels, outside), (_, inside) = _deviations(*held), _deviations(*fitted)
    return _law(levels, outside * inside), _law(levels, outside * outside)


def _deviations(prediction: np.ndarray, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the signal and the residual's deviation, in equally filled bins of the signal."""
    groups = np.array_split(np.argsort(prediction), min(_BINS, max(1, len(prediction) // 100)))
    levels = np.array([max(prediction[group].mean(), 0) for group in groups])
    # The mean magnitude is less swayed than the rms by the few large errors at edges.
    return levels, math.sqrt(math.pi / 2) * np.array([np.abs(residual[group]).mean() for group in groups]) + 1e-10


def _law(levels: np.ndarray, variances: np.ndarray) -> NoiseLaw:
    variance = float(variances.mean())
    if len(levels) > 2 and variances[-1] > 1.6 * variances[0] and levels[-1] > 1.2 * levels[0]:
        slope, floor = np.polyfit(levels, variances, 1, w=1 / (variances + 0.1 * variance))
        if slope > 0:
            return NoiseLaw(math.sqrt(variance), max(float(floor), 0.0), float(slope))
    return NoiseLaw(math.sqrt(variance), variance)
