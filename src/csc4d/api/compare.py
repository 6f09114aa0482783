"""`compare`: PSNR, SSIM and spectral angle against a known truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csc4d._backend.pieces import Callback, finite, pieces, watched
from csc4d.errors import InputError
from csc4d.io.axes import Axes
from csc4d.io.video import Video, open_video
from csc4d.metrics import CONVENTIONS, decibels, errors


@dataclass(frozen=True)
class Comparison:
    """How close an estimate is to the truth.

    Attributes
    ----------
    psnr
        In dB, by `convention` and for `peak`. It is infinite for a perfect estimate.
    ssim
        The mean over each band of each frame. None for pictures under 3 pixels a side.
    spectral_angle
        The mean over the pixels where the truth is not black, in degrees. None for a single band.
    psnr_per_frame, psnr_per_band
        By the same convention.
    """

    psnr: float
    ssim: float | None
    spectral_angle: float | None
    convention: str
    peak: float
    psnr_per_frame: tuple[float, ...]
    psnr_per_band: tuple[float, ...]

    def __str__(self) -> str:
        lines = [f"PSNR            {self.psnr:.2f} dB ({CONVENTIONS[self.convention]}; peak {self.peak:g})"]
        if self.ssim is not None:
            lines.append(f"SSIM            {self.ssim:.4f}")
        if self.spectral_angle is not None:
            lines.append(f"Spectral angle  {self.spectral_angle:.2f} degrees")
        return "\n".join(lines)


def compare(
    truth: Any,
    estimate: Any,
    *,
    convention: str = "whole",
    peak: float | None = None,
    axes: Axes = None,
    estimate_axes: Axes = None,
    variable: str | None = None,
    callback: Callback | None = None,
) -> Comparison:
    """Measure an estimate against the truth, a few images at a time.

    Parameters
    ----------
    truth, estimate
        ``(frame, band, row, col)`` videos in the same units: paths, NumPy arrays, DataArrays or `Video` values.
    convention
        ``whole``: one mean squared error over the array. ``band``: the mean of the PSNRs of each band of each frame.
        ``band-8bit``: the same, with all three measures taken after clipping and rounding to 8 bits.
    peak
        The peak of the PSNR and the range of the SSIM. Default: the truth's largest magnitude.
    axes, estimate_axes, variable
        The stored axes of the truth and of the estimate, and the truth's name in its file: see `open_video`.
    callback
        Called as ``callback(done, total, label)``.

    Examples
    --------
    >>> round(compare(np.ones((1, 2, 4, 4)), np.full((1, 2, 4, 4), 0.9)).psnr)
    20
    """
    if convention not in CONVENTIONS:
        raise InputError(f"Unknown convention {convention!r}: choose one of {', '.join(CONVENTIONS)}.")
    if peak is not None and not 0 < peak < np.inf:
        raise InputError(f"The peak must be a positive number, but is {peak}.")
    first, second = _open_pair(truth, axes, variable, estimate, estimate_axes)
    a, b = finite(first.data, "The truth", np.float64), finite(second.data, "The estimate", np.float64)
    peak = (
        peak or max(float(np.abs(values).max()) for _, values in pieces(watched(a, callback, "Finding the peak"))) or 1
    )
    found = errors(watched(a, callback, "Comparing"), b, peak, eight_bits=convention == "band-8bit")

    def psnr(axis: int | None) -> Any:
        values = decibels(found.squared.mean(axis)) if convention == "whole" else decibels(found.squared).mean(axis)
        return values.tolist()

    ssim, angle = (None if np.isnan(value) else float(value) for value in (found.similarity.mean(), found.angle))
    return Comparison(psnr(None), ssim, angle, convention, float(peak), tuple(psnr(1)), tuple(psnr(0)))


def _open_pair(truth: Any, axes: Axes, variable: str | None, estimate: Any, other: Axes) -> tuple[Video, Video]:
    """Open both, letting either settle what the other's three axes are."""
    try:
        first = open_video(truth, axes=axes, variable=variable)
    except InputError as doubt:
        try:
            second = open_video(estimate, axes=other)
        except InputError:
            raise doubt from None
        first = open_video(truth, axes=axes, variable=variable, fits=lambda shape: shape == second.data.shape)
    else:
        second = open_video(
            estimate, axes=other, fits=lambda shape: shape == first.data.shape, option="--estimate-axes"
        )
    if tuple(first.data.shape) != tuple(second.data.shape):
        raise InputError(
            f"As (frame, band, row, col), the truth has shape {tuple(first.data.shape)} but the estimate "
            f"{tuple(second.data.shape)}. Check the files, or name their axes with --axes and --estimate-axes."
        )
    if first.wavelengths and first.wavelengths[::-1] == second.wavelengths != first.wavelengths:
        raise InputError("The truth and the estimate list their wavelengths in opposite orders. Reverse one's bands.")
    return first, second
