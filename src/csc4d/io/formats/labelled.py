"""What HDF5, NetCDF, Zarr and xarray share: named dimensions, and attributes that follow the CF conventions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csc4d._backend.arrays import Region, Source, to_numpy
from csc4d._backend.pieces import Lazy
from csc4d.io.axes import axis_name
from csc4d.io.stored import (
    WAVELENGTH_NAMES,
    Stored,
    guarded,
    length_unit,
    numbers,
    text_of,
    wavelength_name,
    with_note,
)


def from_group(path: Path, arrays: Mapping[str, Any], name: str, dimensions: Sequence[str], note: Any) -> Stored:
    """Describe one of a file's `arrays`, each of which has ``shape``, ``dtype`` and ``attrs``."""
    array, folder = arrays[name], name[: name.rfind("/") + 1]
    shapes = {other: tuple(item.shape) for other, item in arrays.items()}
    coordinates = {other: arrays[folder + other] for other in dimensions if folder + other in arrays}
    if other := wavelength_name(shapes, tuple(array.shape)):
        coordinates["wavelengths"] = arrays[other]
    attributes = dict(array.attrs)
    if "_ARRAY_DIMENSIONS" in attributes and array.fill_value:  # where xarray keeps it in Zarr 2
        attributes["_FillValue"] = array.fill_value
    stored = _describe(_unpacked(guarded(array, path), attributes), dimensions, attributes, coordinates)
    return with_note(stored, text_of(note))


def from_xarray(array: Any) -> Stored:
    """Describe a DataArray. One that is backed by a file or by Dask is still read in pieces."""
    data = array.data if isinstance(array.variable._data, np.ndarray) else None
    if data is None:
        data = Lazy(array.shape, array.dtype, lambda region: to_numpy(array.variable[region].values))
    return _describe(data, [str(name) for name in array.dims], array.attrs, array.coords)


def _describe(data: Source, dimensions: Sequence[str], attributes: Any, coordinates: Mapping[Any, Any]) -> Stored:
    axes = tuple(axis_name(name) for name in dimensions)
    unit = text_of(attributes.get("wavelength_unit", attributes.get("wavelength_units")))
    values = next((attributes[key] for key in WAVELENGTH_NAMES if key in attributes), None)
    for name, coordinate in coordinates.items():
        named, stated = str(name).lower() in WAVELENGTH_NAMES, text_of(coordinate.attrs.get("units"))
        if len(coordinate.shape) > 1 or coordinate.dtype.kind not in "iuf":
            continue
        # A plain "band" coordinate may merely count the bands.
        if named or (axis_name(str(name)) == "band" and (length_unit(stated) or np.min(coordinate[...]) > 100)):
            values, unit = coordinate[...], stated or unit
    units = text_of(attributes.get("units"))
    return Stored(data, axes if any(axes) else None, "array", numbers(values), unit, units)


def _unpacked(data: Source, attributes: Any) -> Source:
    """Apply ``scale_factor`` and ``add_offset``, and make missing values NaN."""
    scale, offset = (float(np.ravel(attributes.get(*pair))[0]) for pair in (("scale_factor", 1), ("add_offset", 0)))
    marks = [np.ravel(attributes[key]) for key in ("_FillValue", "missing_value") if key in attributes]
    missing = [value for mark in marks if mark.dtype.kind in "iuf" for value in mark if not np.isnan(value)]
    if (scale, offset) == (1, 0) and not missing:
        return data
    dtype = np.result_type(data.dtype, np.float32)

    def read(region: Region) -> np.ndarray:
        packed = data[region]
        return np.where(np.isin(packed, missing), np.nan, packed.astype(dtype) * scale + offset)

    return Lazy(data.shape, dtype, read)
