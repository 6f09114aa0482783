"""The memory and time that a job needs, and the memory that it may have."""

import math
import re

from csc4d._backend.memory import free_memory
from csc4d.errors import InputError
from csc4d.methods.protocol import Cost
from csc4d.methods.settings import Settings

BASE_BYTES = 330e6
"""Python, its libraries and the compiled kernels."""

_BYTES_PER_MEASUREMENT = 60
_EFFORTS = {"preview": 0.3, "normal": 1.0, "best": 4.0}
_UNITS = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


def cost_of(settings: Settings, measurements: float, stored: float) -> Cost:
    """Estimate a job's cost from its `measurements` per voxel, and the bytes per voxel of its inputs."""
    size, seconds = settings.entry.cost(settings)
    size += 16 * (settings.effort == "best") + _BYTES_PER_MEASUREMENT * measurements + 2 * stored
    return Cost(size, seconds * _EFFORTS[settings.effort])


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
    return max(2 ** math.floor(math.log2(0.7 * free_memory())), 1.5 * BASE_BYTES)


def size_text(size: float) -> str:
    """Write a number of bytes."""
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"
