"""A mask that lay a little off its recorded place."""

import math
from dataclasses import replace

import numpy as np

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy
from csc4d.data.capture import Capture


def moved_mask(mask: Source, offset: tuple[float, float]) -> Lazy:
    """Return the mask moved `offset` pixels down and right, by linear interpolation, with its edges repeated."""
    whole = all(float(step).is_integer() for step in offset)

    def read(region: Region) -> np.ndarray:
        taps = [
            np.clip(np.arange(part.start, part.stop + 1) - math.ceil(step), 0, size - 1)
            for part, step, size in zip(region[3:], offset, mask.shape[3:], strict=True)
        ]
        block = np.asarray(mask[*region[:3], *(slice(tap[0], tap[-1] + 1) for tap in taps)])
        for axis, tap, step in zip((3, 4), taps, offset, strict=True):
            share = np.float32(math.ceil(step) - step)
            near, far = (block.take(side - tap[0], axis) for side in (tap[:-1], tap[1:]))
            block = (1 - share) * near + share * far if share else near
        return block

    return Lazy(tuple(mask.shape), np.dtype(mask.dtype if whole else np.float32), read)


def with_moved_mask(capture: Capture, offset: tuple[float, float]) -> Capture:
    """Return the capture with its mask moved, less the detector pixels behind the edge that the mask does not show."""
    rig, unknown = capture.rig, np.zeros(capture.rig.mask.shape[3:], np.float32)
    for lines, step in zip((unknown, unknown.T), offset, strict=True):
        lines[slice(math.ceil(step)) if step >= 0 else slice(math.floor(step), None)] = 1
    edge = replace(rig, mask=unknown[None, None, None]).operator()
    spoiled = edge.forward(np.ones(rig.video_shape(1), np.float32))[0, 0] > 0

    def read(region: Region) -> np.ndarray:
        return np.where(spoiled[region[2:]], np.nan, capture.measurements[region])

    measurements = Lazy(tuple(capture.measurements.shape), np.dtype(np.float32), read)
    return replace(capture, measurements=measurements, rig=replace(rig, mask=moved_mask(rig.mask, offset)))
