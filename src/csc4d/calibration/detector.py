"""From a detector's raw counts to measurements that are proportional to the light."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy, pieces
from csc4d.errors import InputError

REASONS = ("dropped", "not finite", "dead", "saturated")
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
    """

    dark: np.ndarray | None = None
    flat: np.ndarray | None = None
    dead: np.ndarray | None = None
    saturation: float | None = None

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


def mean_frame(stack: Source) -> np.ndarray:
    """Return the mean over all but the last two axes."""
    total = np.zeros(stack.shape[-2:])
    for _, values in pieces(stack, whole=2):
        total += values.reshape(-1, *total.shape).sum(axis=0, dtype=np.float64)
    return total / np.prod(stack.shape[:-2])


def dropped_exposures(raw: Source, named: Collection[int], *, keep_blank: bool) -> np.ndarray:
    """Return a ``(frame, shot)`` array, true for the frames `named` and for exposures that hold no signal at all."""
    frames = raw.shape[0]
    if any(not 0 <= frame < frames for frame in named):
        raise InputError(f"--drop names frames {sorted(named)}, but they are counted from 0 to {frames - 1}.")
    lit, finite = np.zeros((2, *raw.shape[:2]), bool)
    for region, values in pieces(raw):
        good = np.isfinite(values)
        finite[region[:2]] |= good.any(axis=(2, 3))
        lit[region[:2]] |= (good & (values != 0)).any(axis=(2, 3))
    # A recording that is black throughout is valid. One black exposure among lit ones is a frame that never arrived.
    dropped = ~lit if lit.any() and not keep_blank else ~finite
    dropped[list(named)] = True
    return dropped


def calibrated(raw: Source, calibration: Calibration, dropped: np.ndarray, counts: Counter[str]) -> Lazy:
    """Return float32 measurements, NaN where left out. Reading them adds those pixels to `counts`, by `REASONS`."""
    level = calibration.saturation
    if level is None and raw.dtype.kind in "iu":
        level = np.iinfo(raw.dtype).max

    def read(region: Region) -> np.ndarray:
        block = np.asarray(raw[region])
        with np.errstate(over="ignore"):
            values = calibration.correct(block, region[2:]).astype(np.float32, copy=False)
        faults = [dropped[region[:2]][..., None, None], ~np.isfinite(block), ~np.isfinite(values)]
        out = np.zeros(block.shape, bool)
        for reason, fault in zip(REASONS, faults if level is None else [*faults, block >= level], strict=False):
            counts[reason] += int(np.count_nonzero(fault & ~out))
            out |= fault
        values[out] = np.nan
        return values

    return Lazy(tuple(raw.shape), np.dtype(np.float32), read)
