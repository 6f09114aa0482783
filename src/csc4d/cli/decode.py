"""`csc4d decode`."""

from typing import Annotated

import typer

import csc4d


def decode(
    codes: Annotated[str, typer.Argument(help="From `encode`.")],
    output: Annotated[str, typer.Option("--output", "-o", help="The video to write, in any format.", metavar="FILE")],
) -> None:
    """Turn codes back into a video."""
    video = csc4d.decode(codes, output=output)
    print(f"Wrote {output}: {' x '.join(map(str, video.shape))}")
