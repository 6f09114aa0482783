"""Sensors made from other sensors."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from csc4d._backend.arrays import Array, Region, Shape, beside, floats, namespace, zeros
from csc4d.sensors.gram import Gram
from csc4d.sensors.metric import Factor, factor_of
from csc4d.sensors.protocol import Sensor, Summed, gram_of, prox, shares_code, sums_of, woodbury_prox


def corner(shape: Shape) -> Region:
    """Return the subscript of the leading block of that shape."""
    return tuple(slice(size) for size in shape)


def pad(array: Array, shape: Shape) -> Array:
    """Return `array` followed by zeros along each axis, up to `shape`."""
    if tuple(array.shape) == tuple(shape):
        return array
    padded = zeros(shape, array)
    padded[corner(array.shape)] = array
    return padded


@dataclass(frozen=True, eq=False)
class Identity:
    """See every voxel: sparse representation, denoising and, with weights, inpainting."""

    sums: ClassVar[Summed] = "nothing"
    gram: ClassVar[Gram] = Gram(1.0)

    prox = woodbury_prox

    def forward(self, video: Array) -> Array:
        """Return the video."""
        return floats(video)

    def adjoint(self, measurements: Array) -> Array:
        """Return the measurements."""
        return floats(measurements)


@dataclass(frozen=True, eq=False)
class Weighted:
    """W H: multiply each detector pixel by a weight. Fit it to ``weights * measurements``; zero leaves a pixel out."""

    sensor: Sensor
    weights: Array

    prox = woodbury_prox

    def forward(self, video: Array) -> Array:
        """Return W H video."""
        return beside(self.weights, video) * self.sensor.forward(video)

    def adjoint(self, measurements: Array) -> Array:
        """Return Hᵀ W measurements."""
        return self.sensor.adjoint(beside(self.weights, measurements) * measurements)

    @property
    def sums(self) -> Summed:
        """What one detector pixel adds up."""
        return sums_of(self.sensor)

    @property
    def shared_code(self) -> bool:
        """Whether every band passes the same code."""
        return shares_code(self.sensor)

    @cached_property
    def gram(self) -> Gram | None:
        """W H Hᵀ W."""
        gram = gram_of(self.sensor)
        return gram.weighted(self.weights) if gram else None

    def factor(self, covariance: np.ndarray, weights: Array, rho: float) -> Factor:
        """Factor the sensor under both weights."""
        return factor_of(self.sensor, covariance, beside(self.weights, weights) * weights, rho)


@dataclass(frozen=True, eq=False)
class Padded:
    """See only the leading block `seen` of a video of a larger `shape`. The rest is unmeasured."""

    sensor: Sensor
    seen: Shape
    shape: Shape

    def forward(self, video: Array) -> Array:
        """Return the measurements of the block."""
        return self.sensor.forward(video[corner(self.seen)])

    def adjoint(self, measurements: Array) -> Array:
        """Return Hᵀ measurements, padded with zeros."""
        return pad(self.sensor.adjoint(measurements), self.shape)

    def prox(self, measurements: Array, guess: Array, rho: float) -> Array:
        """Fit the block, and keep the guess elsewhere."""
        video = namespace(guess).asarray(floats(guess), copy=True)
        video[corner(self.seen)] = prox(self.sensor, measurements, guess[corner(self.seen)], rho)
        return video


@dataclass(frozen=True, eq=False)
class Stacked:
    """Several cameras that film the same frames.

    Their measurements, of the given `shapes`, follow one another along the shot axis. Smaller detectors are
    padded with pixels that see nothing.
    """

    sensors: tuple[Sensor, ...]
    shapes: tuple[Shape, ...]

    prox = woodbury_prox

    def join(self, parts: list[Array]) -> Array:
        """Return the cameras' measurements as one array."""
        plane = [max(shape[axis] for shape in self.shapes) for axis in (2, 3)]
        return namespace(parts[0]).concat([pad(part, (*part.shape[:2], *plane)) for part in parts], axis=1)

    def split(self, measurements: Array) -> list[Array]:
        """Return each camera's own measurements."""
        starts = [sum(shape[1] for shape in self.shapes[:i]) for i in range(len(self.shapes))]
        return [measurements[:, start:][corner(shape)] for start, shape in zip(starts, self.shapes, strict=True)]

    def forward(self, video: Array) -> Array:
        """Return every camera's measurements."""
        return self.join([sensor.forward(video) for sensor in self.sensors])

    def adjoint(self, measurements: Array) -> Array:
        """Return Hᵀ measurements."""
        first, *rest = (s.adjoint(y) for s, y in zip(self.sensors, self.split(measurements), strict=True))
        return sum(rest, first)

    @property
    def sums(self) -> Summed:
        """What one pixel of the first camera adds up."""
        return sums_of(self.sensors[0])

    @property
    def shared_code(self) -> bool:
        """Whether every band passes the same code in the first camera."""
        return shares_code(self.sensors[0])

    @cached_property
    def gram(self) -> Gram | None:
        """The diagonal of H Hᵀ. Different cameras share voxels, so it is not exact."""
        grams = [gram for sensor in self.sensors if (gram := gram_of(sensor))]
        if len(grams) < len(self.sensors):
            return None
        first = grams[0].diagonal
        diagonals = [zeros(shape, first) + gram.diagonal for gram, shape in zip(grams, self.shapes, strict=True)]
        return Gram(self.join(diagonals), exact=False)

    def factor(self, covariance: np.ndarray, weights: Array, rho: float) -> Factor:
        """Factor each camera on its own."""
        factors = [factor_of(s, covariance, w, rho) for s, w in zip(self.sensors, self.split(weights), strict=True)]
        return Factor(lambda y: self.join([f.solve(part) for f, part in zip(factors, self.split(y), strict=True)]))
