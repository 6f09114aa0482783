"""What a camera recorded, with its own description."""

from dataclasses import dataclass

from csc4d.cameras.rig import Rig
from csc4d.errors import InputError
from csc4d.numerics.arrays import Shape, Source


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
    """

    measurements: Source
    rig: Rig
    units: str = ""
    side: Source | None = None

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
        if self.side is not None:
            frames, _, rows, cols = self.video_shape
            if rig.sensor == "cacti":
                raise InputError("A side camera needs a spectral sensor, and cacti records grey video.")
            if tuple(self.side.shape) not in ((frames, 1, rows, cols), (frames, 3, rows, cols)):
                raise InputError(
                    f"The side video has shape {tuple(self.side.shape)}, but this scene needs "
                    f"({frames}, 1 or 3, {rows}, {cols}). Register it to the scene first."
                )

    @property
    def video_shape(self) -> Shape:
        """The ``(frame, band, row, col)`` shape of the scene."""
        return self.rig.video_shape(self.measurements.shape[0])
