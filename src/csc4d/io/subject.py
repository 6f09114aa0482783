"""A video, opened with the truth and the capture that it is set against."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from csc4d.calibration.as_fitted import as_fitted
from csc4d.data.capture import Capture
from csc4d.data.video import Video
from csc4d.errors import InputError
from csc4d.io.axes import Axes
from csc4d.io.capture import open_capture
from csc4d.io.video import open_video

Opener = Callable[..., Video]
"""`open_video`, with all but `fits` given."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A video, and a truth and a capture that are known to have its shape."""

    video: Video
    truth: Video | None = None
    capture: Capture | None = None

    @property
    def videos(self) -> list[Video]:
        """The video, then the truth if there is one."""
        return [self.video] if self.truth is None else [self.video, self.truth]


def open_subject(
    video: Any,
    truth: Any = None,
    capture: Any = None,
    *,
    axes: Axes = None,
    variable: str | None = None,
    truth_axes: Axes = None,
) -> Subject:
    """Open paths or arrays, and refuse those that do not belong together."""
    true = None if truth is None else partial(open_video, truth, axes=truth_axes, option="--truth-axes")
    return subject_of(partial(open_video, video, axes=axes, variable=variable), true, capture)


def subject_of(video_of: Opener, truth_of: Opener | None, capture: Any = None) -> Subject:
    """Open a video and its truth, letting the capture, or either of them, settle what the others' axes are.

    A video without wavelengths takes those of its capture or its truth.
    """
    capture = None if capture is None else open_capture(capture)
    shapes = [capture.video_shape] if capture else []
    for opener in (video_of, truth_of) if truth_of and not capture else ():
        with suppress(InputError):
            shapes.append(opener().data.shape)
    for shape in shapes or [None]:
        video, truth = video_of(fits=lambda s: s == shape), truth_of and truth_of(fits=lambda s: s == shape)  # noqa: B023
        if not truth or truth.data.shape == video.data.shape:
            break
    for name, other in (("capture's scene", capture and capture.video_shape), ("truth", truth and truth.data.shape)):
        if other and tuple(other) != tuple(video.data.shape):
            raise InputError(
                f"The video has (frame, band, row, col) shape {tuple(video.data.shape)}, but the {name} has "
                f"{tuple(other)}. Check that the files belong together, and the order of their axes."
            )
    if truth and truth.wavelengths and truth.wavelengths[::-1] == video.wavelengths != truth.wavelengths:
        raise InputError("The truth and the estimate list their wavelengths in opposite orders. Reverse one's bands.")
    for lender in (capture and capture.rig, truth):
        if video.wavelengths is None and lender and lender.wavelengths is not None:
            video = replace(video, wavelengths=lender.wavelengths, wavelength_unit=lender.wavelength_unit)
    return Subject(video, truth, capture and as_fitted(capture, video.record))
