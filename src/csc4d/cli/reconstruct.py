"""`csc4d reconstruct`."""

from typing import Annotated, Any

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.calls import recover
from csc4d.cli.options import option


def reconstruct(
    capture: Annotated[str, typer.Argument(help="From `import` or `simulate`.")],
    output: shared.Output = None,
    save_dictionary: shared.SaveDictionary = None,
    side_response: Annotated[str | None, option("The side camera's sensitivity in each band.", "LIST|FILE")] = None,
    check: Annotated[bool, typer.Option(help="Test the rig against the data, and correct the mask's offset.")] = True,
    start: shared.Start = None,
    memory: shared.Memory = None,
    scheduler: shared.Scheduler = None,
    device: shared.Device = None,
    dry_run: shared.DryRun = False,
    **settings: Any,
) -> None:
    """Recover the video behind a capture. No option is needed."""
    recover(csc4d.reconstruct, locals())
