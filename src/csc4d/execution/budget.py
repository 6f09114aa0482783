"""The memory and time that a job needs, and the memory that it may have."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from csc4d.errors import InputError
from csc4d.methods.settings import Settings

BASE_BYTES = 330e6
"""Python, its libraries and the compiled kernels."""

# Fitted to `benchmarks/scaling.py`: peak bytes per voxel, and core-seconds per million voxels at normal effort.
_COSTS: dict[str, tuple[float, float]] = {
    "bicubic": (40, 0.05),
    "tight": (84, 4.5),
    "csc4d": (125, 17.0),
    "ssr": (64, 2.0),
    "ssr-flow": (90, 5.0),
    "tv": (68, 2.2),
}
_BYTES_PER_MEASUREMENT = 60
_EFFORTS = {"preview": 0.3, "normal": 1.0, "best": 4.0}
_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
_UNITS = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


@dataclass(frozen=True)
class Cost:
    """The bytes, and the seconds of one core, for each voxel of a job."""

    bytes: float
    seconds: float


def cost_of(settings: Settings, measurements: float, stored: float) -> Cost:
    """Estimate a job's cost from its `measurements` per voxel, and the bytes per voxel of its inputs."""
    size, seconds = _COSTS[settings.method]
    if settings.method == "csc4d":  # two complex spectra for every pair of atoms, in groups of 32 atoms
        atoms = settings.atom_count or (30 if isinstance(settings.dictionary, str | None) else len(settings.dictionary))
        size, seconds = size + 8.6 * 32 * math.ceil(atoms / 32), seconds * math.ceil(atoms / 32)
    size += 16 * (settings.effort == "best") + _BYTES_PER_MEASUREMENT * measurements + 2 * stored
    return Cost(size, 1e-6 * seconds * _EFFORTS[settings.effort])


def parse_memory(memory: str | float) -> float:
    """Return the bytes that text such as ``2GB``, ``1.5 GiB`` or ``800m`` stands for."""
    if not isinstance(memory, str):
        return float(memory)
    found = re.fullmatch(r"(\d+(?:\.\d*)?|\d+,\d\d?|\.\d+)\s*([kmgt])(i?)b?", memory.strip().lower())
    if not found:
        raise InputError(f"The memory {memory!r} must be a size with a unit, such as 2GB or 800MB.")
    unit = _UNITS[found[2]]
    return float(found[1].replace(",", ".")) * (1024 ** round(math.log(unit, 1000)) if found[3] else unit)


def default_memory() -> float:
    """Return a safe share of the free memory. It moves in coarse steps, so that the same job gets the same plan."""
    import psutil

    free = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:
        if path.exists() and (limit := path.read_text().strip()).isdecimal():
            free = min(free, int(limit))
    return max(2 ** math.floor(math.log2(0.7 * free)), 1.5 * BASE_BYTES)


def size_text(size: float) -> str:
    """Write a number of bytes."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
