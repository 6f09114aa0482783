"""NumPy's .npy. It holds only values, so the rest goes in a sidecar that is tied to them by a hash."""

import json
from pathlib import Path
from typing import IO

import numpy as np
import xxhash
from numpy.lib import format as npy_format

from csc4d._backend.arrays import Shape, Source
from csc4d._backend.pieces import arranged, pieces
from csc4d.errors import InputError
from csc4d.io.atomic import atomic
from csc4d.io.formats import sidecar
from csc4d.io.formats.raw import raw_array, write_raw
from csc4d.io.stored import Stored, note_of, reading, with_note

# A file this large takes longer to rewrite than one tick of the clock that stamps it.
_TRUST_TIME_FROM = 64 * 2**20


def header(file: IO[bytes]) -> tuple[Shape, bool, np.dtype]:
    """Return the shape, whether the order is Fortran's, and the type."""
    first = npy_format.read_magic(file) == (1, 0)
    return (npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0)(file)


def read(path: Path, variable: str | None) -> Stored:
    with path.open("rb") as file:
        shape, fortran, dtype = header(file)
        offset = file.tell()
    if dtype.hasobject:
        raise InputError(f"{path} holds pickled Python objects, which csc4d never loads. Save a plain array instead.")
    axes = list(range(len(shape)))
    order = axes[::-1] if fortran else axes
    data = arranged(raw_array(path, tuple(shape[axis] for axis in order), dtype, offset), order, axes)
    if not sidecar(path).is_file():
        return Stored(data)
    with reading(sidecar(path)):
        text = sidecar(path).read_text("utf-8")
        return with_note(Stored(data), text if _describes(json.loads(text), path, data) else None)


def _describes(note: dict[str, object], path: Path, data: Source) -> bool:
    status = path.stat()
    if status.st_size >= _TRUST_TIME_FROM and note.get("stamp") == [status.st_size, status.st_mtime_ns]:
        return True
    digest = xxhash.xxh3_128(data.dtype.str.encode())
    for _, values in pieces(data):
        digest.update(values.data)
    return note.get("hash") == digest.hexdigest()


def write(path: Path, stored: Stored) -> None:
    data, note = stored.data, json.loads(note_of(stored))
    digest = xxhash.xxh3_128(data.dtype.str.encode())
    with atomic(sidecar(path)) as side, atomic(path) as temporary:
        with temporary.open("wb") as file:
            fields = {"descr": data.dtype.str, "fortran_order": False, "shape": tuple(map(int, data.shape))}
            npy_format.write_array_header_1_0(file, fields)
            write_raw(file, data, digest)
        status = temporary.stat()
        note |= {"hash": digest.hexdigest(), "stamp": [status.st_size, status.st_mtime_ns]}
        side.write_text(json.dumps(note), "utf-8")
