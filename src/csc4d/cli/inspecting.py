"""The verbs that look at files: `info`, `compare` and `convert`."""

import json
import re
from dataclasses import asdict
from typing import Annotated, Any

import typer

import csc4d
from csc4d.cli import options as shared
from csc4d.cli.options import option
from csc4d.cli.progress import progress
from csc4d.cli.summary import summary

_FORMATS = "The file to write: .npy, .mat, .h5, .zarr, .tif, .hdr, .envi, or a .gif preview."


def info(
    file: Annotated[str, typer.Argument(help="A video, a capture, a rig, or a folder of images.")],
    axes: shared.Axes = None,
    variable: shared.Variable = None,
    as_json: shared.AsJson = False,
) -> None:
    """Say what a file holds."""
    with progress() as callback:
        facts = csc4d.info(file, axes=axes, variable=variable, callback=callback)
    print(_json(facts) if as_json else summary(facts))


def compare(
    truth: Annotated[str, typer.Argument(help="The true video.")],
    estimate: Annotated[str, typer.Argument(help="The video to measure, in the same units.")],
    convention: Annotated[str, typer.Option(help="PSNR over: whole, band or band-8bit.", metavar="NAME")] = "whole",
    peak: Annotated[float | None, option("The peak of the PSNR. [default: the truth's largest value]", "X")] = None,
    axes: Annotated[str | None, option("The truth's axes in their stored order.", "NAMES")] = None,
    estimate_axes: Annotated[str | None, option("The estimate's axes in their stored order.", "NAMES")] = None,
    variable: Annotated[str | None, option("Which array to take from the truth's file.", "NAME")] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Measure PSNR, SSIM and spectral angle against the truth."""
    options = {name: value for name, value in locals().items() if name != "as_json"}
    with progress() as callback:
        result = csc4d.compare(**options, callback=callback)
    print(_json(asdict(result)) if as_json else result)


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


def _json(facts: dict[str, Any]) -> str:
    """Return strict JSON, which has no words for NaN and infinity. Parsers read 1e999 as the latter."""
    words = {"Infinity": "1e999", "NaN": "null"}
    return re.sub(r'"(?:\\.|[^"\\])*"|Infinity|NaN', lambda found: words.get(found[0], found[0]), json.dumps(facts))
