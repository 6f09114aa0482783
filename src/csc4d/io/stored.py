"""An array as a file holds it, before its axes are interpreted, and the checks that every reader shares."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from csc4d._backend.arrays import Region, Shape, Source
from csc4d._backend.pieces import Lazy, bytes_of
from csc4d.data.record import Record
from csc4d.errors import Csc4dError, InputError
from csc4d.io.atomic import PathLike

AXES = ("frame", "band", "row", "col")
VIDEO_VERSION = 1
WAVELENGTH_NAMES = ("wavelengths", "wavelength", "wl", "lambda", "lambdas")
_MICRONS = ("um", "µm", "μm", "micron", "microns", "micrometer", "micrometers", "micrometre", "micrometres")
_UNITS = dict.fromkeys(_MICRONS, "µm") | dict.fromkeys(("nm", "nanometer", "nanometers", "nanometres"), "nm")


@dataclass(frozen=True, eq=False)
class Stored:
    """An array in its file's own axis order.

    Attributes
    ----------
    axes
        The names that the file gives to the axes, if any.
    layout
        Where the axes usually are: ``array`` ends in (row, col); so does ``pages``, whose pages are usually
        bands; ``matlab`` starts with (row, col) and has the others in reverse.
    name
        What messages call it.
    """

    data: Source
    axes: tuple[str | None, ...] | None = None
    layout: Literal["array", "pages", "matlab"] = "array"
    wavelengths: tuple[float, ...] | None = None
    wavelength_unit: str = ""
    units: str = ""
    record: Record | None = None
    name: str = "The array"
    from_file: bool = False


def note_of(stored: Stored) -> str:
    """Return, as ASCII JSON, all that must travel with the values."""
    fields = {key: getattr(stored, key) for key in ("axes", "wavelengths", "wavelength_unit", "units", "record")}
    head = {"format": "csc4d-video", "version": VIDEO_VERSION, "shape": [int(size) for size in stored.data.shape]}
    return json.dumps(head | fields, default=lambda value: value.tolist())


def with_note(stored: Stored, text: str | None) -> Stored:
    """Fill in what a note from `note_of` says, unless the array has been reshaped since."""
    if not text:
        return stored
    note = json.loads(text)
    check_version("The file", note["version"], VIDEO_VERSION)
    if tuple(note["shape"]) != tuple(stored.data.shape):
        return stored
    return replace(
        stored,
        axes=stored.axes or tuple(note["axes"]),
        wavelengths=stored.wavelengths or numbers(note["wavelengths"]),
        wavelength_unit=stored.wavelength_unit or note["wavelength_unit"],
        units=stored.units or note["units"],
        record=note["record"],
    )


def check_version(name: object, found: Any, known: int) -> None:
    """Refuse a file from a later release."""
    if int(found) > known:
        raise InputError(f"{name} has format version {found}, but this csc4d reads up to {known}. Upgrade csc4d.")


def numbers(values: Any) -> tuple[float, ...] | None:
    """Return a vector as plain floats."""
    return None if values is None else tuple(np.asarray(values, float).ravel().tolist())


def text_of(value: Any) -> str:
    """Return an attribute as text."""
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)


def length_unit(spelling: str) -> str | None:
    """Return ``nm`` or ``µm`` for any usual spelling of either."""
    return _UNITS.get(spelling.strip().lower())


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one sentence."""
    try:
        yield
    except (Csc4dError, MemoryError):
        raise
    except Exception as error:  # each parser fails in its own ways: OSError, KeyError, struct.error, zlib.error, ...
        if isinstance(error, FileNotFoundError | PermissionError) and not Path(path).exists():
            raise InputError(f"Cannot read {path}: there is no such file.") from None
        if isinstance(error, PermissionError):
            raise InputError(f"Cannot read {path}: permission denied.") from None
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"Cannot read {path}: it is damaged, cut short or of another format ({cause}).") from None


def guarded(source: Source, path: PathLike) -> Lazy:
    """Return the array in native byte order, once its size is believable. Later failures to read name the file."""
    check_claim(path, tuple(source.shape), bytes_of(source))

    def read(region: Region) -> Any:
        with reading(path):
            return source[region]

    return Lazy(tuple(map(int, source.shape)), np.dtype(source.dtype).newbyteorder("="), read)


def check_claim(path: PathLike, shape: Shape, size: int) -> None:
    """Refuse a header that promises far more than its file could hold. Deflate shrinks by at most 1032 times."""
    if size <= 2**30:
        return
    held = sum(file.stat().st_size for file in (Path(path).rglob("*") if Path(path).is_dir() else [Path(path)]))
    if size > 2000 * held:
        raise InputError(f"{path} is damaged: it claims shape {shape}, or {size / 1e9:,.0f} GB, in {held:,} bytes.")


def choose(path: PathLike, shapes: Mapping[str, Shape], variable: str | None) -> str:
    """Return the name of the array that was asked for, or of the only one that could be an image."""
    if variable is not None and variable.lstrip("/") in shapes:
        return variable.lstrip("/")
    images = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) >= 2]
    thin = [name for name, shape in shapes.items() if len(shape) >= 2 and 0 not in shape]
    images = images or [name for name in thin if name.lower() not in WAVELENGTH_NAMES]
    if variable is None and len(images) == 1:
        return images[0]
    listed = ", ".join(f"{name} {shape}" for name, shape in list(shapes.items())[:30])
    if not images:
        raise InputError(
            f"{path} holds no array of numbers with two or more axes" + (f": {listed}." if listed else ".")
        )
    problem = "several arrays" if variable is None else f"no array named {variable!r}, only these"
    raise InputError(f"{path} holds {problem}: {listed}. Name one with --variable, or write {path}:NAME.")


def wavelength_name(shapes: Mapping[str, Shape], beside: Shape) -> str | None:
    """Return the name of a vector of wavelengths whose length fits an array of shape `beside`."""
    for name, shape in shapes.items():
        count = math.prod(shape)
        if name.rpartition("/")[2].lower() in WAVELENGTH_NAMES and count == max(shape, default=1) and count in beside:
            return name
    return None
