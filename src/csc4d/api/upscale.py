"""`upscale`: the sharp video behind a low-resolution one."""

from typing import Any

from csc4d._backend.arrays import Shape
from csc4d._backend.pieces import Callback, finite
from csc4d.data.low_resolution import LowResolution, Sampling
from csc4d.errors import InputError
from csc4d.execution.job import Job
from csc4d.execution.run import run
from csc4d.execution.upscale_task import UpscaleTask
from csc4d.io.atomic import PathLike
from csc4d.io.axes import Axes
from csc4d.io.video import open_video
from csc4d.methods import DEFAULT
from csc4d.methods.protocol import Effort, TimeBasis
from csc4d.methods.settings import Settings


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
    method: str = Settings.method,
    effort: Effort = Settings.effort,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    noise: str = Settings.noise,
    strength: float = Settings.strength,
    seed: int = Settings.seed,
    dictionary: Any = None,
    freeze: bool = False,
    atom_count: int | None = None,
    atom_shape: Shape | None = None,
    time_basis: TimeBasis = Settings.time_basis,
    keep_hot_pixels: bool = False,
    start: Any = None,
    output: PathLike | None = None,
    save_dictionary: PathLike | None = None,
    memory: str | float | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    dry_run: bool = False,
    callback: Callback | None = None,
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
    method, effort, max_iterations, tolerance, noise, strength, seed, time_basis, keep_hot_pixels, dictionary, freeze
        See `Settings`.
    atom_count, atom_shape, start, output, save_dictionary, memory, scheduler, device, dry_run, callback
        As for `reconstruct`.

    Returns
    -------
    Reconstruction

    Examples
    --------
    >>> import numpy as np
    >>> upscale(np.ones((2, 3, 8, 8)), 2, method="bicubic").video.shape
    (2, 3, 16, 16)
    """
    job = Job.checked(locals(), video)
    low = open_video(video, axes=axes, variable=variable)
    if factor is None:
        factor = 2 if (row_factor, col_factor, band_factor) == (None, None, None) else 1
    bands, rows, cols = (
        usual if own is None else own for own, usual in ((band_factor, 1), (row_factor, factor), (col_factor, factor))
    )
    recording = LowResolution(finite(low.data, "The video"), (bands, rows, cols), sampling, blur)
    if recording.factors == (1, 1, 1) and not blur:
        raise InputError("Every factor is 1 and there is no blur, so there is nothing to recover.")
    return run(job, UpscaleTask(recording, method == DEFAULT, low.wavelengths, low.wavelength_unit, low.units))
