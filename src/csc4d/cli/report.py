"""`csc4d report`."""

from pathlib import Path
from typing import Annotated

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.options import option
from csc4d.cli.progress import progress


def report(
    video: Annotated[str, typer.Argument(help="The video to show, in any format.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The page to write (.html).", metavar="FILE")],
    capture: Annotated[str | None, option("The capture that it came from: adds the residual map.", "FILE")] = None,
    truth: Annotated[str | None, option("The true video: adds PSNR, SSIM and error maps.", "FILE")] = None,
    convention: Annotated[str, typer.Option(help="How to take the PSNR, as in compare.", metavar="NAME")] = "whole",
    peak: Annotated[float | None, option("The peak of the PSNR, as in compare.", "X")] = None,
    megabytes: Annotated[float, typer.Option(help="Thin frames and pixels to fit this size.", metavar="MB")] = 40,
    axes: shared.Axes = None,
    variable: shared.Variable = None,
    truth_axes: Annotated[str | None, option("The truth's axes in their stored order.", "NAMES")] = None,
) -> None:
    """Write one HTML page that plays a video and shows how the run went."""
    options = dict(locals())
    with progress() as callback:
        page: Path = csc4d.report(**options, callback=callback)
    print(f"Wrote {output} ({page.stat().st_size / 1e6:.1f} MB). Open it in a browser.")
