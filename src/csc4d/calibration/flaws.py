"""The flaws that `simulate` can give a camera."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy
from csc4d.data.aberration import Aberration
from csc4d.data.rig import Rig
from csc4d.errors import InputError

_HOT, _RAY = 4.0, 10.0  # times the brightest reading of the first frame


def flawed(rig: Rig, shift: Any, blur: Any, rotation: float | None, dark: float | None) -> Rig:
    """Return the rig as it really is. Flaws that it has already add to these."""
    (down, right), (tall, wide) = _by_band(shift, "--mask-shift"), _by_band(blur, "--mask-blur")
    if min(*tall, *wide) < 0:
        raise InputError("--mask-blur must not be negative.")
    numbers = rig.aberration.numbers + np.r_[down, right, tall**2, wide**2, rotation or 0, 0]
    masks = ringing = replace(rig, aberration=Aberration.of(numbers)).band_masks
    if numbers.any() and np.min(rig.mask[0, 0]) >= 0:  # interpolation rings, but light is never negative
        masks = Lazy(masks.shape, masks.dtype, lambda region: np.maximum(ringing[region], 0))
    return replace(rig, mask=masks, aberration=Aberration(), late=0, dark_level=rig.dark_level + (dark or 0))


def _by_band(given: Any, option: str) -> np.ndarray:
    """Return [[down in the first band, in the last], [across in the first, in the last]]."""
    try:
        words = re.findall(r"[^\s,;:]+", given) if isinstance(given, str) else np.ravel(0 if given is None else given)
        numbers = np.array(words, float)
        return np.broadcast_to(numbers.reshape(-1, min(2, len(numbers))), (2, 2)).T
    except ValueError:
        raise InputError(
            f"{option} takes pixels down and across, such as 0.5,1, or those in the first band and then in the last, "
            f"such as 0.5,1,0,0.2, but got {given!r}."
        ) from None


def with_outliers(measurements: Source, hot: int, rays: int, seed: int) -> Source:
    """Return the measurements with that many `hot` pixels, and that many hits of cosmic `rays`."""
    shape, rng = measurements.shape, np.random.default_rng([seed, 3])
    if not 0 <= min(hot, rays) <= max(hot, rays) <= shape[2] * shape[3]:
        raise InputError(
            f"--hot-pixels and --cosmic-rays must be from 0 to the detector's {shape[2] * shape[3]} pixels."
        )
    if not hot + rays:
        return measurements
    top, stuck = float(np.abs(measurements[0]).max()), np.zeros(shape[2:], np.float32)
    stuck.flat[rng.choice(stuck.size, hot, replace=False)] = _HOT * top
    hits = rng.integers(shape, size=(rays, 4))

    def read(region: Region) -> np.ndarray:
        block, places = measurements[region] + stuck[region[2:]], hits - [part.start for part in region]
        block[*places[np.all((places >= 0) & (places < block.shape), axis=1)].T] += _RAY * top
        return block

    return Lazy(tuple(shape), np.dtype(np.float32), read)
