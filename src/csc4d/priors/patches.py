"""Where patches lie, and how they are added back into a video.

A video is held here as ``(pixel, channel)``, with the pixels of all frames in one run.
"""

from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Array, Shape, beside, namespace, zeros
from csc4d._backend.jit import kernel
from csc4d._backend.threads import in_shares
from csc4d.priors.motion import CELL


@dataclass(frozen=True)
class Layout:
    """The size of a patch, and the spacing of patches over rows and columns."""

    frames: int
    channels: int
    rows: int
    cols: int
    stride: int

    @property
    def pixels(self) -> int:
        """The pixels in a patch."""
        return self.frames * self.rows * self.cols

    @property
    def size(self) -> int:
        """The numbers in a patch, which is also the count of atoms."""
        return self.pixels * self.channels


def place(layout: Layout, video: Array, motion: np.ndarray, rng: np.random.Generator) -> Array:
    """Return the ``(patch, frame of the patch)`` pixel at each top left corner.

    Every frame is covered by a grid with a fresh offset, and each patch is followed from there into the
    neighbouring frames.
    """
    frames, _, rows, cols = video.shape
    last = np.array([rows - layout.rows, cols - layout.cols])
    middle = np.array([layout.rows, layout.cols]) // 2
    strides = np.minimum(layout.stride, [layout.rows, layout.cols])
    corners = []
    for anchor in range(frames):
        grid = [
            np.unique(np.clip(np.arange(-rng.integers(s), n + s, s), 0, n)) for n, s in zip(last, strides, strict=True)
        ]
        track = {anchor: np.stack(np.meshgrid(*grid, indexing="ij"), axis=-1).reshape(-1, 2)}
        first = int(np.clip(anchor - (layout.frames - rng.integers(2)) // 2, 0, frames - layout.frames))
        for way, steps in enumerate((range(anchor, first + layout.frames - 1), range(anchor, first, -1))):
            for frame in steps:
                cell = (track[frame] + middle) // CELL
                moved = track[frame] + motion[way, frame, cell[:, 0], cell[:, 1]]
                track[frame + steps.step] = np.clip(moved, 0, last)
        corners.append(np.stack([(t * rows + track[t][:, 0]) * cols + track[t][:, 1] for t in sorted(track)], axis=1))
    return beside(np.concatenate(corners), video)


def _pixels_of(corners: Array, layout: Layout, cols: int) -> Array:
    """Return every pixel of those patches, patch by patch."""
    xp = namespace(corners)
    inside = np.add.outer(np.arange(layout.rows) * cols, np.arange(layout.cols)).ravel()
    return xp.reshape(corners[:, :, None] + xp.asarray(inside, device=corners.device), (-1,))


def patches_at(video: Array, corners: Array, layout: Layout, cols: int) -> Array:
    """Return a copy of those patches, as ``(patch, pixel, channel)``."""
    xp = namespace(video)
    return xp.reshape(xp.take(video, _pixels_of(corners, layout, cols), axis=0), (corners.shape[0], -1, video.shape[1]))


def overlap_add(patches: Array, weights: Array, corners: Array, layout: Layout, shape: Shape) -> Array:
    """Return the weighted mean of the patches at each pixel."""
    xp, (frames, _, rows, cols) = namespace(patches), shape
    total, mass = zeros((frames * rows * cols, layout.channels), patches), zeros((frames * rows * cols,), patches)
    if xp is np:
        blocks = patches.reshape(len(patches), layout.frames, layout.rows, -1)
        in_shares(_overlap_add, frames * rows, blocks, weights, corners, cols, total.reshape(-1), mass)
    else:
        # The array API has no scatter-add. This form of PyTorch's adds in a fixed order on a GPU.
        pixels, flat = (_pixels_of(corners, layout, cols),), xp.reshape(patches, (-1, layout.size))
        total.index_put_(pixels, xp.reshape(flat * weights[:, None], (-1, layout.channels)), accumulate=True)
        mass.index_put_(pixels, xp.repeat(weights, layout.pixels), accumulate=True)
    total /= mass[:, None]
    return total


@kernel
def _overlap_add(
    first: int,
    last: int,
    patches: np.ndarray,
    weights: np.ndarray,
    corners: np.ndarray,
    cols: int,
    total: np.ndarray,
    mass: np.ndarray,
) -> None:
    """Add what falls in rows `first` to `last`, counted through all frames."""
    channels, width = len(total) // len(mass), patches.shape[3]
    for patch in range(len(patches)):
        weight = weights[patch]
        for frame in range(patches.shape[1]):
            for row in range(patches.shape[2]):
                pixel = corners[patch, frame] + row * cols
                if first * cols <= pixel < last * cols:
                    source, target = patches[patch, frame, row], total[pixel * channels :]
                    for k in range(width):
                        target[k] += weight * source[k]
                    for k in range(width // channels):
                        mass[pixel + k] += weight
