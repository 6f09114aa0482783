"""Local spectra: the detail in a patch lies along a few spectra of its own, and is sparse in cosines along each."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from csc4d._backend.arrays import Array, like, namespace, zeros
from csc4d._backend.separable import dct_matrix
from csc4d._backend.threads import parallel
from csc4d.priors import spectra
from csc4d.priors.patches import Layout, overlap_add, patches_at, place
from csc4d.priors.protocol import Level

_MOST_CHANNELS = 32
_BLOCK = 500_000  # numbers that go through the products together, and stay in a core's cache
_TINY = 1e-20
_LEAST_SURPRISE = 0.15  # squared thresholds: without it, noise in a flat scene would count as a surprise


@dataclass(frozen=True)
class LocalSpectra:
    """A denoiser that learns nothing beyond each patch.

    Attributes
    ----------
    sides, frames
        A patch's side in a still, in equal stages of the run; and its frames, which shorten that side a little.
    cover
        How many patches lie over each pixel.
    rank
        The spectra that a patch keeps.
    scale, noisy_scale
        Multiply the threshold, for exact and for noisy measurements.
    slope
        How fast the squared threshold rises with the spatial frequency.
    hard
        Whether a coefficient is scaled by e² / (e² + 1) of its energy e, or by the gentler power of 1.5.
    surprise
        Noise would wear a small object down. So a spectrum is kept whole if the patch holds this many times the
        energy that the scene's covariance gives it.
    """

    sides: tuple[int, ...]
    frames: int
    cover: float
    rank: int
    scale: float = 1.0
    noisy_scale: float = 1.0
    slope: float = 4.0
    hard: bool = False
    surprise: float = math.inf

    def denoise(self, noisy: Array, motion: np.ndarray, level: Level, rng: np.random.Generator) -> Array:
        """Shrink each patch, in the coordinates in which the errors are white."""
        xp, (frames, _, rows, cols) = namespace(noisy), noisy.shape
        analysis, synthesis = (like(matrix, noisy) for matrix in _whitening(noisy, level.covariance))
        span = min(frames, self.frames)
        side = round(self.sides[int(level.progress * len(self.sides))] / span**0.25)
        stride = min(side, round(side * math.sqrt(span / self.cover)))
        layout = Layout(span, analysis.shape[1], min(side, rows), min(side, cols), stride)
        threshold = (self.noisy_scale if level.noise else self.scale) * level.threshold
        corners, channels = place(layout, noisy, motion, rng), spectra.to_channels(noisy, analysis / threshold, None)
        count, rarity = corners.shape[0], None
        if level.noise and self.surprise < math.inf:
            rarity = 1 / (self.surprise * xp.var(channels[::3], axis=0)[:, None] + _LEAST_SURPRISE)
        patches = xp.empty((count, layout.pixels, layout.channels), dtype=noisy.dtype, device=noisy.device)
        block = max(1, _BLOCK // layout.size) if xp is np else count

        def work(start: int) -> None:
            part = slice(start, start + block)
            patches[part] = self.shrink(patches_at(channels, corners[part], layout, cols), layout, rarity)

        parallel(work, range(0, count, block))
        channels = overlap_add(patches, zeros((count,), noisy) + 1, corners, layout, noisy.shape)
        return spectra.from_channels(channels, synthesis * threshold, noisy.shape)

    def shrink(self, patches: Array, layout: Layout, rarity: Array | None = None) -> Array:
        """Shrink ``(patch, pixel, channel)`` patches at a threshold of 1. They are overwritten."""
        xp, (count, pixels, channels) = namespace(patches), patches.shape
        atoms, frequency = (like(array, patches) for array in _cosines(layout.rows, layout.cols))
        frames, area = layout.frames, layout.rows * layout.cols
        averaging = zeros((1, pixels), patches) + 1 / pixels
        mean = averaging @ patches
        patches -= mean
        local = leading_spectra(patches.mT @ patches, min(self.rank, channels))
        codes = xp.reshape(xp.reshape(local @ patches.mT, (-1, area)) @ atoms.T, (count, -1, frames, area))
        courses = like(dct_matrix(frames), patches)
        codes = xp.reshape(courses @ codes if frames > 1 else codes, (count, -1, pixels))
        energy = codes * codes
        protection = 0 if rarity is None else xp.square((energy @ averaging.T) * ((local * local) @ rarity))
        energy *= xp.tile(1 / (1 + self.slope * frequency), (frames,))
        energy += protection
        energy *= energy if self.hard else xp.sqrt(energy)
        energy += 1
        codes -= codes / energy
        codes = courses.T @ xp.reshape(codes, (-1, frames, area)) if frames > 1 else codes
        shrunk = xp.reshape(xp.reshape(codes, (-1, area)) @ atoms, (count, -1, pixels)).mT @ local
        shrunk += mean
        return shrunk


def leading_spectra(moments: Array, rank: int) -> Array:
    """Return ``(patch, rank, channel)`` orthonormal rows near each matrix's leading eigenvectors.

    Two steps of subspace iteration serve as well as `eigh`, in a tenth of the time.
    """
    xp, start = namespace(moments), np.eye(rank, moments.shape[1])
    rows = like(start + 0.05 * np.random.default_rng(0).normal(size=start.shape), moments)
    total = xp.linalg.trace(moments)[:, None, None] + _TINY
    for _ in range(2):
        # The shift keeps the rows independent in a patch of one colour.
        rows = rows @ moments / total + 1e-5 * rows
        for k in range(rank):
            row = rows[:, k : k + 1]
            if k:
                row -= (row @ rows[:, :k].mT) @ rows[:, :k]
            row /= xp.sqrt(row @ row.mT) + _TINY
    return rows


def _whitening(video: Array, covariance: np.ndarray | None) -> tuple[Array, Array]:
    """Return the ``(band, channel)`` matrices to and from white channels, the strongest first."""
    if covariance is None:
        basis = spectra.principal_spectra(video[:, :, ::2, ::2], min(video.shape[1], _MOST_CHANNELS))
        return basis, basis
    variances, vectors = (part[..., ::-1][..., :_MOST_CHANNELS] for part in np.linalg.eigh(covariance))
    deviations = np.sqrt(variances / variances[0])
    return vectors / deviations, vectors * deviations


@cache
def _cosines(rows: int, cols: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the DCT of a patch, with one atom in each row, and each atom's spatial frequency."""
    down, across = np.indices((rows, cols)).reshape(2, -1)
    atoms = np.kron(dct_matrix(rows), dct_matrix(cols))
    return atoms.astype(np.float32), np.hypot(down / rows, across / cols).astype(np.float32)
