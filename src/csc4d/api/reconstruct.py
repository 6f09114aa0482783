"""`reconstruct`: the video behind a capture, or behind the measurements of any sensor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csc4d._backend.arrays import to_numpy
from csc4d._backend.devices import Device
from csc4d._backend.threads import use_threads
from csc4d.calibration.moved_mask import with_moved_mask
from csc4d.calibration.rig_check import check_rig
from csc4d.calibration.side_camera import side_gains, with_side
from csc4d.cameras.side import side_weights
from csc4d.data.capture import Capture
from csc4d.data.reconstruction import Reconstruction
from csc4d.data.rig import Rig
from csc4d.errors import InputError
from csc4d.execution.job import About, Job
from csc4d.execution.own_sensor import with_own_sensor
from csc4d.execution.pilot import pilot_sample
from csc4d.execution.plan import Plan
from csc4d.io.capture import open_capture
from csc4d.io.sources import is_path, is_xarray
from csc4d.io.stored import numbers
from csc4d.sensors.protocol import Sensor
from csc4d.solver.solve import Problem


def reconstruct(
    capture: Any,
    sensor: Sensor | Rig | None = None,
    *,
    weights: Any = None,
    check: bool = True,
    side_response: Any = None,
    dry_run: bool = False,
    **options: Any,
) -> Any:
    """Recover a spectral video from compressive measurements. No setting is needed.

    Parameters
    ----------
    capture
        A `Capture` or its path. With a `sensor`, the measurements: NumPy, xarray or PyTorch.
    sensor
        A `Rig`, or any object with `forward` and `adjoint`.
    weights
        With a sensor of your own: a weight for each measurement. Zero leaves it out, as NaN does.
    check
        First test the rig against the measurements, and correct an offset of the mask.
    side_response
        The side camera's ``(channel, band)`` sensitivities, up to a gain for each channel. Default: flat for grey,
        and three bells for RGB.
    dry_run
        Return the `Plan`, with its memory and time, and do nothing.
    output, save_dictionary
        Where to write the video, and the learned atoms. With an `output`, a stopped run can be resumed.
    dictionary
        Atoms to start from: an array, or a file from `save_dictionary`.
    memory
        Such as ``"2GB"``. A job that needs more is cut into tiles. Default: a safe share of what is free.
    scheduler
        The address of a ``dask.distributed`` scheduler to run the tiles on.
    device
        A PyTorch device, such as ``"cuda"``. Default: where the measurements are.
    callback
        Called as ``callback(done, total, label)``. Returning True cancels the run.
    **options
        `method`, `effort` and the other attributes of `Settings`.

    Returns
    -------
    Reconstruction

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
    job = Job.checked([capture, side_response], like=capture, **options)
    if job.settings.method == "bicubic":
        raise InputError("The method bicubic only upscales. Choose tight, csc4d, ssr, ssr-flow or tv.")
    if sensor is not None and not isinstance(sensor, Rig):
        return with_own_sensor(job, capture, sensor, weights, dry_run)
    if weights is not None:
        raise InputError("Weights need a sensor, such as rig.operator(). In a capture, NaN leaves a pixel out.")
    return _with_rig(job, _as_capture(capture, sensor), check, side_response, dry_run)


def _as_capture(source: Any, rig: Rig | None) -> Capture:
    if rig is None:
        if not (is_path(source) or isinstance(source, Capture)):
            raise InputError("Bare measurements need their sensor. Pass one, or make a capture with import_capture.")
        return open_capture(source)
    if is_xarray(source):
        from csc4d.api.import_capture import import_capture

        return import_capture(source, rig=rig)
    return Capture(to_numpy(source), rig)


@dataclass(frozen=True)
class _Pose:
    """Turns a window of a capture into a problem. `side` is the second camera's response, gain included."""

    side: tuple[tuple[float, ...], ...] | None = None

    def __call__(self, window: Capture, place: Device) -> Problem:
        measurements = place.put(window.measurements)
        problem = Problem(window.rig.operator(measurements), measurements)
        return problem if self.side is None else with_side(problem, place.put(window.side), np.array(self.side))


def _with_rig(job: Job, capture: Capture, check: bool, side_response: Any, dry_run: bool) -> Reconstruction | Plan:
    response, plan = _side_response(capture, side_response), job.plan(capture)
    if dry_run:
        return plan
    facts: dict[str, Any] = {"task": "reconstruct", "notes": [], "settings": {"sensor": capture.rig.sensor}}
    if check:
        found = check_rig(capture)
        facts["notes"] += [found.doubt] if found.doubt else []
        if any(found.offset):
            capture, (down, right) = with_moved_mask(capture, found.offset), found.offset
            facts["notes"].append(f"The mask lay {down:g} pixels down and {right:g} right of its place, and was moved.")
            facts["settings"]["mask_offset"] = list(found.offset)
    pose = _Pose()
    if response is not None:
        with use_threads():
            gains = side_gains(pilot_sample(capture, plan), response)
        pose, facts["settings"]["side_gain"] = (
            _Pose(tuple(map(tuple, (response * gains[:, None]).tolist()))),
            numbers(gains),
        )
    wavelengths = None if capture.rig.sensor == "cacti" else numbers(capture.rig.wavelengths)
    return job.run(capture, pose, plan, About(wavelengths, capture.rig.wavelength_unit, capture.units), facts)


def _side_response(capture: Capture, given: Any) -> np.ndarray | None:
    if capture.side is None:
        if given is not None:
            raise InputError("The capture has no side video for that response. Add one with `import --side`.")
        return None
    shape = capture.side.shape[1], capture.video_shape[1]
    if given is None:
        return side_weights("grey" if shape[0] == 1 else "rgb", shape[1], capture.rig.wavelengths)
    from csc4d.io.sources import open_stored
    from csc4d.io.tables import per_band

    rows = per_band(given, "response").values if shape[0] == 1 and np.ndim(given) < 2 else open_stored(given).data[...]
    response = np.atleast_2d(np.asarray(rows, float))
    response = response.T if response.shape != shape else response
    if response.shape != shape or not np.isfinite(response).all() or not response.any(axis=1).all():
        raise InputError(
            f"The side response must be {shape[0]} x {shape[1]} finite numbers, with light in each channel."
        )
    return response
