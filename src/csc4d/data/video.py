"""A spectral video and what is known about it."""

from dataclasses import dataclass

from csc4d._backend.arrays import Source
from csc4d.data.record import Record
from csc4d.errors import InputError


@dataclass(frozen=True, eq=False)
class Video:
    """A spectral video and what is known about it.

    Attributes
    ----------
    data
        ``(frame, band, row, col)``. It may still be on disk: ``data[...]`` reads all of it, and ``data[2:4]`` a part.
    wavelengths, wavelength_unit
        The centre of each band.
    units
        The units of the values.
    record
        The settings that made it, as plain data.
    """

    data: Source
    wavelengths: tuple[float, ...] | None = None
    wavelength_unit: str = "nm"
    units: str = ""
    record: Record | None = None

    def __post_init__(self) -> None:
        shape = tuple(self.data.shape)
        if len(shape) != 4 or 0 in shape:
            raise InputError(f"The video has shape {shape}, but must be (frame, band, row, col).")
        if self.wavelengths is not None and len(self.wavelengths) != shape[1]:
            raise InputError(f"The video has {shape[1]} bands, but {len(self.wavelengths)} wavelengths.")
