"""A video stored as atoms, sparse codes and a smooth part."""

import json
import math

import numpy as np
from scipy.sparse import coo_array

from csc4d._backend.memory import check_memory
from csc4d.data.encoding import Coded
from csc4d.io.atomic import PathLike
from csc4d.io.hdf import on_disk, read_hdf, write_hdf

_VERSION = 1


def write_codes(path: PathLike, coded: Coded) -> None:
    """Write a codes file. Every array in it is compressed and has a checksum."""
    header = json.dumps(coded.header | {"code_shape": [int(size) for size in coded.codes.shape]})
    arrays = {
        "header": np.frombuffer(header.encode(), np.uint8),
        "atoms": coded.atoms.astype(np.float32),
        "cosines": coded.cosines.astype(np.float32),
        "gaps": np.diff(np.ravel_multi_index(coded.codes.coords, coded.codes.shape), prepend=0),
        "values": coded.codes.data.astype(np.float16),
    }
    with write_hdf(path, "codes", _VERSION) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip", shuffle=True, fletcher32=True)


def open_codes(path: PathLike) -> Coded:
    """Read a codes file."""
    with read_hdf(path, "codes", _VERSION) as file:
        header, atoms, cosines, gaps, values = (
            on_disk(file[name])[...] for name in ("header", "atoms", "cosines", "gaps", "values")
        )
        facts = json.loads(header.tobytes())
        shape = tuple(facts["code_shape"])
        check_memory(f"Decoding {path}", 32 * math.prod(shape[1:]))
        codes = coo_array((values.astype(np.float32), np.unravel_index(np.cumsum(gaps), shape)), shape=shape)
        return Coded(atoms, codes, cosines, facts)
