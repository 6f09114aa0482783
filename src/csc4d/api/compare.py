"""`compare`: PSNR, SSIM and spectral angle against a known truth."""

from functools import partial
from typing import Any

from csc4d._backend.pieces import Callback
from csc4d.data.comparison import Comparison, measure
from csc4d.io.axes import Axes
from csc4d.io.subject import subject_of
from csc4d.io.video import open_video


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
        ``(frame, band, row, col)`` videos in the same units: anything that `open_video` takes.
    convention
        ``whole``: one mean squared error over the array. ``band``: the mean of the PSNRs of each band of each frame.
        ``band-8bit``: the same, with all three measures taken after clipping and rounding to 8 bits.
    peak
        The peak of the PSNR and the range of the SSIM. Default: the truth's largest magnitude.
    axes, estimate_axes
        The axes of the truth, and of the estimate, in their stored order, such as ``row,col,band,frame``.
    variable
        Which array to take from the truth's file.
    callback
        Called as ``callback(done, total, label)``.

    Examples
    --------
    >>> import numpy as np
    >>> round(compare(np.ones((1, 2, 4, 4)), np.full((1, 2, 4, 4), 0.9)).psnr)
    20
    """
    open_estimate = partial(open_video, estimate, axes=estimate_axes, option="--estimate-axes")
    subject = subject_of(open_estimate, partial(open_video, truth, axes=axes, variable=variable))
    return measure(subject.video, subject.videos[1], convention, peak, callback)
