"""`csc4d import`."""

from typing import Annotated

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.calls import make_capture
from csc4d.cli.options import flag, option
from csc4d.errors import InputError


def import_(
    measurements: Annotated[str, typer.Argument(help="Raw detector frames: a file, or a folder of images.")],
    output: shared.CaptureOutput,
    sensor: shared.Sensor = None,
    mask: Annotated[str | None, option("The coded aperture, or one capture of it per band.", "FILE")] = None,
    rig: shared.SavedRig = None,
    bands: Annotated[int | None, option("How many bands to recover, if the mask does not tell.", "N")] = None,
    step: shared.Step = None,
    dispersion: shared.Dispersion = None,
    direction: shared.Direction = None,
    wavelengths: shared.Wavelengths = None,
    wavelength_unit: shared.WavelengthUnit = None,
    response: shared.Response = None,
    dark: Annotated[str | None, option("Detector frames without light; a stack is averaged.", "FILE")] = None,
    flat: Annotated[str | None, option("Frames of the bare detector under even light.", "FILE")] = None,
    dead: Annotated[str | None, option("A detector frame that is not zero at bad pixels.", "FILE")] = None,
    saturation: Annotated[float | None, option("Leave out raw counts at or above this.", "LEVEL")] = None,
    drop: Annotated[str | None, option("Frames to leave out, counted from 0, such as 3,17.", "LIST")] = None,
    keep_blank: Annotated[bool, flag("--keep-blank", "All-zero frames are darkness, not dropped frames.")] = False,
    raw_mask: Annotated[bool, flag("--raw-mask", "The mask is raw captures: correct and scale them too.")] = False,
    units: shared.Units = None,
    side: Annotated[str | None, option("Grey or RGB video from a second, registered camera.", "FILE")] = None,
    axes: shared.Axes = None,
    mask_axes: shared.MaskAxes = None,
    side_axes: Annotated[str | None, option("The side video's axes in their stored order.", "NAMES")] = None,
    variable: shared.Variable = None,
    mask_variable: Annotated[str | None, option("Which array to take from the mask's file.", "NAME")] = None,
    save_rig: Annotated[str | None, option("Also save the mask, optics and calibration for --rig.", "FILE")] = None,
) -> None:
    """Make a capture from a real camera's measurements and mask."""
    options = dict(locals())
    frames = (drop or "").replace(",", " ").split()
    if not all(frame.isdecimal() for frame in frames):
        raise InputError(f"--drop takes frame numbers such as 3,17, but got {drop!r}.")
    make_capture(csc4d.import_capture, options | {"drop": [int(frame) for frame in frames]})
