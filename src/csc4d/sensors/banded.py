"""H C Hᵀ behind a prism, for a covariance C over bands. It couples only nearby pixels of one detector line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csc4d._backend.arrays import Array, beside, namespace, zeros
from csc4d._backend.threads import by_pieces

MOST_FACTORED_SHOTS = 4
"""Above this, the factor takes too much memory to be worth its gain."""


def factor_bytes(shots: int, shifts: Sequence[float]) -> float:
    """Return the peak bytes for each voxel that factoring takes, behind one code and a prism with those shifts."""
    places = [round(way(shift - min(shifts))) for shift in shifts for way in (math.floor, math.ceil)]
    lags = max(places) / (math.gcd(*places) or 1) + 1
    return 24 * shots**2 * lags / len(shifts) if shots <= MOST_FACTORED_SHOTS else 0


@dataclass(frozen=True, eq=False)
class BandedGram:
    """A matrix that is banded along the dispersion.

    Attributes
    ----------
    diagonals
        ``(lag, frame or 1, shot, shot, line, pixel)``: each pixel's product with the one `step` x lag further on.
    vertical
        Whether the lines are the detector's columns.
    """

    diagonals: Array
    step: int
    vertical: bool

    def factor(self, weights: Array, rho: float) -> "BandedFactor":
        """Factor W H C Hᵀ W + rho, for `weights` shaped like the measurements."""
        xp, (lags, frames, shots, _, lines, length) = namespace(weights), self.diagonals.shape
        weights = weights.mT if self.vertical else weights
        if frames == 1 and bool(xp.all(weights == weights[:1])):  # one factor serves every frame
            weights = weights[:1]
        # Pixels `step` apart form a chain. In blocks as long as the band is wide, a chain is block tridiagonal.
        side = max(1, lags - 1)
        blocks = -(-length // (self.step * side))
        wide = zeros((weights.shape[0], lines, blocks * side * self.step, lags + 1, shots, shots), weights)
        for lag in range(lags):
            end = length - lag * self.step
            pair = weights[:, :, None, :, :end] * weights[:, None, :, :, length - end :]
            wide[:, :, :end, lag] = xp.permute_dims(pair * self.diagonals[lag, ..., :end], (0, 3, 4, 1, 2))
        wide = xp.reshape(wide, (-1, blocks * side, self.step, (lags + 1) * shots**2))
        wide = xp.reshape(xp.permute_dims(wide, (0, 2, 1, 3)), (-1, blocks, side * (lags + 1) * shots**2))
        p, s, q, t = np.indices((side, shots, side, shots))
        own = np.where(p <= q, (p, q - p, s, t), (q, p - q, t, s))
        onward = (p, np.minimum(side + q - p, lags), s, t)
        size = side * shots
        places = [beside(np.ravel_multi_index(i, (side, lags + 1, shots, shots)).ravel(), wide) for i in (own, onward)]
        inverses, links = (zeros((blocks, wide.shape[0], size, size), wide) for _ in range(2))
        ridge = rho * xp.eye(size, dtype=wide.dtype, device=wide.device)

        def eliminate(part: slice) -> None:
            carried = 0
            for i in range(blocks):
                here, ahead = (xp.reshape(xp.take(wide[part, i], at, axis=1), (-1, size, size)) for at in places)
                inverses[i, part] = xp.linalg.inv(here + ridge - carried)
                links[i, part] = inverses[i, part] @ ahead
                carried = ahead.mT @ links[i, part]

        by_pieces(eliminate, wide)
        return BandedFactor(inverses, links, weights.shape[0], self.step, self.vertical)


@dataclass(frozen=True, eq=False)
class BandedFactor:
    """A block L D Lᵀ: the inverse of each pivot, and that times the block to its right, as ``(block, chain, ...)``."""

    inverses: Array
    links: Array
    frames: int
    step: int
    vertical: bool

    def solve(self, residual: Array) -> Array:
        """Return the matrix's inverse times a ``(frame, shot, row, col)`` residual."""
        xp, (blocks, chains, size, _) = namespace(residual), self.inverses.shape
        residual = residual.mT if self.vertical else residual
        frames, shots, lines, length = residual.shape
        padded = zeros((frames, shots, lines, blocks * size // shots * self.step), residual)
        padded[..., :length] = residual
        split = (self.frames, frames // self.frames, shots, lines, blocks, size // shots, self.step)
        order = (4, 0, 3, 6, 5, 2, 1)  # to (block, chain, place in the block, frames that share the factor)
        x = xp.reshape(xp.permute_dims(xp.reshape(padded, split), order), (blocks, chains, size, -1))
        x = np.ascontiguousarray(x) if xp is np else x

        def substitute(part: slice) -> None:
            for i in range(1, blocks):
                x[i, part] -= self.links[i - 1, part].mT @ x[i - 1, part]
            x[:, part] = self.inverses[:, part] @ x[:, part]
            for i in reversed(range(blocks - 1)):
                x[i, part] -= self.links[i, part] @ x[i + 1, part]

        by_pieces(substitute, self.inverses[0])
        x = xp.permute_dims(xp.reshape(x, tuple(split[axis] for axis in order)), tuple(np.argsort(order).tolist()))
        solved = xp.reshape(x, padded.shape)[..., :length]
        return solved.mT if self.vertical else solved
