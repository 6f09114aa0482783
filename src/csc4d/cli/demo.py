"""`csc4d demo`."""

from typing import Annotated

import typer

import csc4d
from csc4d.cli.progress import progress


def demo(
    output: Annotated[str, typer.Option("--output", "-o", help="The folder to write.", metavar="DIR")] = "csc4d-demo",
    seed: Annotated[int, typer.Option(help="Chooses the scene and the camera's codes.", metavar="N", min=0)] = 0,
) -> None:
    """Generate a scene, film it, and recover it with each method."""
    with progress() as callback:
        result = csc4d.demo(output, seed=seed, callback=callback)
    print(result)
