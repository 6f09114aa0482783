"""`csc4d upscale`."""

from typing import Annotated, Any

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.calls import recover
from csc4d.cli.options import option


def upscale(
    video: Annotated[str, typer.Argument(help="The low-resolution video, in any format.")],
    output: shared.Output = None,
    factor: Annotated[
        int | None, option("For rows and columns. [default: 2, if no other factor is given]", "N")
    ] = None,
    row_factor: Annotated[int | None, option("For rows alone.", "N")] = None,
    col_factor: Annotated[int | None, option("For columns alone.", "N")] = None,
    band_factor: Annotated[int | None, option("For bands.", "N")] = None,
    sampling: Annotated[str | None, option("How the camera sampled: box (the default) or subsample.", "NAME")] = None,
    blur: Annotated[float | None, option("The deviation of a Gaussian blur before that, in sharp pixels.", "X")] = None,
    save_dictionary: shared.SaveDictionary = None,
    axes: shared.Axes = None,
    variable: shared.Variable = None,
    start: shared.Start = None,
    memory: shared.Memory = None,
    scheduler: shared.Scheduler = None,
    device: shared.Device = None,
    dry_run: shared.DryRun = False,
    **settings: Any,
) -> None:
    """Recover a sharper video from a low-resolution one."""
    recover(csc4d.upscale, locals())
