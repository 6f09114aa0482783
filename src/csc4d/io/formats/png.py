"""PNG images, at their full depth. Pillow would reduce 16-bit colour to 8 bits."""

import struct
from pathlib import Path

import imagecodecs

from csc4d._backend.memory import check_memory
from csc4d.io.stored import Stored, check_claim


def read(path: Path, variable: str | None) -> Stored:
    content = path.read_bytes()
    if not imagecodecs.png_check(content):
        raise ValueError("not a PNG image")
    cols, rows = struct.unpack_from(">II", content, 16)
    check_claim(path, (rows, cols), rows * cols)
    check_memory(path, rows * cols * 8)
    image = imagecodecs.png_decode(content)
    if image.ndim == 3:
        image = image[..., :3] if image.shape[2] >= 3 else image[..., 0]  # without transparency
    return Stored(image, ("row", "col", "band")[: image.ndim], "pages")
