"""The spectral metric: a covariance over bands, which is learned from the capture as the estimate improves."""

from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Array, to_numpy
from csc4d._backend.separable import dct_matrix

_SAMPLE = 50_000  # pixels


@dataclass(frozen=True)
class Metric:
    """How the covariance is found. Its mean variance is 1.

    Attributes
    ----------
    first_decay, decay
        The k-th cosine over bands has a deviation of (1 + k)^−decay. The first is nearly flat, so that a narrow line
        can show itself.
    updates, share
        The shares of the run at which it is learned, and the weight then of the estimate's own spectra.
    """

    first_decay: float
    decay: float
    updates: tuple[float, ...]
    share: float

    def first(self, bands: int) -> np.ndarray:
        """Return the covariance before anything is known."""
        return smooth_covariance(bands, self.first_decay)

    def learned(self, video: Array) -> np.ndarray:
        """Mix smooth spectra with the square root of the video's covariance. The root keeps it from feeding itself."""
        step = int(np.sqrt(video.shape[0] * video.shape[2] * video.shape[3] / _SAMPLE)) + 1
        pixels = np.moveaxis(to_numpy(video[:, :, ::step, ::step]), 1, 0).reshape(video.shape[1], -1).astype(float)
        pixels -= pixels.mean(axis=1, keepdims=True)
        variances, vectors = np.linalg.eigh(pixels @ pixels.T)
        own = vectors * np.sqrt(np.maximum(variances, 0) / max(variances[-1], 1e-30)) @ vectors.T
        return _unit(self.share * own + (1 - self.share) * _smooth(len(own), self.decay))


def smooth_covariance(bands: int, decay: float) -> np.ndarray:
    """Return the covariance that gives the k-th cosine a deviation of (1 + k)^−decay, at a mean variance of 1."""
    return _unit(_smooth(bands, decay))


def _smooth(bands: int, decay: float) -> np.ndarray:
    return dct_matrix(bands).T * (1.0 + np.arange(bands)) ** (-2 * decay) @ dct_matrix(bands)


def _unit(covariance: np.ndarray) -> np.ndarray:
    return covariance / covariance.diagonal().mean()
