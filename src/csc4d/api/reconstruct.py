"""`reconstruct`: the video behind a capture, or behind the measurements of any sensor."""

from typing import Any

import numpy as np

from csc4d._backend.arrays import Shape, to_numpy
from csc4d._backend.pieces import Callback
from csc4d.calibration.side_camera import SideCamera
from csc4d.cameras.side import side_weights
from csc4d.data.capture import Capture
from csc4d.data.rig import Rig
from csc4d.errors import InputError
from csc4d.execution.batch import run_batch
from csc4d.execution.capture_task import CaptureTask
from csc4d.execution.job import Job
from csc4d.execution.own_sensor import OwnSensor, SensorTask
from csc4d.execution.run import run
from csc4d.io.atomic import PathLike
from csc4d.io.capture import is_capture, open_capture, open_rig, with_rig
from csc4d.io.sources import is_path, is_xarray, open_stored
from csc4d.io.tables import per_band
from csc4d.methods.protocol import Effort, TimeBasis
from csc4d.methods.settings import Settings
from csc4d.sensors.protocol import Sensor


def reconstruct(
    capture: Any,
    sensor: Sensor | Rig | None = None,
    *,
    rig: PathLike | Rig | None = None,
    each: bool = False,
    weights: Any = None,
    uncertainty: bool = False,
    check: bool = True,
    side_response: Any = None,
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
    """Recover a spectral video from compressive measurements. No setting is needed.

    Parameters
    ----------
    capture
        A `Capture` or its path. With a `sensor`, the measurements: NumPy, xarray or PyTorch.
    sensor
        Python only: a `Rig`, or any object with `forward` and `adjoint`.
    rig
        A saved rig. It replaces a capture's own, or lets the input be the camera's own file.
    each
        Recover each of several files to NAME.h5 in the folder `output`, and list them in summary.csv. The same call
        goes on where it stopped.
    uncertainty
        Also map the expected error, which takes twice the time. It is written as NAME-uncertainty.
    weights
        Python only, with a sensor of your own: a weight for each measurement. Zero leaves it out, as NaN does.
    check
        Fit the rig to the measurements. Without it, the rig is taken exactly as stated.
    side_response
        The side camera's ``(channel, band)`` sensitivities, up to a gain for each channel. Default: fitted.
    dry_run
        Give the plan, with its memory and time, and do nothing more.
    output
        Where to write the video. With it, a stopped run can be resumed.
    save_dictionary
        Where to write the learned atoms.
    start
        A video to start from, in place of a smooth fit.
    memory
        Such as ``2GB``. A job that needs more is cut into tiles. Default: a safe share of what is free.
    scheduler
        The address of a ``dask.distributed`` scheduler to run the tiles on.
    device
        A PyTorch device, such as ``cuda``. Default: where the measurements are.
    callback
        Called as ``callback(done, total, label)``. Returning True cancels the run.
    method, effort, max_iterations, tolerance, noise, strength, seed, time_basis, keep_hot_pixels
        See `Settings`.
    dictionary, freeze, atom_count, atom_shape
        See `Settings`.

    Returns
    -------
    Reconstruction
        With `each`, the rows of the summary instead.

    Raises
    ------
    InputError, MismatchError, DivergenceError

    Examples
    --------
    >>> import csc4d
    >>> capture = csc4d.simulate(csc4d.make_scene(2, 8, 24, 24)[0], "3d-cassi")
    >>> reconstruct(capture, effort="preview").video.shape
    (2, 8, 24, 24)
    """
    if each:
        return run_batch(reconstruct, capture, {k: v for k, v in locals().items() if k not in ("capture", "each")})
    job = Job.checked(locals(), capture, side_response, rig)
    if job.settings.entry.build is None:
        raise InputError(f"The method {method} only upscales. Choose another.")
    if sensor is not None and rig is not None:
        raise InputError("Give a sensor or a rig, and not both.")
    if sensor is not None and not isinstance(sensor, Rig):
        return run(job, SensorTask(OwnSensor.checked(sensor, job.device.put(capture), weights)))
    if weights is not None:
        raise InputError("Weights need a sensor, such as rig.operator(). In a capture, NaN leaves a pixel out.")
    capture = _as_capture(capture, sensor) if rig is None else _through(capture, rig)
    response = _side_response(capture, side_response)
    return run(job, CaptureTask(capture, check, SideCamera(response) if response else None, side_response is None))


def _as_capture(source: Any, rig: Rig | None) -> Capture:
    if rig is None:
        if not (is_path(source) or isinstance(source, Capture)):
            raise InputError("Bare measurements need their sensor. Pass one, or make a capture with import_capture.")
        return open_capture(source)
    if is_xarray(source):
        from csc4d.api.import_capture import import_capture

        return import_capture(source, rig=rig)
    return Capture(to_numpy(source), rig)


def _through(source: Any, rig: PathLike | Rig) -> Capture:
    from csc4d.api.import_capture import import_capture

    if is_capture(source):
        return with_rig(open_capture(source), rig if isinstance(rig, Rig) else open_rig(rig)[0])
    return import_capture(source, rig=rig)


def _side_response(capture: Capture, given: Any) -> list[list[float]] | None:
    if capture.side is None:
        if given is not None:
            raise InputError("The capture has no side video for that response. Add one with `import --side`.")
        return None
    shape = capture.side.shape[1], capture.video_shape[1]
    if given is None:
        return side_weights("grey" if shape[0] == 1 else "rgb", shape[1], capture.rig.wavelengths).tolist()
    rows = per_band(given, "response").values if shape[0] == 1 and np.ndim(given) < 2 else open_stored(given).data[...]
    response = np.atleast_2d(np.asarray(rows, float))
    response = response.T if response.shape != shape else response
    if response.shape != shape or not np.isfinite(response).all() or not response.any(axis=1).all():
        raise InputError(
            f"The side response must be {shape[0]} x {shape[1]} finite numbers, with light in each channel."
        )
    return response.tolist()
