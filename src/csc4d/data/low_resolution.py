"""A low-resolution video, with how it was sampled from the sharp one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from csc4d._backend.arrays import Array, Region, Shape, Source, like
from csc4d._backend.separable import cubic, transform
from csc4d.errors import InputError
from csc4d.sensors.separable import Separable

Sampling = Literal["box", "subsample"]

_MOST_FACTOR = 16


@dataclass(frozen=True, eq=False)
class LowResolution:
    """What a camera with too few pixels or bands recorded.

    Attributes
    ----------
    measurements
        ``(frame, band, row, col)``.
    factors
        How many ``(bands, rows, cols)`` of the sharp video stand behind one measurement.
    sampling
        ``box`` takes their mean, and ``subsample`` the first of them.
    blur
        The deviation, in sharp pixels, of a Gaussian blur over rows and columns before the sampling.
    """

    measurements: Source
    factors: tuple[int, int, int]
    sampling: Sampling = "box"
    blur: float = 0.0
    seamless_axis = 2

    def __post_init__(self) -> None:
        if not all(isinstance(factor, int | np.integer) and 1 <= factor <= _MOST_FACTOR for factor in self.factors):
            raise InputError(
                f"Each factor must be a whole number from 1 to {_MOST_FACTOR}, but they are {self.factors}."
            )
        if self.sampling not in get_args(Sampling):
            raise InputError(f"Unknown sampling {self.sampling!r}: choose box or subsample.")
        if not 0 <= self.blur <= _MOST_FACTOR:
            raise InputError(f"The blur must be from 0 to {_MOST_FACTOR} pixels, but is {self.blur}.")

    @property
    def video_shape(self) -> Shape:
        """The shape of the sharp video."""
        return tuple(size * factor for size, factor in zip(self.measurements.shape, (1, *self.factors), strict=True))

    def _per_axis(self) -> list[tuple[int, int, float] | None]:
        """Return the (measurements, factor, blur) of each axis but the frames, or None where nothing is lost."""
        axes = zip(self.measurements.shape[1:], self.factors, (0.0, self.blur, self.blur), strict=True)
        return [axis if axis[1] > 1 or axis[2] else None for axis in axes]

    def _decimation(self, size: int, factor: int, blur: float) -> np.ndarray:
        taps = np.full(factor, 1 / factor) if self.sampling == "box" else np.eye(factor)[0]
        matrix = np.kron(np.eye(size), taps)
        if blur:
            from scipy.ndimage import gaussian_filter1d

            # With mirrored edges the blur is a symmetric matrix, so it may be applied to the rows.
            matrix = gaussian_filter1d(matrix, blur, axis=1, mode="reflect")
        return matrix

    def _bicubic(self, size: int, factor: int, blur: float) -> np.ndarray:
        """Return Keys's cubic interpolation, followed by back-projection until it agrees with its input."""
        position = (np.arange(size * factor) - ((factor - 1) / 2 if self.sampling == "box" else 0)) / factor
        matrix = np.zeros((size * factor, size))
        for offset in range(-1, 3):
            tap = np.floor(position).astype(int) + offset
            matrix[np.arange(len(tap)), np.clip(tap, 0, size - 1)] += cubic(position - tap)
        error = np.eye(size) - self._decimation(size, factor, blur) @ matrix
        for _ in range(4):  # each round doubles the number of back-projections
            matrix, error = matrix + matrix @ error, error @ error
        return np.where(np.abs(matrix) > 1e-9, matrix, 0)

    def operator(self, other: Array) -> Separable:
        """Return the sensor, for arrays of the library, device and precision of `other`."""
        bands, rows, cols = (axis and like(self._decimation(*axis), other) for axis in self._per_axis())
        return Separable((bands, rows, cols))

    def spatial_decimations(self) -> list[np.ndarray]:
        """Return the matrices that sample the rows and the columns."""
        return [
            self._decimation(*axis, self.blur)
            for axis in zip(self.measurements.shape[2:], self.factors[1:], strict=True)
        ]

    def interpolate(self, measurements: Array) -> Array:
        """Return the bicubic enlargement that agrees with the measurements."""
        return transform(measurements, [None, *(axis and self._bicubic(*axis) for axis in self._per_axis())])

    @property
    def grain(self) -> Shape:
        """The ``(frame, row, col)`` steps at which the sharp video may be cut."""
        return 1, *self.factors[1:]

    @property
    def reach(self) -> Shape:
        """How far from a cut, over ``(frame, row, col)``, the blur and the interpolation feel it."""
        return 0, *(math.ceil(3 * self.blur) + factor for factor in self.factors[1:])

    @property
    def sources(self) -> list[Source]:
        """The arrays."""
        return [self.measurements]

    def measured(self, region: Region) -> np.ndarray:
        """Read only the measurements of a ``(frame, row, col)`` region of the scene."""
        return self.window(region).measurements[...]

    def window(self, region: Region) -> "LowResolution":
        """Read what was recorded of the ``(frame, row, col)`` region of the sharp video."""
        frames, rows, cols = (
            slice(p.start // step, p.stop // step) for p, step in zip(region, self.grain, strict=True)
        )
        return replace(self, measurements=np.asarray(self.measurements[frames, :, rows, cols], np.float32))

    def join(self, windows: Sequence["LowResolution"], axis: int) -> "LowResolution":
        """Return windows of one size as one video."""
        return replace(self, measurements=np.concatenate([window.measurements[...] for window in windows], axis))
