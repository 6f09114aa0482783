"""`info`: what a file holds, as plain data."""

from typing import Any

import numpy as np

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import Callback, pieces, watched
from csc4d.data.calibration import Calibration
from csc4d.data.capture import Capture
from csc4d.data.reconstruction import Reconstruction
from csc4d.data.rig import Rig
from csc4d.data.video import Video
from csc4d.io.axes import Axes
from csc4d.io.capture import capture_record, open_capture, open_rig
from csc4d.io.hdf import kind_of, read_hdf
from csc4d.io.sources import is_path, open_stored
from csc4d.io.stored import AXES, reading
from csc4d.io.video import open_video


def info(
    source: Any, *, axes: Axes = None, variable: str | None = None, callback: Callback | None = None
) -> dict[str, Any]:
    """Describe a video, a capture, a rig, or any other file that csc4d wrote.

    Parameters
    ----------
    source
        A path, an array, a `Video` or a `Capture`.
    axes, variable
        How to read a video: see `open_video`.
    callback
        Called as ``callback(done, total, label)`` while the values are scanned.

    Returns
    -------
    dict
        ``kind`` says what it is. A video and a capture have the ``shape`` of the video, as (frame, band, row, col).

    Examples
    --------
    >>> info(np.ones((2, 3, 5, 4)))["shape"]
    [2, 3, 5, 4]
    """
    kind = "capture" if isinstance(source, Capture) else None
    if is_path(source) and variable is None:
        with reading(source):
            kind = kind_of(source)
    if kind == "capture":
        return _capture(open_capture(source), callback) | (capture_record(source) if is_path(source) else {})
    if kind == "rig":
        rig, calibration = open_rig(source)
        return {"kind": kind, **_rig(rig, callback), **_calibration(calibration)}
    if kind not in (None, "video"):
        with read_hdf(source, kind, version=2**31) as file:
            shapes = {name: list(item.shape) for name, item in file.items() if hasattr(item, "shape")}
            return {"kind": kind, "version": int(file.attrs["version"]), "arrays": shapes}
    if not isinstance(source, Video | Reconstruction):
        source = open_stored(source, variable)
        if len(source.data.shape) > len(AXES) and axes is None:  # a mask, most likely
            return {"kind": "array", "shape": list(source.data.shape), **_values(source.data, callback)}
    video = open_video(source, axes=axes)
    return {
        "kind": "video",
        "shape": list(video.data.shape),
        "axes": list(AXES),
        **_values(video.data, callback),
        "units": video.units,
        **_wavelengths(video),
        "record": video.record,
    }


def _values(data: Source, callback: Callback | None) -> dict[str, Any]:
    """Return the type, and the range and mean of the finite values."""
    lows, highs, total, count = [], [], 0.0, 0
    for _, values in pieces(watched(data, callback, "Reading the values")):
        good = np.isfinite(values)
        if (values := values if good.all() else values[good]).size:
            lows.append(float(values.min()))
            highs.append(float(values.max()))
            total, count = total + float(values.sum(dtype=np.float64)), count + values.size
    return {
        "dtype": np.dtype(data.dtype).name,
        "min": min(lows, default=None),
        "max": max(highs, default=None),
        "mean": total / count if count else None,
        "not_finite": int(np.prod(data.shape)) - count,
    }


def _wavelengths(owner: Video | Rig) -> dict[str, Any]:
    if owner.wavelengths is None:
        return {"wavelengths": None, "wavelength_unit": None}
    return {"wavelengths": list(owner.wavelengths), "wavelength_unit": owner.wavelength_unit}


def _rig(rig: Rig, callback: Callback | None) -> dict[str, Any]:
    return {
        "sensor": rig.sensor,
        "mask": {"shape": list(rig.mask.shape), "layers": rig.camera.layers, **_values(rig.mask, callback)},
        "shifts": list(rig.shifts),
        "direction": rig.direction,
        "response": rig.response and list(rig.response),
        "fitted": rig.fitted,
        **_wavelengths(rig),
    }


def _calibration(calibration: Calibration) -> dict[str, Any]:
    frames = [name for name in ("dark", "flat", "dead") if getattr(calibration, name) is not None]
    return {"calibration": frames, "saturation": calibration.saturation, "crop": calibration.crop}


def _capture(capture: Capture, callback: Callback | None) -> dict[str, Any]:
    return {
        "kind": "capture",
        "shape": list(capture.video_shape),
        "axes": list(AXES),
        "measurements": {"shape": list(capture.measurements.shape), **_values(capture.measurements, callback)},
        "units": capture.units,
        **_rig(capture.rig, callback),
        "side": None if capture.side is None else "grey" if capture.side.shape[1] == 1 else "rgb",
    }
