"""Options that several verbs share for reading files and describing a camera."""

from typing import Annotated, Any

import typer


def option(text: str, metavar: str | None = None) -> Any:
    """Return an option that is named after its parameter."""
    return typer.Option(help=text, metavar=metavar, show_default=False)


def flag(name: str, text: str) -> Any:
    """Return an option that takes no value, and has no opposite."""
    return typer.Option(name, help=text)


Axes = Annotated[str | None, option("The file's axes in their stored order, such as row,col,band,frame.", "NAMES")]
Variable = Annotated[str | None, option("Which array to take from a file that holds several.", "NAME")]
Sensor = Annotated[str | None, option("3d-cassi, c-cassi, sd-cassi or cacti.", "NAME")]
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
