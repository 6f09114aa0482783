"""`csc4d calibrate`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, output


def calibrate(
    captures: Annotated[list[str], argument("Captures of one rig or, with --rig or --mask, the camera's own files.")],
    output: Annotated[str, output("The rig to write (.h5).")],
    **options: Any,
) -> None:
    """Fit a rig to several of its captures."""
    print(f"{call(csc4d.calibrate, captures, output=output, **options)}\nWrote {output}")
