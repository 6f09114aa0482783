"""What is known of a detector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csc4d._backend.arrays import Region
from csc4d.errors import InputError

# A pixel that answers a flat field with less than this share of the median is dead.
_DEAD_BELOW = 0.05


@dataclass(frozen=True, eq=False)
class Calibration:
    """What is known of a detector. Each frame is ``(row, col)``.

    Attributes
    ----------
    dark
        Raw counts without light.
    flat
        Raw counts of the bare detector under even light.
    dead
        Not zero where a pixel is known to be bad.
    saturation
        Raw counts at or above this are clipped.
    crop
        The top, bottom, left and right of the part of a larger detector that is used. The frames are of that part.
    shots
        How many images make a frame, if the camera saves them all in one stack.
    """

    dark: np.ndarray | None = None
    flat: np.ndarray | None = None
    dead: np.ndarray | None = None
    saturation: float | None = None
    crop: tuple[int, ...] | None = None
    shots: int | None = None

    def check(self, plane: tuple[int, ...]) -> None:
        """Refuse frames that do not belong to a detector of that ``(row, col)`` shape."""
        for name, frame in (("dark frame", self.dark), ("flat frame", self.flat), ("dead-pixel map", self.dead)):
            if frame is not None and frame.shape != plane:
                raise InputError(f"The {name} has shape {frame.shape}, but the detector is {plane}.")
        if self.saturation is not None and np.isnan(self.saturation):
            raise InputError("The saturation level must be a number of raw counts.")

    @cached_property
    def gain(self) -> np.ndarray | None:
        """Each pixel's response, relative to the median. It is NaN where the flat frame shows none."""
        if self.flat is None:
            return None
        light = self.flat - (0 if self.dark is None else self.dark)
        finite = light[np.isfinite(light)]
        if not finite.size or not (median := np.median(finite)) > 0:
            raise InputError("The flat frame is no brighter than the dark frame. Check that they are not swapped.")
        return np.where(np.isfinite(light) & (light > _DEAD_BELOW * median), light / median, np.nan)

    def correct(self, raw: np.ndarray, window: Region) -> np.ndarray:
        """Return (raw − dark) / gain for a ``(row, col)`` window of the detector. A bad pixel gives NaN."""
        # Floats first: unsigned counts would wrap around below the dark level.
        values = raw.astype(np.result_type(raw.dtype, np.float32))
        with np.errstate(invalid="ignore"):
            if self.dark is not None:
                values -= self.dark[window]
            if self.gain is not None:
                values /= self.gain[window]
        if self.dead is not None:
            values[..., self.dead[window] != 0] = np.nan
        return values
