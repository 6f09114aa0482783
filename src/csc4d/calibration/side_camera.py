"""A second camera's grey or RGB video, as extra measurements."""

import math

import numpy as np

from csc4d._backend.arrays import Array, like, to_numpy
from csc4d.data.capture import Capture
from csc4d.errors import InputError
from csc4d.sensors.compose import Stacked
from csc4d.sensors.separable import Separable
from csc4d.solver.normalised import NormalisedData
from csc4d.solver.solve import Problem, first_estimate


def side_gains(capture: Capture, response: np.ndarray) -> np.ndarray:
    """Return each channel's brightness over what the main camera's smooth fit gives through `response`."""
    assert capture.side is not None
    data = NormalisedData(capture.rig.operator(), capture.measurements[...], 1.0)
    expected = np.einsum("cb,tbij->ctij", response, first_estimate(data)[0] * data.scale / data.gain)
    seen = np.moveaxis(capture.side[...], 1, 0).astype(np.float64)
    # Sums, unlike a least-squares slope, are not biased by the detail that the smooth fit lacks.
    ours, theirs = (np.sum(values, axis=(1, 2, 3), where=np.isfinite(seen)) for values in (expected, seen))
    if not ours.any() and not theirs.any():
        return np.ones(len(response))
    if not (ours * theirs > 0).all():
        raise InputError("The side video's gain cannot be found, since it or the measurements hold no light.")
    return theirs / ours


def with_side(problem: Problem, side: Array, response: np.ndarray) -> Problem:
    """Add the `side` video, which sees the bands through the ``(channel, band)`` `response`, gain included."""
    y, sensor = problem.measurements, problem.sensor
    # Each channel is scaled until its pixels weigh as much in the fit as the main camera's.
    scales = math.sqrt(float(sensor.gram.diagonal.mean())) / np.linalg.norm(response, axis=1)  # type: ignore[attr-defined]
    camera = Separable((like(response * scales[:, None], y), None, None))
    both = Stacked((sensor, camera), (tuple(y.shape), tuple(side.shape)))
    grey = np.nan_to_num(to_numpy(side)).mean(axis=1, keepdims=True)
    return Problem(both, both.join([y, side * like(scales[:, None, None], y)]), extras={"side": grey})
