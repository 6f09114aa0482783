"""`csc4d compare`."""

from dataclasses import asdict
from typing import Annotated, Any

import csc4d
from csc4d.cli.options import AsJson, argument, call
from csc4d.cli.summary import json_text


def compare(
    truth: Annotated[str, argument("The true video.")],
    estimate: Annotated[str, argument("The video to measure, in the same units.")],
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure PSNR, SSIM and spectral angle against the truth."""
    result = call(csc4d.compare, truth, estimate, **options)
    print(json_text(asdict(result)) if as_json else result)
