"""NumPy's .npz archives. The chosen array is loaded whole."""

import math
import zipfile
from pathlib import Path

import numpy as np

from csc4d._backend.memory import check_memory
from csc4d.io.formats.npy import header
from csc4d.io.stored import Stored, check_claim, choose, numbers, wavelength_name


def read(path: Path, variable: str | None) -> Stored:
    shapes, sizes = {}, {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                with archive.open(member) as file:
                    shape, _, dtype = header(file)
                if dtype.kind in "biufc":
                    name = member.filename.removesuffix(".npy")
                    shapes[name], sizes[name] = shape, math.prod(shape) * dtype.itemsize
    name = choose(path, shapes, variable)
    check_claim(path, shapes[name], sizes[name])
    check_memory(path, sizes[name])
    bands = wavelength_name(shapes, shapes[name])
    with np.load(path, allow_pickle=False) as arrays:
        return Stored(arrays[name], wavelengths=numbers(arrays[bands]) if bands else None)
