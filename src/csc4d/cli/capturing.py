"""The verbs that make a capture: `import` and `simulate`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.options import flag, option
from csc4d.cli.progress import progress
from csc4d.cli.summary import summary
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
    _capture(csc4d.import_capture, options | {"drop": [int(frame) for frame in frames]})


def simulate(
    video: Annotated[str, typer.Argument(help="The scene: a spectral video, or a grey one for cacti.")],
    output: shared.CaptureOutput,
    sensor: shared.Sensor = None,
    shots: Annotated[int | None, option("Exposures per frame. [default: bands / 4; 1 for sd-cassi]", "K")] = None,
    noise: Annotated[str | None, option("gaussian:20 or poisson:20, with the SNR in dB.", "KIND:SNR")] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same codes and noise.", metavar="N")] = 0,
    codes: Annotated[str | None, option("complementary (default for several shots) or overlapping.", "KIND")] = None,
    grey: Annotated[bool, flag("--grey", "A grey mask rather than a binary one.")] = False,
    fixed: Annotated[bool, flag("--fixed", "One mask for all frames rather than a new one for each.")] = False,
    transmittance: Annotated[float | None, option("The mean of overlapping codes. [default: 0.5]", "SHARE")] = None,
    frames_per_snapshot: Annotated[int | None, option("How many frames cacti sums. [default: 8]", "N")] = None,
    step: shared.Step = None,
    dispersion: shared.Dispersion = None,
    direction: shared.Direction = None,
    response: shared.Response = None,
    wavelengths: shared.Wavelengths = None,
    mask: Annotated[str | None, option("Your own mask, in place of random codes.", "FILE")] = None,
    mask_axes: shared.MaskAxes = None,
    rig: shared.SavedRig = None,
    side: Annotated[str | None, option("Add a side camera: grey or rgb.", "KIND")] = None,
    axes: shared.Axes = None,
    variable: shared.Variable = None,
) -> None:
    """Film a known video with a compressive camera."""
    _capture(csc4d.simulate, dict(locals()))


def _capture(task: Callable[..., object], options: dict[str, Any]) -> None:
    with progress() as callback:
        task(**options, callback=callback)
        facts = csc4d.info(options["output"], callback=callback)
    print(summary(facts))
    print(f"Wrote {' and '.join(filter(None, (options['output'], options.get('save_rig'))))}")
