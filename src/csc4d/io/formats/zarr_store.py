"""Zarr arrays and groups. What we write opens with ``xarray.open_zarr``."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from csc4d._backend.pieces import pieces, regions, shape_of
from csc4d.errors import InputError
from csc4d.io.atomic import atomic
from csc4d.io.formats.labelled import from_group
from csc4d.io.stored import AXES, Stored, choose, note_of


def read(path: Path, variable: str | None) -> Stored:
    root = zarr.open(path, mode="r")
    with warnings.catch_warnings(action="ignore"):  # about stray files in the folder
        members = [("array", root)] if isinstance(root, zarr.Array) else root.members(max_depth=None)
    arrays: dict[str, Any] = {
        name: item for name, item in members if isinstance(item, zarr.Array) and item.dtype.kind in "biufc"
    }
    name = choose(path, {name: item.shape for name, item in arrays.items()}, variable)
    array, note = arrays[name], root.attrs.get("csc4d")
    dimensions = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS", ())
    stored = from_group(path, arrays, name, [dimension or "" for dimension in dimensions], note)
    # Zarr reads a missing chunk as zeros. We write every chunk, so in our own stores one can only have been lost.
    if note and name == "video" and array.nchunks_initialized < array.nchunks:
        raise InputError(f"{path} is incomplete: {array.nchunks_initialized} of its {array.nchunks} chunks are there.")
    return stored


def write(path: Path, stored: Stored) -> None:
    data = stored.data
    with atomic(path) as temporary:
        group = zarr.create_group(temporary, attributes={"csc4d": note_of(stored)})
        video = group.create_array(
            "video",
            shape=data.shape,
            dtype=data.dtype,
            # No chunk straddles two pieces, so each is written once.
            chunks=(1, *shape_of(regions(data.shape, max(data.dtype.itemsize, 4))[0])[1:]),
            dimension_names=AXES,
            attributes={"units": stored.units},
            config={"write_empty_chunks": True},
        )
        for region, values in pieces(data):
            video[region] = values
        if stored.wavelengths:
            unit: dict[str, Any] = {"units": stored.wavelength_unit}
            group.create_array("band", data=np.array(stored.wavelengths), dimension_names=["band"], attributes=unit)
