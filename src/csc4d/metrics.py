"""How close an estimate is to the truth. Nothing here alters its inputs."""

from typing import NamedTuple

import numpy as np

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import regions
from csc4d._backend.threads import parallel

CONVENTIONS = {
    "whole": "one mean squared error over the whole array",
    "band": "the mean of the PSNRs of each band of each frame",
    "band-8bit": "the mean of the PSNRs of each band of each frame, after clipping and rounding to 8 bits",
}


class Errors(NamedTuple):
    """Per-image figures, each ``(frame, band)`` with the peak taken as one, and the mean spectral angle in degrees."""

    squared: np.ndarray
    similarity: np.ndarray
    angle: float


def decibels(squared: np.ndarray | float) -> np.ndarray:
    """Return the PSNR of a mean squared error, for a peak of one."""
    with np.errstate(divide="ignore"):
        return -10 * np.log10(squared)


def products(truth: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """Return the sums over bands from which `spectral_angles` follow. Those of several runs of bands add up."""
    pairs = (truth, estimate), (truth, truth), (estimate, estimate)
    return np.array([np.einsum("bij,bij->ij", *pair, dtype=np.float64) for pair in pairs])


def spectral_angles(dot: np.ndarray, true: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Return each pixel's angle in degrees: NaN where the truth is black, and 90 where only the estimate is."""
    cosines = dot / np.where(true * found > 0, np.sqrt(true * found), np.inf)
    return np.where(true > 0, np.degrees(np.arccos(np.clip(cosines, -1, 1))), np.nan)


def similarity(truth: np.ndarray, estimate: np.ndarray) -> float:
    """Return the SSIM of two images of peak one, as Wang et al. (2004) define it; NaN if a side is under 3 pixels."""
    from skimage.metrics import structural_similarity

    side = min(truth.shape)
    window = {"gaussian_weights": True, "sigma": 1.5} if side >= 11 else {"win_size": side - 1 + side % 2}
    if side < 3:
        return np.nan
    return float(structural_similarity(truth, estimate, data_range=1, use_sample_covariance=False, **window))


def errors(truth: Source, estimate: Source, peak: float, *, eight_bits: bool = False) -> Errors:
    """Compare two ``(frame, band, row, col)`` videos, holding only a few images of each at a time."""
    frames, bands, *plane = truth.shape
    squared, similar = np.zeros((2, frames, bands))
    angles, counted = 0.0, 0
    for frame in range(frames):
        sums = np.zeros((3, *plane))
        for part, *_ in regions((bands, *plane), 8, whole=2):
            a, b = (np.divide(video[frame, part], peak, dtype=np.float64) for video in (truth, estimate))
            if eight_bits:
                a, b = (np.round(np.clip(values, 0, 1) * 255) / 255 for values in (a, b))
            squared[frame, part] = np.mean((a - b) ** 2, axis=(1, 2))
            similar[frame, part] = parallel(lambda pair: similarity(*pair), zip(a, b, strict=True))
            sums += products(a, b)
        angles += np.nansum(spectral_angles(*sums))
        counted += int(np.count_nonzero(sums[1]))
    return Errors(squared, similar, angles / counted if counted and bands > 1 else np.nan)
