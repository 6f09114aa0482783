"""Spectral videos, from and to any format."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from csc4d._backend.arrays import Shape
from csc4d._backend.memory import check_memory
from csc4d._backend.pieces import Callback, Lazy, arranged, bytes_of, watched
from csc4d.data.reconstruction import Reconstruction
from csc4d.data.video import Video
from csc4d.errors import InputError
from csc4d.io import formats
from csc4d.io.atomic import PathLike, check_output, check_room
from csc4d.io.axes import Axes, Reading, axis_name, readings
from csc4d.io.sources import files_behind, is_xarray, open_stored
from csc4d.io.stored import AXES, Stored, length_unit


def open_video(
    source: Any,
    *,
    axes: Axes = None,
    variable: str | None = None,
    fits: Callable[[Shape], bool] | None = None,
    option: str = "--axes",
) -> Video:
    """Open a video without reading its values, where the format allows that.

    Parameters
    ----------
    source
        A path, a NumPy array, an xarray DataArray with named dimensions, a `Video` or a `Reconstruction`.
    axes
        The axes in their stored order, such as ``row,col,band,frame``. Default: those that the source names, or
        else its format's usual order.
    variable
        Which array to take from a file that holds several.
    fits
        Says whether a ``(frame, band, row, col)`` shape suits the job. It settles what a three-axis array is.
    option
        What messages call `axes`.

    Examples
    --------
    >>> open_video(np.zeros((5, 7, 3)), axes="row,col,band").data.shape
    (1, 3, 5, 7)
    """
    if isinstance(source, Video):
        return source
    if isinstance(source, Reconstruction):
        labels = source.wavelengths, source.wavelength_unit, source.units, source.record
        return Video(open_video(source.video).data, *labels)
    stored = open_stored(source, variable)
    reading = _only_reading(stored, axes, fits, option)
    if stored.from_file and axes is None and stored.axes is None:
        _check_plausible(stored, reading, option)
    wavelengths = stored.wavelengths
    if wavelengths is not None and len(wavelengths) != reading.data.shape[1]:
        if axes is None:
            raise InputError(
                f"{stored.name} lists {len(wavelengths)} wavelengths, but read as {reading} its shape "
                f"{tuple(stored.data.shape)} has {reading.data.shape[1]} bands. Name its axes with {option}."
            )
        wavelengths = None
    return Video(reading.data, wavelengths, unit_of(wavelengths, stored.wavelength_unit), stored.units, stored.record)


def unit_of(wavelengths: tuple[float, ...] | None, stated: str) -> str:
    """Return the stated unit in our spelling. Without one, values below 30 are µm: no camera sees 30 nm."""
    return length_unit(stated) or stated or ("µm" if wavelengths and max(wavelengths) < 30 else "nm")


def _only_reading(stored: Stored, axes: Axes, fits: Callable[[Shape], bool] | None, option: str) -> Reading:
    found = readings(stored, AXES, axes, option)
    tests: list[Callable[[Reading], bool]] = [
        lambda reading: fits is None or fits(reading.data.shape),
        lambda reading: reading.data.shape[1] == len(stored.wavelengths or ()),
        lambda reading: reading.usual,
    ]
    for test in tests:
        found = [reading for reading in found if test(reading)] or found
    if len(found) > 1:
        raise InputError(
            f"{stored.name} has shape {tuple(stored.data.shape)}, which could be {' or '.join(map(str, found))}, "
            f"or another order. Name its axes with {option}."
        )
    return found[0]


def _check_plausible(stored: Stored, reading: Reading, option: str) -> None:
    """Refuse a reading whose picture is dwarfed by its other axes: the file is in another order."""
    frames, bands, rows, cols = reading.data.shape
    short, long = sorted((rows, cols))
    if min(frames, bands) > max(long, 31) or min(bands, long) > max(2 * short - 1, 32):
        raise InputError(
            f"{stored.name} has shape {tuple(stored.data.shape)}, which in the usual order would be {frames} frames "
            f"of {bands} bands and only {rows} x {cols} pixels. Name its axes with {option}, such as "
            f"{option} {_likely_order(stored)}; or confirm this reading with {option} {reading}."
        )


def _likely_order(stored: Stored) -> str:
    rank = len(stored.data.shape)
    return ",".join(AXES[-rank:] if stored.layout == "matlab" else ("row", "col", "band", "frame")[:rank])


def check_video_output(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, a path that `write_video` cannot write or that would harm one of the `inputs`."""
    path, files = Path(path), files_behind(inputs)
    suffix = path.suffix.lower()
    if suffix not in formats.WRITTEN:
        raise InputError(f"Cannot write a video to {path}: its name must end in one of {', '.join(formats.WRITTEN)}.")
    check_output(path, files)
    if path.is_dir() and suffix not in (".zarr", ".envi", ".hdr"):
        raise InputError(f"Cannot write {path}: it is a folder.")
    if suffix in (".npy", ".hdr"):
        check_output(formats.sidecar(path), files)
    if suffix == ".hdr":
        values = path.with_suffix(".img")
        check_output(values, files)
        if values.exists() and not path.exists():
            raise InputError(f"Cannot write {path}: its values would overwrite the unrelated file {values}.")


