"""Values that lie one after another in a file, as in .npy, ENVI and uncompressed TIFF."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from csc4d._backend.arrays import Region, Shape, Source
from csc4d._backend.pieces import Lazy, pieces, regions, shape_of
from csc4d.errors import InputError
from csc4d.io.stored import guarded


def raw_array(path: Path, shape: Shape, dtype: Any, offset: int) -> Lazy:
    """Return the C-ordered array that starts `offset` bytes into a file."""
    dtype, opened = np.dtype(dtype), path.stat()
    if min(shape, default=0) < 0 or opened.st_size < offset + math.prod(shape) * dtype.itemsize:
        raise InputError(
            f"{path} is cut short or damaged: its header promises {math.prod(shape) * dtype.itemsize:,} bytes of "
            f"values, but it holds {max(opened.st_size - offset, 0):,}."
        )

    def read(region: Region) -> np.ndarray:
        now = path.stat()
        if (now.st_ino, now.st_size, now.st_mtime_ns) != (opened.st_ino, opened.st_size, opened.st_mtime_ns):
            raise InputError(f"{path} changed after it was opened. Open it again.")
        size = shape_of(region)
        first, last = (int(np.ravel_multi_index(corner, shape)) for corner in _corners(region))
        if last - first + 1 == math.prod(size):
            return np.fromfile(path, dtype, math.prod(size), offset=offset + first * dtype.itemsize).reshape(size)
        # Touched pages count as memory for as long as they are mapped, so map anew for each stretch of the file.
        block = np.empty(size, dtype)
        for part in _stretches(size, shape, dtype.itemsize):
            block[part] = np.memmap(path, dtype, "r", offset, shape)[region][part]
        return block

    return guarded(Lazy(shape, dtype, read), path)


def _corners(region: Region) -> tuple[list[int], list[int]]:
    return [part.start for part in region], [part.stop - 1 for part in region]


def _stretches(size: Shape, shape: Shape, itemsize: int) -> list[Region]:
    """Cut a block of a stored array so that each part spans no more of the file than one piece does."""
    steps = shape_of(regions((size[0], *shape[1:]), itemsize)[0])
    counts = [math.ceil(length / step) for length, step in zip(size, steps, strict=True)]
    return [
        tuple(slice(i * step, (i + 1) * step) for i, step in zip(index, steps, strict=True))
        for index in np.ndindex(*counts)
    ]


def write_raw(file: BinaryIO, source: Source, digest: Any = None) -> None:
    """Append an array's values in C order, and feed the same bytes to a hash."""
    with ThreadPoolExecutor(1) as helper:  # hashing beside the write hides its cost
        for _, values in pieces(source):
            hashed = digest and helper.submit(digest.update, values.data)
            values.tofile(file)
            if hashed:
                hashed.result()
