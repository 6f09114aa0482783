"""A mask that has moved uncovers a strip of which nothing is known."""

from dataclasses import replace

import numpy as np

from csc4d._backend.arrays import Region
from csc4d._backend.pieces import Lazy
from csc4d.data.capture import Capture
from csc4d.data.rig import Rig

_MOST_UNKNOWN, _SLACK = 0.2, 0.7  # of a pixel's light; and the pixels for which the mask's edge may stand in
_LINES = 64


def without_unknown_edges(capture: Capture) -> Capture:
    """Return the capture, less the detector pixels that get much of their light through that strip."""
    rig, aberration = capture.rig, capture.rig.aberration
    if not aberration:
        return capture
    half = (np.reshape(rig.mask.shape[3:], (2, 1, 1)) - 1) / 2
    places = np.indices(rig.mask.shape[3:]) - half
    places -= np.tensordot(aberration.field, places, 1) + np.mean([aberration.down, aberration.right], 1)[:, None, None]
    unknown = (np.abs(places) > half + _SLACK).any(axis=0)
    if not unknown.any():
        return capture
    strip, total = (_landing(rig, mask, capture.seamless_axis) for mask in (unknown, np.ones_like(unknown)))
    # Under a code for each band, even one unknown band spoils a pixel.
    spoiled = strip > (_MOST_UNKNOWN * total if rig.camera.one_code else 0)

    def read(region: Region) -> np.ndarray:
        return np.where(spoiled[region[2:]], np.nan, capture.measurements[region])

    return replace(capture, measurements=Lazy(tuple(capture.measurements.shape), np.dtype(np.float32), read))


def _landing(rig: Rig, mask: np.ndarray, axis: int) -> np.ndarray:
    """Return the detector's image of a white scene through one mask. Lines across the dispersion go a few at a time."""
    plain, images = Rig(rig.sensor, mask[None, None, None], rig.shifts, rig.direction), []
    plane = [slice(0, size) for size in plain.video_shape(1)[2:]]
    lines = plane[axis - 2].stop
    for start in range(0, lines, _LINES):
        plane[axis - 2] = slice(start, min(start + _LINES, lines))
        part = plain.window(slice(1), *plane)
        images.append(part.operator().forward(np.ones(part.video_shape(1), np.float32))[0, 0])
    return np.concatenate(images, axis - 2)
