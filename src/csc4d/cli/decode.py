"""`csc4d decode`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, output


def decode(
    codes: Annotated[str, argument("From `encode`.")],
    output: Annotated[str, output("The video to write, in any format.")],
    **options: Any,
) -> None:
    """Turn codes back into a video."""
    print(f"Wrote {output}: {' x '.join(map(str, csc4d.decode(codes, output=output, **options).shape))}")
