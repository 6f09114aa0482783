"""Work in progress, kept beside its output so that the same command goes on where it was stopped."""

import dataclasses
import hashlib
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xxhash

from csc4d._backend.arrays import Region, Source, to_numpy
from csc4d._backend.pieces import Lazy, pieces
from csc4d.data.rig import Rig
from csc4d.io.atomic import PathLike
from csc4d.io.hdf import read_hdf, write_hdf
from csc4d.io.sources import files_behind

CHECKPOINT_SECONDS = 30.0

_KIND, _SUFFIX = "checkpoint", ".csc4d-resume"


def fingerprint(description: object, sources: Iterable[Source]) -> str:
    """Return a digest of the settings, of every input value, and of the code that will work on them."""
    digest = xxhash.xxh3_128(repr(description).encode())
    for source in sources:
        digest.update(f"{source.shape}{source.dtype}".encode())
        for _, values in pieces(source):
            digest.update(values.data)
    for module in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(module.read_bytes())
    return digest.hexdigest()


def digest_of(options: dict[str, Any]) -> str:
    """Return the `fingerprint` of some options, in which each file's content stands beside its name."""
    digest = xxhash.xxh3_128()
    for path in map(Path, files_behind(options.values())):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.is_file():
                with file.open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, xxhash.xxh3_128).digest())
    rigs = [value for value in options.values() if isinstance(value, Rig)]
    arrays = [np.atleast_1d(to_numpy(value)) for value in options.values() if hasattr(value, "shape")]
    description = {name: without_arrays(value) for name, value in sorted(options.items())}
    return fingerprint([description, digest.hexdigest()], [*arrays, *(rig.mask for rig in rigs)])


def without_arrays(value: Any) -> Any:
    """Return a description as plain data, with each array's shape in its place. A sensor's response stands for it."""
    if dataclasses.is_dataclass(value) and not hasattr(value, "shape"):
        return {field.name: without_arrays(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return None if hasattr(value, "adjoint") else getattr(value, "shape", value)


class Workspace:
    """A hidden folder of values, each written whole or not at all. It is named for the job, so no other job sees it.

    A value is plain data, an array, or one of csc4d's own dataclasses of those.
    """

    def __init__(self, output: PathLike, job: str) -> None:
        output = Path(output).absolute()
        self.folder = output.with_name(f".{output.name[:160]}.{job}{_SUFFIX}")

    def _path(self, name: str) -> Path:
        return self.folder / f"{name}.h5"

    def has(self, name: str) -> bool:
        """Say whether a value of that name was saved."""
        return self._path(name).exists()

    def save(self, name: str, value: object, video: np.ndarray | None = None) -> None:
        """Keep a value, and a video that can be read back in pieces."""
        self.folder.mkdir(exist_ok=True)
        with write_hdf(self._path(name), _KIND) as file:
            file["value"] = json.dumps(_encode(value, file))
            if video is not None:
                file["video"] = video

    def load(self, name: str, place: Callable[[np.ndarray], Any] = np.asarray) -> Any:
        """Return a value. `place` converts each array that was not a NumPy one."""
        with read_hdf(self._path(name), _KIND) as file:
            return _decode(json.loads(file["value"][()]), file, place)

    def video(self, name: str) -> Source:
        """Return the video that was saved under that name."""

        def read(region: Region) -> np.ndarray:
            with read_hdf(self._path(name), _KIND) as file:
                return file["video"][region]

        with read_hdf(self._path(name), _KIND) as file:
            return Lazy(file["video"].shape, file["video"].dtype, read)

    def clear(self) -> None:
        """Remove this job's work, now that its output is written."""
        shutil.rmtree(self.folder, ignore_errors=True)


class Checkpoints:
    """Save a run's state every half minute, or less often if saving would take over a tenth of the time."""

    def __init__(self, workspace: Workspace, place: Callable[[np.ndarray], Any]) -> None:
        self._workspace, self._place = workspace, place
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def load(self) -> Any:
        """Return the last state, or None."""
        return self._workspace.load("state", self._place) if self._workspace.has("state") else None

    def offer(self, *state: object) -> None:
        """Save the state, if it is time to."""
        if (start := time.monotonic()) >= self._due:
            self._workspace.save("state", state)
            self._due = time.monotonic() + CHECKPOINT_SECONDS * max(1, (time.monotonic() - start) / 3)


def _encode(value: Any, file: h5py.File) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {field.name: _encode(getattr(value, field.name), file) for field in dataclasses.fields(value)}
        return {"class": [type(value).__module__, type(value).__name__], "fields": fields}
    if isinstance(value, list | tuple):
        return {type(value).__name__: [_encode(item, file) for item in value]}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, file) for key, item in value.items()}}
    if getattr(value, "ndim", 0):
        name = f"array{len(file)}"
        file[name] = to_numpy(value)
        return {"array" if isinstance(value, np.ndarray) else "tensor": name}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, file: h5py.File, place: Callable[[np.ndarray], Any]) -> Any:
    if not isinstance(node, dict):
        return node
    kind, content = next(iter(node.items()))
    if kind in ("array", "tensor"):
        return file[content][...] if kind == "array" else place(file[content][...])
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_decode(item, file, place) for item in content)
    if kind == "dict":
        return {key: _decode(item, file, place) for key, item in content.items()}
    # A file can name only our own dataclasses, which hold values and run nothing.
    made = getattr(sys.modules[content[0]], content[1])
    if not (dataclasses.is_dataclass(made) and isinstance(made, type) and made.__module__.startswith("csc4d.")):
        raise ValueError(f"{content[1]} is not a csc4d value")
    return made(**{name: _decode(item, file, place) for name, item in node["fields"].items()})
