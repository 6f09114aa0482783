"""From a detector's raw counts to measurements that are proportional to the light."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy, pieces
from csc4d.data.calibration import Calibration
from csc4d.errors import InputError

REASONS = ("dropped", "not finite", "dead", "saturated")
_LEAST_PILE, _NEAR_TOP = 4, 0.03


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


def clipping_level(raw: Source) -> float | None:
    """Return the largest count, if the detector clips there: it is its type's largest, or readings pile up on it."""
    top = max(np.max(values, where=np.isfinite(values), initial=0) for _, values in pieces(raw))
    if raw.dtype.kind in "iu" and top == np.iinfo(raw.dtype).max:
        return float(top)
    pile, near = 0, np.zeros(0)
    for _, values in pieces(raw) if top > 0 else ():
        pile += int(np.count_nonzero(values == top))
        near = np.append(near, values[(values < top) & (values > (1 - _NEAR_TOP) * top)])
    # A flat white patch that is filmed without noise also piles up, but no readings lie just below it.
    counts = np.unique(near, return_counts=True)[1]
    return float(top) if len(counts) >= 3 and pile >= _LEAST_PILE + 3 * counts.max() else None


def lower_bounds(raw: Source, calibration: Calibration, dropped: np.ndarray) -> Lazy | None:
    """Return the least that each clipped measurement can be, and NaN elsewhere. None if nothing is clipped."""
    level = calibration.saturation
    if level is None or not any((values >= level).any() for _, values in pieces(raw)):
        return None

    def read(region: Region) -> np.ndarray:
        block = np.asarray(raw[region])
        clipped = (block >= level) & np.isfinite(block) & ~dropped[region[:2]][..., None, None]
        return np.where(clipped, calibration.correct(np.full(block.shape[2:], level), region[2:]), np.nan)

    return Lazy(tuple(raw.shape), np.dtype(np.float32), read)


def calibrated(raw: Source, calibration: Calibration, dropped: np.ndarray, counts: Counter[str]) -> Lazy:
    """Return float32 measurements, NaN where left out. Reading them adds those pixels to `counts`, by `REASONS`."""
    level = calibration.saturation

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
