"""From the codes that a micromirror array was sent, to the masks that its detector saw."""

import math

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy, in_turn, pieces
from csc4d.errors import InputError


def one_cycle(codes: Source, shots: int) -> Lazy:
    """Return the frames of `shots` codes after which a list of them starts again at a frame's first shot."""
    return in_turn(codes, math.lcm(codes.shape[0] * codes.shape[1], shots) // shots, shots)


def enlarged(mask: Source, size: int) -> Source:
    """Return the mask with each mirror over `size` x `size` pixels."""

    def read(region: Region) -> np.ndarray:
        rows, cols = (np.arange(part.start, part.stop) // size for part in region[3:])
        block = np.asarray(mask[*region[:3], rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1])
        return block.take(rows - rows[0], 3).take(cols - cols[0], 4)

    shape = (*mask.shape[:3], *(size * length for length in mask.shape[3:]))
    return mask if size == 1 else Lazy(shape, np.dtype(mask.dtype), read)


def leaking(mask: Source, share: float) -> Lazy:
    """Return the mask if a mirror that is off passes that `share` of what one that is on does."""
    if not 0 <= share < 1:
        raise InputError(f"--leak is a share from 0 to below 1, such as 0.04 for 4%, but is {share:.3g}.")
    on = max(float(values.max()) for _, values in pieces(mask))
    return Lazy(tuple(mask.shape), np.dtype(np.float32), lambda region: share * on + (1 - share) * mask[region])


def leak_from(off: np.ndarray, shots: np.ndarray, mask: np.ndarray) -> float:
    """Return the leak, given an image with every mirror `off`, and the `shots` of the same scene through `mask`."""
    seen = np.isfinite(off) & np.isfinite(shots).all(axis=0)
    dim, lit, opened = float(off[seen].sum()), float(shots.mean(axis=0)[seen].sum()), float(mask.mean() / mask.max())
    if not dim < lit:
        raise InputError("The exposure for --leak is no darker than the shots. It must have every mirror off.")
    return max(0.0, dim * opened / (lit - dim + dim * opened))
