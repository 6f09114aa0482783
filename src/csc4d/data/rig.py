"""A coded-aperture camera, described as plain data."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from csc4d._backend.arrays import Array, Shape, Source, floats, namespace
from csc4d._backend.pieces import in_turn
from csc4d.cameras import camera_named
from csc4d.cameras.camera import Camera
from csc4d.data.aberration import Aberration
from csc4d.errors import InputError

Direction = Literal["right", "left", "up", "down"]
_FITTED = "dark_level", "mismatch", "late", "cycle"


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
    aberration
        How the mask that each band sees differs from `mask`.
    late, cycle
        The camera started that many codes late, in a list that repeats after `cycle` of them.
    dark_level
        What the measurements hold without light, after any dark frame.
    mismatch
        The share of each measurement by which even this description misses the real camera.
    """

    sensor: str
    mask: Source
    shifts: tuple[float, ...]
    direction: Direction = "right"
    response: tuple[float, ...] | None = None
    wavelengths: tuple[float, ...] | None = None
    wavelength_unit: str = "nm"
    aberration: Aberration = field(default_factory=Aberration)
    dark_level: float = 0.0
    mismatch: float = 0.0
    late: int = 0
    cycle: int = 0

    def __post_init__(self) -> None:
        camera_named(self.sensor)
        if self.direction not in (ways := get_args(Direction)):
            raise InputError(f"Unknown direction {self.direction!r}: choose one of {', '.join(ways)}.")
        bands = len(self.shifts)
        if len(self.mask.shape) != 5 or self.mask.shape[2] not in (1, bands) or 0 in (bands, *self.mask.shape):
            raise InputError(
                f"The mask has shape {self.mask.shape}, but {bands} bands need (frame, shot, {bands} or 1, row, col)."
            )
        for name, values in (("shifts", self.shifts), ("response", self.response), ("wavelengths", self.wavelengths)):
            if values is not None and (len(values) != bands or not np.isfinite(values).all()):
                raise InputError(f"The {name} must be {bands} finite numbers, one per band, but {len(values)} came.")
        if not math.isfinite(self.dark_level) or not 0 <= self.mismatch <= 1:
            raise InputError("A rig's dark level must be finite, and its mismatch from 0 to 1.")
        if self.late and not 0 < self.late < self.cycle <= self.mask.shape[0] * self.mask.shape[1]:
            raise InputError(f"The camera cannot start {self.late} codes late in a cycle of {self.cycle} of this mask.")

    @property
    def offsets(self) -> list[tuple[float, float]]:
        """For each band, the detector ``(row, col)`` where the scene's corner lands."""
        shifts = np.array(self.shifts, float) * (1 if self.direction in ("right", "down") else -1)
        shifts -= shifts.min()
        return [(0.0, float(s)) if self.direction in ("right", "left") else (float(s), 0.0) for s in shifts]

    @property
    def fitted(self) -> dict[str, Any]:
        """The parts that calibration can fit, as plain data, less those that are zero."""
        parts = asdict(self.aberration) | {name: getattr(self, name) for name in _FITTED}
        return {name: np.asarray(value).tolist() for name, value in parts.items() if np.any(value)}

    def with_fitted(self, fitted: Mapping[str, Any]) -> "Rig":
        """Return the rig whose `fitted` is that."""
        parts: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fitted.items()}
        own = {name: parts.pop(name, 0) for name in _FITTED}
        return replace(self, aberration=Aberration(**parts), **own)

    @property
    def band_masks(self) -> Source:
        """The mask with its aberration, in the order in which it was shown."""
        mask = (
            in_turn(self.mask, self.mask.shape[0], self.mask.shape[1], self.late, self.cycle)
            if self.late
            else self.mask
        )
        return self.aberration.applied(mask, len(self.shifts))

    @property
    def camera(self) -> Camera:
        """What `sensor` names."""
        return camera_named(self.sensor)

    @property
    def spread(self) -> Shape:
        """How many rows and columns the dispersion spans."""
        return tuple(math.ceil(max(offsets) - 1e-6) for offsets in zip(*self.offsets, strict=True))

    def video_shape(self, frames: int) -> Shape:
        """Return the shape of the video behind that many detector frames."""
        depth, plane = len(self.shifts), np.subtract(self.mask.shape[3:], self.camera.margins(self.spread)[0])
        return *((frames, depth) if self.camera.spectral else (frames * depth, 1)), *plane.tolist()

    def detector_shape(self, frames: int) -> Shape:
        """Return the shape of that many detector frames."""
        plane = np.add(self.video_shape(1)[2:], self.camera.margins(self.spread)[1])
        return frames, self.mask.shape[1], *plane.tolist()

    def window(self, exposures: slice, *plane: slice) -> "Rig":
        """Read the rig of those detector frames and, if they are given, of those rows and columns of the scene."""
        margins, everything = self.camera.margins(self.spread)[0], slice(None)
        wider = (slice(part.start, part.stop + margin) for part, margin in zip(plane, margins, strict=False))
        mask = self.band_masks[exposures if self.mask.shape[0] > 1 else everything, everything, everything, *wider]
        return replace(self, mask=np.asarray(mask), aberration=Aberration(), late=0, cycle=0)

    def operator(self, like: Array | None = None) -> Any:
        """Return the rig's sensor, for arrays of the library, device and precision of `like` (default: float32)."""
        like = np.zeros(0, np.float32) if like is None else floats(like)
        xp, mask = namespace(like), np.ascontiguousarray(self.band_masks[...])
        # Bytes are exact in any float type, and take a quarter of the memory and of the time to read.
        small = mask.dtype in (np.bool_, np.uint8) and like.dtype == xp.float32
        mask = xp.asarray(mask.astype(np.uint8, copy=False) if small else mask, device=like.device)
        mask = mask if small else xp.astype(mask, like.dtype, copy=False)
        return self.camera.sensor(mask, self.offsets, self.response)
