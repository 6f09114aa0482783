"""`upscale`: the sharp video behind a low-resolution one."""

import math
from typing import Any

import numpy as np

from csc4d._backend.arrays import Array, to_numpy
from csc4d._backend.devices import Device
from csc4d._backend.pieces import finite
from csc4d._backend.threads import thread_count
from csc4d.data.low_resolution import LowResolution, Sampling
from csc4d.errors import InputError
from csc4d.execution.job import About, Job
from csc4d.io.axes import Axes
from csc4d.io.video import open_video
from csc4d.methods.protocol import EXACT
from csc4d.solver.solve import Problem

_FUSION_BYTES = 1600  # for each pixel of each frame that is being fitted to its neighbours


def upscale(
    video: Any,
    factor: int | None = None,
    *,
    row_factor: int | None = None,
    col_factor: int | None = None,
    band_factor: int | None = None,
    sampling: Sampling = "box",
    blur: float = 0.0,
    axes: Axes = None,
    variable: str | None = None,
    dry_run: bool = False,
    **options: Any,
) -> Any:
    """Recover a video with more rows, columns or bands than the camera had.

    Parameters
    ----------
    video
        ``(frame, band, row, col)``: a path, a `Video`, or a NumPy, xarray or PyTorch array.
    factor
        For rows and columns. Default: 2, unless another factor is given.
    row_factor, col_factor, band_factor
        For one axis.
    sampling
        ``box``: each pixel is the mean of the sharp ones behind it. ``subsample``: it is the first of them.
    blur
        The deviation, in sharp pixels, of a Gaussian blur before the sampling.
    axes, variable
        How to read `video`: see `open_video`.
    dry_run, **options
        As for `reconstruct`. The `method` may also be ``bicubic``.

    Returns
    -------
    Reconstruction

    Examples
    --------
    >>> upscale(np.ones((2, 3, 8, 8)), 2, method="bicubic").video.shape
    (2, 3, 16, 16)
    """
    job = Job.checked([video], like=video, **options)
    low = open_video(video, axes=axes, variable=variable)
    if factor is None:
        factor = 2 if (row_factor, col_factor, band_factor) == (None, None, None) else 1
    bands, rows, cols = (
        usual if own is None else own for own, usual in ((band_factor, 1), (row_factor, factor), (col_factor, factor))
    )
    recording = LowResolution(finite(low.data, "The video"), (bands, rows, cols), sampling, blur)
    if recording.factors == (1, 1, 1) and not blur:
        raise InputError("Every factor is 1 and there is no blur, so there is nothing to recover.")
    frames, depth = recording.video_shape[:2]
    fusing = min(1, thread_count() / min(frames, 6)) if job.settings.method == "tight" and frames > 1 else 0
    plan = job.plan(recording, extra=fusing * _FUSION_BYTES / depth)
    if dry_run:
        return plan
    about = About(_finer(low.wavelengths, bands, sampling), low.wavelength_unit, low.units)
    settings = {"factors": [bands, rows, cols], "sampling": sampling, "blur": blur}
    return job.run(recording, _pose, plan, about, {"task": "upscale", "settings": settings})


def _pose(window: LowResolution, place: Device) -> Problem:
    measurements = place.put(window.measurements)
    sensor = window.operator(measurements)

    def use_motion(video: Array) -> Array:
        from csc4d.methods.fusion import fuse_frames

        fused = place.put(fuse_frames(to_numpy(video), *window.spatial_decimations()))
        return sensor.prox(sensor.forward(video), fused, EXACT / math.prod(window.factors))

    polish = use_motion if max(window.factors[1:]) > 1 else None
    return Problem(sensor, measurements, guess=window.interpolate(measurements), polish=polish)


def _finer(wavelengths: tuple[float, ...] | None, factor: int, sampling: Sampling) -> tuple[float, ...] | None:
    """Return the centres of the finer bands, continuing the spacing beyond each end."""
    if wavelengths is None or factor == 1:
        return wavelengths
    if len(wavelengths) == 1:
        return None
    extended = np.pad(wavelengths, 1, mode="reflect", reflect_type="odd")
    position = (np.arange(len(wavelengths) * factor) - ((factor - 1) / 2 if sampling == "box" else 0)) / factor
    return tuple(np.interp(position + 1, np.arange(len(extended)), extended).tolist())
