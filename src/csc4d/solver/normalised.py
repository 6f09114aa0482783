"""The measurements at unit scale, and which of them a fit may see."""

import math

import numpy as np

from csc4d._backend.arrays import Array, Shape, like, namespace, rms, to_numpy, zeros
from csc4d.methods.protocol import DataTerm
from csc4d.sensors.compose import Stacked, Weighted
from csc4d.sensors.protocol import Sensor, gram_of, sums_of

_HELD_SHARE = 0.04
_MOST_HELD = 30_000
_LEAST_HELD = 50


class NormalisedData:
    """Measurements divided by `scale`, with a few percent of them drawn to be held out.

    Where one is NaN, `at_least` may give a lower bound for it.

    Attributes
    ----------
    scale, gain
        The rms of the measurements, and of the norm of a row of H. A video at unit scale is ``scale / gain`` times
        smaller than the user's.
    seen
        Where there is a measurement of something.
    held, probes
        The flat indices of the held-out pixels, and of as many that stay in the fit.
    """

    def __init__(
        self,
        sensor: Sensor,
        measurements: Array,
        weights: Array | float,
        seed: int = 0,
        units: tuple[float, float] | None = None,
        at_least: Array | None = None,
    ) -> None:
        xp = namespace(measurements)
        self._clipped = None if at_least is None else xp.isfinite(at_least) & ~xp.isfinite(measurements)
        measurements = measurements if at_least is None else xp.where(self._clipped, at_least, measurements)
        weights = zeros(measurements.shape, measurements) + weights
        usable = xp.isfinite(measurements) & (weights > 0)
        self.shape: Shape = tuple(sensor.adjoint(xp.zeros_like(weights)).shape)
        gram = gram_of(sensor)
        self.seen: np.ndarray = to_numpy(usable & (gram.diagonal > 0) if gram else usable)
        usable = xp.asarray(self.seen, device=measurements.device)
        measurements, weights = (xp.where(usable, array, xp.zeros_like(array)) for array in (measurements, weights))

        rng, lit = np.random.default_rng([seed, 1 << 20]), max(float(self.seen.mean()), 1e-30)
        weights = weights / (_safe_rms(weights) / math.sqrt(lit))
        if units is None:
            probe = weights * like(rng.integers(2, size=self.seen.shape, dtype=np.int8) * 2 - 1, weights)
            gain = _safe_rms(sensor.adjoint(probe)) * math.sqrt(math.prod(self.shape) / self.seen.size / lit)
            units = _safe_rms(measurements * weights) / math.sqrt(lit), gain
        self.scale, self.gain = units
        self.sensor, self._weights = sensor, weights / self.gain
        self.measurements = measurements / self.scale * weights

        # Under a fixed mask, another frame would give a held-out pixel away. So all frames hold out the same ones.
        fixed = gram and self.seen.ndim == 4 and np.shape(gram.diagonal)[-4:-3] == (1,) and sums_of(sensor) == "bands"
        exact = self.seen if self._clipped is None else self.seen & ~to_numpy(self._clipped)
        if isinstance(sensor, Stacked):  # a second camera is seldom as noisy as the first, which sets the strength
            exact = exact & (np.arange(exact.shape[1]) < sensor.shapes[0][1])[:, None, None]
        seen = np.reshape(exact, (len(self.seen) if fixed else 1, -1))
        candidates = np.flatnonzero(seen.any(axis=0))
        # A held-out pixel of a low-resolution video would measure inpainting, and not upscaling.
        count = (
            0 if sums_of(sensor) == "neighbours" else int(min(_HELD_SHARE * len(candidates), _MOST_HELD / len(seen)))
        )
        drawn = rng.choice(candidates, 2 * count if count * len(seen) >= _LEAST_HELD else 0, replace=False)
        halves = (np.add.outer(np.arange(len(seen)) * seen.shape[1], np.sort(half)) for half in np.split(drawn, 2))
        self.held, self.probes = (pixels[seen.flat[pixels]] for pixels in halves)

    def predict(self, video: Array) -> Array:
        """Return the measurements that `video` would give."""
        return self._weights * self.sensor.forward(video)

    def of_first(self, cameras: Stacked, seed: int) -> "NormalisedData":
        """Return the part that the first of the cameras measured, in the same units."""
        weights = self._weights * self.gain
        y, weights = (cameras.split(part)[0] for part in (self.measurements * self.scale / (weights + 1e-30), weights))
        return NormalisedData(cameras.sensors[0], y, weights, seed, (self.scale, self.gain))

    def by_frame(self, squared_errors: np.ndarray) -> np.ndarray:
        """Return each frame's deviation at the held-out pixels, going by the median, or NaN if it has too few."""
        ends = np.searchsorted(self.held, np.arange(1, len(self.seen)) * self.seen[0].size)
        parts = np.split(squared_errors, ends)
        return 1.48 * np.sqrt([np.median(part) if len(part) >= _LEAST_HELD / 2 else np.nan for part in parts])

    def fit(self, trust: Array | float = 1.0, *, hold: bool = False) -> DataTerm:
        """Return the data term, weighted by `trust`, less the held-out pixels if asked."""
        keep = self.seen.copy()
        if hold:
            keep.flat[self.held] = False
        weights = like(keep, self.measurements) * trust
        return DataTerm(Weighted(self.sensor, self._weights * weights), self.measurements * weights, self._clipped)


def _safe_rms(array: Array) -> float:
    """Return the rms without overflow or underflow, or 1 for an array of zeros."""
    peak = float(namespace(array).max(abs(array)))
    return peak * rms(array / peak) if peak else 1.0
