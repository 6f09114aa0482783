"""`csc4d simulate`."""

from typing import Annotated

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.calls import make_capture
from csc4d.cli.options import flag, option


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
    make_capture(csc4d.simulate, dict(locals()))
