"""Super-resolution from motion: neighbouring frames sample the same scene at other sub-pixel positions."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter

from csc4d._backend.linear import conjugate_gradients
from csc4d._backend.threads import parallel
from csc4d.priors.flow import flow_features, optical_flow, warp_matrix

_REACH = 3  # frames on each side
_BEST_WEIGHT = 7.5  # of a perfectly matched sample, against 1 for a pixel of the prior
_MISMATCH = 4.0  # squared misfit, over the local detail, at which a sample's weight has fallen to about 1
_GAIN = 0.97  # a left-out frame must be predicted this much better


def fuse_frames(video: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Refit each frame of a sharp estimate to what its neighbours recorded, through the decimations `rows` and `cols`.

    A first round leaves one neighbour out, and only frames that then predict it better are refitted.
    """
    rows, cols = (matrix / np.linalg.norm(matrix, axis=1, keepdims=True) for matrix in (rows, cols))
    camera = sparse.kron(sparse.csr_array(rows), sparse.csr_array(cols), format="csr").astype(np.float32)
    fusion, frames = _Fusion(video, camera, (len(rows), len(cols))), list(range(len(video)))
    fused = video.copy()
    for on_trial in (True, False):
        features = flow_features(fused)
        results = parallel(lambda t: fusion.refit(t, fused[t], features, on_trial), frames if len(video) > 1 else [])  # noqa: B023
        frames = [frame for frame, result in zip(frames, results, strict=False) if result is not None]
        for frame, result in zip(frames, (result for result in results if result is not None), strict=True):
            fused[frame] = result
    return fused


def _columns(cube: np.ndarray) -> np.ndarray:
    """Return a ``(band, row, col)`` cube as ``(pixel, band)``."""
    return np.ascontiguousarray(cube.reshape(len(cube), -1).T)


class _Fusion:
    """A sharp estimate, which is the prior, and the camera that samples it."""

    def __init__(self, prior: np.ndarray, camera: Any, low_shape: tuple[int, int]) -> None:
        self._prior, self._camera, self._low_shape = prior, camera, low_shape
        self._samples = [camera @ _columns(cube) for cube in prior]
        self._averaging = sparse.diags_array(1 / camera.sum(axis=1)) @ camera

    def _detail(self, frame: int) -> np.ndarray:
        """Return the local energy of the finest detail at each sample: how wrong the prior may be there."""
        cube = self._prior[frame]
        energy = gaussian_filter(((cube - gaussian_filter(cube, (0, 0.7, 0.7))) ** 2).mean(axis=0), 1.5).ravel()
        return self._averaging @ (energy + 0.05 * energy.mean() + 1e-30)

    def refit(self, frame: int, start: np.ndarray, features: np.ndarray, on_trial: bool) -> np.ndarray | None:
        """Return the frame fitted to its neighbours. `on_trial`, return None unless that predicts the nearest one."""
        others = sorted((t for t in range(len(features)) if 0 < abs(t - frame) <= _REACH), key=lambda t: abs(t - frame))
        guess, detail = _columns(start), self._detail(frame)
        views, weights = [], []
        for other in others:
            warp, inside = warp_matrix(optical_flow(features[frame], features[other]))
            views.append(self._camera @ warp)
            misfit = ((views[-1] @ guess - self._samples[other]) ** 2).mean(axis=1).reshape(self._low_shape)
            misfit = np.minimum(gaussian_filter(misfit, 2).ravel() / detail / _MISMATCH, 1e6)
            weights.append((self._averaging @ inside > 0.99) / (1 / _BEST_WEIGHT + misfit**2))
        skip = int(on_trial and len(others) > 1)
        view = sparse.vstack([self._camera, *views[skip:]], format="csr")
        weight = np.concatenate([np.full(len(detail), _BEST_WEIGHT), *weights[skip:]]).astype(np.float32)[:, None]
        samples, back = np.concatenate([self._samples[t] for t in (frame, *others[skip:])]), view.T.tocsr()
        fitted = guess + conjugate_gradients(
            lambda x: back @ (weight * (view @ x)) + x,
            back @ (weight * (samples - view @ guess)) + _columns(self._prior[frame]) - guess,
            tolerance=1e-2,
            max_iterations=8,
        )
        before, after = (
            weights[0] @ ((views[0] @ x - self._samples[others[0]]) ** 2).sum(axis=1) for x in (guess, fitted)
        )
        return None if on_trial and not after < _GAIN * before else fitted.T.reshape(start.shape)
