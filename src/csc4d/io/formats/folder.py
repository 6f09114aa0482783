"""A folder of TIFF, PNG or ENVI files, stacked in natural order: f1, f2, ... f10."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import stacked
from csc4d.errors import InputError
from csc4d.io import formats
from csc4d.io.stored import Stored, with_note

_KINDS = (".tif", ".tiff", ".png", ".hdr")


def _natural(file: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.stem.casefold())]


def read(path: Path, variable: str | None) -> Stored:
    files = [file for file in path.iterdir() if file.suffix.lower() in _KINDS and not file.name.startswith(".")]
    files = sorted((file for file in files if file.is_file()), key=_natural)
    kinds = sorted({formats.READ[file.suffix.lower()] for file in files})
    if len(kinds) != 1:
        found = f"it mixes {' and '.join(kinds)}" if kinds else "it has none"
        raise InputError(f"The folder {path} must hold TIFF, PNG or ENVI files of one kind, but {found}.")
    first = formats.read(files[0])

    @lru_cache(1)
    def member(index: int) -> Source:
        data = formats.read(files[index]).data if index else first.data
        if (data.shape, data.dtype) != (first.data.shape, first.data.dtype):
            raise InputError(
                f"{files[index]} holds {data.dtype} {data.shape}, but {files[0].name} holds {first.data.dtype} "
                f"{first.data.shape}. Keep only the files of one recording in the folder."
            )
        return data

    member(len(files) - 1)  # an interrupted copy damages the last file, and a stray preview often sorts there
    data = stacked(len(files), first.data.shape, first.data.dtype, member)
    axes = (None, *(first.axes or (*[None] * (len(first.data.shape) - 2), "row", "col")))
    stored = replace(first, data=data, axes=axes, record=None)
    if kinds == ["envi"]:
        return with_note(stored, formats.module("envi").note_beside(files[0], path / "csc4d.json"))
    return stored
