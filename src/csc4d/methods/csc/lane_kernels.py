"""The Numba kernels of `LaneBank`.

Each takes its share of the work, the four axes' FFT plans, and scratch space of its own. A block is one
(band, row) position of the codes, and runs over (frame, col). A plane is the other way round.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy import ndarray

from csc4d.numerics.jit import inline, kernel
from csc4d.numerics.lane_fft import LARGEST_RADIX, Plan, fft2
from csc4d.numerics.lanes import Lanes, add, larger, load, splat, spread, store, times, times_conjugate, total

Kernel: TypeAlias = Callable[..., None]
Plans: TypeAlias = tuple[Plan, ...]

PLANES = 2
"""Neighbouring planes that are fetched together, since memory is read in runs longer than one point."""


@inline
def _mirror(frequency: int, size: int) -> int:
    return size - frequency if frequency else 0


@inline
def _block_fft(data: ndarray, at: int, plans: Plans, lines: int, inverse: bool, scratch: ndarray) -> None:
    fft2(data, at, plans[0], plans[3], lines, inverse, scratch[-LARGEST_RADIX:])


@inline
def _expand(atoms: ndarray, plans: Plans, band: int, row: int, scratch: ndarray, at: int) -> None:
    """Write the atoms' spectrum for one block into the scratch space. The atoms are tiny, so Q is never stored."""
    bands, rows, frames, cols = atoms.shape[:4]
    width, zero = len(plans[3].roots), (splat(0), splat(0))
    for point in range(at, at + len(plans[0].roots) * width):
        store(scratch, point, zero)
    for b in range(bands):
        phase = plans[1].roots[plans[1].frequencies[band] * b % len(plans[1].roots)]
        for r in range(rows):
            turn = spread(phase * plans[2].roots[plans[2].frequencies[row] * r % len(plans[2].roots)])
            for t in range(frames):
                source, target = ((b * rows + r) * frames + t) * cols, at + t * width
                for c in range(cols):
                    store(scratch, target + c, add(load(scratch, target + c), times(load(atoms, source + c), turn)))
    _block_fft(scratch, at, plans, frames, False, scratch)


@inline
def _times_gap(factor: ndarray, at: int, gap: ndarray, plans: Plans, band: int, row: int, scratch: ndarray) -> None:
    """Write factor* x gap for one block to the start of the scratch space. `gap` is a half spectrum."""
    frames, bands, rows, cols = gap.shape[0], gap.shape[1], gap.shape[2], len(plans[3].roots)
    b, r, columns = plans[1].frequencies[band], plans[2].frequencies[row], plans[3].frequencies
    for frame in range(frames):
        t = plans[0].frequencies[frame]
        near, far = gap[t, b, r], gap[_mirror(t, frames), _mirror(b, bands), _mirror(r, rows)]
        for col in range(cols):
            c, point = columns[col], frame * cols + col
            value = near[c] if c < len(near) else far[cols - c].conjugate()
            store(scratch, point, times_conjugate(spread(value), load(factor, at + point)))


@kernel
def begin_inverse(
    first: int, last: int, plans: Plans, scratch: ndarray, old: ndarray, new: ndarray, atoms: ndarray, gap: ndarray
) -> None:
    """Set `new` to V + Q* gap, transformed back along frames and columns."""
    pitch = old.shape[2]
    for block in range(first, last):
        band, row = divmod(block, old.shape[1])
        _expand(atoms, plans, band, row, scratch, 0)
        _times_gap(scratch, 0, gap, plans, band, row, scratch)
        for point in range(pitch - 1):
            store(new, block * pitch + point, add(load(scratch, point), load(old, block * pitch + point)))
        _block_fft(new, block * pitch, plans, len(gap), True, scratch)


