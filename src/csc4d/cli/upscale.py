"""`csc4d upscale`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, check_named, output
from csc4d.cli.summary import print_result


def upscale(
    video: Annotated[str, argument("The low-resolution video, in any format.")],
    output: Annotated[str | None, output("The video to write, in any format.")] = None,
    **options: Any,
) -> None:
    """Recover a sharper video from a low-resolution one."""
    check_named(output, options)
    print_result(call(csc4d.upscale, video, output=output, **options), output)
