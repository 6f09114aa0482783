"""The part of a detector that the mask covers."""

import re
from typing import Any

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy
from csc4d.errors import InputError

Crop = tuple[int, ...]
"""Top, bottom, left and right, as in ``image[top:bottom, left:right]``."""


def read_crop(given: Any) -> Crop:
    """Return the crop that is written ``20:680,100:814``, or given as two slices or four numbers."""
    parts = [given] if isinstance(given, str) else given
    text = ",".join(f"{part.start or 0}:{part.stop}" if isinstance(part, slice) else str(part) for part in parts)
    found = re.fullmatch(r"\W*?" + r"[\s:,;]+".join([r"(\d{1,9})"] * 4) + r"\W*", text)
    crop = tuple(map(int, found.groups())) if found and "-" not in text else ()
    if not crop or crop[0] >= crop[1] or crop[2] >= crop[3]:
        raise InputError(f"--crop takes rows and then columns, such as 20:680,100:814, but got {given!r}.")
    return crop


def crop_text(crop: Crop) -> str:
    """Write a crop as ``--crop`` takes it."""
    return "{}:{},{}:{}".format(*crop)


def cropped(images: Source, crop: Crop | None) -> Source:
    """Return that part of the last two axes. Images that are of its size already, or too small, stay as they are."""
    if crop is None or images.shape[-2] < crop[1] or images.shape[-1] < crop[3]:
        return images

    def read(region: Region) -> Any:
        plane = (slice(part.start + at, part.stop + at) for part, at in zip(region[-2:], crop[::2], strict=True))
        return images[*region[:-2], *plane]

    return Lazy((*images.shape[:-2], crop[1] - crop[0], crop[3] - crop[2]), images.dtype, read)
