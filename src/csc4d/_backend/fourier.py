"""Real FFTs over the four axes of a video."""

import math
from typing import Any

import numpy as np

from csc4d._backend.arrays import Array, Shape, inner, namespace
from csc4d._backend.threads import thread_count

_AXES = (-4, -3, -2, -1)


def _library(array: Array) -> tuple[Any, dict[str, int]]:
    if namespace(array) is not np:
        return namespace(array).fft, {}
    import scipy.fft

    return scipy.fft, {"workers": thread_count()}


def spectrum(video: Array, shape: Shape) -> Array:
    """Return the half spectrum of `video`, padded with zeros to `shape`."""
    fft, options = _library(video)
    return fft.rfftn(video, s=shape, axes=_AXES, **options)


def signal(half: Array, shape: Shape) -> Array:
    """Return the video of that shape with that half spectrum."""
    fft, options = _library(half)
    return fft.irfftn(half, s=shape, axes=_AXES, **options)


def signal_norm(half: Array, shape: Shape) -> float:
    """Return the norm of the video with that half spectrum (Parseval)."""

    def energy(part: Array) -> float:
        xp = namespace(part)
        parts = [np.ascontiguousarray(part).view(part.real.dtype)] if xp is np else [xp.real(part), xp.imag(part)]
        return sum(inner(real, real) for real in parts)

    unpaired = energy(half[..., :1]) + (0 if shape[-1] % 2 else energy(half[..., -1:]))
    return math.sqrt(max(2 * energy(half) - unpaired, 0) / math.prod(shape))
