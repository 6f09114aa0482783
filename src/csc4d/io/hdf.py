"""Our own HDF5 files. Each says what kind it is, and in which version of that kind's layout."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partialmethod
from pathlib import Path
from typing import Any

import h5py

from csc4d._backend.arrays import Source
from csc4d._backend.pieces import Lazy, pieces
from csc4d.errors import InputError
from csc4d.io.atomic import PathLike, atomic
from csc4d.io.stored import check_version, guarded, reading, text_of


class _Patient(io.BufferedRandom):
    """A file that keeps a failed write to itself. HDF5 crashes the process if it cannot finish closing a file."""

    failure: OSError | None = None

    def _attempt(self, name: str, *arguments: Any) -> Any:
        try:
            return 0 if self.failure else getattr(super(), name)(*arguments)
        except OSError as error:
            self.failure = error
            return 0

    write = partialmethod(_attempt, "write")
    seek = partialmethod(_attempt, "seek")
    flush = partialmethod(_attempt, "flush")
    truncate = partialmethod(_attempt, "truncate")


@contextmanager
def writable(path: Path, *, new: bool = True) -> Iterator[h5py.File]:
    """Yield any HDF5 file for writing. A full disk raises OSError at the end of the block."""
    with _Patient(io.FileIO(path, "w+" if new else "r+")) as stream:
        try:
            with h5py.File(stream, "w" if new else "r+") as file:
                yield file
            stream.flush()
        finally:
            if stream.failure:
                raise stream.failure


@contextmanager
def write_hdf(path: PathLike, kind: str, version: int = 1) -> Iterator[h5py.File]:
    """Yield a new file of that `kind`, such as ``"capture"``. It replaces `path` only if the block succeeds."""
    with atomic(path) as temporary, writable(temporary) as file:
        file.attrs.update(format=f"csc4d-{kind}", version=version)
        yield file


@contextmanager
def read_hdf(path: PathLike, kind: str, version: int = 1, *, keep_open: bool = False) -> Iterator[h5py.File]:
    """Yield a file of that `kind`, of at most that `version`.

    Anything missing or unreadable within the block is reported as damage to the file. With `keep_open`, the file
    stays open for as long as arrays from `on_disk` are in use.
    """
    with reading(path):
        if Path(path).exists() and (found := kind_of(path)) != kind:
            if found is None and Path(path).suffix.lower() in (".h5", ".hdf5"):
                h5py.File(path).close()  # raises the reason, if the file is damaged
            advice = " Make one with `csc4d import` or `csc4d simulate`." if kind == "capture" else ""
            raise InputError(f"{path} is {f'a {found} file, ' if found else ''}not a csc4d {kind} file.{advice}")
        file = h5py.File(path)
        try:
            check_version(path, file.attrs["version"], version)
            yield file
        finally:
            if not keep_open:
                file.close()


def kind_of(path: PathLike) -> str | None:
    """Return the kind of one of our HDF5 files, and None for any other path."""
    if not h5py.is_hdf5(path):
        return None
    with reading(path), h5py.File(path) as file:
        label = text_of(file.attrs.get("format"))
    return label.removeprefix("csc4d-") if label.startswith("csc4d-") else None


def on_disk(dataset: h5py.Dataset) -> Lazy:
    """Return a dataset as an array that is read in pieces, once the size that it claims is believable."""
    return guarded(dataset, dataset.file.filename)


def store(group: h5py.Group, name: str, source: Source) -> h5py.Dataset:
    """Copy an array into a new dataset, piece by piece. It is not chunked, so any window is quick to read."""
    dataset = group.create_dataset(name, source.shape, source.dtype)
    for region, values in pieces(source):
        dataset[region] = values
    return dataset
