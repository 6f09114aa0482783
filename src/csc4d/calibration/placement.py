"""Which way up the mask lies, and where, by correlating its pattern with the detector's."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, ndimage

from csc4d._backend.arrays import Region, Source, single
from csc4d._backend.pieces import Lazy, arranged
from csc4d._backend.threads import parallel
from csc4d.data.rig import Rig

_TEMPLATE, _MOST_SHOTS, _MOST_BANDS = (96, 128), 4, 32


class Turn(NamedTuple):
    """What to do to a mask: first transpose it, and then flip it."""

    transpose: bool = False
    upside_down: bool = False
    mirror: bool = False

    def __str__(self) -> str:
        words = ("transposed", "upside down", "mirrored left to right")
        return " and ".join(itertools.compress(words, self))

    def applied(self, mask: Source) -> Source:
        """Return the turned ``(frame, shot, band, row, col)`` mask."""
        source = arranged(mask, "fsbrc", "fsbcr") if self.transpose else mask
        axes = tuple(itertools.compress((3, 4), self[1:]))

        def read(region: Region) -> np.ndarray:
            other = [slice(n - part.stop, n - part.start) for part, n in zip(region, source.shape, strict=True)]
            return np.flip(source[*(other[axis] if axis in axes else region[axis] for axis in range(5))], axes)

        return Lazy(tuple(source.shape), np.dtype(source.dtype), read) if axes else source


class Placement(NamedTuple):
    """How far down and right the pattern of a turned mask lies, and how high its peak stands above the others."""

    turn: Turn
    offset: tuple[int, int]
    height: float


def turns() -> Iterator[Turn]:
    """Yield all eight, of which the first changes nothing."""
    return itertools.starmap(Turn, itertools.product((False, True), repeat=3))


def place(images: np.ndarray, rig: Rig, exposure: int, turn: Turn, reach: Region) -> Placement:
    """Find the turned mask in the ``(shot, row, col)`` images of one exposure, at an offset within `reach`."""
    template, corner = _template(images[:_MOST_SHOTS])
    turned = replace(rig, mask=turn.applied(rig.mask))
    # Only this part of the scene can lie under the template.
    spans = [
        slice(min(max(0, start - part.stop + 1 - spread), length - 1), min(max(1, start + size - part.start), length))
        for start, size, part, spread, length in zip(
            corner, template.shape[1:], reach, rig.spread, turned.video_shape(1)[2:], strict=True
        )
    ]
    turned = turned.window(slice(exposure, exposure + 1), *spans)
    mask = single(turned.mask[:, :_MOST_SHOTS])
    patterns = replace(turned, mask=mask - mask.mean(axis=(3, 4), keepdims=True)).operator().patterns()
    patterns = patterns[0, :: -(-len(rig.shifts) // _MOST_BANDS)]
    shape = [fft.next_fast_len(a + b, real=True) for a, b in zip(template.shape[1:], patterns.shape[2:], strict=True)]
    spectrum = fft.rfft2(template, shape)
    power = ndimage.gaussian_filter(np.mean(np.abs(spectrum) ** 2, axis=0), shape[0] / 50, mode=("wrap", "reflect"))
    spectrum /= power + 1e-3 * power.mean() + 1e-30  # the scene's own detail is far from white

    def energy(band: np.ndarray) -> np.ndarray:
        return fft.irfft2(np.sum(spectrum * fft.rfft2(band, shape).conj(), axis=0), shape) ** 2

    total = sum(parallel(energy, patterns), np.zeros(shape))
    offsets = [
        np.arange(max(part.start, start - span.start - size + 1), min(part.stop, start - span.start + length))
        for part, start, span, size, length in zip(
            reach, corner, spans, patterns.shape[2:], template.shape[1:], strict=True
        )
    ]
    peaks = total[np.ix_(*(d - start + span.start for d, start, span in zip(offsets, corner, spans, strict=True)))]
    if not peaks.any():
        return Placement(turn, (max(0, reach[0].start), max(0, reach[1].start)), 0.0)
    best = np.unravel_index(peaks.argmax(), peaks.shape)
    usual = np.median(total[total > 0.05 * total.mean()])
    return Placement(turn, (int(offsets[0][best[0]]), int(offsets[1][best[1]])), float(peaks.max() / usual))


def _template(images: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return the fine pattern of the busiest part, at an even contrast, and that part's corner."""
    seen = np.isfinite(images)
    values = np.where(seen, images, 0) / (np.abs(images[seen]).max(initial=0) or 1)
    fine: Any = seen * (values - _mean(values, 9) / np.maximum(_mean(single(seen), 9), 1e-3))
    fine = fine - 0.9 * fine.mean(axis=0) if len(fine) > 1 else fine  # the scene's detail is common to the shots
    contrast, size = np.sqrt(np.maximum(_mean(np.mean(fine**2, axis=0), 9), 0)), np.minimum(_TEMPLATE, fine.shape[1:])
    busy = ndimage.uniform_filter(np.sqrt(contrast), size, mode="constant", origin=-(size // 2))
    busy = busy[: len(contrast) - size[0] + 1, : contrast.shape[1] - size[1] + 1]
    corner = tuple(map(int, np.unravel_index(busy.argmax(), busy.shape)))
    part = [slice(start, start + length) for start, length in zip(corner, size, strict=True)]
    return single(fine[:, *part] / (contrast[*part] + 0.3 * contrast[*part].mean() + 1e-30)), corner


def _mean(images: np.ndarray, side: int) -> np.ndarray:
    return ndimage.uniform_filter(images, side, axes=(-2, -1))


def find_window(images: np.ndarray, rig: Rig) -> tuple[Turn, tuple[int, ...]] | None:
    """Return the turn of the mask, and the top, bottom, left and right of the part of the images that it covers.

    The images are of the first exposure. None if the mask fits on them in neither way.
    """
    found = []
    for turn in turns():
        size = replace(rig, mask=turn.applied(rig.mask)).detector_shape(1)[2:]
        if min(spare := np.subtract(images.shape[1:], size)) >= 0:
            _, (top, left), height = place(images, rig, 0, turn, tuple(slice(0, room + 1) for room in spare))
            found.append((height, turn, (top, top + size[0], left, left + size[1])))
    return max(found)[1:] if found else None
