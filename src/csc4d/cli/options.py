"""Options that several verbs share."""

from typing import Annotated, Any

import typer

from csc4d.cameras import CAMERAS


def option(text: str, metavar: str | None = None) -> Any:
    """Return an option that is named after its parameter."""
    return typer.Option(help=text, metavar=metavar, show_default=False)


def flag(name: str, text: str) -> Any:
    """Return an option that takes no value, and has no opposite."""
    return typer.Option(name, help=text)


Axes = Annotated[str | None, option("The file's axes in their stored order, such as row,col,band,frame.", "NAMES")]
Variable = Annotated[str | None, option("Which array to take from a file that holds several.", "NAME")]
Sensor = Annotated[str | None, option(f"One of {', '.join(CAMERAS)}.", "NAME")]
MaskAxes = Annotated[str | None, option("The mask's axes in their stored order, such as shot,row,col.", "NAMES")]
SavedRig = Annotated[str | None, option("A rig saved by `import --save-rig`, in place of sensor and mask.", "FILE")]
Step = Annotated[float | None, option("Pixels from each band to the next; may be a fraction. [default: 1]", "PIXELS")]
Dispersion = Annotated[str | None, option("Each band's shift in pixels, in place of --step.", "LIST|CSV")]
Direction = Annotated[str | None, option("Where later bands land: right, left, up or down. [default: right]", "WAY")]
Response = Annotated[str | None, option("The detector's gain in each band.", "LIST|CSV")]
Wavelengths = Annotated[str | None, option("The centre of each band, such as 450,470,500.", "LIST|CSV")]
WavelengthUnit = Annotated[str | None, option("nm or um. [default: as the table says; um below 30; else nm]", "UNIT")]
Units = Annotated[str | None, option("The units of the values, such as counts.", "TEXT")]
CaptureOutput = Annotated[str, typer.Option("--output", "-o", help="The capture to write (.h5).", metavar="FILE")]
AsJson = Annotated[bool, flag("--json", "Print JSON.")]
Output = Annotated[
    str | None, typer.Option("--output", "-o", help="The video to write, in any format.", metavar="FILE")
]
SaveDictionary = Annotated[str | None, option("Save the learned atoms here (.h5).", "FILE")]
Memory = Annotated[str | None, option("Cut the job into tiles if it needs more. [default: a share of free]", "2GB")]
Scheduler = Annotated[str | None, option("Run the tiles on this Dask cluster.", "ADDRESS")]
Device = Annotated[str | None, option("A PyTorch device, such as cuda, for tight and csc4d.", "NAME")]
DryRun = Annotated[bool, flag("--dry-run", "Print the plan, with its memory and time, and stop.")]
Start = Annotated[str | None, option("Start from this video, in place of a smooth fit.", "VIDEO")]
