"""The Numba kernels of `LaneBank`.

Each takes its share of the work, the four axes' FFT plans, and scratch space of its own. A block is one
(band, row) position of the codes, and runs over (frame, col). A plane is the other way round.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy import ndarray

from csc4d._backend.jit import inline, kernel
from csc4d._backend.lane_fft import LARGEST_RADIX, Plan, fft2
from csc4d._backend.lanes import (
    LANES,
    add,
    fetch,
    larger,
    load,
    splat,
    spread,
    store,
    store_totals,
    times,
    times_conjugate,
)

Kernel: TypeAlias = Callable[..., None]
Plans: TypeAlias = tuple[Plan, ...]


@inline
def _mirror(frequency: int, size: int) -> int:
    return size - frequency if frequency else 0


@inline
def _block_fft(data: ndarray, at: int, plans: Plans, lines: int, inverse: bool, scratch: ndarray) -> None:
    fft2(data, at, plans[0], plans[3], lines, inverse, scratch[-LARGEST_RADIX:])


@inline
def _expand(atoms: ndarray, plans: Plans, band: int, row: int, scratch: ndarray, at: int, codes: ndarray) -> None:
    """Write the atoms' spectrum for one block into the scratch space. The atoms are tiny, so Q is never stored.

    This needs no memory traffic, so meanwhile it fetches the same block of `codes`.
    """
    ahead = (band * codes.shape[1] + row) * codes.shape[2]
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
                    fetch(codes, ahead + (source + c) // 2)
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
        _expand(atoms, plans, band, row, scratch, 0, old)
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
    for plane in range(first, last):
        for block in range(count):
            store(scratch, block, load(codes, block * pitch + plane))
        fft2(scratch, 0, plans[1], plans[2], bands, True, spare)
        size = zero
        for block in range(count):
            fetch(codes, block * pitch + plane + 1)
            x, y = load(scratch, block)
            up = larger(x * scale - limit, zero), larger(y * scale - limit, zero)
            down = larger(zero - x * scale - limit, zero), larger(zero - y * scale - limit, zero)
            store(scratch, block, (up[0] - down[0], up[1] - down[1]))
            size = size + ((up[0] + down[0]) + (up[1] + down[1]))
        store_totals(sizes, plane, (size, zero, zero, zero, zero, zero, zero, zero))
        if back:
            fft2(scratch, 0, plans[1], plans[2], bands, False, spare)
        for block in range(count):
            store(codes, block * pitch + plane, load(scratch, block))


@inline
def _add_line(sums: tuple[ndarray, ...], at: int, totals: ndarray, mirrored: bool) -> None:
    """Add half of a line's totals to the half spectra: as they are, or conjugated and at the opposite frequencies."""
    product, lagged, cross, power = sums[0][2 * at :], sums[1][2 * at :], sums[2][2 * at :], sums[3][at:]
    real, imaginary = np.float32(0.5), np.float32(-0.5 if mirrored else 0.5)
    for c in range(len(totals) // 2 + 1):
        row, i = totals[np.uint64(_mirror(c, len(totals)) if mirrored else c)], np.uint64(2 * c)
        j = np.uint64(2 * c + 1)
        product[i], product[j] = product[i] + real * row[0], product[j] + imaginary * row[1]
        lagged[i], lagged[j] = lagged[i] + real * row[2], lagged[j] + imaginary * row[3]
        cross[i], cross[j] = cross[i] + real * row[4], cross[j] + imaginary * row[5]
        power[c] += real * row[6]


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
    sums: tuple[ndarray, ...],
) -> None:
    """Add to the flat `sums` at row frequencies ±`first` to ±`last`. `finish` first completes the codes' FFT."""
    frames, (bands, rows, pitch), cols = len(plans[0].roots), codes.shape[:3], len(plans[3].roots)
    (product, lagged, cross, power), half = sums, cols // 2 + 1
    totals = scratch[2 * pitch :].reshape(-1, 8)[:cols]
    for block in range(bands * rows):
        band, row = divmod(block, rows)
        b, r = plans[1].frequencies[band], plans[2].frequencies[row]
        if not first <= min(r, rows - r) < last:
            continue
        _expand(atoms, plans, band, row, scratch, 0, codes)
        _expand(atoms_before, plans, band, row, scratch, pitch - 1, codes_before)
        if finish:
            _block_fft(codes, block * pitch, plans, frames, False, scratch)
        for frame in range(frames):
            t = plans[0].frequencies[frame]
            near = ((t * bands + b) * rows + r) * half
            far = ((_mirror(t, frames) * bands + _mirror(b, bands)) * rows + _mirror(r, rows)) * half
            for line in (near, far):
                for run in range(line // LANES, (line + half) // LANES + 1):
                    fetch(product, run), fetch(lagged, run), fetch(cross, run), fetch(power, run // 2)
            for col in range(cols):
                point = frame * cols + col
                a, a_before = load(scratch, point), load(scratch, pitch - 1 + point)
                z, z_before = load(codes, block * pitch + point), load(codes_before, block * pitch + point)
                if hold_codes:
                    a, a_before, z, z_before = z, z_before, a, a_before
                size = a[0] * a[0] + a[1] * a[1]
                terms = (*times(a, z), *times(a, z_before), *times_conjugate(a, a_before), size, size)
                store_totals(totals, plans[3].frequencies[col], terms)
            _add_line(sums, near, totals, False)
            _add_line(sums, far, totals, True)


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
