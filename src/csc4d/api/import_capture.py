"""`import`: a lab's own files, checked against each other and calibrated, as one capture."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import Callback, finite, watched
from csc4d.calibration.detector import REASONS, calibrated, clipping_level, dropped_exposures, lower_bounds, mean_frame
from csc4d.calibration.masks import check_cut, from_captures, to_scene
from csc4d.calibration.mirrors import leak_from, leaking
from csc4d.data.calibration import Calibration
from csc4d.data.capture import Capture
from csc4d.data.rig import Rig
from csc4d.errors import InputError
from csc4d.io.atomic import PathLike, check_output
from csc4d.io.axes import Axes, Reading, readings
from csc4d.io.capture import deliver, open_rig, write_rig
from csc4d.io.cropping import crop_text, cropped, read_crop
from csc4d.io.matching import as_shown, frames_of, match, repeated
from csc4d.io.optics import Candidate, Optics, candidates, checked, refuse_beside
from csc4d.io.sources import check_distinct, files_behind, open_stored
from csc4d.io.stored import AXES
from csc4d.io.video import open_video


def import_capture(
    measurements: Any,
    sensor: str | None = None,
    mask: Any = None,
    *,
    rig: PathLike | Rig | None = None,
    axes: Axes = None,
    mask_axes: Axes = None,
    variable: str | None = None,
    mask_variable: str | None = None,
    bands: int | None = None,
    step: float | None = None,
    dispersion: Any = None,
    direction: str | None = None,
    response: Any = None,
    wavelengths: Any = None,
    wavelength_unit: str | None = None,
    shots: int | None = None,
    feature_size: int | None = None,
    leak: Any = None,
    raw_mask: bool = False,
    dark: Any = None,
    flat: Any = None,
    dead: Any = None,
    saturation: float | None = None,
    crop: Any = None,
    drop: Collection[int] = (),
    keep_blank: bool = False,
    units: str | None = None,
    side: Any = None,
    side_axes: Axes = None,
    save_rig: PathLike | None = None,
    output: PathLike | None = None,
    callback: Callback | None = None,
) -> Capture:
    """Make a capture from a real camera's measurements and mask.

    Every array may be a path, a NumPy array or an xarray DataArray.

    Parameters
    ----------
    measurements
        ``(frame, shot, row, col)`` raw counts. Axes of size one may be left off.
    sensor
        The kind of camera.
    mask
        ``(frame, shot, band, row, col)``; without bands for ``sd-cassi``; ``(frame, row, col)`` for ``cacti``.
        A cube as large as the detector is in detector coordinates.
    rig
        A saved rig, in place of `sensor`, `mask` and the optics. It brings its calibration frames.
    axes, mask_axes, side_axes
        The axes in their stored order, such as ``row,col,frame``, where the shapes leave a doubt.
    variable, mask_variable
        Which array to take from a file that holds several.
    bands
        How many bands to recover, where neither the mask nor a table tells.
    step
        Pixels from each band to the next, which may be a fraction. Default: 1.
    dispersion
        In place of `step`, each band's own shift, as a list or CSV file.
    direction
        Where later bands land: ``right`` (default), ``left``, ``up`` or ``down``.
    response
        The detector's gain in each band, as a list or CSV file.
    wavelengths, wavelength_unit
        Each band's centre, as a list such as 450,470,500 or a CSV file; and nm or um, where that does not say.
    shots
        The measurements are one stack in time order, with this many images in each frame. The mask is then a list
        of codes in the same order, which may be shorter, and repeats.
    feature_size
        How many detector pixels lie under each mirror of the mask, along a side.
    leak
        The share of light that a mirror passes when it is off. Or an exposure of the first frame's scene with every
        mirror off.
    raw_mask
        The mask is raw captures under even light: correct them with `dark` and `flat`, and scale them to one.
    dark, flat
        Frames of the bare detector: `dark` without light, and `flat` under even light. A stack is averaged.
        `dark` may also be one number of raw counts.
    dead
        A detector frame that is not zero at bad pixels.
    saturation
        Raw counts at or above this are clipped, and count only as lower bounds. Default: it is found.
    crop
        The rows and columns of the detector to use, counted from 0, such as 20:680,100:814. The ends are left out.
    drop
        Frames to leave out, counted from 0, such as 3,17.
    keep_blank
        An all-zero exposure among lit ones is darkness, and not a dropped frame.
    units
        The units of the measurements, which the video inherits.
    side
        ``(frame, 1 or 3, row, col)`` grey or RGB video from a second camera, registered to the scene.
    save_rig
        Where to save the mask, optics and calibration, for `rig`.
    output
        Where to write the capture. With it, the work is done piece by piece.
    callback
        Called as ``callback(done, total, label)``.

    Returns
    -------
    Capture
        Its measurements are float32, and NaN where a pixel is left out.

    Examples
    --------
    >>> import_capture(np.ones((8, 14)), "sd-cassi", np.ones((8, 8)), bands=4, step=2).video_shape
    (1, 4, 8, 8)
    """
    inputs = files_behind([measurements, mask, rig, dispersion, response, wavelengths, dark, flat, dead, side, leak])
    for path in filter(None, (output, save_rig)):
        check_output(path, inputs)
    check_distinct(output, save_rig)
    stored = open_stored(measurements, variable, "The array of measurements")
    described: dict[str, Any] = {"bands": bands, "step": step, "dispersion": dispersion, "direction": direction}
    described |= {"response": response, "wavelengths": wavelengths, "wavelength_unit": wavelength_unit}
    if rig is not None:
        refuse_beside("rig", sensor=sensor, mask=mask, mask_axes=mask_axes, raw_mask=raw_mask or None, **described)
        refuse_beside("rig", feature_size=feature_size, leak=leak)
        rig, calibration = (rig, Calibration()) if isinstance(rig, Rig) else open_rig(rig)
        options, mask_shape = [Candidate(rig, Reading(rig.mask, (), True), 0)], tuple(rig.mask.shape)
    else:
        optics, calibration = Optics.read(sensor, **described), Calibration()
        if mask is None:
            raise InputError("Give the camera's coded aperture with --mask, or a saved --rig.")
        code = open_stored(mask, mask_variable, "The mask")
        optics = optics.with_wavelengths_of(code.wavelengths, code.wavelength_unit)
        options, mask_shape = candidates(optics, code, mask_axes), tuple(code.data.shape)
    window, shots = calibration.crop if crop is None else read_crop(crop), calibration.shots if shots is None else shots
    images = [y._replace(data=cropped(y.data, window)) for y in frames_of(stored, axes, shots)]
    options = as_shown(options, shots, feature_size)
    if window and crop is not None and all(y.data.shape[2:] != tuple(np.diff(window)[::2]) for y in images):
        raise InputError(f"--crop {crop_text(window)} does not lie within images of shape {tuple(stored.data.shape)}.")
    raw, chosen = match(
        images, options, f"{tuple(stored.data.shape)}{', before their crop,' * bool(window)}", mask_shape, bool(shots)
    )
    calibration = _updated(
        replace(calibration, crop=window, shots=shots), raw, saturation, dark=dark, flat=flat, dead=dead
    )
    calibration.check(tuple(raw.shape[2:]))
    if dark is not None:  # a level that was fitted without these frames is in them
        chosen = chosen._replace(rig=replace(chosen.rig, dark_level=0.0))
    rig = _finished(chosen, calibration, raw_mask)
    rig = rig if leak is None else replace(rig, mask=leaking(rig.mask, _leak(leak, raw, rig, calibration)))
    capture = Capture(raw, repeated(rig, raw.shape[0]) if shots else rig, stored.units if units is None else units)
    if side is not None:
        capture = replace(capture, side=_side_video(side, side_axes, capture))

    counts = Counter(dict.fromkeys(REASONS, 0))
    dropped = dropped_exposures(watched(raw, callback, "Looking for dropped frames"), drop, keep_blank=keep_blank)

    def record() -> dict[str, Any]:
        if counts.total() == np.prod(raw.shape):
            causes = ", ".join(f"{count:,} {reason}" for reason, count in counts.items() if count)
            raise InputError(f"Every pixel would be left out ({causes}). Check the calibration and the saturation.")
        frames = np.flatnonzero(dropped.any(axis=1)).tolist()
        return {"left_out": dict(counts), "dropped_frames": frames, "saturation": found.saturation}

    # A level that is only found is not saved with the rig, since another capture may be scaled otherwise.
    found = calibration if calibration.saturation is not None else replace(calibration, saturation=clipping_level(raw))
    measurements, at_least = calibrated(raw, found, dropped, counts), lower_bounds(raw, found, dropped)
    capture = replace(capture, measurements=measurements, at_least=at_least, calibration=calibration)
    capture = deliver(capture, output, record, callback)
    if save_rig is not None:
        write_rig(save_rig, rig, calibration)
    return capture


def _updated(calibration: Calibration, raw: Source, saturation: float | None, **sources: Any) -> Calibration:
    """Replace those parts of a calibration that were given."""
    frames: dict[str, Any] = {} if saturation is None else {"saturation": saturation}
    for name, source in sources.items():
        if name == "dark" and (level := _number(source)) is not None:
            frames[name] = np.full(raw.shape[2:], level)
        elif source is not None:
            frames[name] = _mean_frame(source, name, calibration)
    return replace(calibration, **frames)


def _leak(given: Any, raw: Source, rig: Rig, calibration: Calibration) -> float:
    """Return the share that was given, or the one that an exposure with every mirror off shows."""
    if (share := _number(given)) is not None:
        return share
    off, everything = _mean_frame(given, "leak", calibration), (slice(None), slice(None))
    if off.shape != raw.shape[2:]:
        raise InputError(f"The exposure for --leak has shape {off.shape}, but the detector is {tuple(raw.shape[2:])}.")
    return leak_from(calibration.correct(off, everything), calibration.correct(raw[0], everything), rig.mask[0])


def _mean_frame(source: Any, name: str, calibration: Calibration) -> np.ndarray:
    stack = readings(open_stored(source, name=f"The {name} frame"), ("shot", *AXES), option="`csc4d convert --axes`")
    return mean_frame(cropped(stack[0].data, calibration.crop))


def _number(source: Any) -> float | None:
    """Return the number that `source` is, unless a file has that name."""
    if isinstance(source, str) and not Path(source).exists():
        with suppress(ValueError):
            source = float(source)
    if not isinstance(source, Real):
        return None
    if not np.isfinite(float(source)):
        raise InputError(f"--dark and --leak take a file or a finite number, but got {source}.")
    return float(source)


def _finished(chosen: Candidate, calibration: Calibration, raw_mask: bool) -> Rig:
    """Return the rig with its mask calibrated, cut to the scene and checked."""
    rig, cube = chosen.rig, chosen.reading.data if chosen.on_detector else chosen.rig.mask
    if raw_mask:
        cube = from_captures(cube, calibration if chosen.on_detector else _under_mask(calibration, rig))
    rig = replace(rig, mask=cube)
    if chosen.on_detector:
        rig = to_scene(rig) or rig
        check_cut(cube, rig.mask)
    return checked(rig)


def _under_mask(calibration: Calibration, rig: Rig) -> Calibration:
    if any(rig.shifts) and any(frame is not None for frame in (calibration.dark, calibration.flat, calibration.dead)):
        raise InputError(
            "With --raw-mask, the mask must be one whole detector frame per band, so that the dark and flat frames "
            f"apply to it, but it is {tuple(rig.mask.shape[-2:])} and the detector {rig.detector_shape(1)[2:]}."
        )
    return calibration


def _side_video(source: Any, axes: Axes, capture: Capture) -> Source:
    frames, _, rows, cols = capture.video_shape
    shapes = ((frames, 1, rows, cols), (frames, 3, rows, cols))
    return finite(open_video(source, axes=axes, fits=shapes.__contains__, option="--side-axes").data, "The side video")
