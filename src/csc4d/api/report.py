"""`report`: a video, and the evidence for it, as one HTML page."""

import math
from pathlib import Path
from typing import Any

from csc4d._backend.pieces import Callback
from csc4d.data.comparison import measure
from csc4d.errors import InputError
from csc4d.io.atomic import PathLike, atomic, check_output
from csc4d.io.axes import Axes
from csc4d.io.sources import files_behind, is_path
from csc4d.io.subject import open_subject

_LEAST_MEGABYTES = 2


def report(
    video: Any,
    output: PathLike,
    *,
    capture: Any = None,
    truth: Any = None,
    convention: str = "whole",
    peak: float | None = None,
    megabytes: float = 40,
    axes: Axes = None,
    variable: str | None = None,
    truth_axes: Axes = None,
    callback: Callback | None = None,
) -> Path:
    """Write one self-contained page that plays a video, shows any pixel's spectrum, and says how the run went.

    Parameters
    ----------
    video
        ``(frame, band, row, col)``: anything that `open_video` takes. The held-out error,
        convergence, atoms and settings come from the record that is saved with a reconstruction.
    output
        The ``.html`` file to write.
    capture
        The capture that the video came from. It adds the residual map.
    truth
        The true video. It adds PSNR, SSIM, spectral angle and error maps.
    convention, peak
        How to take the PSNR: see `compare`.
    megabytes
        The most that the page may take. Frames and pixels are thinned to fit, and the page says so.
    axes, variable
        How to read `video`: see `open_video`.
    truth_axes
        The truth's axes in their stored order.
    callback
        Called as ``callback(done, total, label)``.

    Returns
    -------
    Path
        `output`.
    """
    output = Path(output)
    check_output(output, files_behind([video, capture, truth]))
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise InputError(f"Cannot write a report to {output}: it must be a file whose name ends in .html.")
    if not _LEAST_MEGABYTES <= megabytes < math.inf:
        raise InputError(f"A report needs at least {_LEAST_MEGABYTES} MB, but --megabytes is {megabytes:g}.")
    subject = open_subject(video, truth, capture, axes=axes, variable=variable, truth_axes=truth_axes)
    comparison = subject.truth and measure(subject.video, subject.truth, convention, peak, callback)

    from csc4d.reporting.page import render_page

    # Names only: a page gets passed around, and the folders above a file are nobody else's business.
    sources = {"Video": video, "Capture": capture, "Truth": truth}
    names = {role: Path(source).absolute().name for role, source in sources.items() if is_path(source)}
    page = render_page(subject, names, comparison, megabytes, callback)
    with atomic(output) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")
    return output
