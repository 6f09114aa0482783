"""`csc4d demo`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import call, output


def demo(output: Annotated[str, output("The folder to write.")] = "csc4d-demo", **options: Any) -> None:
    """Generate a scene, film it, and recover it with each method."""
    print(call(csc4d.demo, output, **options))
