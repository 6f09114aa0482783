"""What the papers take from the truth, taken here from a first estimate: the smooth part and the starting atoms."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csc4d._backend.arrays import Array, Shape, like, namespace
from csc4d._backend.fourier import signal, spectrum

_SMOOTHNESS = 5.0
_SAMPLE = 3000


def smooth_part(video: Array) -> Array:
    """Return the minimiser of ‖l − video‖² + 5 ‖∇l‖² over rows and columns, with mirrored edges."""
    xp, smooth = namespace(video), namespace(video).empty_like(video)
    shape = (1, video.shape[1], *(2 * size if size > 1 else 1 for size in video.shape[2:]))
    rows, cols = (4 * np.sin(np.pi * np.arange(size) / size) ** 2 for size in shape[2:])
    gain = like(1 / (1 + _SMOOTHNESS * (rows[:, None] + cols[: shape[3] // 2 + 1])), video)
    for frame in range(video.shape[0]):
        mirrored = video[frame : frame + 1]
        for axis in (2, 3):
            mirrored = xp.concat([mirrored, xp.flip(mirrored, axis=axis)], axis=axis) if shape[axis] > 1 else mirrored
        smooth[frame] = signal(gain * spectrum(mirrored, shape), shape)[0, :, : video.shape[2], : video.shape[3]]
    return smooth


def random_atoms(count: int, extent: Shape, rng: np.random.Generator) -> np.ndarray:
    """Return the papers' start: Gaussian noise."""
    return rng.standard_normal((count, *extent))


def atoms_from(detail: np.ndarray, count: int, extent: Shape, rng: np.random.Generator) -> np.ndarray:
    """Return the principal components of a high-passed video's patches, tapered over rows and columns."""
    windows = sliding_window_view(detail, extent)
    patches = windows[tuple(rng.integers(size, size=_SAMPLE) for size in windows.shape[:4])].reshape(_SAMPLE, -1)
    atoms = random_atoms(count, extent, rng).reshape(count, -1)
    basis = atoms.T.astype(patches.dtype)
    for _ in range(4):
        basis = np.linalg.qr(patches.T @ (patches @ basis))[0]
    basis = basis @ np.linalg.svd(patches @ basis, full_matrices=False)[2].T
    atoms[: basis.shape[1]] = basis.T  # tiny atoms have too few components, and the rest stay random
    return atoms.reshape(count, *extent) * np.outer(*(np.hanning(size + 2)[1:-1] for size in extent[2:]))
