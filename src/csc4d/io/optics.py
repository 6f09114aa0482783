"""Building a `Rig` from a user's mask and words, for `import` and `simulate` alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import arranged
from csc4d.calibration.masks import checked_mask, to_scene
from csc4d.cameras import camera_named
from csc4d.data.rig import Rig
from csc4d.errors import InputError
from csc4d.io.axes import Axes, Reading, readings
from csc4d.io.stored import Stored
from csc4d.io.tables import per_band
from csc4d.io.video import unit_of

T = TypeVar("T")
_MASK_AXES = ("frame", "shot", "band", "row", "col")
_MAX_BANDS, _MAX_SHIFT = 10_000, 100_000


@dataclass(frozen=True)
class Optics:
    """All of a rig but its mask. `bands` is None if only the mask can tell."""

    sensor: Any
    bands: int | None
    step: float | None
    dispersion: tuple[float, ...] | None
    direction: Any
    response: tuple[float, ...] | None
    wavelengths: tuple[float, ...] | None
    wavelength_unit: str

    @classmethod
    def read(
        cls,
        sensor: str | None,
        *,
        bands: int | None = None,
        step: float | None = None,
        dispersion: Any = None,
        direction: str | None = None,
        response: Any = None,
        wavelengths: Any = None,
        wavelength_unit: str | None = None,
    ) -> "Optics":
        """Read the lists and tables, and check that they agree on the number of bands."""
        camera = camera_named(sensor)
        given: dict[Any, Any] = {"dispersion": dispersion, "response": response, "wavelengths": wavelengths}
        columns = {name: per_band(source, name) for name, source in given.items() if source is not None}
        counts = {name: len(column.values) for name, column in columns.items()}
        counts |= {} if bands is None else {"bands": bands}
        if len(set(counts.values())) > 1 or not all(0 < count <= _MAX_BANDS for count in counts.values()):
            listed = ", ".join(f"--{name} gives {count}" for name, count in counts.items())
            raise InputError(f"The number of bands must be one number from 1 to {_MAX_BANDS:,}, but {listed}.")
        if columns and not camera.spectral:
            raise InputError(f"A {sensor} camera records grey video, so it takes no --{next(iter(columns))}.")
        shifts, gains, centres = (columns[name].values if name in columns else None for name in given)
        if gains and not (min(gains) >= 0 and max(gains) > 0):
            raise InputError("The response must not be negative, nor zero in every band.")
        if shifts and columns["dispersion"].unit:
            raise InputError(f"The dispersion is given in {columns['dispersion'].unit}, but must be in pixels.")
        unit = unit_of(centres, wavelength_unit or (columns["wavelengths"].unit if centres else ""))
        return cls(sensor, next(iter(counts.values()), None), step, shifts, direction or "right", gains, centres, unit)

    def with_wavelengths_of(self, wavelengths: tuple[float, ...] | None, unit: str) -> "Optics":
        """Take the wavelengths that a file carries, unless some were given or they do not fit."""
        spectral = camera_named(self.sensor).spectral
        if self.wavelengths or not (wavelengths and spectral) or self.bands not in (None, len(wavelengths)):
            return self
        return replace(self, wavelengths=wavelengths, wavelength_unit=unit_of(wavelengths, unit))

    def rig(self, mask: Source) -> Rig:
        """Return the rig with that ``(frame or 1, shot, band or 1, row, col)`` mask."""
        disperses, bands = camera_named(self.sensor).disperses, self.bands or mask.shape[2]
        if self.step is not None and self.dispersion is not None:
            raise InputError("Give the dispersion by --step or by --dispersion, not by both.")
        if not disperses and (self.step or any(self.dispersion or ())):
            raise InputError(f"A {self.sensor} camera has no dispersion. Leave it out, or choose another --sensor.")
        step = float(disperses) if self.step is None else self.step
        # Rounding keeps 0.1 x 30 from needing one more column than 3 does.
        shifts = tuple(np.round(self.dispersion or np.arange(bands) * step, 9).astype(float).tolist())
        if not np.all(np.abs(shifts) < _MAX_SHIFT):
            raise InputError(f"The dispersion must be in pixels, finite and below {_MAX_SHIFT:,}.")
        return Rig(self.sensor, mask, shifts, self.direction, self.response, self.wavelengths, self.wavelength_unit)


class Candidate(NamedTuple):
    """A rig that a mask file could describe."""

    rig: Rig
    reading: Reading
    doubt: int  # how far it strays from the sensor's and the format's conventions
    on_detector: bool = False  # whether the mask was cut from a cube in detector coordinates


def candidates(optics: Optics, mask: Stored, axes: Axes) -> list[Candidate]:
    """Return every rig that the mask could describe."""
    found = list(_candidates(optics, mask, axes))
    if found:
        return found
    shape = tuple(mask.data.shape)
    if optics.bands is None:
        raise InputError(f"The mask has shape {shape}, which does not tell how many bands there are. Give --bands.")
    depth = f"{camera_named(optics.sensor).layers}s"
    raise InputError(
        f"The mask has shape {shape}, but a {optics.sensor} mask needs an axis for the {optics.bands} {depth}. "
        "Check --sensor and --mask-axes."
    )


def _candidates(optics: Optics, mask: Stored, axes: Axes) -> Iterator[Candidate]:
    camera = camera_named(optics.sensor)
    if not camera.spectral:
        for reading in readings(mask, ("frame", "row", "col"), axes, "--mask-axes"):
            if optics.bands in (None, reading.data.shape[0]):
                yield Candidate(optics.rig(arranged(reading.data, _MASK_AXES[2:], _MASK_AXES)), reading, 0)
        return
    grey = camera.one_code
    for reading in readings(mask, _MASK_AXES, axes, "--mask-axes"):
        frames, _, depth = reading.data.shape[:3]
        if depth == 1:
            possible = bool(optics.bands) if grey else _banded(reading, axes)
        else:
            possible = optics.bands in (None, depth)
        if not possible:
            continue
        # MATLAB's order, without the band axis that an sd-cassi mask lacks.
        usual = reading.usual or (grey and mask.layout == "matlab" and depth == 1 and frames == 1)
        doubt = 2 * (grey and depth > 1) + (not usual)
        rig = optics.rig(reading.data)
        yield Candidate(rig, reading, doubt)
        stated = optics.step is not None or optics.dispersion is not None
        if depth > 1 and stated and any(camera.margins(rig.spread)[1]) and (cut := to_scene(rig)):
            yield Candidate(cut, reading, doubt, on_detector=True)


def _banded(reading: Reading, axes: Axes) -> bool:
    """Say whether a mask with one band is really that, and not a cube whose bands were taken for something else."""
    return axes is not None or "band" in reading.axes or reading.data.shape[:2] == (1, 1)


def checked(rig: Rig) -> Rig:
    """Return the rig, once its mask is known to be usable."""
    if not rig.camera.disperses and rig.mask.shape[2] < len(rig.shifts):
        raise InputError(
            f"A {rig.sensor} mask needs a code for each of the {len(rig.shifts)} {rig.camera.layers}s, but this has "
            "one for all. A single mask behind a prism is --sensor sd-cassi."
        )
    return replace(rig, mask=checked_mask(rig.mask))


def least_doubtful(options: Sequence[tuple[int, T]]) -> list[T]:
    """Return those of the ``(doubt, option)`` pairs that stray least from convention."""
    least = min(doubt for doubt, _ in options)
    return [option for doubt, option in options if doubt == least]


def refuse_beside(what: str, /, **options: object) -> None:
    """Refuse options that a saved rig or a given mask has already settled."""
    if given := [f"--{name.replace('_', '-')}" for name, value in options.items() if value is not None]:
        raise InputError(f"The {what} already settles that, so leave out {', '.join(given)}.")
