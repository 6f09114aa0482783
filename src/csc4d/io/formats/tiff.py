"""Multi-page TIFF, with the axes that ImageJ, OME or tifffile declare."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from csc4d._backend.arrays import Region, Source
from csc4d._backend.pieces import Lazy, bytes_of, shape_of
from csc4d.errors import InputError
from csc4d.io.atomic import atomic
from csc4d.io.formats.raw import raw_array, write_raw
from csc4d.io.stored import Stored, check_claim, guarded, note_of, with_note

_NAMES = {"T": "frame", "C": "band", "E": "band", "S": "band", "Y": "row", "X": "col"}


@contextmanager
def _strict(path: Path) -> Iterator[None]:
    """Fail where tifffile would only log an error and go on with the pages that it could find."""
    errors: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return False

    tifffile.logger().addFilter(keep)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(keep)
    if errors:
        raise InputError(f"{path} is cut short or damaged: some of its pages cannot be found.")


def read(path: Path, variable: str | None) -> Stored:
    with _strict(path), tifffile.TiffFile(path) as file:
        every = [series for series in file.series if not series.keyframe.is_reduced] or file.series
        first = every[0]
        check_claim(path, first.shape, bytes_of(first))
        if any((series.shape, series.dtype) != (first.shape, first.dtype) for series in every):
            raise InputError(f"The pages of {path} differ in size or type, so they do not make one array.")
        # A file that was saved a page at a time holds one series per page.
        shape, letters = (
            (first.shape, first.axes) if len(every) == 1 else ((len(every), *first.shape), f"I{first.axes}")
        )
        if len(every) == 1 and first.dataoffset is not None:
            data: Source = raw_array(path, shape, first.dtype.newbyteorder(file.byteorder), first.dataoffset)
        else:
            data = guarded(_paged(file, [page for series in every for page in series], shape, first.dtype), path)
        metadata = (file.shaped_metadata or [{}])[0]
        note, declared = metadata.get("csc4d"), first.kind != "shaped" or "axes" in metadata
    axes = [_NAMES.get(letter) for letter in letters]
    if axes.count("band") > 1:
        axes = [None if name == "band" else name for name in axes]
    # tifffile stores a bare array in its own order, and guesses that any 3 or 4 planes are colours.
    named = declared or (letters.endswith("YXS") and shape[-1] in (3, 4))
    return with_note(Stored(data, tuple(axes) if named else None, "pages"), note)


def _paged(file: tifffile.TiffFile, pages: list[Any], shape: tuple[int, ...], dtype: np.dtype) -> Lazy:
    """Return the array whose pages are decoded as they are needed."""
    ends = [max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) for page in pages]
    if max(ends) > file.filehandle.size:
        raise InputError(f"{file.filehandle.path} is cut short: its pages end beyond the end of the file.")
    outer = next(axis for axis in range(len(shape), -1, -1) if np.prod(shape[axis:]) >= pages[0].size)
    numbers = np.arange(len(pages)).reshape(shape[:outer])

    def read(region: Region) -> np.ndarray:
        block = np.empty(shape_of(region), dtype)
        file.filehandle.open()
        try:
            for index, number in np.ndenumerate(numbers[region[:outer]]):
                block[index] = pages[number].asarray().reshape(shape[outer:])[region[outer:]]
        finally:
            file.filehandle.close()
        return block

    return Lazy(shape, dtype, read)


def write(path: Path, stored: Stored) -> None:
    data = stored.data
    with atomic(path) as temporary:
        # tifffile lays out the pages around one empty block, which is then filled piece by piece.
        place = tifffile.imwrite(
            temporary,
            shape=data.shape,
            dtype=data.dtype,
            photometric="minisblack",
            bigtiff=bytes_of(data) > 3 * 2**30,
            metadata={"axes": "TCYX", "csc4d": note_of(stored)},
            returnoffset=True,
        )
        assert place is not None
        with temporary.open("r+b") as file:
            file.seek(place[0])
            write_raw(file, data)
