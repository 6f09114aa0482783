"""`csc4d reconstruct`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, check_named, output
from csc4d.cli.summary import print_result


def reconstruct(
    capture: Annotated[str, argument("From `import` or `simulate`.")],
    output: Annotated[str | None, output("The video to write, in any format.")] = None,
    **options: Any,
) -> None:
    """Recover the video behind a capture. No option is needed."""
    check_named(output, options)
    print_result(call(csc4d.reconstruct, capture, output=output, **options), output)
