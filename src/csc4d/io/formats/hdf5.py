"""HDF5 and NetCDF. NetCDF-4 is HDF5 whose dimensions are named."""

from pathlib import Path
from typing import Any

import h5py

from csc4d.errors import InputError
from csc4d.io.formats.labelled import from_group, from_xarray
from csc4d.io.hdf import kind_of, store, write_hdf
from csc4d.io.stored import AXES, VIDEO_VERSION, Stored, check_version, choose, note_of, text_of


def read(path: Path, variable: str | None) -> Stored:
    if path.suffix.lower() == ".nc" and not h5py.is_hdf5(path):
        return _read_classic_netcdf(path, variable)
    file, kind, arrays = h5py.File(path), kind_of(path), {}
    if kind == "video":
        check_version(path, file.attrs["version"], VIDEO_VERSION)
    elif kind is not None and variable is None:
        advice = {"capture": " Run `csc4d reconstruct` on it first.", "codes": " Run `csc4d decode` on it first."}
        raise InputError(f"{path} is a {kind} file, not a video.{advice.get(kind, '')}")

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape and item.dtype.kind in "biufc":
            empty_dimension = text_of(item.attrs.get("NAME")).startswith("This is a netCDF dimension but not")
            arrays.update({} if empty_dimension else {name: item})

    file.visititems(visit)
    name = choose(path, {name: item.shape for name, item in arrays.items()}, variable)
    dimensions = [axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else "") for axis in arrays[name].dims]
    return from_group(path, arrays, name, dimensions, file.attrs.get("csc4d"))


def _read_classic_netcdf(path: Path, variable: str | None) -> Stored:
    import xarray

    dataset = xarray.open_dataset(path, engine="scipy", decode_times=False, cache=False)
    return from_xarray(dataset[choose(path, {str(name): item.shape for name, item in dataset.items()}, variable)])


def write(path: Path, stored: Stored) -> None:
    with write_hdf(path, "video", VIDEO_VERSION) as file:
        file.attrs["csc4d"] = note_of(stored)
        video = store(file, "video", stored.data)
        video.attrs["units"] = stored.units
        for axis, name in zip(video.dims, AXES, strict=True):
            axis.label = name
        if stored.wavelengths:
            file["wavelengths"] = stored.wavelengths
            file["wavelengths"].attrs["units"] = stored.wavelength_unit
