"""What a camera recorded, with its own description."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csc4d._backend.arrays import Region, Shape, Source
from csc4d.data.calibration import Calibration
from csc4d.data.rig import Rig
from csc4d.errors import InputError


@dataclass(frozen=True, eq=False)
class Capture:
    """Calibrated measurements and the rig that made them. It never holds the truth.

    Attributes
    ----------
    measurements
        ``(frame, shot, row, col)`` floats; for ``cacti``, ``(snapshot, 1, row, col)``. NaN marks a pixel that is
        left out of the fit.
    rig
        The camera.
    units
        The units of the measurements, which the video inherits.
    side
        ``(frame, 1 or 3, row, col)`` grey or RGB video from a second camera, registered to the scene.
    at_least
        Shaped like the measurements: the lower bound of each that was clipped, and NaN elsewhere.
    calibration
        What the raw counts were corrected with.
    """

    measurements: Source
    rig: Rig
    units: str = ""
    side: Source | None = None
    at_least: Source | None = None
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        rig, shape = self.rig, tuple(self.measurements.shape)
        if len(shape) != 4 or 0 in shape:
            raise InputError(f"The measurements have shape {shape}, but must be (frame, shot, row, col).")
        expected = rig.detector_shape(shape[0] if rig.mask.shape[0] == 1 else rig.mask.shape[0])
        if shape != expected:
            raise InputError(
                f"The measurements have shape {shape}, but a {rig.sensor} mask of shape {tuple(rig.mask.shape)} with "
                f"{len(rig.shifts)} bands gives {expected}: a detector {expected[2]} high and {expected[3]} wide. "
                "Check the sensor, mask, bands, step and direction."
            )
        if self.at_least is not None and tuple(self.at_least.shape) != shape:
            raise InputError(f"The lower bounds have shape {tuple(self.at_least.shape)}, but the measurements {shape}.")
        if self.side is not None:
            frames, _, rows, cols = self.video_shape
            if not rig.camera.spectral:
                raise InputError(f"A side camera needs a spectral sensor, and {rig.sensor} records grey video.")
            if tuple(self.side.shape) not in ((frames, 1, rows, cols), (frames, 3, rows, cols)):
                raise InputError(
                    f"The side video has shape {tuple(self.side.shape)}, but this scene needs "
                    f"({frames}, 1 or 3, {rows}, {cols}). Register it to the scene first."
                )

    @property
    def video_shape(self) -> Shape:
        """The ``(frame, band, row, col)`` shape of the scene."""
        return self.rig.video_shape(self.measurements.shape[0])

    @property
    def grain(self) -> Shape:
        """The ``(frame, row, col)`` steps at which the scene may be cut: `cacti` only between snapshots."""
        return self.rig.video_shape(1)[0], *self.rig.camera.grain

    @property
    def reach(self) -> Shape:
        """How far from a cut, over ``(frame, row, col)``, light from beyond it spoils some measurements."""
        return 0, *self.rig.camera.margins(self.rig.spread)[1]

    @property
    def seamless_axis(self) -> int:
        """The axis across the dispersion."""
        return 3 if self.rig.spread[0] else 2

    @property
    def sources(self) -> list[Source]:
        """The arrays, measurements first."""
        return [source for source in (self.measurements, self.rig.mask, self.side, self.at_least) if source is not None]

    def measured(self, region: Region) -> np.ndarray:
        """Read the measurements of the ``(frame, row, col)`` region of the scene.

        Detector pixels that also see light from outside the region are left out, so what remains is exact.
        """
        return self._cut(self.measurements, region)

    def _exposures(self, frames: slice) -> slice:
        return slice(frames.start // self.grain[0], frames.stop // self.grain[0])

    def _cut(self, source: Source, region: Region) -> np.ndarray:
        parts = list(zip(region[1:], self.reach[1:], strict=True))
        plane = (slice(part.start, part.stop + reach) for part, reach in parts)
        values = np.array(source[self._exposures(region[0]), :, *plane], np.float32)
        for axis, (part, reach) in enumerate(parts, 2):
            lines = np.moveaxis(values, axis, 0)
            lines[: reach if part.start else 0] = np.nan
            lines[len(lines) - (reach if part.stop < self.video_shape[axis] else 0) :] = np.nan
        return values

    def window(self, region: Region) -> "Capture":
        """Read the capture of the ``(frame, row, col)`` region of the scene."""
        side = None if self.side is None else np.asarray(self.side[region[0], :, *region[1:]], np.float32)
        at_least = None if self.at_least is None else self._cut(self.at_least, region)
        rig = self.rig.window(self._exposures(region[0]), *region[1:])
        return Capture(self.measured(region), rig, self.units, side, at_least)

    def join(self, windows: Sequence["Capture"], axis: int) -> "Capture":
        """Return windows of one size as one capture, in which each follows the last like a scene after a cut."""
        masks = [np.broadcast_to(w.rig.mask[...], (w.measurements.shape[0], *w.rig.mask.shape[1:])) for w in windows]
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(window, name)[...] for window in windows], axis)
            for name in ("measurements", "side", "at_least")
            if getattr(self, name) is not None
        }
        return replace(windows[0], rig=replace(windows[0].rig, mask=np.concatenate(masks, axis and axis + 1)), **joined)
