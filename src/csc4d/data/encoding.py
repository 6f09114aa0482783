"""A video as atoms, sparse codes and a smooth part."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from csc4d.data.record import Stop


@dataclass(frozen=True, eq=False)
class Coded:
    """The contents of a codes file, for a video scaled to a peak of 1.

    Attributes
    ----------
    atoms, codes
        ``(atom, frame, band, row, col)``. The codes are sparse, in storage order, and hold only float16 values.
    cosines
        The leading DCT coefficients of the smooth part over rows and columns, as ``(frame, band, row, col)``.
    header
        The video's ``shape``, ``peak``, ``wavelengths``, ``wavelength_unit``, ``units`` and ``record``.
    """

    atoms: np.ndarray
    codes: Any
    cosines: np.ndarray
    header: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Encoding:
    """A coded video, and how good and how small it is.

    Attributes
    ----------
    psnr
        Of the decoded video in dB, from one mean squared error, with the largest magnitude as the peak.
    sparsity
        The papers' measure (CS Eq. 35): the share of non-zeros in the fullest map.
    nonzeros
        The count over all maps, which is the fair figure to set against a basis.
    penalty
        The final λ, for a video scaled to a peak of 1.
    stopped
        ``finished`` or ``cancelled``.
    file_bytes, raw_bytes
        The size of the file, if one was written, and of the video as float32.
    """

    coded: Coded = field(repr=False)
    psnr: float
    sparsity: float
    nonzeros: int
    penalty: float
    raw_bytes: int
    stopped: Stop = "finished"
    file_bytes: int | None = None

    def __str__(self) -> str:
        size = f"\nBytes      {self.file_bytes:,}, against {self.raw_bytes:,} as float32" if self.file_bytes else ""
        return (
            f"PSNR       {self.psnr:.2f} dB, at λ = {self.penalty:.3g}\n"
            f"Sparsity   {self.sparsity:.3%} in the fullest of {len(self.coded.atoms)} maps (the papers' measure)\n"
            f"Non-zeros  {self.nonzeros:,} in all, or {4 * self.nonzeros / self.raw_bytes:.2%} of the voxels{size}"
        )
