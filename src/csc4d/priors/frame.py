"""The tight frame: shrink every patch's coefficients, and learn from what survives."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from csc4d._backend.arrays import Array, like, namespace, zeros
from csc4d._backend.separable import dct_matrix
from csc4d._backend.threads import parallel
from csc4d.priors.patches import Layout, patches_at

_SOFTENING = 0.3  # added to magnitudes, in thresholds, before their logarithm is taken
_CONTEXTS = 8  # patterns of joint activity
_INERTIA = 0.02  # keeps atoms that no patch uses from turning at random
_SAMPLE = 8192  # patches that one update of the atoms looks at
_BLOCK = 256  # patches that go through the products together, and stay in a core's cache
_GROUP = 4  # blocks whose statistics one task adds up


@dataclass(frozen=True, eq=False)
class Frame:
    """Orthonormal atoms, and how the sizes of their coefficients go together.

    Attributes
    ----------
    atoms
        The square matrix W, with one atom in each column, over ``(frame, row, col, channel)``.
    typical, contexts
        The mean and leading principal components of the patches' log magnitudes.
    """

    atoms: Array
    typical: Array
    contexts: Array


def cosine_atoms(layout: Layout) -> np.ndarray:
    """Return DCT ⊗ DCT ⊗ DCT ⊗ channels."""
    return reduce(
        np.kron, [*(dct_matrix(n).T for n in (layout.frames, layout.rows, layout.cols)), np.eye(layout.channels)]
    )


def _patches(video: Array, corners: Array, layout: Layout, cols: int) -> Array:
    return namespace(video).reshape(patches_at(video, corners, layout, cols), (-1, layout.size))


def first_frame(atoms: Array, video: Array, corners: Array, layout: Layout, cols: int, threshold: float) -> Frame:
    """Return `atoms` with the statistics that they have on a sample of the video."""
    xp = namespace(video)
    sample = _patches(video, corners[:: max(1, corners.shape[0] // 2048)], layout, cols)
    logs = xp.log(xp.abs(sample @ atoms) / threshold + _SOFTENING)
    typical = xp.mean(logs, axis=0)
    logs -= typical
    contexts = like(np.random.default_rng(0).normal(size=(layout.size, min(_CONTEXTS, layout.size))), video)
    for _ in range(4):
        contexts = _next_contexts(contexts, logs.T @ (logs @ contexts))
    return Frame(atoms, typical, contexts)


def _next_contexts(contexts: Array, image: Array) -> Array:
    """Take one step of subspace iteration, given the covariance times the `contexts`."""
    return namespace(image).linalg.qr(image + 1e-3 * contexts)[0]


def shrink(
    frame: Frame, video: Array, corners: Array, layout: Layout, cols: int, threshold: float, gate: bool, learn: bool
) -> tuple[Array, Array, Frame]:
    """Return the shrunk patches, their weights, and the frame after what it learned from them.

    The expected size b of each coefficient c is predicted from all the coefficients of its patch. The soft rule
    takes threshold² / b off |c|, as a Laplace prior of that scale would. The `gate` multiplies c by
    b⁴ / (b⁴ + threshold⁴), which leaves real structure unbiased in noise.
    """
    xp, count = namespace(video), corners.shape[0]
    patches, weights = xp.empty((count, layout.size), dtype=video.dtype, device=video.device), zeros((count,), video)
    analysis, synthesis = frame.atoms / threshold, frame.atoms.T * threshold
    ones = zeros((layout.size,), video) + 1
    block = _BLOCK if xp is np else 1 << 16
    # Blocks are dealt to tasks in turn, so that any few tasks hold a fair sample of the video.
    starts = range(0, count, block)
    tasks = min(-(-len(starts) // _GROUP), 16)
    tasks += tasks % 2 * (tasks > 1)
    teachers = min(tasks, 2 * -(-tasks * _SAMPLE // (2 * count))) if learn else 0

    def work(task: int) -> tuple[Array, Array, Array, int]:
        drift, image, cross, seen = 0, 0, 0, 0
        for start in starts[task::tasks]:
            part = slice(start, min(start + block, count))
            coefficients = _patches(video, corners[part], layout, cols) @ analysis
            size = xp.abs(coefficients)
            logs = xp.log(size + _SOFTENING)
            logs -= frame.typical
            scores = logs @ frame.contexts
            drift, image = drift + xp.sum(logs, axis=0), image + logs.T @ scores
            expected = scores @ frame.contexts.T
            expected += frame.typical
            factors = _factors(xp.exp(expected), size, gate)
            weights[part] = 1 / (1 + factors @ ones)
            factors *= coefficients
            patches[part] = factors @ synthesis
            if task < teachers and seen * teachers < 2 * _SAMPLE:
                cross, seen = cross + coefficients.T @ factors, seen + coefficients.shape[0]
        return drift, image, cross, seen

    drift, image, cross, seen = (sum(parts) for parts in zip(*parallel(work, range(tasks)), strict=True))
    drift = drift / count
    contexts = _next_contexts(frame.contexts, image / count - drift[:, None] * (drift @ frame.contexts))
    atoms = _turn(frame.atoms, cross / seen) if learn else frame.atoms
    return patches, weights, Frame(atoms, frame.typical + drift, contexts)


def _factors(expected: Array, size: Array, gate: bool) -> Array:
    """Return the share of each coefficient to keep. `expected` is overwritten."""
    xp = namespace(size)
    expected -= _SOFTENING
    if gate:
        expected *= expected
        expected *= expected
        expected += 1
    else:
        expected *= size
        expected = xp.maximum(expected, like(1, size))
    return 1 - 1 / expected


def _turn(atoms: Array, cross: Array) -> Array:
    """Return the orthonormal atoms that best map the patches to their shrunk coefficients (Procrustes)."""
    xp = namespace(atoms)
    eye = xp.eye(cross.shape[0], dtype=cross.dtype, device=cross.device)
    # The singular values span ten orders of magnitude, from the patches' means to atoms that nothing uses.
    u, _, vt = xp.linalg.svd(xp.astype(cross + _INERTIA * eye, xp.float64))
    return atoms @ xp.astype(u @ vt, atoms.dtype)
