"""How the mask that each band sees differs from the one that was recorded."""

import math
from dataclasses import astuple, dataclass
from functools import cache
from typing import Any

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy, shape_of
from csc4d._backend.threads import parallel
from csc4d.errors import InputError

MOST_SHIFT, LEAST_BLUR, MOST_BLUR = 10_000.0, -0.4, 9.0
MOST_ROTATION, MOST_STRETCH = 10.0, 0.2
_TAPS = 14  # on each side of a kernel, before its tails are cut
_FAINT = 3e-4


@dataclass(frozen=True)
class Aberration:
    """A shift in pixels and a Gaussian blur in pixels², which change evenly from the first band to the last.

    Attributes
    ----------
    down, right
        Where the mask really lies, in the first band and in the last.
    tall, wide
        The variance of its blur, likewise. It is negative where the mask is sharper than it was recorded.
    rotation, stretch
        About its centre: degrees clockwise, and the share by which it is larger.
    """

    down: tuple[float, float] = (0.0, 0.0)
    right: tuple[float, float] = (0.0, 0.0)
    tall: tuple[float, float] = (0.0, 0.0)
    wide: tuple[float, float] = (0.0, 0.0)
    rotation: float = 0.0
    stretch: float = 0.0

    def __post_init__(self) -> None:
        if list(map(np.size, astuple(self))) != [2, 2, 2, 2, 1, 1] or not (np.abs(self.numbers) <= MOST_SHIFT).all():
            raise InputError(f"A shift or blur is two finite numbers, for the first band and the last: {self}.")
        if not all(LEAST_BLUR <= blur <= MOST_BLUR for blur in (*self.tall, *self.wide)):
            raise InputError(f"The variance of a blur must be from {LEAST_BLUR} to {MOST_BLUR} pixels².")
        if abs(self.rotation) > MOST_ROTATION or abs(self.stretch) > MOST_STRETCH:
            raise InputError(f"A mask may turn by {MOST_ROTATION:g} degrees, and stretch by {MOST_STRETCH:.0%}.")

    @classmethod
    def of(cls, numbers: Any) -> "Aberration":
        """Return the aberration with those ten `numbers`."""
        *pairs, (rotation, stretch) = np.reshape(numbers, (5, 2)).astype(float).tolist()
        down, right, tall, wide = map(tuple, pairs)
        return cls(down, right, tall, wide, rotation, stretch)

    @property
    def numbers(self) -> np.ndarray:
        """All ten numbers, in the order of the attributes."""
        return np.hstack(astuple(self), dtype=float)

    @property
    def field(self) -> np.ndarray:
        """The matrix that gives a place's further shift, from its ``(row, col)`` about the centre."""
        cos, sin = (wave(math.radians(self.rotation)) / (1 + self.stretch) for wave in (math.cos, math.sin))
        return np.array([[1 - cos, sin], [-sin, 1 - cos]])

    def __bool__(self) -> bool:
        return bool(self.numbers.any())

    def applied(self, mask: Source, bands: int) -> Source:
        """Return a ``(frame, shot, band or 1, row, col)`` mask as the bands see it. Its edges are repeated."""
        if not self:
            return mask
        ends = self.numbers[:8].reshape(4, 2)
        layers = mask.shape[2] if (ends[:, 0] == ends[:, 1]).all() else bands
        down, right, tall, wide = np.linspace(ends[:, 0], ends[:, 1], layers).T
        warped = _warped(mask, self.field) if self.field.any() else mask

        def read(region: Region) -> np.ndarray:
            wanted = range(region[2].start, region[2].stop)
            kernels = [(_kernel(down[b], tall[b]), _kernel(right[b], wide[b])) for b in wanted]
            spans = [
                slice(part.start + min(k[0] for k in along), part.stop + max(k[0] + len(k[1]) - 1 for k in along))
                for part, along in zip(region[3:], zip(*kernels, strict=True), strict=True)
            ]
            source = _repeating(warped, (*region[:2], region[2] if mask.shape[2] > 1 else slice(0, 1), *spans))
            block = np.empty(shape_of(region), np.float32)

            def fill(at: int) -> None:
                image = source[:, :, at % source.shape[2]]
                for part, span, (first, taps) in zip(region[3:], spans, kernels[at], strict=True):
                    image = _correlated(image, taps, part.start + first - span.start, part.stop - part.start).mT
                block[:, :, at] = image

            parallel(fill, range(len(kernels)))
            return block

        return Lazy((*mask.shape[:2], layers, *mask.shape[3:]), np.dtype(np.float32), read)


