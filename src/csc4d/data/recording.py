"""What tiling needs of a job's input."""

from collections.abc import Sequence
from typing import Protocol, Self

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
    def sources(self) -> list[Source]:
        """Every array that the result depends on, measurements first."""

    def window(self, region: Region) -> Self:
        """Read the recording of a ``(frame, row, col)`` region of the scene."""

    def join(self, windows: Sequence[Self]) -> Self:
        """Return windows of one size as one recording, one after the other."""


def whole(recording: Recording) -> Region:
    """Return the region that is all of the scene."""
    frames, _, rows, cols = recording.video_shape
    return slice(0, frames), slice(0, rows), slice(0, cols)
