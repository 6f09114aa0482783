"""Groups of similar patches: stacked as a matrix, they have low rank. The idea is that of WNNM and DeSCI."""

import math
from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Array, beside, namespace, to_numpy, zeros
from csc4d._backend.threads import parallel
from csc4d.priors.motion import still
from csc4d.priors.patches import Layout, overlap_add, patches_at, place
from csc4d.priors.protocol import Level

_BLOCK = 64  # groups that go through the products together


@dataclass(frozen=True)
class PatchGroups:
    """A denoiser of grey video.

    Attributes
    ----------
    side, stride, count
        A patch's side, the spacing of the patches that start a group, and the patches in each.
    scales, noisy_scale
        Multiply the threshold: falling from the first to the second for exact measurements, and steady for noisy ones.
    """

    side: int
    stride: int
    count: int
    scales: tuple[float, float]
    noisy_scale: float

    def denoise(self, noisy: Array, estimate: Array, level: Level, rng: np.random.Generator) -> Array:
        """Shrink the singular values of each group. Matching in `noisy` would gather patches with like artefacts."""
        from csc4d.priors.matching import similar_patches

        xp, (frames, bands, rows, cols) = namespace(noisy), noisy.shape
        layout = Layout(1, bands, min(self.side, rows), min(self.side, cols), self.stride)
        grey = to_numpy(xp.mean(estimate, axis=1))
        seeds = place(layout, grey[:, None], still(frames, rows, cols), rng)[:, 0]
        matches = similar_patches(grey, seeds, (layout.rows, layout.cols), self.count)
        (groups, count), corners = matches.shape, beside(matches.reshape(-1, 1), noisy)
        # The largest singular value of a matrix of noise at the threshold.
        scale = self.scales[0] * (self.scales[1] / self.scales[0]) ** level.progress
        edge = (
            (self.noisy_scale if level.noise else scale) * level.threshold * (math.sqrt(layout.size) + math.sqrt(count))
        )
        channels = xp.reshape(xp.permute_dims(noisy / edge, (0, 2, 3, 1)), (-1, bands))
        patches = xp.empty((groups, count, layout.size), dtype=noisy.dtype, device=noisy.device)
        block = _BLOCK if xp is np else groups

        def work(start: int) -> None:
            stack = patches_at(channels, corners[start * count : (start + block) * count], layout, cols)
            patches[start : start + block] = shrink_groups(xp.reshape(stack, (-1, count, layout.size)))

        parallel(work, range(0, groups, block))
        flat, weights = xp.reshape(patches, (groups * count, -1)), zeros((groups * count,), noisy) + 1
        channels = overlap_add(flat, weights, corners, layout, noisy.shape)
        return edge * xp.permute_dims(xp.reshape(channels, (frames, rows, cols, bands)), (0, 3, 1, 2))


def shrink_groups(groups: Array) -> Array:
    """Set each ``(patch, pixel)`` matrix's mean patch aside, and scale each singular value s by s⁴ / (s⁴ + 1).

    With G = X Xᵀ, that is X − (G² + I)⁻¹ X, which needs no SVD.
    """
    xp, count = namespace(groups), groups.shape[1]
    detail = groups - (zeros((1, count), groups) + 1 / count) @ groups
    gram = xp.astype(detail @ detail.mT, xp.float64)
    inverse = xp.linalg.inv(gram @ gram + xp.eye(count, dtype=gram.dtype, device=gram.device))
    return groups - xp.astype(inverse, groups.dtype) @ detail
