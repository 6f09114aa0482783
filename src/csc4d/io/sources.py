"""Whatever a user hands over as an array: a path, a NumPy array, a tensor or an xarray DataArray."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from csc4d._backend.arrays import to_numpy
from csc4d._backend.pieces import Lazy
from csc4d.errors import InputError
from csc4d.io import formats
from csc4d.io.stored import Stored


def is_path(source: object) -> bool:
    """Say whether `source` names a file."""
    return isinstance(source, str | os.PathLike)


def is_xarray(source: object) -> bool:
    """Say whether `source` is a DataArray, without importing xarray."""
    return hasattr(source, "dims") and hasattr(source, "coords") and hasattr(source, "variable")


def open_stored(source: Any, variable: str | None = None, name: str = "The array") -> Stored:
    """Return an image or a stack of images, in its own axis order. Messages call an array by `name`."""
    if isinstance(source, Stored):
        return source
    if is_path(source):
        stored = formats.read(source, variable)
    elif is_xarray(source):
        stored = replace(formats.module("labelled").from_xarray(source), name=name)
    elif isinstance(source, np.ma.MaskedArray):
        stored = Stored(np.ma.filled(source.astype(np.result_type(source, np.float32)), np.nan), name=name)
    elif isinstance(getattr(source, "dtype", None), np.dtype) and not isinstance(source, np.ndarray | np.generic):
        stored = Stored(Lazy(tuple(source.shape), source.dtype, source.__getitem__), name=name)  # h5py, Zarr, Dask
    else:
        stored = Stored(to_numpy(source), name=name)
    shape, dtype = tuple(stored.data.shape), np.dtype(stored.data.dtype)
    if dtype.kind not in "biuf":
        raise InputError(f"{stored.name} holds values of type {dtype}, but real numbers are needed.")
    if len(shape) < 2 or 0 in shape:
        raise InputError(f"{stored.name} has shape {shape}, but an image needs at least one row and one column.")
    return stored


def files_behind(sources: Iterable[object]) -> list[os.PathLike[str]]:
    """Return the files and folders that reading `sources` depends on, both halves of an ENVI pair included."""
    files: list[Any] = []
    for source in sources:
        if isinstance(source, str | os.PathLike):
            path = formats.split_variable(source)[0]
            is_header = path.suffix.lower() == ".hdr"
            files += [path, formats.module("envi").data_file(path) if is_header else formats.envi_header(path)]
    return [file for file in files if file is not None]


def check_distinct(*outputs: Any) -> None:
    """Refuse two outputs of one job that are the same file."""
    paths = [os.path.realpath(output) for output in outputs if output is not None]
    if len(set(paths)) < len(paths):
        raise InputError(f"Two outputs would both be written to {max(paths, key=paths.count)}. Name them apart.")
