"""`calibrate`: a rig that is fitted to several of its own captures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from csc4d._backend.pieces import Callback
from csc4d._backend.threads import use_threads
from csc4d.api.import_capture import import_capture
from csc4d.calibration.self_calibration import self_calibrate
from csc4d.data.calibration import Calibration
from csc4d.data.capture import Capture
from csc4d.data.fitted_rig import FittedRig
from csc4d.data.rig import Rig
from csc4d.errors import InputError, MismatchError
from csc4d.io.atomic import PathLike, check_output
from csc4d.io.axes import MEASUREMENT_AXES, Axes, readings
from csc4d.io.capture import is_capture, open_capture, open_rig, with_rig, write_rig
from csc4d.io.optics import Optics, candidates, checked, least_doubtful, refuse_beside
from csc4d.io.sources import files_behind, is_path, open_stored

_MOST_CAPTURES = 50


def calibrate(
    captures: Any,
    *,
    rig: PathLike | Rig | None = None,
    sensor: str | None = None,
    mask: Any = None,
    mask_axes: Axes = None,
    axes: Axes = None,
    bands: int | None = None,
    step: float | None = None,
    dispersion: Any = None,
    direction: str | None = None,
    wavelengths: Any = None,
    dark: Any = None,
    flat: Any = None,
    dead: Any = None,
    output: PathLike | None = None,
    callback: Callback | None = None,
) -> FittedRig:
    """Fit a rig to its own captures: which way up the mask is, where it lies, its blur, and the dark level.

    Parameters
    ----------
    captures
        One or a list of them, each a `Capture` or its path. With a `rig` or a `mask`, they may also be the camera's
        own files, uncropped.
    rig
        The rig to start from. Default: that of the captures.
    sensor, mask, mask_axes, axes, bands, step, dispersion, direction, wavelengths, dark, flat, dead
        As for `import_capture`.
    output
        Where to save the rig, for ``--rig``.
    callback
        Called as ``callback(done, total, label)``.

    Returns
    -------
    FittedRig
        A `Rig` that also says what was found.

    Raises
    ------
    InputError, MismatchError

    Examples
    --------
    >>> import csc4d
    >>> capture = csc4d.simulate(csc4d.make_scene(1, 8, 64, 64)[0], "sd-cassi", mask_shift="2,0")
    >>> calibrate([capture]).aberration.down
    (2.0, 2.0)
    """
    sources = list(captures) if isinstance(captures, list | tuple) else [captures]
    if not 0 < len(sources) <= _MOST_CAPTURES:
        raise InputError(f"Give from 1 to {_MOST_CAPTURES} captures, but {len(sources)} came. A few are enough.")
    if output is not None:
        check_output(output, files_behind([*sources, rig, mask, dispersion, wavelengths, dark, flat, dead]))
    optics: dict[str, Any] = {"bands": bands, "step": step, "dispersion": dispersion, "direction": direction}
    optics |= {"wavelengths": wavelengths}
    stated, calibration = _stated(rig, sensor, mask, mask_axes, optics)
    frames = {
        "dark": dark,
        "flat": flat,
        "dead": dead,
        "saturation": calibration.saturation,
        "shots": calibration.shots,
    }
    frames |= {name: getattr(calibration, name) for name, given in frames.items() if given is None}
    turns, crop = [""], calibration.crop
    if raw := [source for source in sources if not is_capture(source)]:
        if stated is None:
            name = raw[0] if is_path(raw[0]) else "An array"
            raise InputError(f"{name} is not a capture. Give its --rig, or its --sensor and --mask.")
        if crop is None:
            stated, crop, turns = _located(raw[0], axes, stated, frames)
    else:
        refuse_beside("capture", dark=dark, flat=flat, dead=dead, axes=axes)
    opened = []
    for done, source in enumerate(sources):
        if callback:
            callback(done, len(sources) + 1, "Calibrating")
        own = (
            open_capture(source)
            if is_capture(source)
            else import_capture(source, rig=stated, axes=axes, crop=crop, **frames)
        )
        opened.append(with_rig(own, stated) if stated and is_capture(source) else own)
    _check_alike(opened)
    with use_threads():
        found = self_calibrate(opened, thorough=True)
    if not found.seen:
        raise MismatchError(
            "The mask's pattern does not show in these captures, so there is nothing to fit. Film a bright, colourful "
            "scene with large even patches."
        )
    # Each capture holds the codes for its own frames. The saved rig needs only their cycle.
    own_codes = {"mask": stated.mask} if calibration.shots and not found.turned else {}
    fitted = FittedRig(
        **vars(found.rig) | own_codes, turned=", then ".join(filter(None, [*turns, found.turned])), crop=crop
    )
    if output is not None:
        write_rig(output, fitted, calibration if rig is not None and is_capture(sources[0]) else opened[0].calibration)
    return fitted


def _stated(rig: Any, sensor: str | None, mask: Any, axes: Axes, optics: dict[str, Any]) -> tuple[Any, Calibration]:
    """Return the rig to start from, if one was given."""
    if rig is not None:
        refuse_beside("rig", sensor=sensor, mask=mask, mask_axes=axes, **optics)
        return (rig, Calibration()) if isinstance(rig, Rig) else open_rig(rig)
    if mask is None:
        refuse_beside("capture", sensor=sensor, mask_axes=axes, **optics)
        return None, Calibration()
    stored = open_stored(mask, name="The mask")
    options = [option for option in candidates(Optics.read(sensor, **optics), stored, axes) if not option.on_detector]
    if len(best := least_doubtful([(option.doubt, option) for option in options])) > 1:
        ways = " or ".join(str(option.reading) for option in best)
        raise InputError(f"The mask has shape {tuple(stored.data.shape)}, which could be {ways}. Give --mask-axes.")
    return checked(best[0].rig), Calibration()


def _located(
    source: Any, axes: Axes, rig: Rig, frames: dict[str, Any]
) -> tuple[Rig, tuple[int, ...] | None, list[str]]:
    """Return the rig turned to suit a camera's own file, the part of its images that the mask covers, and the turn."""
    from csc4d.calibration.placement import find_window

    stacks = [
        y.data for y in readings(open_stored(source), MEASUREMENT_AXES, axes) if y.data.shape[1] == rig.mask.shape[1]
    ]
    if not stacks or any(y.shape[2:] == rig.detector_shape(1)[2:] for y in stacks):
        return rig, None, []
    images = max(stacks, key=lambda y: min(y.shape[2:]))[0]
    if (found := find_window(np.asarray(images, np.float32), rig)) is None:
        return rig, None, []
    rig, crop = replace(rig, mask=found[0].applied(rig.mask)), np.array(found[1])
    # Along the dispersion, the correlation's peak may be some bands off.
    with use_threads():
        left = self_calibrate([import_capture(source, rig=rig, axes=axes, crop=crop, **frames)], thorough=True).rig
    more = np.rint(np.mean([left.aberration.down, left.aberration.right], axis=1)).astype(int)
    crop += np.repeat(np.clip(more, -crop[::2], images.shape[1:] - crop[1::2]), 2)
    return rig, tuple(crop.tolist()), [str(found[0])]


def _check_alike(captures: Sequence[Capture]) -> None:
    first = captures[0].rig
    for number, rig in enumerate((capture.rig for capture in captures[1:]), 2):
        alike = all(getattr(rig, name) == getattr(first, name) for name in ("sensor", "shifts", "direction"))
        if not (alike and np.array_equal(rig.mask[0], first.mask[0])):
            raise InputError(f"Capture {number} has another mask or dispersion than the first, so they share no rig.")
