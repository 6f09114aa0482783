"""The task of `reconstruct`, for a sensor that the user wrote."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from csc4d._backend.arrays import Array, Region, Shape, Source, beside, floats, inner, like, namespace, to_numpy
from csc4d._backend.devices import Device
from csc4d._backend.linear import finite
from csc4d.data.record import Record
from csc4d.data.video import Video
from csc4d.errors import InputError
from csc4d.sensors.protocol import Sensor
from csc4d.solver.solve import Problem


class _Watched:
    """A user's sensor, whose first NaN or infinity stops the run."""

    def __init__(self, sensor: Any) -> None:
        self._sensor = sensor
        offered = (name for name in ("gram", "factor", "sums", "shared_code") if hasattr(sensor, name))
        vars(self).update({name: getattr(sensor, name) for name in offered})

    def forward(self, video: Array) -> Array:
        finite(float(abs(measurements := self._sensor.forward(video)).max()))
        return measurements

    def adjoint(self, measurements: Array) -> Array:
        finite(float(abs(video := self._sensor.adjoint(measurements)).max()))
        return video


@dataclass(frozen=True, eq=False)
class OwnSensor:
    """A `Recording` that cannot be cut. Measurements without weight are NaN. `response` stands for the sensor."""

    sensor: Sensor
    measurements: Array
    weights: Array
    response: np.ndarray  # to a random probe, so that another sensor never resumes this one's work
    reach = (0, 0, 0)
    seamless_axis = 2

    @classmethod
    def checked(cls, sensor: Sensor, values: Array, weights: Any) -> "OwnSensor":
        """Test the sensor against its measurements."""
        if not all(callable(getattr(sensor, name, None)) for name in ("forward", "adjoint")):
            raise InputError(f"A sensor is a Rig, or has forward and adjoint, but {sensor!r} came.")
        xp, values, sensor, shape = namespace(values), floats(values), _Watched(sensor), tuple(values.shape)
        probe = like(np.random.default_rng(0).normal(size=shape), values)
        if (back := sensor.adjoint(probe)).ndim != 4 or tuple((again := sensor.forward(back)).shape) != shape:
            raise InputError(
                f"The sensor's adjoint gives shape {tuple(back.shape)}, which must be (frame, band, row, col), and "
                f"which its forward must map back to the measurements' {shape}."
            )
        # <H x, y> = <x, Hᵀ y> for an exact adjoint. With x = Hᵀ y, neither side is lost in rounding.
        if not math.isclose(left := inner(again, probe), right := inner(back, back), rel_tol=1e-2):
            raise InputError(
                f"The sensor's adjoint is not the transpose of its forward: a test gave {left:.4g} and {right:.4g}."
            )
        weights = like(beside(np.ones(1) if weights is None else to_numpy(weights), values), values)
        sizes = zip(weights.shape[::-1], shape[::-1], strict=False)
        if weights.ndim > values.ndim or any(own not in (1, size) for own, size in sizes):
            raise InputError(f"The weights have shape {tuple(weights.shape)}, but the measurements {shape}.")
        if not bool(xp.all(xp.isfinite(weights) & (weights >= 0))):
            raise InputError("Weights must be finite, and not negative.")
        return cls(sensor, xp.where(weights > 0, values, like(np.nan, values)), weights, to_numpy(back))

    @property
    def video_shape(self) -> Shape:
        """The shape of the scene."""
        return self.response.shape

    @property
    def grain(self) -> Shape:
        """All of the scene."""
        return self.video_shape[0], *self.video_shape[2:]

    @property
    def sources(self) -> list[Source]:
        """Every array that the result depends on."""
        return [to_numpy(self.measurements), np.atleast_1d(to_numpy(self.weights)), self.response]

    def measured(self, region: Region) -> np.ndarray:
        """Return all the measurements."""
        return to_numpy(self.measurements)

    def window(self, region: Region) -> "OwnSensor":
        """Return the only window."""
        return self


@dataclass(frozen=True, eq=False)
class SensorTask:
    """A `Task` that takes its sensor as it is."""

    recording: OwnSensor
    extra_bytes = 0.0

    def calibrated(self) -> tuple["SensorTask", Record]:
        """Change nothing."""
        return self, {"task": "reconstruct"}

    def problem(self, device: Device) -> Problem:
        """Return the measurements, which are on that device already."""
        return Problem(self.recording.sensor, self.recording.measurements, self.recording.weights)

    def labelled(self, values: Source) -> Video:
        """Return the result, of which nothing more is known."""
        return Video(values)
