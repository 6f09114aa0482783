"""`csc4d info`."""

from typing import Annotated

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.progress import progress
from csc4d.cli.summary import json_text, summary


def info(
    file: Annotated[str, typer.Argument(help="A video, a capture, a rig, or a folder of images.")],
    axes: shared.Axes = None,
    variable: shared.Variable = None,
    as_json: shared.AsJson = False,
) -> None:
    """Say what a file holds."""
    with progress() as callback:
        facts = csc4d.info(file, axes=axes, variable=variable, callback=callback)
    print(json_text(facts) if as_json else summary(facts))
