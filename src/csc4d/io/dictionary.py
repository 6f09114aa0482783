"""A learned dictionary, saved for later runs."""

import numpy as np

from csc4d.io.atomic import PathLike
from csc4d.io.hdf import on_disk, read_hdf, write_hdf

_VERSION = 1


def write_dictionary(path: PathLike, atoms: np.ndarray) -> None:
    """Save ``(atom, frame, band, row, col)`` atoms."""
    with write_hdf(path, "dictionary", _VERSION) as file:
        file.create_dataset("atoms", data=np.asarray(atoms, np.float32), fletcher32=True)


def open_dictionary(path: PathLike) -> np.ndarray:
    """Return saved atoms, as ``(atom, frame, band, row, col)``."""
    with read_hdf(path, "dictionary", _VERSION) as file:
        return on_disk(file["atoms"])[...]
