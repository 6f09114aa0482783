"""The grey or RGB camera that `simulate` stands beside a coded one."""

import numpy as np

from csc4d.errors import InputError


def side_weights(kind: str, bands: int, wavelengths: tuple[float, ...] | None = None) -> np.ndarray:
    """Return ``(channel, band)`` weights, each row adding up to one.

    Grey is the mean over bands. Red, green and blue are overlapping bells over the long, middle and short thirds
    of the range. Without wavelengths, the bands are taken to rise evenly.
    """
    if kind not in ("grey", "rgb"):
        raise InputError(f"Unknown side camera {kind!r}: choose grey or rgb.")
    if kind == "grey":
        return np.full((1, bands), 1 / bands)
    centres = np.arange(bands) if wavelengths is None else np.array(wavelengths)
    position = (centres - centres.min()) / (np.ptp(centres) or 1)
    weights = np.exp(-0.5 * ((position - np.array([[5 / 6], [1 / 2], [1 / 6]])) / 0.15) ** 2)
    return weights / weights.sum(axis=1, keepdims=True)
