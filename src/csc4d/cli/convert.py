"""`csc4d convert`."""

from typing import Annotated, Any

import csc4d
from csc4d.cli.options import argument, call, output


def convert(
    video: Annotated[str, argument("A video in any format, or a folder of images.")],
    output: Annotated[str, output("A .npy, .mat, .h5, .zarr, .tif, .hdr or .envi file, or a .gif preview.")],
    **options: Any,
) -> None:
    """Write a video in another format, or as a GIF preview."""
    shape = call(csc4d.convert, video, output, **options).data.shape
    print(f"Wrote {output}: {' x '.join(map(str, shape))} (frame, band, row, col)")
