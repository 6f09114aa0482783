"""A video to be shown, opened with the truth and the capture that it is set against."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csc4d.data.capture import Capture
from csc4d.errors import InputError
from csc4d.io.axes import Axes
from csc4d.io.capture import open_capture
from csc4d.io.video import Video, open_video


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
    """Open paths or arrays, and refuse those that do not belong together.

    A video without wavelengths takes those of its capture or its truth.
    """
    capture = None if capture is None else open_capture(capture)
    video = open_video(video, axes=axes, variable=variable, fits=lambda s: capture is None or s == capture.video_shape)
    shape = tuple(video.data.shape)
    if truth is not None:
        truth = open_video(truth, axes=truth_axes, fits=lambda other: other == shape, option="--truth-axes")
    for name, other in (("capture's scene", capture and capture.video_shape), ("truth", truth and truth.data.shape)):
        if other and tuple(other) != shape:
            raise InputError(
                f"The video has (frame, band, row, col) shape {shape}, but the {name} has {tuple(other)}. "
                "Check that the files belong together, and the order of their axes."
            )
    for lender in (capture and capture.rig, truth):
        if video.wavelengths is None and lender and lender.wavelengths is not None:
            video = replace(video, wavelengths=lender.wavelengths, wavelength_unit=lender.wavelength_unit)
    return Subject(video, truth, capture)


def band_axis(video: Video) -> tuple[np.ndarray, str]:
    """Return where each band lies on a plot's axis, and that axis's label."""
    if video.wavelengths is None:
        return np.arange(video.data.shape[1]), "Band"
    return np.array(video.wavelengths, float), labelled("Wavelength", video.wavelength_unit)


def labelled(name: str, unit: str) -> str:
    """Return an axis label."""
    return f"{name} ({unit})" if unit else name
