"""The work that Algorithm 1 does for every atom, in its plain form. `lane_bank` is the same in Numba.

Capitals are 4D spectra: Q of the atoms, and V of the codes. Only V is stored, since v is its inverse transform.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from csc4d._backend.arrays import Array, Shape, namespace, soft_threshold, to_numpy
from csc4d._backend.fourier import signal, spectrum
from csc4d.sensors.compose import corner


@dataclass(frozen=True, eq=False)
class Sums:
    """Sums over atoms, as half spectra, for an update of Z while A is held: one is Q and the other V.

    A prime marks the iterate before.
    """

    product: Array  # Σ A Z
    lagged: Array  # Σ A Z′
    cross: Array  # Σ A A′*
    power: Array  # Σ |A|², which is real


class Bank(Protocol):
    """The codes of videos of one shape. Each pair is the (current, previous) iterate."""

    def blank(self, atoms: Array) -> Array:
        """Return the spectra of all-zero codes, in this bank's own layout."""

    def update_codes(
        self, codes: tuple[Array, Array], atoms: tuple[Array, Array], gap: Array, threshold: float, *, hold_codes: bool
    ) -> tuple[float, Sums]:
        """Overwrite the previous codes with soft(F⁻¹(V + Q* gap)). Return their penalty, and the sums that follow."""

    def sums(self, codes: tuple[Array, Array], atoms: tuple[Array, Array]) -> Sums:
        """Return the sums for an update of the codes."""

    def correlate(self, codes: Array, gap: Array, atoms: Array) -> Array:
        """Return F⁻¹(V* gap), cropped to the shape of `atoms`."""

    def nonzeros(self, codes: tuple[Array, Array], atoms: Array) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat ``(atom, frame, band, row, col)`` indices and values. May overwrite the previous codes."""


ROUNDING = 2e-6
"""The share of the largest code below which a value is the rounding error of a float32 FFT, and not a code."""


@dataclass(frozen=True)
class PlainBank:
    """A bank for any array library and precision.

    Attributes
    ----------
    joint
        The weight of the ℓ2,1 penalty across the band axis (CS Eq. 6), relative to the ℓ1 penalty.
    """

    shape: Shape
    joint: float = 0.0

    def blank(self, atoms: Array) -> Array:
        """See `Bank`."""
        xp = namespace(atoms)
        dtype = xp.complex128 if atoms.dtype == xp.float64 else xp.complex64
        return xp.zeros((atoms.shape[0], *self.shape[:-1], self.shape[-1] // 2 + 1), dtype=dtype, device=atoms.device)

    def update_codes(
        self, codes: tuple[Array, Array], atoms: tuple[Array, Array], gap: Array, threshold: float, *, hold_codes: bool
    ) -> tuple[float, Sums]:
        """See `Bank`."""
        xp, (old, new), penalty = namespace(gap), codes, 0.0
        for m in range(old.shape[0]):
            v = soft_threshold(signal(old[m] + xp.conj(spectrum(atoms[0][m], self.shape)) * gap, self.shape), threshold)
            if self.joint:
                lengths = xp.linalg.vector_norm(v, axis=1, keepdims=True)
                shorter = soft_threshold(lengths, self.joint * threshold)
                v, penalty = v * shorter / xp.clip(lengths, min=1e-30), penalty + self.joint * xp.sum(shorter)
            new[m], penalty = spectrum(v, self.shape), penalty + xp.sum(xp.abs(v))
        return float(penalty), self._sums((new, old), atoms, hold_codes)

    def sums(self, codes: tuple[Array, Array], atoms: tuple[Array, Array]) -> Sums:
        """See `Bank`."""
        return self._sums(codes, atoms, hold_codes=False)

    def _sums(self, codes: tuple[Array, Array], atoms: tuple[Array, Array], hold_codes: bool) -> Sums:
        xp, totals = namespace(atoms[0]), [0, 0, 0, 0]
        for m in range(atoms[0].shape[0]):
            v, q = [pair[m] for pair in codes], [spectrum(atoms[0][m], self.shape)]
            q.append(q[0] if atoms[1] is atoms[0] else spectrum(atoms[1][m], self.shape))
            (a, a_before), (z, z_before) = (v, q) if hold_codes else (q, v)
            for i, term in enumerate((a * z, a * z_before, a * xp.conj(a_before), xp.real(a * xp.conj(a)))):
                totals[i] = totals[i] + term
        return Sums(*totals)

    def correlate(self, codes: Array, gap: Array, atoms: Array) -> Array:
        """See `Bank`."""
        xp, crop = namespace(gap), corner(atoms.shape[1:])
        return xp.stack([xp.asarray(signal(xp.conj(v) * gap, self.shape)[crop], copy=True) for v in codes])

    def nonzeros(self, codes: tuple[Array, Array], atoms: Array) -> tuple[np.ndarray, np.ndarray]:
        """See `Bank`."""
        indices, values = [], []
        for m, half in enumerate(codes[0]):
            v = to_numpy(signal(half, self.shape)).ravel()
            kept = np.flatnonzero(np.abs(v) > ROUNDING * np.abs(v).max())
            indices.append(m * v.size + kept)
            values.append(v[kept])
        return np.concatenate(indices), np.concatenate(values)
