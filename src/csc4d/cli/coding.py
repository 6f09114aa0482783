"""The verbs of sparse representation: `encode` and `decode`."""

from typing import Annotated

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli import recovering
from csc4d.cli.options import option


def encode(
    video: Annotated[str, typer.Argument(help="The video, in any format.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The codes to write (.h5).", metavar="FILE")],
    psnr: Annotated[float | None, option("The quality to reach, in dB. [default: 40]", "DB")] = None,
    sparsity: Annotated[
        float | None, option("Or the largest share of non-zeros in any map, such as 0.01.", "X")
    ] = None,
    penalty: Annotated[float | None, option("Or the papers' λ, for a video scaled to a peak of 1.", "X")] = None,
    max_iterations: recovering.MaxIterations = None,
    seed: recovering.Seed = None,
    dictionary: recovering.Dictionary = None,
    freeze: recovering.Freeze = False,
    save_dictionary: recovering.SaveDictionary = None,
    atom_count: recovering.AtomCount = None,
    atom_shape: recovering.AtomShape = None,
    axes: shared.Axes = None,
    variable: shared.Variable = None,
) -> None:
    """Represent a video by learned atoms, sparse codes and a smooth part."""
    recovering.call(csc4d.encode, locals())


def decode(
    codes: Annotated[str, typer.Argument(help="From `encode`.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The video to write, in any format.", metavar="FILE")],
) -> None:
    """Turn codes back into a video."""
    video = csc4d.decode(codes, output=output)
    print(f"Wrote {output}: {' x '.join(map(str, video.shape))}")
