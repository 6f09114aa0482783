"""The parts of some captures on which their rig is fitted, in the terms of the local model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Region, single
from csc4d.calibration.local_model import SIDE, blocks, cosines
from csc4d.data.capture import Capture
from csc4d.data.recording import busiest_first
from csc4d.data.rig import Rig

_LEAST_SEEN = 0.8  # share of a block's pixels
_MOST_SHARES = 4  # more captures than this divide the same total among them


@dataclass(frozen=True, eq=False)
class Sample:
    """Blocks of the detector, from one or several captures.

    Attributes
    ----------
    regions
        The ``(exposure, row, col)`` windows of the scene that they come from.
    kept, seen
        Which blocks of those windows are used, and which of their pixels.
    measured
        ``(block, cosine)``, with each capture divided by its one of `scales`.
    owners, places
        The capture of each block, and its ``(row, col)`` from the centre of the scene.
    light
        About what a pixel reads of a white scene of 1.
    """

    regions: list[Region]
    kept: np.ndarray
    seen: np.ndarray
    measured: np.ndarray
    scales: np.ndarray
    owners: np.ndarray
    places: np.ndarray
    light: float

    @classmethod
    def of(cls, captures: Sequence[Capture], voxels: int) -> "Sample | None":
        """Take about that many voxels of the mask from each capture, where it is busiest. None if nothing shows."""
        regions, values, owners, places = [], [], [], []
        voxels = min(voxels, _MOST_SHARES * voxels // len(captures))
        for owner, capture in enumerate(captures):
            for region in _windows(capture, voxels):
                y, grain = capture.measured(region), capture.grain[0]
                regions.append((slice(region[0].start // grain, region[0].stop // grain), *region[1:]))
                values.append(blocks(y[:, None])[:, 0])
                centre = (np.add(capture.video_shape[2:], capture.reach[1:]) - 1) / 2
                grid = np.indices(y.shape[2:]) + np.reshape([part.start for part in region[1:]] - centre, (2, 1, 1))
                places.append(np.tile(blocks(grid[None, :, None]).mean(axis=2), (len(y), 1)))
                owners.append(np.full(len(values[-1]), owner))
        y = np.concatenate(values)
        kept = np.isfinite(y).mean(axis=1) >= _LEAST_SEEN
        y, owner, sensor = y[kept], np.concatenate(owners)[kept], captures[0].rig.window(*regions[0]).operator()
        if not np.nan_to_num(y).any() or not hasattr(sensor, "patterns"):
            return None
        seen, y = np.isfinite(y), np.nan_to_num(y, posinf=0, neginf=0).astype(float)
        scales = np.array([np.abs(y[owner == i]).mean() if y[owner == i].any() else 1.0 for i in range(len(captures))])
        measured = cosines(single(y / scales[owner, None]))
        light = float(np.abs(sensor.patterns()).sum(axis=1).mean()) or 1.0
        return cls(regions, kept, seen, measured, scales, owner, np.concatenate(places)[kept], light)

    @property
    def levels(self) -> np.ndarray:
        """The mean of each block."""
        return self.measured[:, 0] / math.sqrt(self.seen.shape[1]) / self.seen.mean(axis=1)

    def pixels(self, rig: Rig) -> np.ndarray:
        """Return the ``(block, band, pixel)`` patterns that the rig casts, scaled to about 1 under white light."""
        parts = []
        for region in self.regions:
            images = rig.window(*region).operator().patterns()
            parts.append(blocks(np.broadcast_to(images, (region[0].stop - region[0].start, *images.shape[1:]))))
        patterns = np.concatenate(parts)[self.kept]
        patterns /= self.light
        return patterns if self.seen.all() else patterns * self.seen[:, None]


def _windows(capture: Capture, voxels: int) -> list[Region]:
    """Return strips along the dispersion. A fixed mask gives one exposure, since others would only repeat it."""
    (frames, _, *plane), rig, grain = capture.video_shape, capture.rig, capture.grain[0]
    pixels, across = voxels // (len(rig.shifts) * rig.mask.shape[1]), capture.seamless_axis - 2
    exposures = max(1, min(pixels // math.prod(plane), frames // grain, rig.mask.shape[0]))
    if pixels < math.prod(plane):
        length = max(16 * SIDE, 6 * capture.reach[2 - across]) if any(capture.reach) else 4 * SIDE
        plane[across], plane[1 - across] = min(plane[across], 2 * SIDE), min(plane[1 - across], length)
    regions = busiest_first(capture, [exposures * grain, *plane], most=(3, 24, 24))
    distinct = {(region[1].start, region[2].start): region for region in reversed(regions)}
    chosen = [region for region in regions if distinct[region[1].start, region[2].start] == region]
    return chosen[: max(1, pixels // math.prod(plane))]
