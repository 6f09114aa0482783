"""A `Bank` for float32 NumPy arrays, which takes 32 atoms through each FFT together.

Two real atoms share a complex lane, as q₁ − i q₂ with codes v₁ + i v₂. The real part of their convolution is
q₁ * v₁ + q₂ * v₂, so every sum over atoms is the Hermitian part of the sum over lanes.
"""

import math
from dataclasses import dataclass

import numpy as np

from csc4d._backend import lanes
from csc4d._backend.arrays import Shape
from csc4d._backend.lane_fft import LARGEST_RADIX, Plan, plan
from csc4d._backend.threads import in_shares
from csc4d.methods.csc import lane_kernels
from csc4d.methods.csc.bank import ROUNDING, Sums

_GROUP = 2 * lanes.LANES
_Pair = tuple[np.ndarray, np.ndarray]


def suits(shape: Shape) -> bool:
    """Say whether the lane FFT is quick for that shape."""
    return all(plan(size).radices.max(initial=1) <= LARGEST_RADIX for size in shape)


def _pack(atoms: np.ndarray) -> np.ndarray:
    """Return the atoms as ``(group, band, row, frame, col, 2, lane)``."""
    count, frames, bands, rows, cols = atoms.shape
    full = np.zeros((count + -count % _GROUP, frames, bands, rows, cols), np.float32)
    full[:count] = atoms
    packed = lanes.empty(len(full) // _GROUP, bands, rows, frames, cols)
    packed[...] = full.reshape(-1, 2, lanes.LANES, frames, bands, rows, cols).transpose(0, 4, 5, 3, 6, 1, 2)
    packed[..., 1, :] *= -1
    return packed


@dataclass(frozen=True)
class LaneBank:
    """Holds codes as ``(group, band, row, frame x col + 1, 2, lane)``.

    Each (frame, col) block fits a core's cache. The spare point after it stops blocks from sharing cache sets.
    """

    shape: Shape

    @property
    def _plans(self) -> tuple[Plan, ...]:
        return tuple(plan(size) for size in self.shape)

    def _scratch(self) -> np.ndarray:
        frames, bands, rows, cols = self.shape
        return lanes.empty(max((2 * frames + 1) * cols + 2, bands * rows) + LARGEST_RADIX)

    def _each(self, kernel: lane_kernels.Kernel, total: int, *arguments: object) -> None:
        in_shares(lambda first, last: kernel(first, last, self._plans, self._scratch(), *arguments), total)

    def blank(self, atoms: np.ndarray) -> np.ndarray:
        """See `Bank`."""
        frames, bands, rows, cols = self.shape
        return lanes.empty(-(-len(atoms) // _GROUP), bands, rows, frames * cols + 1)

    def _shrink(self, codes: _Pair, atoms: np.ndarray, gap: np.ndarray, threshold: float, *, back: bool) -> float:
        frames, bands, rows, cols = self.shape
        sizes, penalty = np.zeros((frames * cols, 8), np.float32), 0.0
        for old, new, packed in zip(*codes, _pack(atoms), strict=True):
            self._each(lane_kernels.begin_inverse, bands * rows, old, new, packed, np.ascontiguousarray(gap))
            self._each(lane_kernels.shrink_planes, len(sizes), new, np.float32(threshold), back, sizes)
            penalty += float(sizes.sum(dtype=np.float64))
        return penalty

    def update_codes(
        self, codes: _Pair, atoms: _Pair, gap: np.ndarray, threshold: float, *, hold_codes: bool
    ) -> tuple[float, Sums]:
        """See `Bank`."""
        penalty = self._shrink(codes, atoms[0], gap, threshold, back=True)
        return penalty, self._sums(codes[::-1], atoms, finish=True, hold_codes=hold_codes)

    def sums(self, codes: _Pair, atoms: _Pair) -> Sums:
        """See `Bank`."""
        return self._sums(codes, atoms, finish=False, hold_codes=False)

    def _sums(self, codes: _Pair, atoms: _Pair, *, finish: bool, hold_codes: bool) -> Sums:
        half = (*self.shape[:3], self.shape[3] // 2 + 1)
        sums = np.zeros(half, np.complex64), np.zeros(half, np.complex64), np.zeros(half, np.complex64)
        power = np.zeros(half, np.float32)
        flat = tuple(array.reshape(-1).view(np.float32) for array in (*sums, power))
        for group in zip(*codes, *map(_pack, atoms), strict=True):
            self._each(lane_kernels.add_sums, self.shape[2] // 2 + 1, *group, finish, hold_codes, flat)
        return Sums(*sums, power)

    def correlate(self, codes: np.ndarray, gap: np.ndarray, atoms: np.ndarray) -> np.ndarray:
        """See `Bank`."""
        count, frames, bands, rows, cols = atoms.shape
        crops = []
        for group in codes:
            corners = lanes.empty(*self.shape[1:3], frames, cols)
            self._each(
                lane_kernels.correlate_blocks, math.prod(self.shape[1:3]), group, np.ascontiguousarray(gap), corners
            )
            values = corners[..., 0, :] + 1j * corners[..., 1, :]
            for axis, size in ((2, rows), (1, bands)):
                turns = np.outer(np.arange(size), self._plans[axis].frequencies) / self.shape[axis]
                values = np.tensordot(np.exp(2j * np.pi * turns).astype(np.complex64), values, (1, 1))
            crops += [part.transpose(4, 2, 0, 1, 3) for part in (values.real, -values.imag)]
        return np.concatenate(crops)[:count] / np.float32(math.prod(self.shape))

    def nonzeros(self, codes: _Pair, atoms: np.ndarray) -> _Pair:
        """See `Bank`."""
        self._shrink(codes, atoms, np.zeros((*self.shape[:3], self.shape[3] // 2 + 1), np.complex64), 0, back=False)
        dense = codes[1]
        floor = ROUNDING * max(dense.max(), -dense.min())
        lines = dense.reshape(math.prod(dense.shape[:2]), -1)
        found = np.concatenate(
            [i * lines.shape[1] + np.flatnonzero(np.abs(line) > floor) for i, line in enumerate(lines)]
        )
        group, band, row, point, part, lane = np.unravel_index(found, dense.shape)
        atom, (frame, col) = group * _GROUP + part * lanes.LANES + lane, np.divmod(point, self.shape[3])
        indices = np.ravel_multi_index((atom, frame, band, row, col), (len(dense) * _GROUP, *self.shape))
        order = np.argsort(indices)
        return indices[order], dense.reshape(-1)[found][order]
