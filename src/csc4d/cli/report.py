"""`csc4d report`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, output


def report(
    video: Annotated[str, argument("The video to show, in any format.")],
    output: Annotated[str, output("The page to write (.html).")],
    **options: Any,
) -> None:
    """Write one HTML page that plays a video and shows how the run went."""
    page = call(csc4d.report, video, output, **options)
    print(f"Wrote {output} ({page.stat().st_size / 1e6:.1f} MB). Open it in a browser.")
