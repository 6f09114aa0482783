"""`csc4d compare`."""

from dataclasses import asdict
from typing import Annotated

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.options import option
from csc4d.cli.progress import progress
from csc4d.cli.summary import json_text


def compare(
    truth: Annotated[str, typer.Argument(help="The true video.")],
    estimate: Annotated[str, typer.Argument(help="The video to measure, in the same units.")],
    convention: Annotated[str, typer.Option(help="PSNR over: whole, band or band-8bit.", metavar="NAME")] = "whole",
    peak: Annotated[float | None, option("The peak of the PSNR. [default: the truth's largest value]", "X")] = None,
    axes: Annotated[str | None, option("The truth's axes in their stored order.", "NAMES")] = None,
    estimate_axes: Annotated[str | None, option("The estimate's axes in their stored order.", "NAMES")] = None,
    variable: Annotated[str | None, option("Which array to take from the truth's file.", "NAME")] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Measure PSNR, SSIM and spectral angle against the truth."""
    options = {name: value for name, value in locals().items() if name != "as_json"}
    with progress() as callback:
        result = csc4d.compare(**options, callback=callback)
    print(json_text(asdict(result)) if as_json else result)
