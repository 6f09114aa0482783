"""Animated GIF previews."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from csc4d.io.atomic import PathLike, atomic, check_output
from csc4d.io.sources import files_behind
from csc4d.io.video import open_video
from csc4d.reporting.colours import palette_for
from csc4d.reporting.sampling import choose_sample

FRAME_MILLISECONDS = 120
_MAX_PIXELS = 1 << 23
_EXPOSURE_VALUES = 1 << 22
_SMALL_SIDE = 384


def write_gif(path: PathLike, video: Any) -> None:
    """Write a looping preview in true colour, false colour or grey, with one exposure for all frames.

    A long or large video is thinned evenly to at most 120 frames, 1024 pixels a side and 8 million pixels in all.
    A small one is enlarged by a whole factor.
    """
    check_output(path, files_behind([video]))
    video = open_video(video)
    shape = tuple(video.data.shape)
    few = choose_sample(shape, lambda sample: sample.pixels * shape[1] <= _EXPOSURE_VALUES)
    palette = palette_for(video, np.stack(list(few.read(video.data))))
    shown = choose_sample(shape, lambda sample: sample.pixels <= _MAX_PIXELS)
    zoom = max(_SMALL_SIDE // max(shown.plane(shape)), 1)
    write_frames(path, [palette(frame).repeat(zoom, 0).repeat(zoom, 1) for frame in shown.read(video.data)])


def write_frames(path: PathLike, pictures: Sequence[np.ndarray]) -> None:
    """Write ``(row, col, 3)`` byte pictures as a looping GIF."""
    # One colour table for all frames, and no dither: flicker and speckle would pass for faults in the video.
    table = Image.fromarray(np.concatenate([picture[::2, ::2] for picture in pictures])).quantize()
    first, *rest = (Image.fromarray(picture).quantize(palette=table, dither=Image.Dither.NONE) for picture in pictures)
    with atomic(path) as temporary:
        first.save(temporary, "GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0)
