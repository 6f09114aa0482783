"""MATLAB files: v5, which is loaded whole, and v7.3, which is HDF5 with the axes reversed."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from csc4d._backend.memory import check_memory
from csc4d._backend.pieces import arranged, bytes_of
from csc4d.io.atomic import atomic
from csc4d.io.hdf import on_disk, store, writable
from csc4d.io.stored import (
    AXES,
    Stored,
    check_claim,
    choose,
    note_of,
    numbers,
    text_of,
    wavelength_name,
    with_note,
)

# v5 holds 2 GB, but is written from memory in one go. Beyond this size, v7.3 is written in pieces.
V5_BYTES = 128 * 2**20
_ORDER = ("row", "col", "band", "frame")
_TYPES = {"double": "float64", "single": "float32", "logical": "bool"} | {
    name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")
}
_TEXTS = ("csc4d", "wavelength_unit")


def read(path: Path, variable: str | None) -> Stored:
    data, wavelengths, texts = (_read_v73 if h5py.is_hdf5(path) else _read_v5)(path, variable)
    stored = Stored(data, None, "matlab", numbers(wavelengths), texts.get("wavelength_unit", ""))
    return with_note(stored, texts.get("csc4d"))


def _read_v5(path: Path, variable: str | None) -> tuple[Any, Any, dict[str, str]]:
    from scipy.io import loadmat, whosmat

    listed = whosmat(path)
    shapes = {name: shape for name, shape, kind in listed if kind in _TYPES}
    types = {name: np.dtype(_TYPES[kind]) for name, _, kind in listed if kind in _TYPES}
    texts = [name for name, _, kind in listed if kind == "char" and name in _TEXTS]
    structs = [name for name, shape, kind in listed if kind == "struct" and shape == (1, 1) and variable not in shapes]
    loaded = loadmat(path, variable_names=texts + structs) if texts or structs else {}
    found = {field: array for name in structs for field, array in _fields(name, loaded[name])}
    shapes |= {field: array.shape for field, array in found.items()}
    name = choose(path, shapes, variable)
    bands = wavelength_name(shapes, shapes[name])
    size = math.prod(shapes[name]) * (types[name] if name in types else found[name]).itemsize
    check_claim(path, shapes[name], size)
    check_memory(path, size)
    found |= loadmat(path, variable_names=[other for other in (name, bands) if other in types])
    data = found[name]
    if name in types and data.dtype.kind != "c":  # MATLAB may store doubles as smaller integers
        data = data.astype(types[name], copy=False)
    return data, found.get(bands or ""), {text: "".join(loaded[text]) for text in texts}


def _fields(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the numeric arrays within a struct, named as in a v7.3 file: ``struct/field``."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        yield name, value
    elif isinstance(value, np.ndarray) and value.shape == (1, 1):
        for field in value.dtype.names or ():
            yield from _fields(f"{name}/{field}", value[0, 0][field])


def _read_v73(path: Path, variable: str | None) -> tuple[Any, Any, dict[str, str]]:
    file, shapes, texts = h5py.File(path), {}, {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("#") and not item.attrs.get("MATLAB_empty"):
            kind = text_of(item.attrs.get("MATLAB_class", "double"))
            if kind in _TYPES:
                shapes[name] = item.shape[::-1]
            elif kind == "char" and name in _TEXTS:
                texts[name] = "".join(map(chr, on_disk(item)[...].ravel().tolist()))

    file.visititems(visit)
    name = choose(path, shapes, variable)
    axes, bands = list(range(len(shapes[name]))), wavelength_name(shapes, shapes[name])
    return arranged(on_disk(file[name]), axes[::-1], axes), file[bands][...] if bands else None, texts


def write(path: Path, stored: Stored) -> None:
    data = arranged(stored.data, AXES, _ORDER)
    variables: dict[str, Any] = {"csc4d": note_of(replace(stored, data=data, axes=_ORDER))}
    if stored.wavelengths:
        variables |= {"wavelengths": np.array([stored.wavelengths]), "wavelength_unit": stored.wavelength_unit}
    with atomic(path) as temporary:
        if bytes_of(data) <= V5_BYTES:
            from scipy.io import savemat

            with temporary.open("wb") as stream:
                savemat(stream, {"video": data[...], **variables})
            return
        import hdf5storage

        hdf5storage.savemat(str(temporary), variables, appendmat=False, store_python_metadata=False)
        with writable(temporary, new=False) as file:
            video = store(file, "video", arranged(stored.data, AXES, _ORDER[::-1]))
            kind = next(kind for kind, dtype in _TYPES.items() if dtype == data.dtype.name)
            video.attrs["MATLAB_class"] = np.bytes_(kind)
