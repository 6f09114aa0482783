"""What a job needs of its input, and how to pick a sample of it."""

import itertools
from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from csc4d._backend.arrays import Region, Shape, Source


class Recording(Protocol):
    """Measurements of a scene, which can be read window by window. Windows are plain data that workers can take."""

    @property
    def measurements(self) -> Source:
        """What was recorded."""

    @property
    def video_shape(self) -> Shape:
        """The ``(frame, band, row, col)`` shape of the scene."""

    @property
    def grain(self) -> Shape:
        """The ``(frame, row, col)`` steps at which the scene may be cut."""

    @property
    def reach(self) -> Shape:
        """How far from a cut, over ``(frame, row, col)``, the scene is not fully measured."""

    @property
    def seamless_axis(self) -> int:
        """The axis, of rows or columns, along which windows may be joined."""

    @property
    def sources(self) -> list[Source]:
        """Every array that the result depends on, measurements first."""

    def measured(self, region: Region) -> np.ndarray:
        """Read only the measurements of a ``(frame, row, col)`` region of the scene."""

    def window(self, region: Region) -> Self:
        """Read the recording of a ``(frame, row, col)`` region of the scene."""

    def join(self, windows: Sequence[Self], axis: int) -> Self:
        """Return windows of one size as one recording, one after the other along that axis of the video."""


def whole(recording: Recording) -> Region:
    """Return the region that is all of the scene."""
    frames, _, rows, cols = recording.video_shape
    return slice(0, frames), slice(0, rows), slice(0, cols)


def busiest_first(recording: Recording, lengths: Sequence[int], most: Sequence[int] = (0, 0, 0)) -> list[Region]:
    """Return regions of those lengths that cover the scene, or at `most` so many along each axis."""
    axes = []
    for extent, length, step, limit in zip(whole(recording), lengths, recording.grain, most, strict=True):
        starts = sorted({min(s, extent.stop - length) // step * step for s in range(0, extent.stop, length)})
        count = min(len(starts), limit or len(starts))
        picked = (starts[(2 * i + 1) * len(starts) // (2 * count)] for i in range(count))
        axes.append([slice(start, start + length) for start in picked])

    def activity(region: Region) -> float:
        values = recording.measured(region)
        values = values[np.isfinite(values)]
        return float(values.std(dtype=np.float64)) if values.size else 0.0

    return sorted(itertools.product(*axes), key=activity, reverse=True)


def sample_windows(recording: Recording, voxels: float) -> list[Region]:
    """Return a few regions of about that many voxels, the busiest first. They are long along any dispersion."""
    frames, bands, *plane = recording.video_shape
    span = min(frames, max(recording.grain[0], 3))
    span -= span % recording.grain[0]
    area, across = voxels / (bands * span), recording.seamless_axis - 2
    along = min(plane[1 - across], max(64, round(area**0.5), 5 * recording.reach[2 - across]))
    plane[1 - across], plane[across] = along, min(plane[across], max(24, round(area / along)))
    lengths = [max(step, size - size % step) for size, step in zip((span, *plane), recording.grain, strict=True)]
    return busiest_first(recording, lengths, most=(3, 4, 4))
