"""`reconstruct`: the video behind a capture, or behind the measurements of any sensor."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csc4d.cameras.capture import Capture
from csc4d.cameras.moved_mask import with_moved_mask
from csc4d.cameras.rig import Rig
from csc4d.cameras.side_camera import side_weights
from csc4d.errors import InputError
from csc4d.files.capture import open_capture
from csc4d.files.sources import is_path, is_xarray
from csc4d.files.stored import numbers
from csc4d.files.video import Video, same_kind
from csc4d.numerics.arrays import inner, like, namespace, to_numpy
from csc4d.numerics.devices import Place, is_tensor
from csc4d.numerics.pieces import Lazy
from csc4d.numerics.threads import thread_count, use_threads
from csc4d.sensors.protocol import Sensor
from csc4d.solver.rig_check import check_rig
from csc4d.solver.side import side_gains, with_side
from csc4d.solver.solve import Problem, solve
from csc4d.tasks.recovering import Job
from csc4d.tasks.result import Reconstruction
from csc4d.tiling.budget import size_text
from csc4d.tiling.plan import Plan, untiled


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
        result = _with_own_sensor(job, capture, sensor, weights, dry_run)
    elif weights is not None:
        raise InputError("Weights need a sensor, such as rig.operator(). In a capture, NaN leaves a pixel out.")
    else:
        result = _with_rig(job, _as_capture(capture, sensor), check, side_response, dry_run)
    if isinstance(result, Plan) or isinstance(result.video, Lazy):
        return result
    if is_xarray(capture):
        about = _about(sensor, "") if isinstance(sensor, Rig) else _about(None, "")
        return replace(result, video=same_kind(replace(about, data=to_numpy(result.video)), capture))
    return replace(
        result, video=Place.choose(None, capture).put(result.video) if is_tensor(capture) else to_numpy(result.video)
    )


def _as_capture(source: Any, rig: Rig | None) -> Capture:
    if rig is None:
        if not (is_path(source) or isinstance(source, Capture)):
            raise InputError("Bare measurements need their sensor. Pass one, or make a capture with import_capture.")
        return open_capture(source)
    if is_xarray(source):
        from csc4d.tasks.importing import import_capture

        return import_capture(source, rig=rig)
    return Capture(to_numpy(source), rig)


def _about(rig: Rig | None, units: str, shape: tuple[int, ...] = (1, 1, 1, 1)) -> Video:
    """Return a stand-in for the video that holds its wavelengths and units."""
    wavelengths = rig.wavelengths if rig and rig.sensor != "cacti" else None
    data = np.broadcast_to(np.float32(0), (1, len(wavelengths or [0]), 1, 1))
    return Video(data, wavelengths, rig.wavelength_unit if rig else "nm", units)


@dataclass(frozen=True)
class _Pose:
    """Turns a window of a capture into a problem. `side` is the second camera's response, gain included."""

    side: tuple[tuple[float, ...], ...] | None = None

    def __call__(self, window: Capture, place: Place) -> Problem:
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
        from csc4d.tiling.run import pilot_sample

        with use_threads():
            gains = side_gains(pilot_sample(capture, plan), response)
        pose, facts["settings"]["side_gain"] = (
            _Pose(tuple(map(tuple, (response * gains[:, None]).tolist()))),
            numbers(gains),
        )
    return job.run(capture, pose, plan, _about(capture.rig, capture.units), facts)


def _side_response(capture: Capture, given: Any) -> np.ndarray | None:
    if capture.side is None:
        if given is not None:
            raise InputError("The capture has no side video for that response. Add one with `import --side`.")
        return None
    shape = capture.side.shape[1], capture.video_shape[1]
    if given is None:
        return side_weights("grey" if shape[0] == 1 else "rgb", shape[1], capture.rig.wavelengths)
    from csc4d.files.sources import open_stored
    from csc4d.files.tables import per_band

    rows = per_band(given, "response").values if shape[0] == 1 and np.ndim(given) < 2 else open_stored(given).data[...]
    response = np.atleast_2d(np.asarray(rows, float))
    response = response.T if response.shape != shape else response
    if response.shape != shape or not np.isfinite(response).all() or not response.any(axis=1).all():
        raise InputError(
            f"The side response must be {shape[0]} x {shape[1]} finite numbers, with light in each channel."
        )
    return response


def _with_own_sensor(job: Job, source: Any, sensor: Sensor, weights: Any, dry_run: bool) -> Reconstruction | Plan:
    if not all(callable(getattr(sensor, name, None)) for name in ("forward", "adjoint")):
        raise InputError(f"A sensor is a Rig, or has forward and adjoint, but {sensor!r} came.")
    values = job.place.put(source if job.place.device else to_numpy(source))
    xp = namespace(values)
    values = values if values.dtype == xp.float64 else xp.astype(values, xp.float32)
    blank = sensor.adjoint(xp.zeros_like(values))
    if blank.ndim != 4 or tuple(sensor.forward(blank).shape) != tuple(values.shape):
        raise InputError(
            f"The sensor's adjoint gives shape {tuple(blank.shape)}, which must be (frame, band, row, col), and which "
            f"its forward must map back to the measurements' {tuple(values.shape)}."
        )
    # <H x, y> = <x, Hᵀ y> for an exact adjoint. With x = Hᵀ y, neither side is lost in rounding.
    probe = like(np.random.default_rng(0).normal(size=tuple(values.shape)), values)
    back = sensor.adjoint(probe)
    if not math.isclose(left := inner(sensor.forward(back), probe), right := inner(back, back), rel_tol=1e-2):
        raise InputError(
            f"The sensor's adjoint is not the transpose of its forward: a test gave {left:.4g} and {right:.4g}."
        )
    if weights is not None:
        weights = xp.astype(job.place.put(weights if job.place.device else to_numpy(weights)), values.dtype)
        if not bool(xp.all(xp.isfinite(weights) & (weights >= 0))):
            raise InputError("Weights must be finite, and not negative.")
    left_out = int(xp.sum(~xp.isfinite(values) | (False if weights is None else weights == 0)))
    if left_out == math.prod(values.shape):
        raise InputError("Every measurement is left out, so there is nothing to recover the video from.")
    plan = untiled(tuple(blank.shape), job.cost(tuple(blank.shape), [to_numpy(values)]), thread_count())
    if dry_run:
        return plan
    if job.scheduler or plan.memory > job.allowance(plan.memory):
        raise InputError(
            f"This job needs about {size_text(plan.memory)} on one machine, since a sensor of your own cannot be cut "
            "into tiles. Raise the memory, or pass fewer frames at a time."
        )
    solution = solve(Problem(sensor, values, weights), job.settings, callback=job.callback, keep_codes=True)
    return job.deliver(solution, _about(None, ""), {"task": "reconstruct", "left_out_pixels": left_out, "tiles": 1})
