"""An estimate, measured against the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csc4d._backend.pieces import Callback, finite, pieces, watched
from csc4d.data.video import Video
from csc4d.errors import InputError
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


def measure(
    estimate: Video, truth: Video, convention: str, peak: float | None, callback: Callback | None
) -> Comparison:
    """Compare two videos of one shape. See `compare`."""
    if convention not in CONVENTIONS:
        raise InputError(f"Unknown convention {convention!r}: choose one of {', '.join(CONVENTIONS)}.")
    if peak is not None and not 0 < peak < np.inf:
        raise InputError(f"The peak must be a positive number, but is {peak}.")
    a, b = finite(truth.data, "The truth", np.float64), finite(estimate.data, "The estimate", np.float64)
    peak = (
        peak or max(float(np.abs(values).max()) for _, values in pieces(watched(a, callback, "Finding the peak"))) or 1
    )
    found = errors(watched(a, callback, "Comparing"), b, peak, eight_bits=convention == "band-8bit")

    def psnr(axis: int | None) -> Any:
        values = decibels(found.squared.mean(axis)) if convention == "whole" else decibels(found.squared).mean(axis)
        return values.tolist()

    ssim, angle = (None if np.isnan(value) else float(value) for value in (found.similarity.mean(), found.angle))
    return Comparison(psnr(None), ssim, angle, convention, float(peak), tuple(psnr(1)), tuple(psnr(0)))
