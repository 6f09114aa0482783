"""`csc4d encode`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, output
from csc4d.cli.summary import print_result


def encode(
    video: Annotated[str, argument("The video, in any format.")],
    output: Annotated[str, output("The codes to write (.h5).")],
    **options: Any,
) -> None:
    """Represent a video by learned atoms, sparse codes and a smooth part."""
    print_result(call(csc4d.encode, video, output=output, **options), output)
