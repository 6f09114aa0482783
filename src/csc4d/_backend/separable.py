"""Linear maps that act on each axis of a video on its own, as matrix products."""

from collections.abc import Sequence

import numpy as np

from csc4d._backend.arrays import Array, floats, like, multiply, namespace, to_numpy
from csc4d._backend.threads import by_pieces, by_pixels

_STRIP = 128  # outputs of a long axis that are computed together


def transform(video: Array, matrices: Sequence[Array | None]) -> Array:
    """Multiply the frame, band, row and column axes each by its matrix. None leaves an axis as it is."""
    xp, video, (frames, bands, rows, cols) = namespace(video), floats(video), matrices
    if rows is not None or cols is not None:
        down, across = (None if matrix is None else _strips(matrix, video) for matrix in (rows, cols))
        planes = xp.reshape(video, (-1, *video.shape[2:]))
        size = [
            n if matrix is None else matrix.shape[0] for n, matrix in zip(video.shape[2:], (rows, cols), strict=True)
        ]
        result = xp.empty((planes.shape[0], *size), dtype=video.dtype, device=video.device)

        def spatial(part: slice) -> None:
            block = planes[part]
            if across:
                lines = xp.reshape(block, (-1, block.shape[2]))
                block = xp.reshape(
                    xp.concat([lines[:, span] @ m.T for span, m in across], axis=1), (*block.shape[:2], -1)
                )
            result[part] = xp.concat([m @ block[:, span] for span, m in down], axis=1) if down else block

        by_pieces(spatial, planes)
        video = xp.reshape(result, (*video.shape[:2], *size))
    if bands is not None:
        spectra, bands = xp.reshape(video, (*video.shape[:2], -1)), like(bands, video)
        mixed = xp.empty((video.shape[0], bands.shape[0], spectra.shape[2]), dtype=video.dtype, device=video.device)
        by_pixels(lambda t, at: multiply(bands, spectra[t, :, at], mixed[t, :, at]), video, *mixed.shape[::2])
        video = xp.reshape(mixed, (*mixed.shape[:2], *video.shape[2:]))
    if frames is not None:
        video = xp.reshape(like(frames, video) @ xp.reshape(video, (video.shape[0], -1)), (-1, *video.shape[1:]))
    return video


def _strips(matrix: Array, other: Array) -> list[tuple[slice, Array]]:
    """Cut a long matrix into strips of rows, less their columns of zeros, so that a banded one costs linear time."""
    values = to_numpy(matrix)
    if len(values) <= 2 * _STRIP:
        return [(slice(None), like(matrix, other))]
    strips = []
    for start in range(0, len(values), _STRIP):
        used = np.flatnonzero(values[start : start + _STRIP].any(axis=0))
        span = slice(int(used.min(initial=values.shape[1])), int(used.max(initial=0)) + 1)
        strips.append((span, like(matrix[start : start + _STRIP, span], other)))
    return strips


def dct_matrix(size: int) -> np.ndarray:
    """Return the orthonormal DCT-II, with one basis vector in each row."""
    basis = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def decay_matrix(size: int, length: float) -> np.ndarray:
    """Return the correlations exp(−distance / length) of a line of samples."""
    distance = np.abs(np.subtract.outer(np.arange(size), np.arange(size))) / length
    # Numbers too small to matter would turn subnormal in products, which is slow.
    return np.where(distance < 14, np.exp(-distance), 0)


def cubic(distance: np.ndarray, sharpness: float = 0.5) -> np.ndarray:
    """Return Keys's interpolation kernel, for distances up to 2."""
    x = np.abs(distance)
    return np.where(x < 1, ((2 - sharpness) * x - (3 - sharpness)) * x**2 + 1, sharpness * (((5 - x) * x - 8) * x + 4))
