"""Captures and saved rigs, each one HDF5 file of plain data."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from csc4d._backend.memory import check_memory
from csc4d._backend.pieces import Callback, bytes_of, watched
from csc4d.data.calibration import Calibration
from csc4d.data.capture import Capture
from csc4d.data.rig import Rig
from csc4d.io.atomic import PathLike, check_room
from csc4d.io.hdf import kind_of, on_disk, read_hdf, store, write_hdf
from csc4d.io.sources import is_path
from csc4d.io.stored import numbers, reading

_VERSION = 2
_PER_BAND = ("shifts", "response", "wavelengths")
_WORDS = ("sensor", "direction", "wavelength_unit")
_EXTRAS = {"side": "side video", "at_least": "clipped pixels"}
_FRAMES = ("dark", "flat", "dead")


def open_capture(path: PathLike | Capture) -> Capture:
    """Open a capture. Its measurements, mask and side video stay on disk until they are sliced."""
    if isinstance(path, Capture):
        return path
    with read_hdf(path, "capture", _VERSION, keep_open=True) as file:
        extras: dict[str, Any] = {name: on_disk(file[name]) for name in _EXTRAS if name in file}
        extras["calibration"] = _read_calibration(file["calibration"]) if "calibration" in file else None
        return Capture(on_disk(file["measurements"]), _read_rig(file["rig"]), str(file.attrs["units"]), **extras)


def is_capture(source: Any) -> bool:
    """Say whether `source` is a capture, or the path of one."""
    if not is_path(source):
        return isinstance(source, Capture)
    with reading(source):
        return kind_of(source) == "capture"


def with_rig(capture: Capture, rig: Rig) -> Capture:
    """Return the capture with another description of its camera. It keeps its wavelengths if that has none."""
    own = capture.rig
    if rig.wavelengths is None and len(own.shifts) == len(rig.shifts):
        rig = replace(rig, wavelengths=own.wavelengths, wavelength_unit=own.wavelength_unit)
    return replace(capture, rig=rig)


def capture_record(path: PathLike) -> dict[str, Any]:
    """Return what was noted about a capture's making, such as the pixels that were left out and why."""
    with read_hdf(path, "capture", _VERSION) as file:
        return dict(json.loads(file.attrs.get("record", "{}")))


def write_capture(
    path: PathLike,
    capture: Capture,
    *,
    record: Callable[[], Mapping[str, Any]] = dict,
    callback: Callback | None = None,
) -> None:
    """Write a capture piece by piece. `record` is called once every piece has been read, and its result is kept."""
    check_room(path, _bytes(capture))
    with write_hdf(path, "capture", _VERSION) as file:
        file.attrs["units"] = capture.units
        store(file, "measurements", watched(capture.measurements, callback, "Writing the measurements"))
        _write_rig(file, replace(capture.rig, mask=watched(capture.rig.mask, callback, "Writing the mask")))
        for name, words in _EXTRAS.items():
            if (source := getattr(capture, name)) is not None:
                store(file, name, watched(source, callback, f"Writing the {words}"))
        if capture.calibration:
            _write_calibration(file, capture.calibration)
        file.attrs["record"] = json.dumps(record())


def deliver(
    capture: Capture, output: PathLike | None, record: Callable[[], Mapping[str, Any]], callback: Callback | None
) -> Capture:
    """Compute a lazy capture once: into the file `output`, or else into memory."""
    if output is not None:
        write_capture(output, capture, record=record, callback=callback)
        return open_capture(output)
    check_memory("The capture", _bytes(capture))
    measurements, mask = (np.array(source[...], copy=True) for source in (capture.measurements, capture.rig.mask))
    extras: dict[str, Any] = {
        name: np.array(own[...]) for name in _EXTRAS if (own := getattr(capture, name)) is not None
    }
    record()
    return replace(capture, measurements=measurements, rig=replace(capture.rig, mask=mask), **extras)


def _bytes(capture: Capture) -> int:
    return sum(map(bytes_of, capture.sources))


def open_rig(path: PathLike) -> tuple[Rig, Calibration]:
    """Open a saved rig, with the calibration of its detector."""
    with read_hdf(path, "rig", _VERSION, keep_open=True) as file:
        return _read_rig(file["rig"]), _read_calibration(file["calibration"])


def write_rig(path: PathLike, rig: Rig, calibration: Calibration | None = None) -> None:
    """Save a rig and its detector's calibration, for ``import --rig`` and ``simulate --rig``."""
    with write_hdf(path, "rig", _VERSION) as file:
        _write_rig(file, rig)
        _write_calibration(file, calibration or Calibration())


def _write_calibration(file: h5py.File, calibration: Calibration) -> None:
    group = file.create_group("calibration")
    group.update({name: frame for name in _FRAMES if (frame := getattr(calibration, name)) is not None})
    group.attrs.update(
        {name: own for name in ("saturation", "crop", "shots") if (own := getattr(calibration, name)) is not None}
    )


def _read_calibration(group: h5py.Group) -> Calibration:
    frames: dict[str, Any] = {name: on_disk(group[name])[...] for name in _FRAMES if name in group}
    level, crop = group.attrs.get("saturation"), tuple(map(int, group.attrs.get("crop", ())))
    return Calibration(
        **frames,
        saturation=None if level is None else float(level),
        crop=crop or None,
        shots=int(group.attrs.get("shots", 0)) or None,
    )


def _write_rig(file: h5py.File, rig: Rig) -> None:
    group = file.create_group("rig")
    group.attrs.update({name: getattr(rig, name) for name in _WORDS})
    group.update({name: np.array(values, float) for name in _PER_BAND if (values := getattr(rig, name)) is not None})
    group.attrs["fitted"] = json.dumps(rig.fitted)
    store(group, "mask", rig.mask)


def _read_rig(group: h5py.Group) -> Rig:
    fields: dict[str, Any] = {name: str(group.attrs[name]) for name in _WORDS}
    fields |= {name: numbers(on_disk(group[name])[...]) for name in _PER_BAND if name in group}
    return Rig(mask=on_disk(group["mask"]), **fields).with_fitted(json.loads(group.attrs.get("fitted", "{}")))