def _repeating(mask: Source, region: Region) -> np.ndarray:
    """Read floats from a region whose rows and columns may lie beyond the mask's edges."""
    rows, cols = (np.arange(p.start, p.stop).clip(0, n - 1) for p, n in zip(region[3:], mask.shape[3:], strict=True))
    block = np.asarray(mask[*region[:3], rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1], np.float32)
    return block.take(rows - rows[0], 3).take(cols - cols[0], 4)


def _correlated(images: np.ndarray, taps: np.ndarray, start: int, count: int) -> np.ndarray:
    """Return `count` rows, of which the first is the sum of `taps` times the rows from `start` on."""
    step = min(count, 64)
    matrix = np.zeros((step, step + len(taps) - 1), np.float32)
    matrix[np.arange(step)[:, None], np.add.outer(np.arange(step), np.arange(len(taps)))] = taps
    sizes = [(start + at, min(step, count - at)) for at in range(0, count, step)]
    strips = [matrix[:n, : n + len(taps) - 1] @ images[..., at : at + n + len(taps) - 1, :] for at, n in sizes]
    return np.concatenate(strips, axis=-2)


@cache
def _gaussians() -> tuple[np.ndarray, np.ndarray]:
    """Return the ratios q of sampled Gaussians q^(n²), and their variances. A negative ratio sharpens."""
    ratios, n = np.linspace(-0.3, 0.96, 1261), np.arange(-_TAPS, _TAPS + 1)
    taps = ratios[:, None] ** n**2
    return ratios, taps @ n**2 / taps.sum(axis=1)


def _kernel(shift: float, variance: float) -> tuple[int, np.ndarray]:
    """Return the taps that shift by a cubic spline and blur, and how far from a pixel the first one reads."""
    n, whole = np.arange(-_TAPS, _TAPS + 1), round(shift)
    distance = np.abs(n + shift - whole)
    spline = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    taps = np.convolve(spline, (math.sqrt(3) - 2) ** np.abs(n), "same")  # now it passes through the samples
    taps = np.convolve(taps, np.interp(variance, *_gaussians()[::-1]) ** n**2, "same")
    kept = np.flatnonzero(np.abs(taps) > _FAINT * taps.sum())
    taps = taps[kept[0] : kept[-1] + 1]
    return int(n[kept[0]]) - whole, taps / taps.sum()


def _warped(mask: Source, slopes: np.ndarray) -> Lazy:
    """Return the mask with each place moved by `slopes` times its distance from the centre."""
    from scipy.ndimage import map_coordinates

    centre = (np.array(mask.shape[3:]) - 1) / 2

    def read(region: Region) -> np.ndarray:
        places = np.mgrid[region[3:]].astype(float)
        places -= np.tensordot(slopes, places - centre[:, None, None], 1)
        spans = [slice(math.floor(axis.min()) - 8, math.ceil(axis.max()) + 9) for axis in places]
        places -= np.array([span.start for span in spans])[:, None, None]
        source = _repeating(mask, (*region[:3], *spans))
        images = source.reshape(-1, *source.shape[3:])
        return np.reshape(parallel(lambda image: map_coordinates(image, places), images), shape_of(region))

    return Lazy(tuple(mask.shape), np.dtype(np.float32), read)
