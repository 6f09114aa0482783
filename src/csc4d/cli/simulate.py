"""`csc4d simulate`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, output
from csc4d.cli.summary import print_capture


def simulate(
    video: Annotated[str, argument("The scene: a spectral video, or a grey one for cacti.")],
    output: Annotated[str, output("The capture to write (.h5).")],
    **options: Any,
) -> None:
    """Film a known video with a compressive camera."""
    call(csc4d.simulate, video, output=output, **options)
    print_capture(call(csc4d.info, output), output)
