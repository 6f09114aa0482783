"""Optical flow between frames, as sparse matrices that warp one frame onto another."""

from typing import Any

import numpy as np

from csc4d._backend.separable import cubic

_WINDOW = 10  # the radius over which the flow is taken as constant


def flow_features(video: np.ndarray) -> np.ndarray:
    """Return the grey, slightly blurred frames on which flow is measured. The blur keeps aliasing out of it."""
    from scipy.ndimage import gaussian_filter

    grey = gaussian_filter(video.mean(axis=1), (0, 1, 1))
    return grey / (grey.std() or 1)


def optical_flow(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return, for each pixel of `target`, the ``(down, right)`` step to where it lies in `source` (Lucas–Kanade)."""
    from skimage.registration import optical_flow_ilk

    if min(target.shape) < 4:
        return np.zeros((2, *target.shape), np.float32)
    return np.nan_to_num(optical_flow_ilk(target, source, radius=_WINDOW, num_warp=3))


def warp_matrix(flow: np.ndarray) -> tuple[Any, np.ndarray]:
    """Return the cubic interpolation that turns flattened source into target, and which pixels it finds inside."""
    from scipy.sparse import csr_array

    rows, cols = flow.shape[1:]
    position = np.indices((rows, cols)) + flow
    taps = np.floor(position).astype(np.int64)[..., None] + np.arange(-1, 3)
    down, across = cubic(position[..., None] - taps, sharpness=0.75).astype(np.float32)
    pixels = np.clip(taps[0], 0, rows - 1)[..., None] * cols + np.clip(taps[1], 0, cols - 1)[..., None, :]
    weights = down[..., None] * across[..., None, :]
    matrix = csr_array((weights.ravel(), pixels.ravel(), 16 * np.arange(rows * cols + 1)), (rows * cols,) * 2)
    inside = (np.abs(position[0] - (rows - 1) / 2) < rows / 2) & (np.abs(position[1] - (cols - 1) / 2) < cols / 2)
    return matrix, inside.ravel()


def flow_penalty_gradient(video: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """Return the gradient of ½ Σ w Δ², where Δ is each frame less the next one warped onto it (CS Eq. 3).

    Pixels that draw on the same place share one unit of weight w, which keeps the gradient's gain near 4.
    """
    pixels = video.reshape(*video.shape[:2], -1)
    gradient = np.zeros_like(pixels)
    for frame, flow in enumerate(flows):
        warp, inside = warp_matrix(flow)
        weights = inside / np.maximum(warp @ warp.sum(axis=0), 1)
        difference = (pixels[frame] - pixels[frame + 1] @ warp.T) * weights
        gradient[frame] += difference
        gradient[frame + 1] -= difference @ warp
    return gradient.reshape(video.shape)
