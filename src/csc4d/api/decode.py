"""`decode`: the video that `encode` stored."""

import numpy as np

from csc4d._backend.threads import use_threads
from csc4d.data.encoding import Encoding
from csc4d.data.video import Video
from csc4d.io.atomic import PathLike
from csc4d.io.codes import open_codes
from csc4d.io.stored import numbers
from csc4d.io.video import check_video_output, write_video
from csc4d.methods.csc.synthesis import decoded


def decode(codes: PathLike | Encoding, *, output: PathLike | None = None) -> np.ndarray:
    """Return the ``(frame, band, row, col)`` video that `encode` stored, and write it to `output` if that is given."""
    if output is not None:
        check_video_output(output, [codes])
    coded = codes.coded if isinstance(codes, Encoding) else open_codes(codes)
    with use_threads():
        header, video = coded.header, decoded(coded) * np.float32(coded.header["peak"])
    if output is not None:
        wavelengths = numbers(header["wavelengths"])
        write_video(output, Video(video, wavelengths, header["wavelength_unit"], header["units"], header["record"]))
    return video
