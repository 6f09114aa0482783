"""Coded apertures: every CASSI camera, and CACTI."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from csc4d._backend.arrays import Array, Shape, beside, compiled, floats, inner, like, namespace, to_numpy, zeros
from csc4d._backend.threads import in_shares, parallel
from csc4d.sensors.banded import BandedGram
from csc4d.sensors.gram import Gram
from csc4d.sensors.metric import Factor
from csc4d.sensors.protocol import Summed, woodbury_prox


@dataclass(frozen=True, eq=False)
class CodedAperture:
    """Weight each voxel by a mask, move each band across the detector, and sum over bands.

    Attributes
    ----------
    mask
        ``(frame or 1, shot, band or 1, row, col)``, in scene coordinates. An axis of size 1 serves all.
    offsets
        For each band, the ``(row, col)`` on the detector where the scene's corner lands. A fraction shares
        the light between two pixels.
    response
        The detector's gain in each band.
    """

    mask: Array
    offsets: Sequence[tuple[float, float]]
    response: Sequence[float] | None = None
    sums: ClassVar[Summed] = "bands"

    prox = woodbury_prox

    @cached_property
    def _taps(self) -> list[tuple[int, int, int, float]]:
        """Each (band, whole row offset, whole column offset, share of the light)."""
        gains = [1.0] * len(self.offsets) if self.response is None else self.response
        return [
            (band, row, col, float(gains[band] * down * across))
            for band, offset in enumerate(self.offsets)
            for row, down in _shares(offset[0])
            for col, across in _shares(offset[1])
        ]

    @cached_property
    def shared_code(self) -> bool:
        """Whether the codes of neighbouring bands have more in common than not, as those of one real mask do."""
        codes = to_numpy(self.mask[0, :, :, :256, :256]).astype(np.float32)
        codes -= codes.mean(axis=(2, 3), keepdims=True)
        a, b = codes[:, 1:], codes[:, :-1]
        return len(self.offsets) > 1 and inner(a, b) >= 0.5 * math.sqrt(inner(a, a) * inner(b, b))

    def detector_shape(self, frames: int) -> Shape:
        """Return the shape of the measurements of that many frames."""
        _, shots, _, rows, cols = self.mask.shape
        return frames, shots, rows + max(tap[1] for tap in self._taps), cols + max(tap[2] for tap in self._taps)

    def _landing(self, row: int, col: int) -> Any:
        rows, cols = self.mask.shape[-2:]
        return ..., slice(row, row + rows), slice(col, col + cols)

    def _code(self, band: int, other: Array) -> Array:
        return beside(self.mask[:, :, band % self.mask.shape[2]], other)

    def forward(self, video: Array) -> Array:
        """Return the ``(frame, shot, row, col)`` measurements of a ``(frame, band, row, col)`` video."""
        video = floats(video)
        detector = zeros(self.detector_shape(video.shape[0]), video)
        if compiled(video):
            self._run_kernel(np.ascontiguousarray(video), detector, adjoint=False)
            return detector
        for band, row, col, share in self._taps:
            detector[self._landing(row, col)] += self._code(band, video) * (share * video[:, None, band])
        return detector

    def adjoint(self, measurements: Array) -> Array:
        """Return Hᵀ measurements."""
        measurements = floats(measurements)
        video = zeros((measurements.shape[0], len(self.offsets), *self.mask.shape[-2:]), measurements)
        if compiled(video):
            self._run_kernel(video, np.ascontiguousarray(measurements), adjoint=True)
            return video
        for band, row, col, share in self._taps:
            seen = self._code(band, video) * measurements[self._landing(row, col)]
            video[:, band] += share * namespace(video).sum(seen, axis=1)
        return video

    def patterns(self) -> np.ndarray:
        """Return, as ``(frame or 1, band, shot, row, col)``, what the detector sees of each band under even light."""
        frames, *detector = self.detector_shape(self.mask.shape[0])
        images = np.zeros((frames, len(self.offsets), *detector), np.float32)
        for band, row, col, share in self._taps:
            images[:, band][self._landing(row, col)] += np.float32(share) * self._code(band, images)
        return images

    def _run_kernel(self, video: np.ndarray, detector: np.ndarray, *, adjoint: bool) -> None:
        from csc4d.sensors import aperture_kernels

        frames = video.shape[0]
        shapes = (frames, len(self.offsets), *self.mask.shape[-2:]), self.detector_shape(frames)
        if (video.shape, detector.shape) != shapes or self.mask.shape[0] not in (1, frames):
            raise ValueError(
                f"A mask of shape {self.mask.shape} cannot map a video of shape {video.shape} "
                f"to measurements of shape {detector.shape}."
            )
        taps = np.array(self._taps)
        arguments = (
            beside(self.mask, video),
            taps[:, :3].astype(np.int64),
            taps[:, 3].astype(np.float32),
            video,
            detector,
        )
        if adjoint:
            in_shares(aperture_kernels.gather, frames * video.shape[2], *arguments)
        else:
            in_shares(aperture_kernels.scatter, frames * detector.shape[2], *arguments)

    @cached_property
    def gram(self) -> Gram:
        """H Hᵀ, which is exact when every band moves by whole pixels."""
        xp = namespace(self.mask)
        dtype = xp.float64 if self.mask.dtype == xp.float64 else xp.float32
        frames, shots, *plane = self.detector_shape(self.mask.shape[0])
        overlap = shots > 1 and bool(xp.any(xp.sum(self.mask != 0, axis=1, dtype=xp.int16) > 1))
        shape = (frames, shots, shots, *plane) if overlap else (frames, shots, *plane)
        total = xp.zeros(shape, dtype=dtype, device=self.mask.device)
        for band, row, col, share in self._taps:
            code = share * xp.astype(self._code(band, total), dtype)
            total[self._landing(row, col)] += code[:, None] * code[:, :, None] if overlap else code * code
        exact = len(self._taps) == len(self.offsets)
        if not overlap:
            return Gram(total, None, exact)
        return Gram(xp.stack([total[:, shot, shot] for shot in range(shots)], axis=1), total, exact)

    def factor(self, covariance: np.ndarray, weights: Array, rho: float) -> Factor | None:
        """Factor W H C Hᵀ W + rho, which is banded if the dispersion runs along rows or columns."""
        _, rows, cols, _ = zip(*self._taps, strict=True)
        if any(rows) and any(cols):
            return None
        shifts, vertical = rows if any(rows) else cols, any(rows)
        step, mask = math.gcd(*shifts) or 1, like(beside(self.mask.mT if vertical else self.mask, weights), weights)
        frames, shots, layers, lines, length = mask.shape
        diagonals = zeros((max(shifts) // step + 1, frames, shots, shots, lines, length + max(shifts)), weights)

        taps = [(band, shift, share) for (band, _, _, share), shift in zip(self._taps, shifts, strict=True)]
        landing = {shift: [tap for tap in taps if tap[1] == shift] for shift in shifts}

        def fill(lag: int) -> None:
            for a, start, first in taps:
                for b, _, second in landing.get(start + lag * step, ()):
                    near = float(first * second * covariance[a, b]) * mask[:, :, None, a % layers]
                    diagonals[lag, ..., start : start + length] += near * mask[:, None, :, b % layers]

        parallel(fill, range(diagonals.shape[0]))
        return Factor(BandedGram(diagonals, step, vertical).factor(weights, rho).solve, exact=True)


def _shares(offset: float) -> list[tuple[int, float]]:
    """Split the light at a fractional position between the two nearest pixels."""
    whole = math.floor(offset + 1e-6)
    rest = offset - whole
    return [(whole, 1.0)] if rest < 1e-6 else [(whole, 1 - rest), (whole + 1, rest)]


@dataclass(frozen=True, eq=False)
class CodedExposure:
    """Weight each frame of a grey video by a mask, and sum each run of frames into a snapshot (CACTI).

    Attributes
    ----------
    aperture
        Codes the frames of one snapshot as if they were the bands of one frame.
    """

    aperture: CodedAperture
    sums: ClassVar[Summed] = "frames"

    prox = woodbury_prox

    def forward(self, video: Array) -> Array:
        """Return the ``(snapshot, 1, row, col)`` measurements of a ``(frame, 1, row, col)`` video."""
        runs = namespace(video).reshape(video, (-1, len(self.aperture.offsets), *video.shape[2:]))
        return self.aperture.forward(runs)

    def adjoint(self, measurements: Array) -> Array:
        """Return Hᵀ measurements."""
        runs = self.aperture.adjoint(measurements)
        return namespace(runs).reshape(runs, (-1, 1, *runs.shape[2:]))

    def patterns(self) -> np.ndarray:
        """Return what the detector sees of each frame under even light."""
        return self.aperture.patterns()

    @property
    def gram(self) -> Gram:
        """H Hᵀ."""
        return self.aperture.gram
