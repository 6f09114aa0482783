"""What a capture says of its mask, without recovering the scene.

In a small block of the detector, the scene is nearly of one spectrum a. So the block is Σ a_b P_b, where P_b is the
pattern that band b casts, plus the scene's detail and noise. In cosines, that remainder is taken as independent
Gaussians. Their variances and the spectra's covariance are learned by EM, and the spectra are integrated out.
"""

from dataclasses import dataclass, replace

import numpy as np

from csc4d._backend.arrays import single
from csc4d._backend.separable import dct_matrix
from csc4d.methods.metric import smooth_covariance

SIDE = 16
_SMOOTHING = 1.6  # over neighbouring cosines, of their variances
_FAINTEST = 1e-3  # remainder, over the block's rms
_FREE = 30.0  # how much wider than their size the prior leaves a block's brightness and its greyness


def blocks(images: np.ndarray) -> np.ndarray:
    """Cut ``(frame, band, shot, row, col)`` images into ``(block, band, shot x pixel)``, less what is left over."""
    frames, bands, shots, rows, cols = images.shape
    down, across = rows // SIDE, cols // SIDE
    top, left = rows % SIDE // 2, cols % SIDE // 2
    cut = images[..., top : top + down * SIDE, left : left + across * SIDE]
    cut = cut.reshape(frames, bands, shots, down, SIDE, across, SIDE).transpose(0, 3, 5, 1, 2, 4, 6)
    return cut.reshape(frames * down * across, bands, shots * SIDE**2)


def cosines(values: np.ndarray, *, inverse: bool = False) -> np.ndarray:
    """Return the cosine transform of each block, over shots, rows and columns."""
    shots, plane = (single(dct_matrix(size)) for size in (values.shape[-1] // SIDE**2, SIDE))
    return _filtered(values, shots.T, plane.T) if inverse else _filtered(values, shots, plane)


def _filtered(values: np.ndarray, shots: np.ndarray, plane: np.ndarray) -> np.ndarray:
    result = plane @ (values.reshape(-1, SIDE) @ plane.T).reshape(-1, SIDE, SIDE)
    return (shots @ result.reshape(-1, len(shots), SIDE**2) if len(shots) > 1 else result).reshape(values.shape)


@dataclass(frozen=True, eq=False)
class Posterior:
    """The spectrum of each block, with its `covariance`, and what it leaves."""

    spectra: np.ndarray
    covariance: np.ndarray
    residual: np.ndarray


@dataclass(frozen=True, eq=False)
class LocalModel:
    """The variances of the model. Measurements are ``(block, cosine)``, and patterns ``(block, band, cosine)``.

    Attributes
    ----------
    variances
        Of the remainder.
    moments, sizes
        The second moments of the spectra are `moments` times a block's size.
    """

    variances: np.ndarray
    moments: np.ndarray
    sizes: np.ndarray

    @classmethod
    def first(cls, measured: np.ndarray, patterns: np.ndarray) -> "LocalModel":
        """Return a model that favours no mask: all detail may be the scene's, and spectra may be rough."""
        detail = np.where(np.arange(measured.shape[1]), measured, measured[:, 1:2])
        return cls(
            _variances(detail**2, measured), smooth_covariance(patterns.shape[1], 0.6), sizes_of(measured, patterns)
        )

    def prior(self, measured: np.ndarray, patterns: np.ndarray) -> np.ndarray:
        """Return each block's moments, opened up in brightness and greyness. A pull on those would pass for dark."""
        mean, bands = np.linalg.eigh(self.moments)[1][:, -1], len(self.moments)
        free = _FREE * bands * np.maximum(self.sizes, sizes_of(measured[:, :1], patterns[..., :1]))
        return np.multiply.outer(self.sizes, self.moments) + np.multiply.outer(free, np.outer(mean, mean) + 1 / bands)

    def fit(self, measured: np.ndarray, patterns: np.ndarray) -> Posterior:
        """Return what the measurements say of the spectra."""
        weighted = patterns / self.variances[:, None]
        prior = np.linalg.inv(self.prior(measured, patterns))
        precision = weighted @ patterns.mT + prior
        precision += 1e-6 * np.eye(len(self.moments)) * precision.max(axis=(1, 2), keepdims=True)  # float32 made it
        covariance = np.linalg.inv(precision)
        spectra = (covariance @ (weighted @ measured[..., None])).mT
        residual = measured - (single(spectra) @ patterns)[:, 0]
        return Posterior(spectra[:, 0], covariance, residual)

    def slopes(self, patterns: np.ndarray, found: Posterior, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each block's gradient and curvature in unknowns that change its prediction by those `columns`."""
        weighted = columns / self.variances[:, None]
        cross = weighted @ patterns.mT
        return (weighted @ found.residual[..., None])[
            ..., 0
        ], weighted @ columns.mT - cross @ found.covariance @ cross.mT

    def learned(self, measured: np.ndarray, patterns: np.ndarray, rounds: int = 1) -> "LocalModel":
        """Return the model after some rounds of EM."""
        found = self.fit(measured, patterns)
        doubt = np.einsum("wbn,wbn->wn", single(found.covariance) @ patterns, patterns)
        own = found.spectra[:, :, None] * found.spectra[:, None] + found.covariance
        sizes = np.trace(own, axis1=1, axis2=2) / len(self.moments)
        # A block whose spectrum is all doubt has nothing to teach.
        known = (np.sum(found.spectra**2, axis=1) / len(self.moments) / sizes) ** 2
        usual = smooth_covariance(len(self.moments), 1.75)  # rougher spectra would be traded for more blur
        moments = np.tensordot(known / sizes, own, 1) + (1 + 0.7 * known.sum()) * usual
        sizes = np.clip(sizes, 1e-6 * sizes_of(measured, patterns), 4 * self.sizes * len(self.moments))
        variances = _variances(found.residual**2 + doubt, measured)
        model = replace(self, variances=variances, moments=moments / moments.diagonal().mean(), sizes=sizes)
        return model.learned(measured, patterns, rounds - 1) if rounds > 1 else model


def sizes_of(measured: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """Return the square of the grey light that would be as bright as each block."""
    grey = np.sum(patterns.sum(axis=1) ** 2, axis=1, dtype=float)
    return np.sum(measured**2, axis=1) / (grey + 1e-3 * grey.mean() + 1e-30) + 1e-12


def _variances(squares: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Return the spectrum of the remainder that all blocks share, times each block's smoothed departure from it."""
    near = np.exp(-0.5 * (np.subtract.outer(np.arange(SIDE), np.arange(SIDE)) / _SMOOTHING) ** 2, dtype=np.float32)
    near, shots = near / near.sum(axis=1, keepdims=True), np.eye(squares.shape[1] // SIDE**2, dtype=np.float32)
    power = np.mean(measured**2, axis=1, keepdims=True)
    squares = squares + _FAINTEST**2 * (power + 1e-2 * power.mean())
    rough = _filtered(squares, shots, near)
    # Scaling each block by its own local level keeps the busiest from setting the shape alone.
    shape = (np.sum(squares / rough, axis=0) + 8) / (len(squares) + 8) * np.exp(np.log(rough).mean(axis=0))
    return single(shape * _filtered(squares / shape, shots, near))
