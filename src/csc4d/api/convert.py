"""`convert`: the same video in another format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from csc4d._backend.pieces import Callback
from csc4d.data.video import Video
from csc4d.io.atomic import PathLike, check_output
from csc4d.io.axes import Axes
from csc4d.io.sources import files_behind
from csc4d.io.tables import per_band
from csc4d.io.video import check_video_output, open_video, unit_of, write_video


def convert(
    video: Any,
    output: PathLike | None = None,
    *,
    axes: Axes = None,
    variable: str | None = None,
    wavelengths: Any = None,
    wavelength_unit: str | None = None,
    units: str | None = None,
    callback: Callback | None = None,
) -> Video:
    """Write a video in another format, piece by piece, keeping its values, type, wavelengths, units and settings.

    Parameters
    ----------
    video
        A path, a NumPy array, an xarray DataArray or a `Video`.
    output
        Its suffix names the format, as for `write_video`. ``.gif`` gives a colour preview.
    axes, variable
        How to read `video`: see `open_video`.
    wavelengths, wavelength_unit
        Set these on the way: see `import_capture`.
    units
        Set the units of the values, such as counts.
    callback
        Called as ``callback(done, total, label)``.

    Returns
    -------
    Video
        What was written, still backed by `video`.
    """
    preview = output is not None and Path(output).suffix.lower() == ".gif"
    if output is not None:
        (check_output if preview else check_video_output)(output, files_behind([video, wavelengths]))
    result = open_video(video, axes=axes, variable=variable)
    if wavelengths is not None:
        centres, unit = per_band(wavelengths, "wavelengths")
        result = replace(result, wavelengths=centres, wavelength_unit=unit_of(centres, unit))
    unit = unit_of(result.wavelengths, wavelength_unit or result.wavelength_unit)
    result = replace(result, wavelength_unit=unit, units=result.units if units is None else units)
    if output is not None and preview:
        from csc4d.reporting.animation import write_gif

        write_gif(output, result)
    elif output is not None:
        write_video(output, result, callback=callback)
    return result
