"""FFTs of sixteen arrays at once, in place.

The forward transform leaves the frequencies in digit-reversed order, and the inverse takes them so. Nothing that
is done between the two depends on the order, so no pass is spent on sorting.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from csc4d._backend.jit import inline
from csc4d._backend.lanes import add, load, spread, store, subtract, times, times_conjugate

LARGEST_RADIX = 23
"""A larger prime factor makes this FFT slower than SciPy's."""


class Plan(NamedTuple):
    """The FFT of one length."""

    radices: np.ndarray
    roots: np.ndarray  # exp(−2πi k / length)
    frequencies: np.ndarray  # at each position of the output


@cache
def plan(length: int) -> Plan:
    """Return the plan for that length."""
    radices, rest = [], length
    for radix in (4, *range(2, length + 1)):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    frequencies = np.arange(length).reshape(radices[::-1]).T.ravel()
    roots = np.exp(-2j * np.pi * np.arange(length) / length)
    return Plan(np.array(radices, np.int64), roots.astype(np.complex64), np.ascontiguousarray(frequencies))


@inline
def fft2(data: np.ndarray, at: int, slow: Plan, fast: Plan, lines: int, inverse: bool, spare: np.ndarray) -> None:
    """Transform the 2D block that starts at point `at`, without scaling.

    Only its first `lines` lines are non-zero in the input of the forward transform, or wanted from the inverse.
    """
    width = len(fast.roots)
    if inverse:
        _fft(data, at, slow, width, inverse, spare)
    for line in range(lines):
        _fft(data, at + line * width, fast, 1, inverse, spare)
    if not inverse:
        _fft(data, at, slow, width, inverse, spare)


@inline
def _fft(data: np.ndarray, at: int, along: Plan, inner: int, inverse: bool, spare: np.ndarray) -> None:
    """Transform the first axis of a ``(length, inner)`` block: by decimation in frequency, or in time if `inverse`."""
    length, roots = len(along.roots), along.roots
    span = 1 if inverse else length
    for stage in range(len(along.radices)):
        radix = along.radices[-1 - stage if inverse else stage]
        span *= radix if inverse else 1
        legs, turns = span // radix, length // span
        for block in range(turns):
            for j in range(legs):
                first = at + (block * span + j) * inner
                if radix == 4:
                    _radix4(data, first, inner, legs * inner, roots, j * turns, inverse)
                elif radix == 2:
                    _radix2(data, first, inner, legs * inner, roots, j * turns, inverse)
                else:
                    _odd_radix(data, first, inner, legs * inner, roots, j * turns, inverse, radix, spare)
        span //= 1 if inverse else radix


@inline
def _radix2(data: np.ndarray, first: int, count: int, leg: int, roots: np.ndarray, turn: int, inverse: bool) -> None:
    w = spread(roots[turn])
    for i in range(first, first + count):
        a, b = load(data, i), load(data, i + leg)
        b = times_conjugate(b, w) if inverse else b
        store(data, i, add(a, b))
        store(data, i + leg, subtract(a, b) if inverse else times(subtract(a, b), w))


@inline
def _radix4(data: np.ndarray, first: int, count: int, leg: int, roots: np.ndarray, turn: int, inverse: bool) -> None:
    w1, w2, w3 = spread(roots[turn]), spread(roots[2 * turn]), spread(roots[3 * turn])
    for i in range(first, first + count):
        a, b, c, d = load(data, i), load(data, i + leg), load(data, i + 2 * leg), load(data, i + 3 * leg)
        if inverse:
            b, c, d = times_conjugate(d, w3), times_conjugate(c, w2), times_conjugate(b, w1)
        even, odd, p, q = add(a, c), add(b, d), subtract(a, c), subtract(b, d)
        b, c, d = (p[0] + q[1], p[1] - q[0]), subtract(even, odd), (p[0] - q[1], p[1] + q[0])
        if not inverse:
            b, c, d = times(b, w1), times(c, w2), times(d, w3)
        store(data, i, add(even, odd))
        store(data, i + leg, b)
        store(data, i + 2 * leg, c)
        store(data, i + 3 * leg, d)


@inline
def _odd_radix(
    data: np.ndarray,
    first: int,
    count: int,
    leg: int,
    roots: np.ndarray,
    turn: int,
    inverse: bool,
    radix: int,
    spare: np.ndarray,
) -> None:
    """Legs k and radix − k share their cosines and sines, which takes a quarter of a plain DFT's products."""
    half, step = radix // 2, len(roots) // radix
    for i in range(first, first + count):
        origin = whole = load(data, i)
        for k in range(1, half + 1):
            a, b = load(data, i + k * leg), load(data, i + (radix - k) * leg)
            if inverse:
                a, b = (
                    times_conjugate(b, spread(roots[(radix - k) * turn])),
                    times_conjugate(a, spread(roots[k * turn])),
                )
            store(spare, k, add(a, b))
            store(spare, half + k, subtract(a, b))
            whole = add(whole, add(a, b))
        store(data, i, whole)
        for k in range(1, half + 1):
            p, q, angle = origin, subtract(origin, origin), 0
            for j in range(1, half + 1):
                angle += k if angle + k < radix else k - radix
                (cosine, sine), a, b = spread(roots[angle * step]), load(spare, j), load(spare, half + j)
                p, q = (p[0] + cosine * a[0], p[1] + cosine * a[1]), (q[0] - sine * b[1], q[1] + sine * b[0])
            a, b = add(p, q), subtract(p, q)
            if not inverse:
                a, b = times(a, spread(roots[k * turn])), times(b, spread(roots[(radix - k) * turn]))
            store(data, i + k * leg, a)
            store(data, i + (radix - k) * leg, b)
