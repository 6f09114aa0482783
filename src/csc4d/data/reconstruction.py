"""The result of `reconstruct` and `upscale`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from csc4d._backend.arrays import Array
from csc4d.data.record import Record, Stop, record_lines
from csc4d.data.rig import Rig


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction:
    """A recovered video, and the evidence of how far to trust it.

    Attributes
    ----------
    video
        ``(frame, band, row, col)``, of the same kind as the input: NumPy, xarray or PyTorch. After a tiled run with
        an `output`, it stays on disk until it is sliced.
    atoms
        The learned dictionary, as ``(atom, frame, band, row, col)``.
    codes, smooth
        For an untiled ``csc4d`` run: the codes, as a sparse ``(atom, frame, band, row, col)`` array, and the smooth
        part. The model's video is `smooth` plus the cyclic convolutions of atoms and codes. Both may be a little
        larger than the video, which is their leading block.
    record
        The settings and figures of the run, as plain data. It is stored with the video.
    wavelengths, wavelength_unit, units
        As for a `Video`.
    rig
        The rig that the run used, as it was fitted. None if there was no rig.
    uncertainty
        The expected rms error at each ``(frame, row, col)``, if that was asked for.
    """

    video: Any
    atoms: np.ndarray | None
    codes: Any
    smooth: Array | None
    record: Record
    wavelengths: tuple[float, ...] | None = None
    wavelength_unit: str = "nm"
    units: str = ""
    rig: Rig | None = None
    uncertainty: Any = None

    @property
    def estimated_error(self) -> float | None:
        """The expected ‖video − truth‖ / ‖truth‖. None if no pixels could be held out, as for `upscale`."""
        return self.record["estimated_error"]

    @property
    def warnings(self) -> list[str]:
        """The reasons, in plain words, not to trust the result."""
        return self.record["warnings"]

    @property
    def stopped(self) -> Stop:
        """Why the run stopped: ``converged``, ``finished``, ``out of iterations`` or ``cancelled``."""
        return self.record["stopped"]

    @property
    def held_out_error(self) -> float | None:
        """The rms error in predicting detector pixels that were kept from the fit, over the rms measurement."""
        return self.record["held_out_error"]

    @property
    def history(self) -> dict[str, list[float | None]]:
        """Figures such as ``cost`` and ``held_out_error``, one for each iteration."""
        return self.record["history"]

    def __repr__(self) -> str:
        return f"<Reconstruction {tuple(self.video.shape)} by {self.record['method']}: {self.stopped}>"

    def __str__(self) -> str:
        return "\n".join(f"{label:16}{text}" for label, text in record_lines(self.record, self.units))
