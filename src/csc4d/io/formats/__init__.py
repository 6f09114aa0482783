"""One module for each file format, imported only when it is used.

Each has ``read(path, variable) -> Stored``, and those that we write have ``write(path, stored)``.
"""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from csc4d.errors import InputError
from csc4d.io.atomic import PathLike
from csc4d.io.stored import Stored, reading

WRITTEN = {
    ".npy": "npy",
    ".mat": "matlab",
    ".h5": "hdf5",
    ".hdf5": "hdf5",
    ".zarr": "zarr_store",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".hdr": "envi",
    ".envi": "envi",
}
ENVI_DATA = (".img", "", ".dat", ".raw", ".bin", ".bsq", ".bil", ".bip", ".hyspex")
READ = WRITTEN | {".npz": "npz", ".nc": "hdf5", ".nc4": "hdf5", ".he5": "hdf5", ".png": "png"}


def module(name: str) -> ModuleType:
    """Return the module of one format."""
    return import_module(f"{__name__}.{name}")


def sidecar(path: Path) -> Path:
    """Return the file beside `path` that keeps what its format cannot hold."""
    return path.with_name(f"{path.name}.csc4d.json")


def split_variable(source: PathLike) -> tuple[Path, str | None]:
    """Split ``file.mat:name`` into its path and variable, unless a file has that very name."""
    path, _, variable = str(source).rpartition(":")
    return (
        (Path(path), variable) if path and not Path(source).exists() and Path(path).exists() else (Path(source), None)
    )


def envi_header(path: Path) -> Path | None:
    """Return the header that goes with an ENVI data file."""
    if path.suffix.lower() not in ENVI_DATA or not path.is_file():
        return None
    names = [path.with_name(base + suffix) for base in (path.stem, path.name) for suffix in (".hdr", ".HDR")]
    return next((name for name in names if name.is_file()), None)


def read(source: PathLike, variable: str | None = None) -> Stored:
    """Open an array in any format that we read."""
    path, named = split_variable(source)
    with reading(path):
        path.stat()
        if path.is_dir():
            is_zarr = any((path / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))
            name = "zarr_store" if is_zarr else "folder"
        elif (header := envi_header(path)) is not None:
            name, path = "envi", header
        elif (name := READ.get(path.suffix.lower(), "")) == "":
            raise InputError(f"Cannot read {path}: expected a folder of images, or one of {', '.join(READ)}.")
        return replace(module(name).read(path, variable or named), name=str(source), from_file=True)
