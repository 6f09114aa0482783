"""Detector noise at a given SNR: the mean squared measurement over the noise variance."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import Callback, Lazy, pieces, stacked, watched
from csc4d.errors import InputError


@dataclass(frozen=True)
class Noise:
    """Gaussian or Poisson noise, with its SNR in dB."""

    kind: str
    snr: float

    @classmethod
    def parse(cls, text: str) -> "Noise":
        """Read text such as ``gaussian:20``."""
        kind, _, level = str(text).lower().partition(":")
        try:
            noise = cls(kind.strip(), float(level.removesuffix("db")))
        except ValueError:
            noise = None
        if noise is None or noise.kind not in ("gaussian", "poisson") or not -50 <= noise.snr <= 120:
            raise InputError(f"The noise {text!r} must be like gaussian:20 or poisson:30, with -50 to 120 dB of SNR.")
        return noise

    def added_to(self, clean: Source, seed: tuple[int, ...], callback: Callback | None = None) -> Lazy:
        """Return noisy measurements. One level serves the whole recording, so `clean` is read twice."""

        @cache
        def level() -> tuple[float, float]:
            total = energy = 0.0
            for _, values in pieces(watched(clean, callback, "Measuring the signal")):
                if self.kind == "poisson" and values.min() < 0:
                    raise InputError("Poisson noise counts photons, so the video and mask must not be negative.")
                total += values.sum(dtype=np.float64)
                energy += np.square(values, dtype=np.float64).sum()
            count = np.prod(clean.shape)
            return total / count, energy / count / 10 ** (self.snr / 10)

        @lru_cache(1)
        def frame(index: int) -> np.ndarray:
            (mean, variance), rng = level(), np.random.default_rng([*seed, index])
            values = clean[index].astype(np.float64)
            if self.kind == "gaussian" or variance == 0:
                return values + np.sqrt(variance) * rng.standard_normal(values.shape)
            photons = mean / variance  # per unit of signal
            return rng.poisson(values * photons) / photons

        return stacked(clean.shape[0], clean.shape[1:], np.float32, frame)