def write_video(path: PathLike, video: Any, *, callback: Callback | None = None) -> None:
    """Write a video piece by piece, in the format that the suffix names. It appears whole or not at all.

    Parameters
    ----------
    path
        Ends in ``.npy``, ``.mat``, ``.h5``, ``.zarr``, ``.tif``, ``.hdr`` or ``.envi``.
    video
        Anything that `open_video` takes. Its wavelengths, units and record are written too.
    callback
        Called as ``callback(done, total, label)``.
    """
    check_video_output(path, [video])
    video = open_video(video)
    check_room(path, bytes_of(video.data))
    # Not every format has booleans or half precision.
    dtype = np.dtype({"b1": "u1", "f2": "f4"}.get(code := np.dtype(video.data.dtype).str[1:], code))
    data = watched(Lazy(tuple(video.data.shape), dtype, video.data.__getitem__), callback, f"Writing {Path(path).name}")
    wavelengths = None if video.wavelengths is None else tuple(map(float, video.wavelengths))
    stored = Stored(data, AXES, "array", wavelengths, video.wavelength_unit, video.units, video.record)
    formats.module(formats.WRITTEN[Path(path).suffix.lower()]).write(Path(path), stored)


def in_memory(video: Video) -> Video:
    """Return the video with its values in a NumPy array."""
    if not isinstance(video.data, np.ndarray):
        check_memory("The video", bytes_of(video.data))
    return replace(video, data=np.asarray(video.data[...]))


def same_kind(video: Video, original: object) -> Any:
    """Return the values as a DataArray if `original` is one, and else as a ``(frame, band, row, col)`` NumPy array.

    The DataArray has the dimension names and order of `original`, whose shots become bands, and those of its
    coordinates that still fit.
    """
    data = in_memory(video).data
    return _as_xarray(replace(video, data=data), original) if is_xarray(original) else data


def _as_xarray(video: Video, original: Any) -> Any:
    import xarray

    meanings = {name: axis_name(str(name)) for name in original.dims}
    if "shot" in meanings.values() or not all(meanings.values()):
        meanings = {name: axis for name, axis in meanings.items() if axis != "shot"} if all(meanings.values()) else {}
    names = {axis: name for name, axis in meanings.items()}
    sizes = dict(zip(AXES, video.data.shape, strict=True))
    kept = [axis for axis in AXES if axis in names or sizes[axis] > 1 or not names]
    order = list(names) if len(names) == len(kept) else kept
    dims = [names.get(axis, axis) for axis in order]
    result = xarray.DataArray(arranged(video.data, AXES, order), dims=dims, name=original.name)
    fitting = {
        name: coordinate.variable
        for name, coordinate in original.coords.items()
        if all(result.sizes.get(dim) == size for dim, size in coordinate.sizes.items())
    }
    if video.wavelengths is not None and "band" in order:
        band = names.get("band", "band")
        holder = next((name for name in fitting if name != band and axis_name(str(name)) == "band"), band)
        fitting[holder] = (band, list(video.wavelengths), {"units": video.wavelength_unit})
    return result.assign_coords(fitting).assign_attrs({"units": video.units} if video.units else {})
