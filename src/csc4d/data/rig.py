"""A coded-aperture camera, described as plain data."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from csc4d._backend.arrays import Array, Shape, Source, namespace
from csc4d.errors import InputError
from csc4d.sensors.aperture import CodedAperture, CodedExposure

SensorName = Literal["3d-cassi", "c-cassi", "sd-cassi", "cacti"]
Direction = Literal["right", "left", "up", "down"]


@dataclass(frozen=True, eq=False)
class Rig:
    """Everything about a camera that stays the same from one capture to the next.

    Attributes
    ----------
    sensor
        The kind of camera.
    mask
        ``(frame or 1, shot, band or 1, row, col)``, in scene coordinates. For ``cacti``, the band axis runs over
        the frames of one snapshot.
    shifts
        How many pixels each band moves along `direction`: all zero without dispersion. There is one for each
        band, or for each frame of a ``cacti`` snapshot.
    direction
        Where a positive shift points on the detector.
    response
        The detector's gain in each band.
    wavelengths, wavelength_unit
        The centre of each band.
    """

    sensor: SensorName
    mask: Source
    shifts: tuple[float, ...]
    direction: Direction = "right"
    response: tuple[float, ...] | None = None
    wavelengths: tuple[float, ...] | None = None
    wavelength_unit: str = "nm"

    def __post_init__(self) -> None:
        for name, value, kind in (("sensor", self.sensor, SensorName), ("direction", self.direction, Direction)):
            if value not in get_args(kind):
                raise InputError(f"Unknown {name} {value!r}: choose one of {', '.join(get_args(kind))}.")
        bands = len(self.shifts)
        if len(self.mask.shape) != 5 or self.mask.shape[2] not in (1, bands) or 0 in (bands, *self.mask.shape):
            raise InputError(
                f"The mask has shape {self.mask.shape}, but {bands} bands need (frame, shot, {bands} or 1, row, col)."
            )
        for name, values in (("shifts", self.shifts), ("response", self.response), ("wavelengths", self.wavelengths)):
            if values is not None and (len(values) != bands or not np.isfinite(values).all()):
                raise InputError(f"The {name} must be {bands} finite numbers, one per band, but {len(values)} came.")

    @property
    def offsets(self) -> list[tuple[float, float]]:
        """For each band, the detector ``(row, col)`` where the scene's corner lands."""
        shifts = np.array(self.shifts, float) * (1 if self.direction in ("right", "down") else -1)
        shifts -= shifts.min()
        return [(0.0, float(s)) if self.direction in ("right", "left") else (float(s), 0.0) for s in shifts]

    def video_shape(self, frames: int) -> Shape:
        """Return the shape of the video behind that many detector frames."""
        depth = len(self.shifts)
        return (*((frames * depth, 1) if self.sensor == "cacti" else (frames, depth)), *self.mask.shape[-2:])

    def detector_shape(self, frames: int) -> Shape:
        """Return the shape of that many detector frames."""
        return CodedAperture(self.mask, self.offsets).detector_shape(frames)

    def operator(self, like: Array | None = None) -> CodedAperture | CodedExposure:
        """Return the rig's sensor, for arrays of the library, device and precision of `like` (default: float32)."""
        like = np.zeros(0, np.float32) if like is None else like
        xp, mask = namespace(like), np.ascontiguousarray(self.mask[...])
        # Bytes are exact in any float type, and take a quarter of the memory and of the time to read.
        small = mask.dtype in (np.bool_, np.uint8) and like.dtype == xp.float32
        mask = xp.asarray(mask.astype(np.uint8, copy=False) if small else mask, device=like.device)
        aperture = CodedAperture(
            mask if small else xp.astype(mask, like.dtype, copy=False), self.offsets, self.response
        )
        return CodedExposure(aperture) if self.sensor == "cacti" else aperture
