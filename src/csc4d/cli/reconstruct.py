"""`csc4d reconstruct`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, check_named, output
from csc4d.cli.summary import print_batch, print_result


def reconstruct(
    capture: Annotated[list[str], argument("A capture or, with --rig, a camera's own file. Several need --each.")],
    output: Annotated[str | None, output("The video to write, in any format. With --each, a folder.")] = None,
    **options: Any,
) -> None:
    """Recover the video behind a capture. No option is needed."""
    check_named(output, options)
    if options.get("each"):
        rows = call(csc4d.reconstruct, capture, output=output, **options)
        print_batch(rows, output)
        if failed := sum(row["status"] == "failed" for row in rows):
            raise csc4d.Csc4dError(f"{failed} of {len(rows)} files failed. Mend them, and run the same command again.")
    elif len(capture) > 1:
        raise csc4d.InputError(f"{len(capture)} files were named. Add --each, and name a folder with -o.")
    else:
        print_result(call(csc4d.reconstruct, capture[0], output=output, **options), output)
