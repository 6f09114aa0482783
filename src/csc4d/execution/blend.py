"""One video from overlapping tiles, computed piece by piece."""

import itertools
from collections.abc import Callable

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy, shape_of
from csc4d.execution.plan import Plan


def _fades(starts: tuple[int, ...], length: int, blind: int) -> list[np.ndarray]:
    """Return each tile's weights along one axis. They rise across the overlaps, and add up to one."""
    fades, total, inward = [], np.zeros(starts[-1] + length), np.arange(length) + 0.5 - blind
    for i, start in enumerate(starts):
        fade = np.ones(length)
        if i > 0:
            fade *= np.clip(inward / (starts[i - 1] + length - start - 2 * blind), 0, 1)
        if i < len(starts) - 1:
            fade *= np.clip(inward[::-1] / (start + length - starts[i + 1] - 2 * blind), 0, 1)
        total[start : start + length] += fade
        fades.append(fade)
    return [
        (fade / total[start : start + length]).astype(np.float32) for fade, start in zip(fades, starts, strict=True)
    ]


def blended(plan: Plan, tile: Callable[[int], Source]) -> Lazy:
    """Return the whole video, given the video of each tile by its number in ``plan.regions``."""
    fades = [_fades(*axis) for axis in zip(plan.starts, plan.lengths, plan.blind, strict=True)]

    def touching(axis: int, wanted: slice) -> list[tuple[int, slice, slice]]:
        """Each tile along an axis that meets `wanted`: its number, and the meeting in its and in the piece's terms."""
        ends = [
            (i, s, max(s, wanted.start), min(s + plan.lengths[axis], wanted.stop))
            for i, s in enumerate(plan.starts[axis])
        ]
        return [(i, slice(a - s, b - s), slice(a - wanted.start, b - wanted.start)) for i, s, a, b in ends if a < b]

    def read(region: Region) -> np.ndarray:
        piece, bands = np.zeros(shape_of(region), np.float32), region[1]
        for meeting in itertools.product(*map(touching, range(3), (region[0], *region[2:]))):
            place, (frames, rows, cols), (t, r, c) = zip(*meeting, strict=True)
            early, down, across = (fades[axis][i][inside] for axis, (i, inside, _) in enumerate(meeting))
            values = tile(int(np.ravel_multi_index(place, [len(fade) for fade in fades])))[frames, bands, rows, cols]
            piece[t, :, r, c] += values * (early[:, None, None, None] * np.outer(down, across))
        return piece

    return Lazy(plan.shape, np.dtype(np.float32), read)