@kernel
def shrink_planes(
    first: int, last: int, plans: Plans, scratch: ndarray, codes: ndarray, threshold: float, back: bool, sizes: ndarray
) -> None:
    """Finish the inverse transform, shrink (CS Eq. 24), add up the ℓ1 norm, and begin the way `back`."""
    bands, rows, pitch = codes.shape[:3]
    count, spare = bands * rows, scratch[-LARGEST_RADIX:]
    scale, limit, zero = splat(1 / (count * (pitch - 1))), splat(threshold), splat(0)
    for run in range(first, last):
        planes = min(PLANES, pitch - 1 - run * PLANES)
        for block in range(count):
            for plane in range(planes):
                store(scratch, plane * count + block, load(codes, block * pitch + run * PLANES + plane))
        for at in range(0, planes * count, count):
            fft2(scratch, at, plans[1], plans[2], bands, True, spare)
            size = zero
            for point in range(at, at + count):
                x, y = load(scratch, point)
                up = larger(x * scale - limit, zero), larger(y * scale - limit, zero)
                down = larger(zero - x * scale - limit, zero), larger(zero - y * scale - limit, zero)
                store(scratch, point, (up[0] - down[0], up[1] - down[1]))
                size = size + ((up[0] + down[0]) + (up[1] + down[1]))
            sizes[run] += total(size)
            if back:
                fft2(scratch, at, plans[1], plans[2], bands, False, spare)
        for block in range(count):
            for plane in range(planes):
                store(codes, block * pitch + run * PLANES + plane, load(scratch, plane * count + block))


@inline
def _half_total(value: Lanes) -> np.complex64:
    return np.complex64(complex(total(value[0]), total(value[1]))) * np.float32(0.5)


@kernel
def add_sums(
    first: int,
    last: int,
    plans: Plans,
    scratch: ndarray,
    codes: ndarray,
    codes_before: ndarray,
    atoms: ndarray,
    atoms_before: ndarray,
    finish: bool,
    hold_codes: bool,
    product: ndarray,
    lagged: ndarray,
    cross: ndarray,
    power: ndarray,
) -> None:
    """Add to the `Sums` at row frequencies ±`first` to ±`last`, after `finish`ing the codes' forward transform."""
    (frames, bands, rows, half), cols, pitch = power.shape, len(plans[3].roots), codes.shape[2]
    for block in range(bands * rows):
        band, row = divmod(block, rows)
        b, r = plans[1].frequencies[band], plans[2].frequencies[row]
        if not first <= min(r, rows - r) < last:
            continue
        if finish:
            _block_fft(codes, block * pitch, plans, frames, False, scratch)
        _expand(atoms, plans, band, row, scratch, 0)
        _expand(atoms_before, plans, band, row, scratch, pitch - 1)
        for frame in range(frames):
            t = plans[0].frequencies[frame]
            t2, b2, r2 = _mirror(t, frames), _mirror(b, bands), _mirror(r, rows)
            for col in range(cols):
                point = frame * cols + col
                a, a_before = load(scratch, point), load(scratch, pitch - 1 + point)
                z, z_before = load(codes, block * pitch + point), load(codes_before, block * pitch + point)
                if hold_codes:
                    a, a_before, z, z_before = z, z_before, a, a_before
                az, az_before = _half_total(times(a, z)), _half_total(times(a, z_before))
                aa_before, aa = _half_total(times_conjugate(a, a_before)), np.float32(0.5) * total(a[0] * a[0] + a[1] * a[1])
                c = plans[3].frequencies[col]
                if c < half:
                    product[t, b, r, c] += az
                    lagged[t, b, r, c] += az_before
                    cross[t, b, r, c] += aa_before
                    power[t, b, r, c] += aa
                c = _mirror(c, cols)
                if c < half:
                    product[t2, b2, r2, c] += az.conjugate()
                    lagged[t2, b2, r2, c] += az_before.conjugate()
                    cross[t2, b2, r2, c] += aa_before.conjugate()
                    power[t2, b2, r2, c] += aa


@kernel
def correlate_blocks(
    first: int, last: int, plans: Plans, scratch: ndarray, codes: ndarray, gap: ndarray, corners: ndarray
) -> None:
    """Set `corners` to V* gap, transformed back along frames and columns and cropped to the atoms' extent."""
    frames, cols = corners.shape[2:4]
    for block in range(first, last):
        band, row = divmod(block, codes.shape[1])
        _times_gap(codes, block * codes.shape[2], gap, plans, band, row, scratch)
        _block_fft(scratch, 0, plans, frames, True, scratch)
        for t in range(frames):
            for c in range(cols):
                store(corners, (block * frames + t) * cols + c, load(scratch, t * len(plans[3].roots) + c))
