"""Frames whose noise differs so much that no one strength suits them all."""

import numpy as np

_APART = 2.2  # the ratio of noise levels that one run can still serve
_QUIET = 0.008  # of the rms measurement. Fainter errors are put down to the scene


def noise_groups(errors: np.ndarray) -> list[np.ndarray]:
    """Return the indices of the frames in each group, the largest first, given their typical held-out errors."""
    levels = np.log(np.maximum(np.nan_to_num(errors, nan=np.nanmedian([*errors, _QUIET])), _QUIET))

    def split(frames: np.ndarray) -> list[np.ndarray]:
        """Cut where the variance between the two sides is greatest (Otsu)."""
        sums, counts = np.cumsum(levels[frames])[:-1], np.arange(1, len(frames))
        gaps = (levels[frames].sum() - sums) / counts[::-1] - sums / counts
        wide = gaps > np.log(_APART)
        if not wide.any():
            return [np.sort(frames)]
        cut = counts[np.argmax(wide * gaps**2 * counts * counts[::-1])]
        return split(frames[:cut]) + split(frames[cut:])

    return sorted(split(np.argsort(levels)), key=len, reverse=True)


def unlike(level: float, other: float) -> bool:
    """Say whether two typical held-out errors are too far apart to share a strength."""
    low, high = sorted((max(level, _QUIET), max(other, _QUIET)))
    return high > _APART * low
