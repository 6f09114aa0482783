"""`reconstruct` with a sensor that the user wrote."""

import math
from typing import Any

import numpy as np

from csc4d._backend.arrays import inner, like, namespace, to_numpy
from csc4d._backend.threads import thread_count
from csc4d.data.reconstruction import Reconstruction
from csc4d.errors import InputError
from csc4d.execution.budget import size_text
from csc4d.execution.job import About, Job, check_some_remain
from csc4d.execution.plan import Plan, untiled
from csc4d.sensors.protocol import Sensor
from csc4d.solver.solve import Problem, solve


def with_own_sensor(job: Job, source: Any, sensor: Sensor, weights: Any, dry_run: bool) -> Reconstruction | Plan:
    """Check the sensor against its measurements, and recover the video in one piece."""
    if not all(callable(getattr(sensor, name, None)) for name in ("forward", "adjoint")):
        raise InputError(f"A sensor is a Rig, or has forward and adjoint, but {sensor!r} came.")
    values = job.place.put(source)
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
        weights = xp.astype(job.place.put(weights), values.dtype)
        if weights.ndim > values.ndim or any(
            w not in (1, v) for w, v in zip(weights.shape[::-1], values.shape[::-1], strict=False)
        ):
            raise InputError(
                f"The weights have shape {tuple(weights.shape)}, but the measurements {tuple(values.shape)}."
            )
        weights = xp.broadcast_to(weights, values.shape)
        if not bool(xp.all(xp.isfinite(weights) & (weights >= 0))):
            raise InputError("Weights must be finite, and not negative.")
    left_out = int(xp.sum(~xp.isfinite(values) | (False if weights is None else weights == 0)))
    check_some_remain(left_out, tuple(values.shape))
    plan = untiled(tuple(blank.shape), job.cost(tuple(blank.shape), [to_numpy(values)]), thread_count())
    if dry_run:
        return plan
    if job.scheduler or plan.memory > job.allowance:
        raise InputError(
            f"This job needs about {size_text(plan.memory)} on one machine, since a sensor of your own cannot be cut "
            "into tiles. Raise the memory, or pass fewer frames at a time."
        )
    solution = solve(Problem(sensor, values, weights), job.settings, callback=job.callback, keep_codes=True)
    return job.deliver(solution, About(), {"task": "reconstruct", "left_out_pixels": left_out, "tiles": 1})
