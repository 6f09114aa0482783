"""ENVI cubes: a text header beside raw values. One pair holds one frame, so a video is a folder of pairs."""

import hashlib
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from spectral.io import envi

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import Lazy, arranged
from csc4d.errors import InputError
from csc4d.io.atomic import atomic
from csc4d.io.formats import ENVI_DATA, sidecar
from csc4d.io.formats.raw import raw_array, write_raw
from csc4d.io.stored import Stored, note_of, numbers, with_note

_CUBE = ("band", "row", "col")
_ORDERS = {"bsq": _CUBE, "bil": ("row", "band", "col"), "bip": ("row", "col", "band")}
_UNIT_NAMES = {"nm": "Nanometers", "µm": "Micrometers"}


def data_file(header: Path) -> Path | None:
    """Return the file of values that goes with a header."""
    names = (header.with_name(header.stem + form) for suffix in ENVI_DATA for form in (suffix, suffix.upper()))
    return next((name for name in names if name.is_file()), None)


def _header(path: Path) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):  # about keys in capitals
        return {"byte order": "0"} | envi.read_envi_header(str(path))


def note_beside(header: Path, file: Path) -> str | None:
    """Return the text of a sidecar, if it is the one that the header was written with."""
    text = file.read_text("utf-8") if file.is_file() else None
    return text if text and _header(header).get("csc4d sidecar") == _hash(text) else None


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def read(path: Path, variable: str | None) -> Stored:
    header = _header(path)
    envi.check_compatibility(header)
    layout, order, values = envi.gen_params(header), _ORDERS[header["interleave"].lower()], data_file(path)
    if values is None:
        raise InputError(f"The ENVI header {path} has no data file, such as {path.stem}.img, beside it.")
    sizes = {"band": layout.nbands, "row": layout.nrows, "col": layout.ncols}
    data = arranged(raw_array(values, tuple(sizes[name] for name in order), layout.dtype, layout.offset), order, _CUBE)
    wavelengths = numbers([value for value in np.ravel(header.get("wavelength", [])) if value]) or None
    unit, units = (unquote(header.get(key, "")) for key in ("wavelength units", "data units"))
    note = note_beside(path, sidecar(path))
    if note:
        data = arranged(data, _CUBE, ("frame", *_CUBE))
    axes = (None, None, "row", "col")[-len(data.shape) :]  # what ENVI calls bands may be shots or frames
    return with_note(Stored(data, axes, "pages", wavelengths, "" if unit == "Unknown" else unit, units), note)


def write(path: Path, stored: Stored) -> None:
    frames, note = stored.data.shape[0], note_of(stored)
    if frames == 1 and path.suffix.lower() == ".hdr":
        with atomic(sidecar(path)) as side, atomic(path) as header, atomic(path.with_suffix(".img")) as values:
            side.write_text(note, "utf-8")
            _write_frame(header, values, stored, 0, note)
        return
    with atomic(path) as folder:
        folder.mkdir()
        (folder / "csc4d.json").write_text(note, "utf-8")
        for frame in range(frames):
            header = folder / f"frame{frame:0{max(4, len(str(frames)))}}.hdr"
            _write_frame(header, header.with_suffix(".img"), stored, frame, note)


def _write_frame(header: Path, values: Path, stored: Stored, frame: int, note: str) -> None:
    dtype = np.dtype(np.int16 if stored.data.dtype == np.int8 else stored.data.dtype)
    cube: Source = Lazy(stored.data.shape[1:], dtype, lambda region: stored.data[slice(frame, frame + 1), *region][0])
    with values.open("wb") as file:
        write_raw(file, cube)
    fields = dict(zip(("bands", "lines", "samples"), cube.shape, strict=True)) | {
        "header offset": 0,
        "data type": next(code for code, kind in envi.dtype_map if kind == dtype),
        "interleave": "bsq",
        "byte order": int(not np.little_endian),
        "csc4d sidecar": _hash(note),
    }
    # Percent-escapes keep braces and line breaks in the user's text from becoming header syntax.
    if stored.units:
        fields["data units"] = quote(stored.units, safe=" /^()*")
    if stored.wavelengths:
        unit = _UNIT_NAMES.get(stored.wavelength_unit) or quote(stored.wavelength_unit)
        fields |= {"wavelength units": unit, "wavelength": stored.wavelengths}
    envi.write_envi_header(str(header), fields)
