"""Linear maps that act on each axis of a video on its own, as matrix products."""

from collections.abc import Sequence

import numpy as np

from csc4d.numerics.arrays import Array, like, namespace, zeros
from csc4d.numerics.threads import parallel


def transform(video: Array, matrices: Sequence[Array | None]) -> Array:
    """Multiply the frame, band, row and column axes each by its matrix. None leaves an axis as it is."""
    xp = namespace(video)
    frames, bands, rows, cols = (None if matrix is None else like(matrix, video) for matrix in matrices)
    sizes = [size if m is None else m.shape[0] for size, m in zip(video.shape, matrices, strict=True)]
    result = zeros((video.shape[0], *sizes[1:]), video)

    def one(frame: int) -> None:
        cube = video[frame]
        if cols is not None:
            cube = xp.reshape(xp.reshape(cube, (-1, cube.shape[2])) @ cols.T, (*cube.shape[:2], -1))
        if rows is not None:
            cube = rows @ cube
        if bands is not None:
            cube = xp.reshape(bands @ xp.reshape(cube, (cube.shape[0], -1)), tuple(sizes[1:]))
        result[frame] = cube

    parallel(one, range(video.shape[0]))
    return result if frames is None else xp.reshape(frames @ xp.reshape(result, (video.shape[0], -1)), tuple(sizes))


def dct_matrix(size: int) -> np.ndarray:
    """Return the orthonormal DCT-II, with one basis vector in each row."""
    basis = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return basis / np.linalg.norm(basis, axis=1, keepdims=True)


def decay_matrix(size: int, length: float) -> np.ndarray:
    """Return the correlations exp(−distance / length) of a line of samples."""
    distance = np.abs(np.subtract.outer(np.arange(size), np.arange(size))) / length
    # Numbers too small to matter would turn subnormal in products, which is slow.
    return np.where(distance < 20, np.exp(-distance), 0)


def cubic(distance: np.ndarray, sharpness: float = 0.5) -> np.ndarray:
    """Return Keys's interpolation kernel, for distances up to 2."""
    x = np.abs(distance)
    return np.where(x < 1, ((2 - sharpness) * x - (3 - sharpness)) * x**2 + 1, sharpness * (((5 - x) * x - 8) * x + 4))
