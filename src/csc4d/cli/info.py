"""`csc4d info`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import AsJson, argument, call
from csc4d.cli.summary import json_text, summary


def info(
    source: Annotated[str, argument("A video, a capture, a rig, or a folder of images.")],
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Say what a file holds."""
    facts = call(csc4d.info, source, **options)
    print(json_text(facts) if as_json else summary(facts))
