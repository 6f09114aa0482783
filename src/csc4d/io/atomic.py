"""Outputs that are checked before the work, and appear whole or not at all."""

import errno
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from csc4d.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

# All that the Zarr and ENVI writers put at the top of their folders.
_OUR_ENTRIES = re.compile(r"zarr\.json|video|band|csc4d\.json|frame\d+\.(hdr|img)")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_output(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse a path that cannot be written, or whose writing would harm an input.

    Parameters
    ----------
    path
        The file or folder to be written.
    inputs
        What the job reads. Anything but a path is ignored.
    """
    target = Path(os.path.realpath(path))
    for source in inputs:
        if isinstance(source, str | os.PathLike) and os.path.lexists(source) and _overlaps(target, Path(source)):
            raise InputError(f"The output {path} would overwrite or change the input {source}. Choose another name.")
    try:
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
        if target.is_dir() and not _holds_only_our_output(target):
            raise InputError(f"Cannot write {path}: it is a folder with files that csc4d did not write.")
        if target.exists() and not (os.access(target, os.W_OK) and (target.is_file() or target.is_dir())):
            raise InputError(f"Cannot write {path}: it is read-only, or not an ordinary file.")
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _overlaps(target: Path, source: Path) -> bool:
    source = Path(os.path.realpath(source))
    if target.is_relative_to(source) or source.is_relative_to(target):
        return True
    members = source.iterdir() if source.is_dir() else [source]
    return target.exists() and any(member.exists() and target.samefile(member) for member in members)


def _holds_only_our_output(folder: Path) -> bool:
    names = [entry.name for entry in folder.iterdir()]
    marked = any(b"csc4d-video" in (folder / name).read_bytes() for name in {"zarr.json", "csc4d.json"} & set(names))
    return not names or (marked and all(_OUR_ENTRIES.fullmatch(name) for name in names))


def check_room(path: PathLike, size: int) -> None:
    """Refuse to start an output of `size` bytes on a disk that cannot hold it."""
    free = shutil.disk_usage(Path(os.path.realpath(path)).parent).free
    if size > free:
        raise InputError(f"Cannot write {path}: it needs {size / 1e6:,.0f} MB, but the disk has {free / 1e6:,.0f} MB.")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield an unused sibling of `path`, with the same suffix, which replaces it only if the block succeeds.

    The block may make a file or a folder there.
    """
    check_output(path)
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".csc4d-{uuid.uuid4().hex[:12]}.part{Path(path).suffix}")
    try:
        yield temporary
        _replace(temporary, target)
    except (OSError, RuntimeError) as error:
        # HDF5 gives the cause only in its text, and NumPy reports a short write with no cause at all.
        signs = (*map(os.strerror, _NO_ROOM), " requested and ")
        if any(sign in f"{error} {error.__context__}" for sign in signs):
            raise InputError(f"The disk is full, so {path} was not written and any older copy is intact.") from None
        raise
    finally:
        _remove(temporary)


def _replace(temporary: Path, target: Path) -> None:
    if not target.exists() or not (target.is_dir() or temporary.is_dir()):
        temporary.replace(target)
        return
    check_output(target)  # files may have been added while the work ran
    old = target.rename(temporary.with_suffix(".old"))
    try:
        temporary.rename(target)
    except BaseException:
        old.rename(target)
        raise
    _remove(old)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
