"""A folder of TIFF, PNG or ENVI files, stacked in natural order: f1, f2, ... f10."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from natsort import natsorted, ns

from csc4d.errors import InputError
from csc4d.files import formats
from csc4d.files.stored import Stored, with_note
from csc4d.numerics.arrays import Source
from csc4d.numerics.pieces import stacked

_KINDS = (".tif", ".tiff", ".png", ".hdr")


def read(path: Path, variable: str | None) -> Stored:
    files = [file for file in path.iterdir() if file.suffix.lower() in _KINDS and not file.name.startswith(".")]
    files = natsorted((file for file in files if file.is_file()), key=lambda file: file.stem, alg=ns.IGNORECASE)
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
