"""Random masks, made a frame at a time so that a long video's codes are never all in memory."""

from functools import lru_cache
from typing import Literal, get_args

import numpy as np

from csc4d._backend.arrays import Shape
from csc4d._backend.pieces import Lazy, stacked
from csc4d.errors import InputError

Codes = Literal["complementary", "overlapping"]


def random_mask(shape: Shape, codes: Codes, *, grey: bool, transmittance: float, seed: int) -> Lazy:
    """Return a ``(frame, shot, band, row, col)`` mask: bytes that are 0 or 1, or floats if `grey`.

    Complementary shots add up to one everywhere. Overlapping ones are independent, and pass `transmittance` of the
    light on average.
    """
    if codes not in get_args(Codes):
        raise InputError(f"Unknown codes {codes!r}: choose {' or '.join(get_args(Codes))}.")
    if codes == "complementary" and shape[1] == 1:
        raise InputError("Complementary codes need two or more shots: one alone would be fully open.")
    if not 0 < transmittance < 1:
        raise InputError(f"The transmittance must lie between 0 and 1, but is {transmittance}.")

    @lru_cache(1)
    def frame(index: int) -> np.ndarray:
        rng = np.random.default_rng([seed, 0, index])
        if codes == "complementary" and not grey:
            return _take_turns(shape[1:], rng)
        mask = np.empty(shape[1:], np.float32 if grey else np.uint8)
        for shot in mask:
            chance = rng.random(shot.shape, np.float32)
            # A power of a uniform number stays in (0, 1], and has the mean that was asked for.
            shot[...] = (1 - chance) ** (1 / transmittance - 1) if grey else chance < transmittance
        if codes == "complementary":
            mask += np.finfo(np.float32).tiny
            mask /= mask.sum(axis=0)
        return mask

    return stacked(shape[0], shape[1:], np.float32 if grey else np.uint8, frame)


def _take_turns(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Give each voxel to one shot, sharing each pixel's bands among the shots as evenly as they divide."""
    shots, bands, *plane = shape
    first = rng.integers(shots, size=(*plane, 1), dtype=np.int32)
    turn = (first + np.arange(bands, dtype=np.int32)) % shots
    turn = np.moveaxis(rng.permuted(turn, axis=2, out=turn), 2, 0).astype(np.min_scalar_type(shots), order="C")
    return (turn == np.arange(shots, dtype=turn.dtype)[:, None, None, None]).view(np.uint8)
