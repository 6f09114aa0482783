"""`csc4d convert`."""

from typing import Annotated

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.progress import progress

_FORMATS = "The file to write: .npy, .mat, .h5, .zarr, .tif, .hdr, .envi, or a .gif preview."


def convert(
    video: Annotated[str, typer.Argument(help="A video in any format, or a folder of images.")],
    output: Annotated[str, typer.Option("--output", "-o", help=_FORMATS, metavar="FILE")],
    axes: shared.Axes = None,
    variable: shared.Variable = None,
    wavelengths: shared.Wavelengths = None,
    wavelength_unit: shared.WavelengthUnit = None,
    units: shared.Units = None,
) -> None:
    """Write a video in another format, or as a GIF preview."""
    options = dict(locals())
    with progress() as callback:
        shape = csc4d.convert(**options, callback=callback).data.shape
    print(f"Wrote {output}: {' x '.join(map(str, shape))} (frame, band, row, col)")
