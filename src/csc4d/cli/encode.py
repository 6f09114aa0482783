"""`csc4d encode`."""

from typing import Annotated, Any

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.calls import recover
from csc4d.cli.options import option


def encode(
    video: Annotated[str, typer.Argument(help="The video, in any format.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The codes to write (.h5).", metavar="FILE")],
    psnr: Annotated[float | None, option("The quality to reach, in dB. [default: 40]", "DB")] = None,
    sparsity: Annotated[
        float | None, option("Or the largest share of non-zeros in any map, such as 0.01.", "X")
    ] = None,
    penalty: Annotated[float | None, option("Or the papers' λ, for a video scaled to a peak of 1.", "X")] = None,
    save_dictionary: shared.SaveDictionary = None,
    axes: shared.Axes = None,
    variable: shared.Variable = None,
    **settings: Any,
) -> None:
    """Represent a video by learned atoms, sparse codes and a smooth part."""
    recover(csc4d.encode, locals())
