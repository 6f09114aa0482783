"""`csc4d import`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, output
from csc4d.cli.summary import print_capture


def import_(
    measurements: Annotated[str, argument("Raw detector frames: a file, or a folder of images.")],
    output: Annotated[str, output("The capture to write (.h5).")],
    **options: Any,
) -> None:
    """Make a capture from a real camera's measurements and mask."""
    call(csc4d.import_capture, measurements, output=output, **options)
    print_capture(call(csc4d.info, output), output, options.get("save_rig"))
